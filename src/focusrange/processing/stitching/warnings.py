"""What an operator must know about a stitched result."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from focusrange.processing.geometry import Geometry
from focusrange.processing.result import DirectionOrigin
from focusrange.processing.stitching.placing import Placement
from focusrange.processing.stitching.seams import Correction
from focusrange.processing.stitching.tile import Tile

NOTABLE_SEAM = 0.25  # frame steps
NOTABLE_SCALE_ERROR = 0.02

Kind = Literal[
    "left_out", "axes_assumed", "stage_only", "stage_overruled", "not_levelled", "seam", "scale"
]
_SENTENCES: dict[Kind, str] = {
    "left_out": "Left out, since no overlap with the other tiles was found for certain: {sources}.",
    "axes_assumed": (
        "Placed only by the stage's positions, since the overlaps are blank or repeat. Nor do they "
        "show for certain which way its axes run in the picture, so check how the tiles are laid."
    ),
    "stage_only": (
        "Placed only as well as the stage moves, since the overlaps show too little: {sources}."
    ),
    "stage_overruled": (
        "Placed by the pictures, which contradict the stage's positions. Check that the stage "
        "loses no steps and that the sample is held: {sources}."
    ),
    "not_levelled": (
        "Not levelled against the other tiles, since no overlap was measured: {sources}."
    ),
    "seam": (
        "Neighbouring tiles still differ by {frame_steps:.2f} frame steps in depth. "
        "Check that the sample and the stage stood still."
    ),
    "scale": (
        "By the stage's moves a pixel is {by_stage_um:.4g} µm, but lengths are given for "
        "{stated_um:g} µm. Check the pixel size and the stage's unit."
    ),
}


@dataclass(frozen=True)
class StitchingDoubt:
    kind: Kind
    sources: tuple[str, ...]
    """Of the tiles that it concerns. `Result.tiles` gives the places of those laid."""
    figures: dict[str, float] = field(default_factory=dict)

    @property
    def sentence(self) -> str:
        return _SENTENCES[self.kind].format(sources=", ".join(self.sources), **self.figures)


def stitching_doubts(
    tiles: Sequence[Tile],
    placement: Placement,
    order: Sequence[int],
    levels: Correction,
    geometry: Geometry,
) -> list[StitchingDoubt]:
    """`order` lists the tiles that were placed, in the order that `levels` counts them."""
    doubts, placed = [], np.array(order)

    def note(kind: Kind, indices: Iterable[int], **figures: float) -> None:
        if sources := tuple(tiles[index].source for index in indices):
            doubts.append(StitchingDoubt(kind, sources, figures))

    note("left_out", sorted({*range(len(tiles))} - {*order}))
    note(
        "axes_assumed" if placement.axes_assumed else "stage_only",
        placed[~placement.matched[placed]],
    )
    note("stage_overruled", placed[placement.overruled[placed]])
    note("not_levelled", placed[~levels.tied])
    if levels.misfit > NOTABLE_SEAM:
        note("seam", order, frame_steps=levels.misfit)
    if placement.pixels_per_mm and geometry.pixel_size_um:
        by_stage_um = 1000 / placement.pixels_per_mm
        if abs(np.log(by_stage_um / geometry.pixel_size_um)) > NOTABLE_SCALE_ERROR:
            note("scale", order, by_stage_um=by_stage_um, stated_um=geometry.pixel_size_um)
    return doubts


def warnings_of_the_tiles(tiles: Sequence[Tile], origin: DirectionOrigin) -> list[str]:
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
