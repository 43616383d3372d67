"""What processing returns."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import msgspec
import numpy as np

from focusrange.processing.doubts import Doubt
from focusrange.processing.editing.edits import Correction, Stroke
from focusrange.processing.geometry import Geometry
from focusrange.processing.imaging.threads import in_parallel
from focusrange.processing.settings import Direction, Settings

if TYPE_CHECKING:
    from focusrange.processing.inspection.readings import Inspection

DirectionOrigin = Literal["given", "found", "assumed"]
SegmentKind = Literal["object", "support", "backdrop"]

BAND_ROWS = 32  # a band's temporaries stay in the cache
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
    in_sweep: bool = True
    """False where part of it lies beyond the sweep. An object then has no height and no volume."""
    name: str = ""
    """An operator's."""
    hidden: bool = False
    """An operator has left it out of the table, the report and the exports."""


@dataclass(frozen=True)
class StagePicture:
    """One step on the way, for people to look at. Its map may be coarser than the frames."""

    name: str
    kind: Literal["classes", "segments"]
    image: np.ndarray


class PlacedTile(msgspec.Struct, frozen=True):
    """Where one stack lies in a stitched result."""

    source: str
    row: float
    column: float
    """Of its first pixel."""
    depth_offset: float
    """What was added to its depth to make it meet its neighbours, in the geometry's unit."""
    matched: bool
    """False if only the stage's position gave its place."""


class CalibrationUsed(msgspec.Struct, frozen=True):
    """Which calibration gave a result its scale, as it stood then."""

    name: str
    sha256: str
    """Of its file."""
    last_checks: tuple[str, ...]
    """In words, for its table and for each kind of standard that was ever checked."""


@dataclass(frozen=True)
class Original:
    """What processing gave, before an operator's edits. Undoing starts from here."""

    segments: np.ndarray
    objects: list[Segment]
    all_in_focus: np.ndarray


@dataclass(frozen=True)
class Result:
    """Every map is dense, and lies on the pixel grid of the reference frame."""

    range_class: np.ndarray
    """float32: the fractional index of the sharpest frame."""
    confidence: np.ndarray
    """float32, 0 to 1."""
    segments: np.ndarray
    """Labels from 1, the nearest first: uint16, or uint32 in a mosaic that needs more."""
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
    stages: list[StagePicture]
    focus_curves: np.ndarray
    """float32 (frames, rows, columns): the focus measure, on a coarse grid over the picture."""
    warps: np.ndarray
    """(frames, 2, 3): each takes (column, row, 1) of the reference to the same place in a frame."""
    remarks: list[str] = field(default_factory=list)
    """What an operator should know, but no verdict depends on."""
    doubts: tuple[Doubt, ...] = ()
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
    calibration: CalibrationUsed | None = None
    """None without one, and in results before format 4."""
    icc_profile: bytes | None = None
    exif: bytes | None = None
    """The frames' colour profile and the camera's EXIF, which the picture keeps."""
    channel_names: tuple[str, ...] = ()
    """Of a microscope's channels, along the picture's last axis. Empty for grey and colour."""
    meshes: np.ndarray | None = None
    """float32 (frames, rows, columns, 3): on a coarse grid from corner to corner of the reference,
    the column and row of the same place in each frame, and the gain that matches its light.
    `warps` is its affine part. None in results of format 1."""
    tiles: tuple[PlacedTile, ...] = ()
    """Empty unless the result was stitched."""
    created: str = ""
    """When it was processed, in ISO 8601. Empty in results of format 1."""
    corrections: tuple[Correction, ...] = ()
    """An operator's, in order. `segments` and `objects` hold their outcome."""
    strokes: tuple[Stroke, ...] = ()
    """Of the retouching brush, in order. `all_in_focus` holds their outcome."""
    original: Original | None = None
    """None unless there are corrections or strokes."""
    inspection: "Inspection | None" = None
    """What a recipe found, if one was applied."""

    @property
    def warnings(self) -> list[str]:
        """The remarks, and the doubts' sentences."""
        return [*self.remarks, *(str(doubt) for doubt in self.doubts if not doubt.told)]

    @cached_property
    def depth(self) -> np.ndarray | None:
        """float32, in mm. None where no calibration, distances or step gave a scale."""
        if not self.geometry.metric:
            return None
        depth = np.empty(self.range_class.shape, np.float32)

        def fill(top: int) -> None:
            depth[top : top + BAND_ROWS] = self.depth_in(slice(top, top + BAND_ROWS))

        in_parallel(fill, range(0, len(depth), BAND_ROWS))
        return depth

    def depth_in(self, rows: slice) -> np.ndarray:
        """float32: those rows of the depth, in the geometry's unit, without making the rest."""
        row, column = np.ogrid[: self.range_class.shape[0], : self.range_class.shape[1]]
        return self.geometry.depth(self.range_class[rows], row[rows], column).astype(np.float32)

    def depth_bands(self) -> Iterator[np.ndarray]:
        """The depth from the top, a few rows at a time."""
        for top in range(0, len(self.range_class), BAND_ROWS):
            yield self.depth_in(slice(top, top + BAND_ROWS))

    @property
    def measured(self) -> np.ndarray:
        return self.confidence >= MEASURED

    @property
    def direction(self) -> Direction:
        return "near-to-far" if self.geometry.runs_near_to_far else "far-to-near"

    @property
    def shown(self) -> list[Segment]:
        """The segments that are not hidden: objects, then supports, then backdrop."""
        rank = {"support": 1, "backdrop": 2}
        shown = (segment for segment in self.objects if not segment.hidden)
        return sorted(shown, key=lambda segment: rank.get(segment.kind or "", 0))

    def is_shown(self, labels: np.ndarray) -> np.ndarray:
        """For each of some labels, whether its segment is not hidden."""
        hidden = self._hidden_labels
        return np.isin(labels, hidden, invert=True) if hidden else np.ones(labels.shape, bool)

    @cached_property
    def _hidden_labels(self) -> list[int]:
        return [segment.label for segment in self.objects if segment.hidden]


OnResult = Callable[[Result], None]
"""Gets a result, with its verdict, before any of its files is written."""
