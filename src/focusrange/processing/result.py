"""What processing returns."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import msgspec
import numpy as np

from focusrange.processing.geometry import Geometry
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.settings import Settings

DirectionOrigin = Literal["given", "found", "assumed"]
SegmentKind = Literal["object", "support", "backdrop"]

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
    """The extents in X and in Y."""
    confidence: float
    in_range: bool
    """False where `depth` lies outside the calibrated range."""
    kind: SegmentKind | None = None
    """A support is a floor, a wall or a base plate, and backdrop was not measured. None in
    results of format 1."""
    support: int | None = None
    """The label of the segment that an object stands on or in front of."""
    rise: float = math.nan
    """An object's height above its support. This and the next five are NaN where unknown."""
    rise_plus_minus: float = math.nan
    footprint: float = math.nan
    """The area of the support that an object covers, in mm²."""
    footprint_plus_minus: float = math.nan
    volume: float = math.nan
    """Between an object's visible surface and its support, in mm³."""
    volume_plus_minus: float = math.nan
    name: str = ""
    """An operator's."""
    hidden: bool = False
    """An operator has left it out of the table, the report and the exports."""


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
    uncertainty: np.ndarray | None = None
    """float32: the standard error of `range_class`, in frames. None in results of format 1."""
    resolution_px: float | None = None
    """The lateral resolution: the median width of the window behind a measured pixel, and so the
    length over which errors are correlated. None in results of format 1."""
    evidence: str = "defocus"
    """What depth was taken from: "defocus" or "optical sections"."""
    options: dict[str, str | float] = field(default_factory=dict)
    """The options of `process` that gave the scale, such as `step_mm`. A file is given by name."""
    icc_profile: bytes | None = None
    exif: bytes | None = None
    """The frames' colour profile and the camera's EXIF, which the picture keeps."""
    channel_names: tuple[str, ...] = ()
    """Of a microscope's channels, along the picture's last axis. Empty for grey and colour."""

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
