"""What processing returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import msgspec
import numpy as np

from focusrange.processing.geometry import Geometry
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.settings import Settings

DirectionOrigin = Literal["given", "found", "assumed"]

BAND_ROWS = 64  # a band's temporaries stay in the cache
MEASURED = 0.5
"""A pixel with at least this confidence was measured. The others were filled in."""


class Segment(msgspec.Struct, frozen=True):
    """One object or connected surface. Lengths are in the geometry's units."""

    label: int
    area_px: int
    centroid_row: float
    centroid_column: float
    x: float
    y: float
    depth: float
    """The median."""
    near: float
    far: float
    plus_minus: float
    """Half the width of the 95% interval around `depth`."""
    width: float
    height: float
    confidence: float
    in_range: bool
    """False where `depth` lies outside the calibrated range."""


@dataclass(frozen=True)
class Stage:
    """One step on the way, for people to look at. Its map may be coarser than the frames."""

    name: str
    kind: Literal["classes", "segments"]
    image: np.ndarray


@dataclass
class Result:
    """Every map is dense, and lies on the pixel grid of the reference frame."""

    range_class: np.ndarray
    """float32: the fractional index of the sharpest frame."""
    confidence: np.ndarray
    """float32, 0 to 1."""
    segments: np.ndarray
    """uint16 labels from 1, the nearest first."""
    all_in_focus: np.ndarray
    """The input's channels and type."""
    objects: list[Segment]
    geometry: Geometry
    settings: Settings
    reference_frame: int
    source: str
    frame_names: list[str]
    direction_origin: DirectionOrigin
    """How `geometry.runs_near_to_far` is known."""
    stages: list[Stage]
    focus_curves: np.ndarray
    """float32 (frames, rows, columns): the focus measure, on a coarse grid over the picture."""
    warps: np.ndarray
    """(frames, 2, 3): each takes (column, row, 1) of the reference to the same place in a frame."""
    warnings: list[str] = field(default_factory=list)
    timings: dict[str, float] = field(default_factory=dict)
    """Seconds a stage."""
    notes: dict[str, str] = field(default_factory=dict)
    """The user's own words, such as a scan's sample name."""

    @cached_property
    def depth(self) -> np.ndarray | None:
        """float32, in mm. None where no calibration, distances or step gave a scale."""
        if not self.geometry.metric:
            return None
        depth = np.empty_like(self.range_class)
        rows, columns = np.ogrid[: depth.shape[0], : depth.shape[1]]

        def fill(top: int) -> None:
            band = np.s_[top : top + BAND_ROWS]
            depth[band] = self.geometry.depth(self.range_class[band], rows[band], columns)

        list(threaded(fill, range(0, len(depth), BAND_ROWS)))
        return depth

    @property
    def measured(self) -> np.ndarray:
        return self.confidence >= MEASURED
