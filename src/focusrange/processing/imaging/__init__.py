"""Operations on images that every stage shares: grids, regions, cuts and threads."""
