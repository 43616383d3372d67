"""A recipe's marks on one result: each measured, given its unit, and judged."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from focusrange.errors import InputError
from focusrange.processing.budget import combined
from focusrange.processing.doubts import Aspect, Doubt, touching
from focusrange.processing.geometry import Geometry
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.inspection import recipe as marks
from focusrange.processing.inspection.measurands import FITTED, LEVELLED, MEASURANDS, UNITS
from focusrange.processing.inspection.measuring import (
    circles,
    datums,
    defects,
    detection,
    edges,
    features,
    forms,
    points,
    steps,
    texture,
)
from focusrange.processing.inspection.measuring.blanks import borrowed
from focusrange.processing.inspection.measuring.gaps import Gaps
from focusrange.processing.inspection.measuring.patch import Patch, sweep_mm
from focusrange.processing.inspection.measuring.plane import Plane, angle_between, level
from focusrange.processing.inspection.measuring.profiles import Transect, measure_transect
from focusrange.processing.inspection.nominal.memory import remembered_deviation
from focusrange.processing.inspection.nominal.shape import Nominal
from focusrange.processing.inspection.places import Box, corners
from focusrange.processing.inspection.readings import Estimate, Inspection, Reading
from focusrange.processing.inspection.recipe import AnyMark, Recipe
from focusrange.processing.inspection.verdicts import judge
from focusrange.processing.result import Result

IDLE_LIMIT = 15, 1000.0
"""An upper limit of over so many sweeps was meant in µm, unless it is over so many mm."""


NominalReader = Callable[[str], Nominal]


def _no_files(path: str) -> Nominal:
    raise InputError(f"Its nominal {path} was not read.")


def take_readings(
    result: Result, recipe: Recipe, sample: str, read_nominal: NominalReader = _no_files
) -> Inspection:
    """The marks are where they lie on this result. One that cannot be taken says why."""
    plane, unlevelled = None, ""
    try:
        plane = level(result, recipe.level.boxes) if recipe.level.boxes else None
    except InputError as error:
        unlevelled = f"The part cannot be levelled. {error}"

    def read(mark: AnyMark) -> Reading:
        if unlevelled and mark.kind in LEVELLED:
            return not_taken(mark, result.geometry, unlevelled)
        levelled_on = recipe.level.boxes if mark.kind in LEVELLED else ()
        return _reading(result, mark, plane, levelled_on, recipe.datums_of(mark), read_nominal)

    return Inspection(sample, recipe, tuple(threaded(read, recipe.measure)))


def not_taken(mark: AnyMark, geometry: Geometry, why: str) -> Reading:
    return Reading(mark, unit_of(mark, geometry), verdict="unsure", note=why)


def unit_of(mark: AnyMark, geometry: Geometry) -> str:
    measurand = mark.measurand
    if measurand.dimension == "height":
        return geometry.depth_unit
    unit = UNITS[measurand.dimension]
    return unit.replace("mm", geometry.lateral_unit) if measurand.is_lateral else unit


def lacking_scale(mark: AnyMark, geometry: Geometry) -> str:
    """Why a result with this geometry cannot give the mark, or nothing if it can.

    Limits are in mm, so a value in pixels or frame steps is given but never judged.
    """
    measurand = mark.measurand
    given = {key for key in mark.__struct_fields__ if getattr(mark, key) not in (None, "plane")}
    solid, judged = measurand.is_spatial or "form" in given, "limits" in given
    has_height = measurand.dimension == "height" or mark.kind == "distance"
    if not geometry.metric and (
        solid or given & {"height_mm", "depth_mm"} or (judged and has_height)
    ):
        return "It needs depth in mm. Process the stack with a calibration, distances or a step."
    if mark.quantity.startswith("R") and not (geometry.all_in_mm or "l_filter_mm" in given):
        primary = f"P{mark.quantity[1:]}"
        other = f", or ask for {primary}, which has no such filter" * (primary in MEASURANDS)
        return (
            "Its standard L-filter needs X, Y and Z in mm. "
            f"Process the stack with its scale{other}."
        )
    has_lengths = given & {"s_filter_mm", "l_filter_mm", "width_mm", "x_mm"}
    if geometry.lateral_unit != "mm" and (
        solid or has_lengths or (judged and measurand.is_lateral)
    ):
        return "It needs X and Y in mm. Process the stack with the pixel size or the lens's data."
    return ""


def aspects_of(mark: AnyMark) -> set[Aspect]:
    """What its value depends on."""
    measurand = mark.measurand
    contour = isinstance(mark, marks.AreaMark) and mark.height_mm is not None
    depends: dict[Aspect, bool] = {
        "sign": measurand.signed
        or (mark.kind, mark.quantity) == ("profile", "angle")
        or bool(contour or getattr(mark, "feature", None)),
        "heights": contour
        or not measurand.is_lateral
        or measurand.amplitude
        or mark.quantity in ("distance", "RSm"),
        "lengths": measurand.is_lateral or measurand.is_spatial,
        "extremes": contour or measurand.extreme,
    }
    return {aspect for aspect, applies in depends.items() if applies}


def _reading(
    result: Result,
    mark: AnyMark,
    plane: Plane | None,
    levelled_on: tuple[Box, ...],
    held_by: list[AnyMark],
    read_nominal: NominalReader,
) -> Reading:
    section, unit = None, unit_of(mark, result.geometry)
    if isinstance(mark, marks.ProfileMark):
        with suppress(InputError):  # the profile is worth seeing even if its figure is refused
            section = Transect.of(result, mark, plane).section()
    try:
        if why := lacking_scale(mark, result.geometry):
            raise InputError(why)
        found = _estimate(result, mark, plane, held_by, read_nominal)
        found = detection.stating_limit(result, mark, found)
    except InputError as error:
        return replace(not_taken(mark, result.geometry, str(error)), section=section)
    outlines = [outline for one in (mark, *held_by) for outline in one.outlines().values()]
    own = _doubts_of_the_mark(result, mark, held_by)
    aspects = aspects_of(mark)
    if any(getattr(one, "feature", None) for one in held_by):
        aspects.add("sign")
    places = np.vstack([*outlines, *map(corners, levelled_on)])
    raised = touching([*result.doubts, *own], aspects, places)
    found = replace(found, doubts=(*raised, *found.doubts))
    budget = {} if result.uncertainty is None else found.budget
    return Reading(
        mark,
        unit,
        value=float(found.value),
        plus_minus=math.nan if result.uncertainty is None else combined(budget),
        verdict=judge(found, mark),
        missing=found.missing,
        note=" ".join([*map(str, found.doubts), found.note]).strip(),
        defects=found.defects,
        section=section,
        budget=budget,
        doubts=found.doubts,
        fitted=found.fitted,
        upper_bound=found.upper_bound,
        deviations=found.deviations,
    )


def _estimate(
    result: Result,
    mark: AnyMark,
    plane: Plane | None,
    held_by: list[AnyMark],
    read_nominal: NominalReader,
) -> Estimate:
    match mark:
        case marks.StepMark():
            step = steps.step_height(result, mark.base, mark.top, plane)
            return Estimate(step.height, step.budget, step.missing)
        case marks.HeightMark():
            if plane is None:
                raise InputError("A height counts from the levelled plane. Add boxes to level on.")
            surface = steps.box_height(result, mark.box, plane)
            return Estimate(surface.height, surface.error.budget, surface.missing)
        case marks.FlatnessMark():
            return texture.flatness(result, mark)
        case marks.RoughnessMark():
            return texture.roughness(result, mark)
        case marks.VolumeMark():
            return features.volume(result, mark.box, plane)
        case marks.AreaMark():
            return features.footprint(result, mark, plane)
        case marks.DiameterMark():
            return circles.diameter(result, mark)
        case marks.SpacingMark():
            return circles.spacing(result, mark, plane)
        case marks.SphereMark():
            return forms.radius_in_box(result, mark.box, "sphere")
        case marks.CylinderMark():
            return forms.radius_in_box(result, mark.box, "cylinder")
        case marks.AngleMark():
            return angle_between(result, mark.first, mark.second)
        case marks.DefectsMark():
            return defects.count_defects(result, mark)
        case marks.ProfileMark():
            return measure_transect(Transect.of(result, mark, plane))
        case marks.StraightnessMark():
            return edges.straightness(result, mark)
        case marks.RoundnessMark():
            return edges.roundness(result, mark)
        case marks.ParallelismMark():
            return datums.parallelism(result, mark, held_by[0])
        case marks.PositionMark() | marks.ConcentricityMark():
            return datums.position(result, mark, held_by, plane)
        case marks.DeviationMark():
            return remembered_deviation(result, mark, read_nominal(mark.nominal), held_by)
        case marks.DistanceMark() if mark.snap:
            return edges.snapped_distance(result, mark)
        case marks.DistanceMark():
            left, top, right, bottom = map(round, mark.line)
            found, error = points.distance_and_error(result, (top, left), (bottom, right))
            if not found.measured:
                raise InputError("An end of the line lies where nothing was measured. Move it.")
            return Estimate(found.length or found.across, error.budget, bounds=(0, math.inf))


def _doubts_of_the_mark(result: Result, mark: AnyMark, held_by: list[AnyMark]) -> Iterator[Doubt]:
    geometry = result.geometry
    if result.uncertainty is None:
        yield Doubt("no_uncertainty")
    if mark.limits and mark.measurand.amplitude:
        limit, times = mark.limits[1], mark.limits[1] / sweep_mm(geometry)
        view = max(geometry.shape) * (geometry.pixel_size_um or 0) / 1000
        fits_across = mark.measurand.is_lateral and limit < view
        if times > IDLE_LIMIT[0] and limit < IDLE_LIMIT[1] and not fits_across:
            yield Doubt("limits", {"limit": limit, "times": times})
    faces = [Patch.of_box(result, one.places["box"]) for one in held_by if one.kind in marks.FACES]
    yield from [doubt for face in faces for doubt in Gaps.of(face).unseen()]
    if geometry.valid_classes is None and mark.kind not in FITTED:
        return
    patches = [
        Patch.of_line(result, *one.outlines()[key])
        if key == "line"
        else Patch.of_box(result, place)
        for one in (mark, *held_by)
        for key, place in one.places.items()
    ]
    if mark.kind in FITTED:
        unseen = [doubt for patch in patches for doubt in Gaps.of(patch).unseen()]
        yield from (unseen or [doubt for patch in patches for doubt in borrowed(patch)])[:1]
    if any(
        np.mean(~geometry.in_range(one.classes[one.measured])) > 0.05
        for one in patches
        if one.measured.any()
    ):
        yield Doubt("uncalibrated")
