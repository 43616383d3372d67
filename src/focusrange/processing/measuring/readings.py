"""A recipe's marks on one result: each measured, given its unit, and judged."""

import math
from contextlib import suppress
from dataclasses import replace

from focusrange.errors import InputError
from focusrange.processing import recipe as marks
from focusrange.processing.geometry import Geometry
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.inspection import Inspection, Reading, judge
from focusrange.processing.measuring import (
    circles,
    defects,
    features,
    forms,
    points,
    steps,
    texture,
)
from focusrange.processing.measuring.error import Estimate
from focusrange.processing.measuring.patch import Patch
from focusrange.processing.measuring.plane import Plane, angle_between, level
from focusrange.processing.measuring.sections import Cut, measure_cut
from focusrange.processing.recipe import AnyMark, Recipe
from focusrange.processing.result import Result

NO_UNCERTAINTY = (
    "This result has no uncertainty map, so there is no ± and no sure verdict. "
    "Reprocess its stack with the default method to get them."
)
DIRECTION_ASSUMED = (
    "The sweep's direction was assumed, so a boss may read as a hole. "
    "Reprocess its stack with the direction given."
)
HEIGHTS = {"step", "height", "flatness", "Sa", "Sq", "Sp", "Sv", "Sz", "Ra", "Rq", "Rz"}
LENGTHS = {"diameter", "spacing", "distance", "length", "width"}
UNITS = {"volume": "mm³", "angle": "°", "sphere": "mm", "cylinder": "mm", "radius": "mm"}
"""Of the quantities that need X, Y and Z in one unit."""
LEVELLED = {"step", "height", "volume", "area", "spacing", "profile"}


def take_readings(result: Result, recipe: Recipe, sample: str) -> Inspection:
    """The marks are where they lie on this result. One that cannot be taken says why."""
    plane, unlevelled = None, ""
    try:
        plane = level(result, recipe.level.boxes) if recipe.level.boxes else None
    except InputError as error:
        unlevelled = f"The part cannot be levelled. {error}"

    def read(mark: AnyMark) -> Reading:
        if unlevelled and mark.kind in LEVELLED:
            return not_taken(mark, result.geometry, unlevelled)
        return _reading(result, mark, plane)

    doubts = {
        NO_UNCERTAINTY: result.uncertainty is None,
        DIRECTION_ASSUMED: result.direction_origin == "assumed",
    }
    notes = tuple(note for note, applies in doubts.items() if applies and recipe.measure)
    return Inspection(sample, recipe, tuple(threaded(read, recipe.measure)), notes)


def not_taken(mark: AnyMark, geometry: Geometry, why: str) -> Reading:
    return Reading(mark, unit_of(mark, geometry), verdict="unsure", note=why)


def unit_of(mark: AnyMark, geometry: Geometry) -> str:
    quantity = mark.quantity
    if quantity in HEIGHTS:
        return geometry.depth_unit
    if quantity in LENGTHS or quantity == "area":
        return geometry.lateral_unit + "²" * (quantity == "area")
    return UNITS.get(quantity, "")


def lacking_scale(mark: AnyMark, geometry: Geometry) -> str:
    """Why a result with this geometry cannot give the mark, or nothing if it can.

    Limits are in mm, so a value in pixels or frame steps is given but never judged.
    """
    quantity = mark.quantity
    given = {key for key in mark.__struct_fields__ if getattr(mark, key) not in (None, "plane")}
    solid = quantity in UNITS or "form" in given
    judged = "limits" in given
    if not geometry.metric and (solid or "height_mm" in given or (judged and quantity in HEIGHTS)):
        return "It needs depth in mm. Process the stack with a calibration, distances or a step."
    lateral = quantity in LENGTHS or quantity == "area"
    if geometry.lateral_unit != "mm" and (
        solid or given & {"s_filter_mm", "l_filter_mm", "width_mm"} or (judged and lateral)
    ):
        return "It needs X and Y in mm. Process the stack with the pixel size or the lens's data."
    return ""


def _reading(result: Result, mark: AnyMark, plane: Plane | None) -> Reading:
    section = None
    if isinstance(mark, marks.ProfileMark):
        with suppress(InputError):  # the profile is worth seeing even if its figure is refused
            section = Cut.of(result, mark, plane).section()
    try:
        if why := lacking_scale(mark, result.geometry):
            raise InputError(why)
        found = _estimate(result, mark, plane)
    except InputError as error:
        return replace(not_taken(mark, result.geometry, str(error)), section=section)
    value, plus_minus = float(found.value), float(found.plus_minus)
    low, high = max(value - plus_minus, found.bounds[0]), min(value + plus_minus, found.bounds[1])
    verdict, note = judge(low, high, mark.limits), found.note
    if result.uncertainty is None:
        plus_minus, verdict = math.nan, "unsure" if mark.limits else ""
    if _uncalibrated(result, mark):
        verdict = "unsure" if mark.limits else ""
        note = f"It lies outside the calibrated range. {note}".strip()
    unit = unit_of(mark, result.geometry)
    return Reading(
        mark, unit, value, plus_minus, verdict, found.missing, note, found.defects, section
    )


def _estimate(result: Result, mark: AnyMark, plane: Plane | None) -> Estimate:
    match mark:
        case marks.StepMark():
            step = steps.step_height(result, mark.base, mark.top, plane)
            return Estimate(step.height, step.plus_minus, step.missing)
        case marks.HeightMark():
            if plane is None:
                raise InputError("A height counts from the levelled plane. Add boxes to level on.")
            surface = steps.surface(result, mark.box, plane)
            return Estimate(surface.height, surface.error.plus_minus, surface.missing)
        case marks.FlatnessMark():
            return texture.flatness(result, mark)
        case marks.RoughnessMark():
            return texture.roughness(result, mark)
        case marks.VolumeMark():
            return features.volume(result, mark.box, plane)
        case marks.AreaMark():
            return features.footprint(result, mark.box, plane, mark.height_mm)
        case marks.DiameterMark():
            return circles.diameter(result, mark.box)
        case marks.SpacingMark():
            return circles.spacing(result, mark.first, mark.second, plane)
        case marks.SphereMark():
            return forms.radius_in_box(result, mark.box, "sphere")
        case marks.CylinderMark():
            return forms.radius_in_box(result, mark.box, "cylinder")
        case marks.AngleMark():
            return angle_between(result, mark.first, mark.second)
        case marks.DefectsMark():
            return defects.count_defects(result, mark)
        case marks.ProfileMark():
            return measure_cut(Cut.of(result, mark, plane))
        case marks.DistanceMark():
            left, top, right, bottom = map(round, mark.line)
            found = points.distance(result, (top, left), (bottom, right))
            if not found.measured:
                raise InputError("An end of the line lies where nothing was measured. Move it.")
            return Estimate(found.length or found.across, found.plus_minus, bounds=(0, math.inf))


def _uncalibrated(result: Result, mark: AnyMark) -> bool:
    """Whether much of what it measures lies where the calibration vouches for nothing."""
    if result.geometry.valid_classes is None:
        return False
    for key, place in mark.places.items():
        if key == "line":
            patch = Patch.of_line(result, *mark.outlines()[key])
        else:
            patch = Patch.of_box(result, place, 1000)
        beyond = patch.measured & ~result.geometry.in_range(patch.classes)
        if beyond.sum() > 0.05 * patch.measured.sum():
            return True
    return False
