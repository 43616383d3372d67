"""Roughness and flatness: the height parameters of ISO 25178-2, after ISO 16610's Gaussian filters.

Noise raises these figures, and the stack's limited resolution lowers them. The ± comes from trying
both: the figure is taken again with noise of the stated size added, and again after more blur.
So it is with each of the instrument's faults.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.budget import COVERAGE
from focusrange.processing.inspection.measuring.error import OF_DEPTH, SOURCES, Error
from focusrange.processing.inspection.measuring.fitting import least_squares, on_grid
from focusrange.processing.inspection.measuring.forms import relief
from focusrange.processing.inspection.measuring.gaps import Gaps
from focusrange.processing.inspection.measuring.patch import IN_MM, Patch
from focusrange.processing.inspection.places import Box
from focusrange.processing.inspection.readings import Estimate
from focusrange.processing.inspection.recipe import FlatnessMark, RoughnessMark
from focusrange.processing.result import Result

HeightParameter = Callable[[np.ndarray], float]
"""Of the measured heights, in order."""

SIGMA_PER_CUTOFF = math.sqrt(math.log(2) / 2) / math.pi  # the cutoff wavelength passes by half
TEXTURE_SAMPLES = 400_000
LARGEST_BOX_PX = 100_000_000
WINDOW_CUTOFF = 1.55  # in details: the filter that blurs as much as the depth's own window
FLATNESS_CUTOFF = 3.0  # in details, where the mark gives none
NOISE_SIDE = 256
NOISE_BIAS = 2.5  # on noise alone, adding as much again raises a figure by only 41%
GAIN_ERROR = 0.01  # of any relief, from the depth's own bias
GAP_BIAS = 1.0  # for each share that is missing: gaps favour slopes and hollows


def _moment(heights: np.ndarray, order: int) -> float:
    standard = heights / (heights.std() or 1)
    squares = standard * standard
    return float(np.mean(squares * (standard if order == 3 else squares)))


AREA_PARAMETERS: dict[str, HeightParameter] = {
    "Sa": lambda heights: float(np.abs(heights).mean()),
    "Sq": lambda heights: float(np.sqrt(np.square(heights).mean())),
    "Sp": lambda heights: float(heights.max()),
    "Sv": lambda heights: float(-heights.min()),
    "Sz": lambda heights: float(np.ptp(heights)),
    "Ssk": lambda heights: _moment(heights, 3),
    "Sku": lambda heights: _moment(heights, 4),
}


@dataclass(frozen=True)
class Passband:
    """The cutoff wavelengths of the S-filter and the L-filter, in samples. 0 is no filter."""

    shortest: float
    longest: float
    unasked: float = 0.0
    """`shortest`, if it is only there against noise. What it takes away counts as an error."""

    @classmethod
    def of(cls, patch: Patch, s_filter_mm: float | None, l_filter_mm: float | None) -> "Passband":
        resolved = patch.resolution * patch.spacing
        if s_filter_mm and l_filter_mm and s_filter_mm >= l_filter_mm:
            raise InputError("The filters leave nothing. Make s_filter_mm less than l_filter_mm.")
        limits = ("s_filter_mm", s_filter_mm, resolved), ("l_filter_mm", l_filter_mm, 3 * resolved)
        for key, cutoff, least in limits:
            if cutoff and cutoff < least * 0.999:
                raise InputError(
                    f"{key} is {cutoff:g}, which is finer than this stack resolves. "
                    f"Give at least {least:.3g}, or scan at a higher magnification."
                )
            if cutoff and cutoff > (side := max(patch.shape) * patch.spacing):
                raise InputError(
                    f"{key} is {cutoff:g}, but the mark is only {side:.3g} mm long. {IN_MM}"
                )
        return cls((s_filter_mm or 0) / patch.spacing, (l_filter_mm or 0) / patch.spacing)

    def passed(self, height: np.ndarray, known: np.ndarray) -> np.ndarray:
        height = low_pass(height, known, self.shortest) if self.shortest else height
        return height - low_pass(height, known, self.longest) if self.longest else height


def roughness(result: Result, mark: RoughnessMark) -> Estimate:
    fair_sample_will_do = not mark.measurand.growing and not mark.s_filter_mm
    most = TEXTURE_SAMPLES if fair_sample_will_do else resolving_samples(mark.box)
    patch, height = relief(result, mark.box, mark.form, most, robust=False)
    band = Passband.of(patch, mark.s_filter_mm, mark.l_filter_mm)
    least = {"Ssk": -math.inf, "Sku": 1.0}.get(mark.parameter, 0.0)
    found = estimate(AREA_PARAMETERS[mark.parameter], patch, height, patch.measured, band, least)
    gaps = Gaps.of(patch)
    return replace(found, doubts=gaps.hiding() if mark.measurand.extreme else gaps.unseen())


def flatness(result: Result, mark: FlatnessMark) -> Estimate:
    """Peak to valley about the least-squares plane, as FLTt of ISO 12781-1."""
    most = resolving_samples(mark.box)
    patch, height = relief(result, mark.box, "plane", most, robust=False)
    band = Passband.of(patch, mark.s_filter_mm, None)
    if not band.shortest:
        band = Passband(FLATNESS_CUTOFF * patch.detail, 0, FLATNESS_CUTOFF * patch.detail)
    found = estimate(AREA_PARAMETERS["Sz"], patch, height, patch.measured, band)
    return replace(found, doubts=Gaps.of(patch, specks=True).hiding())


def estimate(
    figure: HeightParameter,
    patch: Patch,
    height: np.ndarray,
    known: np.ndarray,
    band: Passband,
    least: float = 0,
) -> Estimate:
    """A figure of the float32 heights in `known`, which lose the form's plane before they come."""

    def taken(heights: np.ndarray) -> float:
        return figure(heights - heights.mean())

    height = band.passed(height, known)
    values = height[known]
    value, trials = taken(values), int(np.clip(400_000 // values.size, 1, 12))
    noise, rng = _noise(patch, band), np.random.default_rng(0)
    changes = np.empty((trials, 2))
    for change in changes:
        sides = zip(height.shape, noise.shape, strict=True)
        rows, columns = ((np.arange(side) + rng.integers(tile)) % tile for side, tile in sides)
        drawn = noise.take(rows, 0).take(columns, 1)[known]
        change[:] = taken(values + drawn) - value, taken(values - drawn) - value
    raised = NOISE_BIAS * abs(changes.mean())
    chance = (2 + 2 / trials) * math.sqrt(np.mean(np.diff(changes) ** 2) / 4)
    blurred = low_pass(height, known, max(WINDOW_CUTOFF * patch.detail, band.unasked))[known]
    lowered = 1.5 * abs(value - taken(blurred))
    lost = bool(values.std() < 1.5 * noise.std())
    if lost and least:
        raise InputError("The relief is hardly above the noise. Scan in finer steps.")
    # Noise and smoothing pull opposite ways, so only the larger counts.
    raised = max(raised, value) if lost else raised
    error = Error.of("noise", chance, raised * (raised > lowered))
    error += Error.of("smoothing", GAIN_ERROR * value, lowered * (raised <= lowered))
    error += Error.of("gaps", GAP_BIAS * value * np.mean(~known[:, known.any(0)]))
    error = error * (1 / COVERAGE) + _instrument_error(taken, patch, height, known, band)
    note = "The relief is hardly above the noise." * lost
    return Estimate(value, error.budget, patch.missing, (least, math.inf), note, upper_bound=lost)


def _instrument_error(
    figure: HeightParameter, patch: Patch, height: np.ndarray, known: np.ndarray, band: Passband
) -> Error:
    """The larger change in the figure as each fault is added to the heights, and taken off."""
    few, every = patch.thinned()
    height, known = height[::every, ::every], known[::every, ::every] & few.measured
    terms = np.column_stack([*np.nonzero(known), np.ones(np.count_nonzero(known))])
    plane, band = least_squares(terms, height[known]), Passband(0, band.longest / every)
    value, changes = figure(height[known]), np.zeros(len(few.shared_errors))
    for index, (term, fault) in enumerate(zip(SOURCES[OF_DEPTH], few.shared_errors, strict=True)):
        if fault.any():
            moves = fault[known] - terms @ (plane.sensitivity @ fault[known])
            fault = COVERAGE * on_grid(moves, known).astype(np.float32)
            if term in ("colour", "finish"):  # at a small scale, these vary by chance
                fault = low_pass(fault, known, max(known.shape) / 2)
            moves = band.passed(fault, known)[known]
            changes[index] = max(
                abs(figure(height[known] + way * moves) - value) for way in (1, -1)
            )
    return Error.from_sources(OF_DEPTH, changes / COVERAGE)


def low_pass(height: np.ndarray, known: np.ndarray, cutoff: float) -> np.ndarray:
    """ISO 16610-21 and -61. At edges and gaps the weights of the known samples are scaled to 1."""
    weights = known.astype(np.float32)
    sigma = SIGMA_PER_CUTOFF * cutoff
    return _gaussian(height * weights, sigma) / np.maximum(_gaussian(weights, sigma), 1e-12)


def _gaussian(values: np.ndarray, sigma: float) -> np.ndarray:
    """With zeros beyond the edge. A wide one runs on a coarser grid."""
    rows, columns = values.shape
    sigma, coarser = min(sigma, 10.0 * max(rows, columns)), int(sigma // 5)
    if coarser < 2 or min(rows, columns) < 4 * coarser:
        sides = [2 * min(math.ceil(4 * sigma), side - 1) + 1 for side in (columns, rows)]
        return cv2.GaussianBlur(values, sides, sigma, borderType=cv2.BORDER_CONSTANT)
    padded = np.pad(values, [(coarser, coarser + -side % coarser) for side in values.shape])
    small = cv2.resize(padded, None, fx=1 / coarser, fy=1 / coarser, interpolation=cv2.INTER_AREA)
    small = _gaussian(small, math.sqrt((sigma / coarser) ** 2 - 1 / 4))  # resizing blurs too
    return cv2.resize(small, padded.shape[::-1])[coarser:, coarser:][:rows, :columns]


def _noise(patch: Patch, band: Passband) -> np.ndarray:
    """A tile of noise like the patch's, after the filters."""
    shape = (1, NOISE_SIDE**2 // 8) if patch.shape[0] == 1 else (NOISE_SIDE, NOISE_SIDE)
    white = np.random.default_rng(0).standard_normal(shape, np.float32)
    noise = cv2.blur(white, (max(1, round(patch.resolution)),) * 2)
    return band.passed(noise * np.float32(patch.noise / noise.std()), np.ones(shape, bool))


def resolving_samples(box: Box) -> int:
    """How many samples of a box miss no peak: every second pixel, since none is narrower."""
    if box[2] * box[3] > LARGEST_BOX_PX:
        raise InputError(f"That box has over {LARGEST_BOX_PX // 10**6} megapixels. Draw several.")
    return max(TEXTURE_SAMPLES, math.ceil(box[2] * box[3] / 4))
