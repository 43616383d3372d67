"""What an operator must know about a stitched result."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from focusrange.processing.geometry import Geometry
from focusrange.processing.result import DirectionOrigin
from focusrange.processing.stitching.placing import Placement
from focusrange.processing.stitching.seams import Correction
from focusrange.processing.stitching.tile import Tile

NOTABLE_SEAM = 0.25  # frame steps
NOTABLE_SCALE_ERROR = 0.02


def stitching_warnings(
    tiles: Sequence[Tile],
    placement: Placement,
    order: Sequence[int],
    levels: Correction,
    geometry: Geometry,
    origin: DirectionOrigin,
) -> list[str]:
    """`order` lists the tiles that were placed, in the order that `levels` counts them."""
    concerning: dict[str, list[str]] = defaultdict(list)
    for index in sorted({*range(len(tiles))} - {*order}):
        why = "Left out, since no overlap with the other tiles was found for certain"
        concerning[why].append(tiles[index].source)
    for index, is_tied in zip(order, levels.tied, strict=True):
        if len(order) > 1 and not placement.matched[index]:
            why = "Placed only as well as the stage moves, since the overlaps show too little"
            concerning[why].append(tiles[index].source)
        if not is_tied:
            why = "Not levelled against the other tiles, since no overlap was measured"
            concerning[why].append(tiles[index].source)
    warnings = [f"{why}: {', '.join(sources)}." for why, sources in concerning.items()]
    if levels.misfit > NOTABLE_SEAM:
        warnings.append(
            f"Neighbouring tiles still differ by {levels.misfit:.2f} frame steps in depth. "
            "Check that the sample and the stage stood still."
        )
    if placement.pixels_per_mm and geometry.pixel_size_um:
        by_stage_um = 1000 / placement.pixels_per_mm
        if abs(np.log(by_stage_um / geometry.pixel_size_um)) > NOTABLE_SCALE_ERROR:
            warnings.append(
                f"By the stage's moves a pixel is {by_stage_um:.4g} µm, but lengths are given for "
                f"{geometry.pixel_size_um:g} µm. Check the pixel size and the stage's unit."
            )
    return warnings + _of_the_tiles([tiles[index] for index in order], origin)


def _of_the_tiles(tiles: Sequence[Tile], origin: DirectionOrigin) -> list[str]:
    """Each kind of warning once, in the words of the first tile that has it."""
    kinds: dict[str, dict[str, str]] = defaultdict(dict)
    for tile in tiles:
        for warning in tile.read().warnings:
            if origin == "found" and "which way the focus moved" in warning:  # other tiles told
                continue
            kind = re.sub(r"\d+", "", warning.replace(tile.source, ""))
            kinds[kind].setdefault(tile.source, warning)
    warnings = []
    for found in kinds.values():
        (source, warning), *others = found.items()
        more = f" (and so for {len(others)} more)" if others else ""
        everywhere = len(found) == len(tiles) and len({*found.values()}) == 1
        warnings.append(warning if everywhere else f"Tile {source}{more}: {warning}")
    return warnings
