"""Figures of the profile along a line, between two cursors."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.budget import COVERAGE
from focusrange.processing.inspection.measuring import filters, forms, texture
from focusrange.processing.inspection.measuring.blanks import borrowed, ramp_error, spill_error
from focusrange.processing.inspection.measuring.detection import too_narrow
from focusrange.processing.inspection.measuring.error import Error
from focusrange.processing.inspection.measuring.fitting import least_squares, on_grid
from focusrange.processing.inspection.measuring.gaps import Gaps, bridged
from focusrange.processing.inspection.measuring.grain import has_print_beside, is_printed
from focusrange.processing.inspection.measuring.outlines import EDGE_ERROR, LEAST_RISE
from focusrange.processing.inspection.measuring.parameters import (
    DISCRIMINATION,
    material_ratio,
    mean_element_width,
)
from focusrange.processing.inspection.measuring.patch import (
    IN_MM,
    MOST_MISSING,
    Patch,
    grown,
    sweep_mm,
)
from focusrange.processing.inspection.measuring.plane import Plane, height_error, heights
from focusrange.processing.inspection.measuring.points import line_patch, offsets
from focusrange.processing.inspection.measuring.walls import (
    CLEAR_SLOPE,
    HALF_LENGTH_PX,
    Wall,
    crossed,
    reconciled,
    unusual,
)
from focusrange.processing.inspection.readings import Estimate, Section
from focusrange.processing.inspection.recipe import ProfileMark
from focusrange.processing.result import Result

CLIFF_SHARE = 0.7  # of its height, that a wall gains within one detail on either side
FEWEST_ELEMENTS = 3
PEAKS = "Rz", "Rt"
CURSOR_PX = 15  # the square in which a cursor needs detail
AT_ONE_PLACE = 2.0  # times the spill of a whole outline
LEAST_CROSSING = 0.3  # the cosine between a line and a wall's normal


@dataclass(frozen=True)
class Transect:
    """A line's samples, as maps of one row."""

    patch: Patch
    plane: Plane | None
    mark: ProfileMark

    @classmethod
    def of(cls, result: Result, mark: ProfileMark, plane: Plane | None) -> "Transect":
        left, top, right, bottom = map(round, mark.line)
        return cls(line_patch(result, (top, left), (bottom, right)), plane, mark)

    @cached_property
    def along(self) -> np.ndarray:
        return offsets(self.patch, self.plane)[None]

    @cached_property
    def height(self) -> np.ndarray:
        return heights(self.patch, self.plane)

    @property
    def cursors(self) -> list[int]:
        return [round(share * (self.patch.shape[1] - 1)) for share in self.mark.cursors]

    def section(self) -> Section:
        first, second = self.along[0, self.cursors].tolist()
        height = np.where(self.patch.measured, self.height, np.nan)
        return Section(self.along[0], height[0], (first, second))

    def between(self) -> np.ndarray:
        """The measured samples between the cursors."""
        first, last = sorted(self.cursors)
        used = np.zeros(self.patch.shape, bool)
        used[0, first : last + 1] = self.patch.measured[0, first : last + 1]
        if used.sum() < max(5, MOST_MISSING * (last + 1 - first)):
            raise InputError("Too little was measured between the cursors. Move them apart.")
        return used

    def scale_error(self, first: int, second: int) -> Error:
        """Of the length between two samples, as a share of it."""
        return self.patch.scale_error(
            self.patch.place(np.array([first, second]), np.zeros(2))[None]
        )

    def at(self, cursor: int) -> np.ndarray:
        """The weights of the mean over the finest detail, centred on a cursor."""
        reach = min(self.patch.detail / 2, cursor, self.patch.shape[1] - 1 - cursor)
        near = self.patch.measured & (np.abs(np.arange(self.patch.shape[1]) - cursor) <= reach)
        if not near.any():
            raise InputError("A cursor stands where nothing was measured. Move it.")
        return near / near.sum()


def measure_transect(transect: Transect) -> Estimate:
    take = {
        "height": _height,
        "length": _length,
        "width": _width,
        "angle": _angle,
        "radius": _radius,
    }
    first, last = sorted(transect.cursors)
    missing = 1 - float(transect.patch.measured[0, first : last + 1].mean())
    found = replace(take.get(transect.mark.parameter, _roughness)(transect), missing=missing)
    if transect.mark.parameter in ("height", "length", "width"):
        return found
    # The others stand for all that lies between the cursors.
    gaps = Gaps.of(transect.patch, specks=transect.mark.measurand.growing)
    gaps.labels[:, :first] = gaps.labels[:, last + 1 :] = 0
    stretch = Gaps(gaps.patch, gaps.labels[:, first : last + 1])
    doubts = gaps.hiding() if transect.mark.measurand.extreme else stretch.unseen()
    return replace(found, doubts=(*found.doubts, *doubts))


def _height(transect: Transect) -> Estimate:
    """Of the second cursor above the first."""
    first, second = (transect.at(cursor) for cursor in transect.cursors)
    errors = [height_error(transect.patch, transect.plane, weights) for weights in (first, second)]
    patch, height = transect.patch, float(np.sum((second - first) * transect.height))
    corners = patch.place(np.array(transect.cursors), np.zeros(2)) - (CURSOR_PX - 1) / 2
    spots = (Patch(patch.result, corner, np.eye(2), (CURSOR_PX,) * 2) for corner in corners)
    doubts = [doubt for spot in spots for doubt in borrowed(spot)]
    return Estimate(height, (errors[1] - errors[0]).budget, doubts=tuple(doubts[:1]))


def _length(transect: Transect) -> Estimate:
    first, second = (transect.at(cursor) for cursor in transect.cursors)
    value = abs(float(np.sum((second - first) * transect.along)))
    error = (
        Error.of("edges", transect.patch.spacing / 6**0.5)
        + transect.scale_error(*transect.cursors) * value
    )
    return Estimate(value, error.budget, bounds=(0, math.inf))


def _angle(transect: Transect) -> Estimate:
    """In degrees, of the line that fits. Positive if it climbs toward the line's end."""
    used = transect.between()
    fit = least_squares(
        np.column_stack([transect.along[used], np.ones(used.sum())]), transect.height[used]
    )
    slope = float(fit.coefficients[0])
    weights, residuals = on_grid(fit.sensitivity[0], used), on_grid(fit.residuals, used)
    error = height_error(transect.patch, transect.plane, weights, residuals)
    error = (error - transect.scale_error(*transect.cursors) * slope) * math.degrees(
        1 / (1 + slope**2)
    )
    return Estimate(math.degrees(math.atan(slope)), error.budget)


def _radius(transect: Transect) -> Estimate:
    used = transect.between()
    points = np.column_stack([transect.along[used], -transect.height[used]])
    return forms.radius(transect.patch, used, points, "circle")


def _width(transect: Transect) -> Estimate:
    """Of the ridge or groove between the cursors, at half its height above their chord."""
    used, patch = transect.between(), transect.patch
    ends = [transect.at(cursor) for cursor in sorted(transect.cursors)]
    chord = [
        [float(np.sum(end * values)) for end in ends]
        for values in (transect.along, transect.height)
    ]
    along = transect.along[used]
    rise = transect.height[used] - np.interp(along, chord[0], chord[1])
    rise = cv2.medianBlur(rise.astype(np.float32)[None], 5)[0]  # a stray sample is no wall
    rise = rise if np.sum(rise**3) > 0 else -rise
    top = float(np.median(rise[rise >= 0.85 * rise.max()])) if rise.max() > 0 else 0.0
    low, peak = np.flatnonzero(rise < top / 2), rise.argmax()
    if top <= LEAST_RISE * patch.noise or not (low.size and low[0] < peak < low[-1]):
        raise InputError("There is no ridge or groove between the cursors. Put one on each side.")
    outside, samples = [low[low < peak][-1], low[low > peak][0]], np.flatnonzero(used)
    if np.ptp(samples[outside]) < 2 * patch.detail and 2 * rise[slice(*outside)].sum() < rise.sum():
        raise InputError("The highest point between the cursors is a spike on something wider.")
    edges, errors, fitted = [], [], []
    for outer, inward in zip(outside, (1, -1), strict=True):
        run, climb = (values[outer + inward] - values[outer] for values in (samples, rise))
        at = samples[outer] + run * (top / 2 - rise[outer]) / climb
        error = math.hypot(run / 12**0.5, 1.2 * patch.noise * run / climb)
        wall = Wall(0, math.hypot(error, 2**0.5 * EDGE_ERROR * patch.detail))
        beside = np.abs(samples - at) <= patch.detail + abs(run) / 2
        if np.ptp(rise[beside]) > CLIFF_SHARE * top:
            wall, course = crossing(patch, at, wall.error, float(np.ptp(samples[outside])))
            course = course + patch.place(np.array([at + wall.shift]), np.zeros(1))
            fitted.append(np.vstack([course, course[::-1]]))
            # A wall stands where its rim does: its foot lies at another magnification.
            rim = np.flatnonzero(beside)[transect.height[used][beside].argmax()]
            edges.append(along[rim] + (at + wall.shift - samples[rim]) * patch.spacing)
        else:
            edges.append(np.interp(at, samples, along))
        errors.append(wall.error * patch.spacing)
    value = float(np.ptp(edges))
    total = Error.of("edges", *errors) + transect.scale_error(*samples[outside]) * value
    doubts = too_narrow(patch, value) if is_printed(patch) else ()
    return Estimate(value, total.budget, bounds=(0, math.inf), doubts=doubts, fitted=tuple(fitted))


def crossing(line: Patch, at: float, depth_error: float, room: float) -> tuple[Wall, np.ndarray]:
    """Where the picture puts the wall that the line crosses, in samples from there, and the wall's
    course in pixels."""
    result, place = line.result, line.place(np.array([at]), np.zeros(1))[0]
    around = Patch.of_box(
        result, (*(place - HALF_LENGTH_PX), *[2 * HALF_LENGTH_PX + 1] * 2), least_in_view=0
    )
    depth = cv2.GaussianBlur(bridged(around, around.depth)[0], (0, 0), 2)
    slopes = np.array([cv2.Sobel(depth, -1, dx, 1 - dx).ravel() for dx in (1, 0)], float)
    normal = np.linalg.eigh(slopes @ slopes.T)[1][:, 1]
    per_sample = float(normal @ line.steps[0])
    if abs(per_sample) < LEAST_CROSSING:
        return Wall(0, depth_error / LEAST_CROSSING), np.zeros((1, 2))
    wall, course, ragged = crossed(result, place, normal, room * abs(per_sample))
    wall = reconciled(wall, depth_error * abs(per_sample))
    error = wall.error
    if wall.strength < CLEAR_SLOPE:  # a faint edge far from the step may be the texture's
        error = math.hypot(error, unusual(wall.shift))
    if has_print_beside(result, place, normal):  # both picture and depth may follow its edges
        middle = np.pad(np.ones((3, 3), bool), HALF_LENGTH_PX - 1)
        across_blank = max(spill_error(around, middle), ramp_error(around, middle))
        error = math.hypot(error, AT_ONE_PLACE * math.hypot(across_blank, ragged))
    return Wall(wall.shift / per_sample, error / abs(per_sample)), course


def _roughness(transect: Transect) -> Estimate:
    """A parameter of ISO 21920-2. The primary profile lacks the straight line that fits,
    and the roughness profile also what an L-filter takes."""
    used, mark, plane = transect.between(), transect.mark, transect.plane
    terms = np.column_stack([transect.along[used], np.ones(used.sum())])
    slope = least_squares(terms, transect.height[used]).coefficients[0]
    first, last = np.flatnonzero(used)[[0, -1]]
    stretch = grown(transect.patch, np.array([[0, 0], [-first, last + 1 - used.size]]))

    def above_line(line: Patch) -> np.ndarray:
        height = heights(line, plane) - slope * offsets(line, plane)
        return (height - np.median(height[line.measured])).astype(np.float32)

    def roughness_at(cutoff_mm: float) -> float:
        band = filters.Passband(0, cutoff_mm / stretch.spacing)
        profile = texture.ScaleLimited.of_texture(stretch, above_line, band, classed_by in PEAKS)
        return profile.value(_figure(classed_by, profile))

    classed_by = "Ra" if mark.parameter == "Rmr" else mark.parameter  # a share has no class
    cutoff_mm, of_peaks, origin = mark.l_filter_mm, mark.measurand.extreme, ""
    has_limit = classed_by == mark.parameter and mark.limits and math.isfinite(mark.limits[1])
    filters.require_within(stretch, s_filter_mm=mark.s_filter_mm, l_filter_mm=cutoff_mm)
    if mark.parameter.startswith("P"):
        if cutoff_mm:
            raise InputError(
                f"{mark.parameter} has no L-filter. Leave it out, or ask for R{mark.parameter[1]}."
            )
    elif not cutoff_mm and mark.limits and has_limit:
        cutoff_mm, origin = filters.cutoff_for(mark.limits[1], classed_by), "upper limit"
    elif not cutoff_mm:
        cutoff_mm, origin = filters.cutoff_by_trial(roughness_at, classed_by), "roughness"
    band = filters.Passband.of(stretch, mark.s_filter_mm, cutoff_mm)
    profile = texture.ScaleLimited.of_texture(stretch, above_line, band, of_peaks)
    if mark.parameter == "Rmr":
        found = _material_ratio(mark, profile)
    elif mark.parameter == "RSm":
        found = _element_width(profile)
    else:
        found = texture.estimate(_figure(mark.parameter, profile), profile)
    chosen = origin and f" The L-filter is the standard one for this {origin}."
    return replace(found, note=found.note + chosen)


def _material_ratio(mark: ProfileMark, profile: texture.ScaleLimited) -> Estimate:
    if mark.depth_mm is None:
        raise InputError("Rmr needs the depth of its cut below the highest peak. Give depth_mm.")
    if mark.depth_mm > sweep_mm(profile.patch.geometry):
        raise InputError(f"depth_mm is {mark.depth_mm:g}, which is deeper than the sweep. {IN_MM}")
    figure = partial(material_ratio, depth=mark.depth_mm, reference=mark.reference_percent or 0)
    found, noise = texture.estimate(figure, profile, needs_relief=True), profile.patch.noise
    # The cut hangs on the height of a peak or two, which noise raises and smoothing lowers.
    cuts = [profile.value(partial(figure, depth=mark.depth_mm + way * noise)) for way in (1, -1)]
    budget, moved = dict(found.budget), max(abs(cut - found.value) for cut in cuts)
    budget["noise"] = math.hypot(budget.get("noise", 0), moved)
    ordered = sorted(budget.items(), key=lambda item: -item[1])
    return replace(found, budget=dict(ordered), bounds=(0, 100))


def _element_width(profile: texture.ScaleLimited) -> Estimate:
    along = np.flatnonzero(profile.patch.measured) * profile.patch.spacing
    figure = partial(mean_element_width, along=along)
    if (value := profile.value(figure)) > profile.patch.shape[
        1
    ] * profile.patch.spacing / FEWEST_ELEMENTS:
        raise InputError("RSm needs three peaks and valleys or more. Draw a longer line.")
    # A peak that barely counts, or barely does not, may be rounded off or be noise.
    others = [
        profile.value(partial(figure, least=least))
        for least in (DISCRIMINATION / 3, 2 * DISCRIMINATION)
    ]
    error = Error.of("smoothing", max(abs(one - value) for one in others) / COVERAGE)
    error += profile.patch.scale_error() * value
    return texture.estimate(figure, profile, needs_relief=True, instrument=error)


def _figure(name: str, profile: texture.ScaleLimited) -> texture.HeightParameter:
    """Rz is a mean over as many sections of one cutoff as fit, and Pz over five."""
    if name == "RSm":
        along = np.flatnonzero(profile.patch.measured) * profile.patch.spacing
        return partial(mean_element_width, along=along)
    if name[1] != "z":
        return texture.AREA_PARAMETERS[{"a": "Sa", "q": "Sq", "t": "Sz"}[name[1]]]
    length = profile.patch.shape[1]
    section = min(profile.band.longest or length / texture.SECTIONS, length)
    count = int(length / section + 0.01)
    borders = (length - count * section) / 2 + section * np.arange(count + 1)
    places = np.flatnonzero(profile.patch.measured) + 0.5
    *starts, end = np.unique(np.searchsorted(places, borders))
    if not starts:
        raise InputError("Too little was measured between the cursors. Move them apart.")

    def mean_peak_to_valley(values: np.ndarray) -> float:
        peaks, pits = (way.reduceat(values[:end], starts) for way in (np.maximum, np.minimum))
        return float(np.mean(peaks - pits))

    return mean_peak_to_valley
