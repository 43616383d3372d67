"""Recipes: named measurements with limits, and the places on a part where they are taken.

One such measurement is a mark. The marks that are drawn on a result are a recipe too.
"""

import math
import re
from typing import Annotated, ClassVar, Literal, Self, get_args

import msgspec
import numpy as np
from msgspec import Meta
from msgspec.structs import astuple, replace

from focusrange.processing.inspection.measurands import MEASURANDS, Measurand
from focusrange.processing.inspection.places import (
    Box,
    Coordinate,
    Line,
    corners,
    moved_box,
    moved_line,
)

FORMAT_VERSION = 3
MOST_MARKS = 1000

Length = Annotated[float, Meta(gt=0, le=1e6)]
Share = Annotated[float, Meta(ge=0, le=1)]
Form = Literal["plane", "sphere", "cylinder"]
Feature = Literal["hole", "boss"]
AreaParameter = Literal[
    "Sa", "Sq", "Sp", "Sv", "Sz", "Ssk", "Sku", "Sdq", "Sdr", "Sk", "Spk", "Svk"
]
ProfileParameter = Literal[
    "height", "length", "width", "angle", "radius",
    "Ra", "Rq", "Rz", "Rt", "RSm", "Rmr", "Pa", "Pq", "Pz", "Pt",
]  # fmt: skip

FACES = "flatness", "height"
CIRCLES = "diameter", "roundness", "position", "concentricity"
EDGES = ("straightness",)
"""The kinds of mark that can be datums, by what they stand for."""
DATUM_LETTERS = dict.fromkeys(FACES, "f") | dict.fromkeys(CIRCLES, "c") | dict.fromkeys(EDGES, "e")


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Mark(_Table, frozen=True, kw_only=True, tag_field="kind"):
    PLACES: ClassVar[tuple[str, ...]] = ("box",)
    """The fields that say where it is taken. Each is a box, but for `line`."""
    DATUMS: ClassVar[tuple[str, str]] = "", ""
    """The datums that it takes: as a pattern of f for a face, c for a circle and e for an edge,
    and in words."""

    name: Annotated[str, Meta(min_length=1)]
    limits: tuple[float, float] | None = None
    """The lowest and the highest value that pass. Either may be infinite."""
    target: Annotated[float, Meta(ge=-1e18, le=1e18)] | None = None
    """The drawing's value, for the report."""

    def __post_init__(self) -> None:
        if self.limits and not self.limits[0] <= self.limits[1]:
            raise ValueError(f"limits are {list(self.limits)}. Give the lower one first")
        for key, place in self.places.items():
            if key != "line":
                _require_size(key, place)
            elif math.dist(place[:2], place[2:]) < 1:
                raise ValueError("line needs two different ends")

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def quantity(self) -> str:
        """Its parameter where its kind has several, and else its kind."""
        return getattr(self, "parameter", self.kind)

    @property
    def measurand(self) -> Measurand:
        return MEASURANDS[self.quantity]

    @property
    def places(self) -> dict[str, tuple[float, ...]]:
        return {key: getattr(self, key) for key in self.PLACES}

    @property
    def datum_names(self) -> tuple[str, ...]:
        return getattr(self, "datums", ())

    def outlines(self) -> dict[str, np.ndarray]:
        """For drawing: (column, row) of each box's four corners, or of a line's two ends."""
        return {
            key: np.reshape(place, (2, 2)) if key == "line" else corners(place)
            for key, place in self.places.items()
        }

    def moved(self, motion: np.ndarray) -> Self:
        """`motion` is a 2 × 3 turn and shift of (column, row, 1)."""
        places = {
            key: moved_line(place, motion) if key == "line" else moved_box(place, motion)
            for key, place in self.places.items()
        }
        return replace(self, **places)


class StepMark(Mark, frozen=True, kw_only=True, tag="step"):
    """How far the surface in `top` stands above that in `base`."""

    PLACES = ("base", "top")
    top: Box
    base: Box


class HeightMark(Mark, frozen=True, kw_only=True, tag="height"):
    """How far the surface in the box stands above the levelled plane."""

    box: Box


class FlatnessMark(Mark, frozen=True, kw_only=True, tag="flatness"):
    """Between the closest two parallel planes that hold the surface in the box."""

    box: Box
    s_filter_mm: Length | None = None


class VolumeMark(Mark, frozen=True, kw_only=True, tag="volume"):
    """Above the levelled plane, or without one above the box's rim. Negative for a hole."""

    box: Box


class AreaMark(Mark, frozen=True, kw_only=True, tag="area"):
    """The footprint of the boss or hole in the box, at half its height."""

    box: Box
    height_mm: Coordinate | None = None
    """In its place, of all that rises above this height, or lies below a negative one."""
    feature: Feature | None = None


class RoughnessMark(Mark, frozen=True, kw_only=True, tag="roughness"):
    """A parameter of ISO 25178-2."""

    box: Box
    parameter: AreaParameter = "Sa"
    form: Form = "plane"
    s_filter_mm: Length | None = None
    l_filter_mm: Length | None = None


class SphereMark(Mark, frozen=True, kw_only=True, tag="sphere"):
    """The radius of the sphere that the box lies on."""

    box: Box


class CylinderMark(Mark, frozen=True, kw_only=True, tag="cylinder"):
    """The radius of the cylinder that the box lies on."""

    box: Box


class DiameterMark(Mark, frozen=True, kw_only=True, tag="diameter"):
    """Of the round hole or boss in the box, at half its height."""

    box: Box
    feature: Feature | None = None
    """By default, whichever fills the box."""


class SpacingMark(Mark, frozen=True, kw_only=True, tag="spacing"):
    """Between the centres of the round holes or bosses in two boxes."""

    PLACES = ("first", "second")
    first: Box
    second: Box


class AngleMark(Mark, frozen=True, kw_only=True, tag="angle"):
    """Between the flat faces in two boxes: 0° if they are parallel."""

    PLACES = ("first", "second")
    first: Box
    second: Box


class DefectsMark(Mark, frozen=True, kw_only=True, tag="defects"):
    """How many pits and bumps exceed a height."""

    box: Box
    height_mm: Length
    width_mm: Length | None = None
    """Narrower ones do not count."""
    form: Form = "plane"


class DistanceMark(Mark, frozen=True, kw_only=True, tag="distance"):
    """Between the surface points at a line's ends."""

    PLACES = ("line",)
    line: Line
    snap: Literal["start", "end", "both"] | None = None
    """The ends that move along the line onto the nearest wall."""


class ProfileMark(Mark, frozen=True, kw_only=True, tag="profile"):
    """One figure of the section along a line, between two cursors."""

    PLACES = ("line",)
    line: Line
    parameter: ProfileParameter = "height"
    cursors: tuple[Share, Share] = (0.0, 1.0)
    """As shares of the line's length."""
    s_filter_mm: Length | None = None
    l_filter_mm: Length | None = None
    depth_mm: Length | None = None
    """For Rmr: how far the cut lies below the reference level."""
    reference_percent: Annotated[float, Meta(ge=0, lt=100)] | None = None
    """The material ratio at that level. By default it is the highest peak."""


class StraightnessMark(Mark, frozen=True, kw_only=True, tag="straightness"):
    """Between the closest two parallel lines that hold the wall which the line snaps to."""

    PLACES = ("line",)
    line: Line


class RoundnessMark(Mark, frozen=True, kw_only=True, tag="roundness"):
    """Between the closest two concentric circles that hold the outline of a hole or boss."""

    box: Box
    feature: Feature | None = None


class ParallelismMark(Mark, frozen=True, kw_only=True, tag="parallelism"):
    """Between the closest two planes that hold the surface and are parallel to the datum."""

    DATUMS = "f", "one face"
    box: Box
    datums: tuple[str, ...]
    s_filter_mm: Length | None = None


class ConcentricityMark(Mark, frozen=True, kw_only=True, tag="concentricity"):
    """Twice the distance from the centre of a round hole or boss to the datum's."""

    DATUMS = "f?c", "one circle, after a face if you wish"
    box: Box
    datums: tuple[str, ...]
    feature: Feature | None = None


class PositionMark(Mark, frozen=True, kw_only=True, tag="position"):
    """Twice the distance from the centre of a round hole or boss to its true position."""

    DATUMS = "f?[ce]{2}", "two circles or edges, after a face if you wish"
    box: Box
    datums: tuple[str, ...]
    x_mm: Coordinate
    y_mm: Coordinate
    """The true position, in the axes that the datums give."""
    feature: Feature | None = None


class DeviationMark(Mark, frozen=True, kw_only=True, tag="deviation"):
    """The largest distance from a nominal shape, after a best fit or on datums."""

    DATUMS = "f?[ce]{0,2}", "a face and then up to two circles or edges, or some of those"
    box: Box
    nominal: Annotated[str, Meta(min_length=1)]
    """The path of an STL file, or of a good part's result or X3P file."""
    datums: tuple[str, ...] = ()
    edge_mm: Length | None = None
    """What lies within this of the nominal's walls is left out."""
    width_mm: Length | None = None
    """A narrower gap does not keep the part from passing."""


AnyMark = (
    StepMark
    | HeightMark
    | FlatnessMark
    | VolumeMark
    | AreaMark
    | RoughnessMark
    | SphereMark
    | CylinderMark
    | DiameterMark
    | SpacingMark
    | AngleMark
    | DefectsMark
    | DistanceMark
    | ProfileMark
    | StraightnessMark
    | RoundnessMark
    | ParallelismMark
    | ConcentricityMark
    | PositionMark
    | DeviationMark
)
KINDS: dict[str, type[AnyMark]] = {kind.__struct_config__.tag: kind for kind in get_args(AnyMark)}


class Level(_Table, frozen=True):
    """Heights count from the plane through these boxes, if there are any."""

    boxes: tuple[Box, ...] = ()

    def __post_init__(self) -> None:
        for box in self.boxes:
            _require_size("a box", box)


class Recipe(_Table, frozen=True, kw_only=True, eq=False):
    format_version: int = FORMAT_VERSION
    name: str = ""
    revision: str | None = None
    """Of this recipe, in the lab's own words."""
    drawing: str | None = None
    drawing_revision: str | None = None
    """The drawing that the limits come from."""
    template: str | None = None
    """The path of a picture of the part as it lay under the marks."""
    template_depth: str | None = None
    """The path of a depth map over that picture, at any size."""
    template_box: Box | None = None
    """What of the template is the part. All of it by default."""
    pixel_size_um: Length | None = None
    picture_size: tuple[int, int] | None = None
    """Of the result that the marks were drawn on: its width and height. They fit no other."""
    level: Level = Level()
    measure: Annotated[tuple[AnyMark, ...], Meta(max_length=MOST_MARKS)] = ()
    read_from: tuple[tuple[str, str], ...] = ()
    """The name and SHA-256 of the file that it was read from, and of its template's. Two recipes
    are equal wherever they came from."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recipe) and astuple(self)[:-1] == astuple(other)[:-1]

    def __hash__(self) -> int:
        return hash(astuple(self)[:-1])

    def __post_init__(self) -> None:
        names = [mark.name for mark in self.measure]
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise ValueError(f"Two measurements are named {twice!r}. Rename one.")
        if self.template_box:
            _require_size("template_box", self.template_box)
        kinds = {mark.name: mark.kind for mark in self.measure}
        for mark in self.measure:
            _require_datums(mark, kinds)

    def datums_of(self, mark: Mark) -> list[AnyMark]:
        return [one for name in mark.datum_names for one in self.measure if one.name == name]

    @property
    def files(self) -> tuple[str, ...]:
        """The paths of all that it names. A good part's is a result's folder."""
        nominals = [getattr(mark, "nominal", None) for mark in self.measure]
        return tuple(dict.fromkeys(filter(None, [self.template, self.template_depth, *nominals])))

    def moved(self, motion: np.ndarray) -> "Recipe":
        """The marks on a part that lies elsewhere. They need the template no longer."""
        return Recipe(
            name=self.name,
            revision=self.revision,
            drawing=self.drawing,
            drawing_revision=self.drawing_revision,
            level=Level(tuple(moved_box(box, motion) for box in self.level.boxes)),
            measure=tuple(mark.moved(motion) for mark in self.measure),
            read_from=self.read_from,
        )


def _require_datums(mark: Mark, kinds: dict[str, str]) -> None:
    names, (pattern, wanted) = mark.datum_names, mark.DATUMS
    for name in names:
        if name not in kinds:
            raise ValueError(f"{mark.name!r} needs the datum {name!r}, but no mark has that name.")
        if name == mark.name or names.count(name) > 1:
            raise ValueError(f"{mark.name!r} cannot take {name!r} as that datum. Name another.")
    if not re.fullmatch(pattern, "".join(DATUM_LETTERS.get(kinds[name], "?") for name in names)):
        raise ValueError(
            f"As its datums, {mark.name!r} takes {wanted}. A face is a flatness or a height, a "
            "circle a diameter or a roundness, and an edge a straightness."
        )


def _require_size(key: str, box: Box) -> None:
    if min(box[2:4]) < 1:
        raise ValueError(f"{key} has no size. Give left, top, width and height, in pixels")
