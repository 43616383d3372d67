"""How far a part lies from its nominal, at the worst place: the steps in order."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.doubts import Doubt
from focusrange.processing.imaging.grids import square
from focusrange.processing.inspection.measuring.crests import crests
from focusrange.processing.inspection.measuring.datums import located, plane_of
from focusrange.processing.inspection.measuring.patch import IN_MM, Patch
from focusrange.processing.inspection.measuring.texture import resolving_samples
from focusrange.processing.inspection.nominal.alignment import (
    Aligner,
    Alignment,
    Datum,
    PartPoints,
)
from focusrange.processing.inspection.nominal.largest import height_errors, largest, place_errors
from focusrange.processing.inspection.nominal.maps import WORST_OF_MANY, DeviationMaps
from focusrange.processing.inspection.nominal.search import Search
from focusrange.processing.inspection.nominal.shape import Nominal, points_of
from focusrange.processing.inspection.places import box_along
from focusrange.processing.inspection.readings import Estimate
from focusrange.processing.inspection.recipe import FACES, AnyMark, DeviationMark, StraightnessMark
from focusrange.processing.result import Result

SEARCH_POINTS, LEAST_VOID = 100_000, 0.05
MOST_CELLS = 40_000_000
DATUM_SAMPLES, BESIDE_EDGE_PX = 30_000, 24
WIDEST_SHARE = 0.25  # of the box, for the width from which a gap counts


def deviation(
    result: Result, mark: DeviationMark, nominal: Nominal, datums: Sequence[AnyMark]
) -> Estimate:
    patch = Patch.of_box(result, mark.box, resolving_samples(mark.box)).require_measured()
    if min(patch.shape) < 9:
        raise InputError("That box is too narrow to be fitted to a nominal. Draw a wider one.")
    if (mark.width_mm or 0) > WIDEST_SHARE * min(patch.shape) * patch.spacing:
        raise InputError(f"width_mm is {mark.width_mm:g}, which is too wide for that box. {IN_MM}")
    on_crests = crests(patch)
    points = points_of(patch, on_crests > 0)
    cloud = PartPoints(points.reshape(-1, 3), patch.measured.ravel())
    searches = _searches(nominal, patch, cloud)
    patches = [_patch_of(result, datum) for datum in datums]
    held = [_datum(one, at) for one, at in zip(datums, patches, strict=True)]
    pose, plan, is_held = _aligned(nominal, patch, cloud, held, searches)
    compared = DeviationMaps(patch, plan.laid(pose, points), plan, pose, mark, on_crests)
    if np.count_nonzero(compared.counted & ~compared.open) < 9:
        raise InputError(f"Nothing of the nominal is left to compare in that box. {IN_MM}")

    faces = [at for at, datum in zip(patches, held, strict=True) if datum.points is None]
    anchors = [at for at, datum in zip(patches, held, strict=True) if datum.points is not None]
    errors = height_errors(compared, faces[0] if faces else None), place_errors(compared, anchors)
    found = largest(compared, *errors, misplaced=0 if is_held else 2 * nominal.extent[2])
    corners = compared.points[:: patch.shape[0] - 1, :: patch.shape[1] - 1].reshape(-1, 3)
    partial = [search for search in searches if not search.covers_features(corners)]
    doubts = compared.doubts() + (Doubt("pose"),) * any(one.has_rivals() for one in partial)
    if nominal.doubts:
        names = ", ".join(dict.fromkeys(doubt.name for doubt in nominal.doubts))
        doubts += (Doubt("nominal_in_doubt", {"names": names}),)
    return Estimate(
        found.value,
        found.budget,
        float(np.mean(~patch.measured & ~compared.open)),
        found.bounds,
        _note(compared, found.sample, bool(partial), is_held),
        doubts,
        deviations=compared.as_map(),
    )


def _aligned(
    nominal: Nominal, patch: Patch, cloud: PartPoints, datums: list[Datum], searches: list[Search]
) -> Alignment:
    heights = cloud.points[:, 2].reshape(patch.shape).copy()
    rises = cv2.morphologyEx(heights, cv2.MORPH_GRADIENT, square(2))
    steep = (rises > 2 * patch.spacing + 2 * WORST_OF_MANY * patch.noise) & patch.measured
    noise, pixel = math.hypot(patch.noise, nominal.noise), patch.spacing / patch.stride
    cell = patch.spacing * max(0.5, math.sqrt(patch.measured.size / MOST_CELLS))
    candidates = [one for search in searches for one in search.candidates()]
    return Aligner(nominal, cloud, datums, noise, pixel, steep).aligned(candidates, cell)


def _note(compared: DeviationMaps, worst: tuple[int, int], is_partial: bool, is_held: bool) -> str:
    patch = compared.patch
    column, row = patch.place(*np.array([worst[::-1]]).T)[0]
    is_open = (compared.open & ~patch.measured).any() and not compared.plan.nominal.is_scan
    sentences = {
        f"{'Too much' if compared.distance[worst] > 0 else 'Too little'} material at column "
        f"{column:.0f}, row {row:.0f}, is the farthest off.": True,
        "The nominal's features are too narrow to place the part by.": not is_held,
        "Some of the nominal lies outside the box, and was not compared.": is_partial,
        "Where the nominal is open and nothing was measured, the part is taken as open.": is_open,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def _searches(nominal: Nominal, patch: Patch, cloud: PartPoints) -> list[Search]:
    """Where much is unmeasured, that may be the ground beside the part, and so its outline."""
    few = cloud.some(SEARCH_POINTS)
    searches = [Search(nominal, few.points, few.measured, patch.noise)]
    void = cv2.morphologyEx((~patch.measured).view(np.uint8), cv2.MORPH_OPEN, square(3)).ravel()
    if void.mean() > LEAST_VOID and not nominal.is_scan:
        sunk = cloud.points - np.outer(void, [0, 0, 2 * nominal.extent[2] + 10 * patch.spacing])
        few = PartPoints(sunk, cloud.measured | void.view(bool)).some(SEARCH_POINTS)
        searches.append(Search(nominal, few.points, few.measured, patch.noise, by_outline=True))
    return searches


def _patch_of(result: Result, datum: AnyMark) -> Patch:
    is_edge = isinstance(datum, StraightnessMark)
    box = box_along(datum.places["line"], 2 * BESIDE_EDGE_PX) if is_edge else datum.places["box"]
    return Patch.of_box(result, box, DATUM_SAMPLES, 0.5 if is_edge else 1).require_measured()


def _datum(mark: AnyMark, patch: Patch) -> Datum:
    points = points_of(patch).reshape(-1, 3)
    cloud = PartPoints(points, (patch.measured & patch.in_view).ravel())
    if mark.kind in FACES:
        plane_of(patch.result, mark)  # it refuses a box on two faces
        return Datum(mark.name, cloud)
    found, level = located(patch.result, mark), np.median(points[:, 2])
    places, classes = found.points, np.median(patch.classes[patch.measured])
    wall = patch.geometry.xyz(classes, *found.path.T[::-1])
    if along := complex(*(places[-1] - places[0])[:2]):
        cloud = cloud._replace(along=along / abs(along))
    return Datum(mark.name, cloud, *(one * [1, 1, 0] + [0, 0, level] for one in (places, wall)))
