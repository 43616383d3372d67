"""What may be wrong with a stitched result."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import numpy as np
from msgspec.structs import replace

from focusrange.processing.doubts import Doubt, DoubtKind
from focusrange.processing.geometry import Geometry
from focusrange.processing.imaging.labels import Slices
from focusrange.processing.result import DirectionOrigin
from focusrange.processing.stitching.placing import Placement
from focusrange.processing.stitching.seams import SeamFit
from focusrange.processing.stitching.tile import Tile

NOTABLE_SEAM = 0.25  # frame steps
NOTABLE_SCALE_ERROR = 0.02
MOST_REMARKS = 5


def stitching_doubts(
    tiles: Sequence[Tile],
    placement: Placement,
    order: Sequence[int],
    levels: SeamFit,
    geometry: Geometry,
    boxes: Sequence[Slices],
) -> list[Doubt]:
    """`order` lists the tiles that were placed, as `levels` and `boxes` count them."""
    doubts, placed = [], np.array(order)
    places = {
        index: (across.start, down.start, across.stop - across.start, down.stop - down.start)
        for index, (down, across) in zip(order, boxes, strict=True)
    }

    def note(kind: DoubtKind, indices: Collection[int], **facts: float) -> None:
        if len(indices):
            named = {"sources": ", ".join(tiles[index].source for index in indices)}
            covered = tuple(places[index] for index in indices if index in places)
            doubts.append(Doubt(kind, {**(facts or named)}, covered))

    note("left_out", sorted({*range(len(tiles))} - {*order}))
    unmatched = placed[~placement.matched[placed]]
    note("axes_assumed" if placement.axes_assumed else "stage_only", unmatched)
    note("stage_overruled", placed[placement.overruled[placed]])
    note("not_levelled", placed[~levels.tied])
    if levels.misfit > NOTABLE_SEAM:
        note("seam", order, frame_steps=levels.misfit)
    if placement.pixels_per_mm and geometry.pixel_size_um:
        by_stage_um = 1000 / placement.pixels_per_mm
        if abs(np.log(by_stage_um / geometry.pixel_size_um)) > NOTABLE_SCALE_ERROR:
            facts = {"by_stage_um": by_stage_um, "stated_um": geometry.pixel_size_um}
            doubts.append(Doubt("stage_scale", {**facts}))
    return doubts


def doubts_of_the_tiles(tiles: Sequence[Tile], origin: DirectionOrigin) -> list[Doubt]:
    """Each kind once, for the whole. One tile that shows the direction settles it for all."""
    kinds: dict[DoubtKind, list[Doubt]] = defaultdict(list)
    for tile in tiles:
        for doubt in tile.read().doubts:
            kinds[doubt.kind].append(doubt)
    assumed = kinds.pop("direction_assumed", [])
    if len(kinds.get("nothing_measured", ())) < len(tiles):
        kinds.pop("nothing_measured", None)
    doubts = (assumed[:1] or [Doubt("direction_assumed")]) * (origin == "assumed")
    for first, *others in kinds.values():
        shares = [float(one.facts["share"]) for one in (first, *others) if "share" in one.facts]
        facts = first.facts | ({"share": sum(shares) / len(tiles)} if shares else {})
        doubts.append(replace(first, facts=facts))
    return doubts


def remarks_of_the_tiles(tiles: Sequence[Tile]) -> list[str]:
    """One that all tiles share stands once. Of the others, the first few stand."""
    counts = Counter(remark for tile in tiles for remark in {*tile.read().remarks})
    shared = [remark for remark in tiles[0].read().remarks if counts[remark] == len(tiles)]
    own = [
        f"Tile {tile.source}: {remark}"
        for tile in tiles
        for remark in tile.read().remarks
        if remark not in shared
    ]
    rest = len(own) - MOST_REMARKS
    return [
        *shared,
        *own[:MOST_REMARKS],
        *[f"The tiles' own reports hold {rest} more."] * (rest > 0),
    ]
