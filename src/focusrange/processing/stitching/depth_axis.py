"""One scale of range classes for all tiles, whose sweeps may differ."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from focusrange.processing.geometry import Geometry
from focusrange.processing.imaging.labels import Slices
from focusrange.processing.result import BAND_ROWS, DirectionOrigin, Result
from focusrange.processing.stitching.tile import Tile

SLACK = 0.1  # of a step: a tile's sweep may reach this far past the whole's without adding a plane


@dataclass(frozen=True)
class DepthAxis:
    """Range class 0 is the first tile's first frame, and a class is its mean step."""

    tiles: Sequence[Tile]
    geometries: list[Geometry]
    """Each tile's, all running the way that most of them were found to run."""
    frames: list[int]
    origin: DirectionOrigin
    start: float
    step: float
    """Negative where later frames are nearer."""

    @classmethod
    def of(cls, tiles: Sequence[Tile]) -> "DepthAxis":
        """A flat tile cannot show which way the sweep runs, so it follows those that do."""

        def facts(result: Result) -> tuple[Geometry, DirectionOrigin, int]:
            return result.geometry, result.direction_origin, len(result.frame_names)

        geometries, origins, frames = zip(*(facts(tile.read()) for tile in tiles), strict=True)
        known = zip(geometries, origins, strict=True)
        vote = sum(2 * one.runs_near_to_far - 1 for one, origin in known if origin != "assumed")
        settled = [
            one if origin == "given" else one.running(vote >= 0)
            for one, origin in zip(geometries, origins, strict=True)
        ]
        origin: DirectionOrigin = (
            "given" if {*origins} == {"given"} else "found" if vote else "assumed"
        )
        start, stop = _ends(settled[0], frames[0])
        return cls(tiles, settled, list(frames), origin, start, (stop - start) / (frames[0] - 1))

    def classes(self, index: int, box: Slices) -> np.ndarray:
        """float32: a box of a tile's depth, on this scale."""
        geometry = self.geometries[index]
        row, column = (
            np.arange(side)[span] for side, span in zip(geometry.shape, box, strict=True)
        )
        own = self.tiles[index].read().range_class[box]
        classes = np.empty(own.shape, np.float32)
        for band in (np.s_[top : top + BAND_ROWS] for top in range(0, len(own), BAND_ROWS)):
            depth = geometry.depth(own[band], row[band, None], column)
            classes[band] = (depth - self.start) / self.step
        return classes

    def planes(self, index: int) -> np.ndarray:
        """The class of each of a tile's frames."""
        geometry = self.geometries[index]
        centre = (np.array(geometry.shape) - 1) / 2
        return (geometry.depth(np.arange(self.frames[index]), *centre) - self.start) / self.step

    def span(self, offsets: np.ndarray) -> tuple[int, int]:
        """The lowest and the highest class that any tile's sweep reaches, less its offset."""
        reached = np.concatenate([self.planes(n) - offset for n, offset in enumerate(offsets)])
        return int(np.floor(reached.min() + SLACK)), int(np.ceil(reached.max() - SLACK))

    def geometry(self, shape: tuple[int, int], span: tuple[int, int]) -> Geometry:
        """Of the whole, whose classes count from the lowest in `span`."""
        first, classes = self.geometries[0], np.arange(span[1] - span[0] + 1.0)
        if not first.metric:
            return msgspec.structs.replace(first, shape=shape, classes=(0.0, float(classes[-1])))
        axis = self.start - first.offset_mm + self.step * (classes + span[0])
        if all(min(one.axis) == 0 for one in self.geometries):  # zero is the nearest focal plane
            axis -= axis.min()
        own = np.interp(first.classes, np.arange(self.frames[0]), self.planes(0)) - span[0]
        errors = np.interp(classes, own, first.axis_error) if first.axis_error else np.zeros(0)
        valid = first.valid_classes
        if valid:
            ends = np.interp(valid, first.classes, own, -np.inf, np.inf).clip(-1, len(classes))
            valid = float(ends[0]), float(ends[1])
        return msgspec.structs.replace(
            first,
            shape=shape,
            classes=tuple(classes.tolist()),
            axis=tuple(axis.tolist()),
            field=(),
            axis_error=tuple(errors.tolist()),
            valid_classes=valid,
        )


def _ends(geometry: Geometry, frames: int) -> list[float]:
    centre = (np.array(geometry.shape) - 1) / 2
    return geometry.depth(np.array([0.0, frames - 1]), *centre).tolist()
