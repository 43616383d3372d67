"""Roughness and flatness: the parameters of ISO 25178-2, and the minimum zone.

The form is taken out, the window's smoothing is undone where it is known, and the filters run over
the mark and the surface beyond it.

Noise raises these figures, and the stack's limited resolution lowers them. The ± comes from trying
both: the figure is taken again with noise of the stated size added, and again with more blur.
So it is with each of the instrument's faults.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.budget import COVERAGE
from focusrange.processing.doubts import Doubt
from focusrange.processing.inspection.measuring import transfer
from focusrange.processing.inspection.measuring.error import OF_DEPTH, SOURCES, Error
from focusrange.processing.inspection.measuring.filters import (
    Filter,
    Passband,
    require_within,
    weighted_mean,
)
from focusrange.processing.inspection.measuring.fitting import least_squares, minimax, on_grid
from focusrange.processing.inspection.measuring.forms import fitted_form
from focusrange.processing.inspection.measuring.gaps import Gaps
from focusrange.processing.inspection.measuring.parameters import (
    AREA_PARAMETERS,
    HeightParameter,
    slope_parameter,
)
from focusrange.processing.inspection.measuring.patch import MOST_MISSING, Patch, grown
from focusrange.processing.inspection.measuring.surround import Heights, Surround
from focusrange.processing.inspection.places import Box
from focusrange.processing.inspection.readings import Estimate
from focusrange.processing.inspection.recipe import FlatnessMark, ParallelismMark, RoughnessMark
from focusrange.processing.result import Result

TEXTURE_SAMPLES = 400_000
LARGEST_BOX_PX = 100_000_000
REACH, RUN_UP = 0.75, 0.5  # in cutoffs: how far a filter looks, and how far it must
SECTIONS = 5  # cutoffs in the standards' evaluation length
LEAST_WIDTH = 1 / 3  # of a box. Its long sides are kept if dropping them would leave less
WINDOW_CUTOFF = 1.55  # in details: the filter that blurs as much as the depth's own window
FLATNESS_CUTOFF = 3.0  # in details, where the mark gives none
NOISE_SIDE, NOISE_SAMPLES = 256, 800_000
NOISE_BIAS = 2.5  # on noise alone, adding as much again raises a figure by only 41%
NOISE_CUTOFF, NOISE_MARGIN = 6.0, 1.25  # in resolutions, and for noise that is not normal
LEAST_RELIEF = 1.5  # times the noise
LEAST_RESTORED = 1.1  # the same where the transfer is known: half of that error is smoothing
MOST_GAIN = 1.45  # what needs more lies at the resolution's limit, and may be no relief at all
RESTORING_ERROR, UNRESOLVED = 0.65, 0.6  # of what restoring adds, and of what that error would
CORE_RESTORING_ERROR = 1.8  # near the resolution, noise widens the core of a regular wave
LINE_ERROR = 1.5  # times those: the window varies, which a box averages out and a line does not
RESTORED_GAIN_ERROR = 0.02  # a drive's jitter and a lens's aberrations stretch low relief
GAIN_ERROR = 0.01  # of any relief, from the depth's own bias
SLOPE_GAIN_ERROR = 0.03  # slopes weigh the shortest waves, whose gain is known least
GAP_BIAS = 2.0  # for each share that is missing: gaps favour crests and hollows


@dataclass(frozen=True)
class ScaleLimited:
    """A surface or a profile after its filters, where it is evaluated."""

    patch: Patch
    band: Passband
    height: np.ndarray
    """float32, where the patch is measured."""
    noise: np.ndarray
    """(draws, rows, columns): noise like the patch's, through the same filters."""
    unrestored: np.ndarray | None = None
    """`height` before the window's smoothing was undone, if it was."""
    note: str = ""
    doubts: tuple[Doubt, ...] = ()

    @classmethod
    def of_texture(
        cls, mark: Patch, above_form: Heights, band: Passband, extreme: bool
    ) -> "ScaleLimited":
        """Without the ends at which a filter has no run-up. It is restored unless it is for an
        `extreme` figure, which gains more from noise than it loses by smoothing."""
        cutoff = band.longest or band.shortest
        around = Surround.of(mark, above_form, REACH * cutoff)
        ends, long_enough = _dropped_ends(mark, around, cutoff)
        patch, passed = grown(mark, -ends), around.filter(band, ends)
        notes, length = [band.named(mark)], max(patch.shape)
        doubts = () if long_enough else (Doubt("short", {"cutoff": cutoff * mark.spacing}),)
        if ends.any():
            dropped = f"{ends.max() * mark.spacing:.3g} {mark.geometry.lateral_unit}"
            notes.append(f"Up to {dropped} is dropped where the surface ends.")
        if long_enough and length < (SECTIONS - 0.01) * band.longest:
            cutoffs = length / band.longest
            notes.append(f"It is {cutoffs:.2f} cutoffs long, where the standards ask for five.")

        height, noise = passed(around.height), _noise(patch, around.patch.shape, passed)
        unrestored = None
        relief, level = height[patch.measured].std(), noise.std(where=patch.measured)
        if not extreme and transfer.is_known(mark.result) and relief > LEAST_RESTORED * level:
            restored = height + passed(transfer.smoothed_away(around.patch, patch))
            if restored[patch.measured].std() < MOST_GAIN * relief:
                height, unrestored = restored, height
        return cls(patch, band, height, noise, unrestored, " ".join(notes).strip(), doubts)

    def value(self, figure: HeightParameter) -> float:
        return _about_mean(figure)(self.height[self.patch.measured])


def _dropped_ends(mark: Patch, around: Surround, cutoff: float) -> tuple[np.ndarray, bool]:
    """Like a surround's margins, and whether they leave a cutoff's length. If not, all are 0."""
    ends = np.maximum(int(RUN_UP * cutoff + 1e-6) - around.run_up, 0)
    left, across = mark.shape - ends.sum(1), int(mark.shape[0] > mark.shape[1])
    if left[across] < LEAST_WIDTH * mark.shape[across]:
        ends[across] = 0
    long_enough = bool(left[1 - across] >= 0.999 * cutoff)
    if long_enough and ends.any():
        long_enough = grown(mark, -ends).missing <= MOST_MISSING
    return ends * long_enough, long_enough


def roughness(result: Result, mark: RoughnessMark) -> Estimate:
    of_slopes = mark.parameter in ("Sdq", "Sdr")
    if of_slopes and mark.limits and not mark.s_filter_mm:
        raise InputError(
            f"{mark.parameter} depends on the shortest wave that counts. Give s_filter_mm."
        )
    fair_sample_will_do = not (mark.measurand.growing or mark.s_filter_mm or of_slopes)
    most = TEXTURE_SAMPLES if fair_sample_will_do else resolving_samples(mark.box)
    above_form = fitted_form(result, mark.box, mark.form, robust=False)
    patch = Patch.of_box(result, mark.box, most)
    require_within(patch, s_filter_mm=mark.s_filter_mm, l_filter_mm=mark.l_filter_mm)
    band = Passband.of(patch, mark.s_filter_mm, mark.l_filter_mm)
    least = {"Ssk": -math.inf, "Sku": 1.0}.get(mark.parameter, 0.0)
    surface = ScaleLimited.of_texture(patch, above_form, band, mark.measurand.extreme)
    if of_slopes:
        found = _of_slopes(mark.parameter, surface)
    else:
        figure = AREA_PARAMETERS[mark.parameter]
        restoring = CORE_RESTORING_ERROR if mark.parameter == "Sk" else RESTORING_ERROR
        found = estimate(figure, surface, least, needs_relief=least != 0, restoring=restoring)
    gaps = Gaps.of(patch, specks=mark.measurand.extreme and mark.measurand.amplitude)
    doubts = gaps.hiding() if mark.measurand.extreme else gaps.unseen()
    return replace(found, doubts=(*found.doubts, *doubts))


def _of_slopes(name: str, surface: ScaleLimited) -> Estimate:
    """Of the instrument's faults, only the scales reach short waves."""
    patch = surface.patch
    if min(patch.shape) < 3:
        raise InputError(f"{name} needs slopes both ways. Draw a wider box.")
    figure = slope_parameter(name, patch)
    step = Error.of("step", patch.geometry.allowances.step_percent / 100 / COVERAGE)
    step += Error.of("smoothing", SLOPE_GAIN_ERROR / COVERAGE)
    power = 2 if name == "Sdr" else 1
    scales = (step + patch.scale_error()) * (power * surface.value(figure))
    return estimate(figure, surface, instrument=scales)


def flatness(result: Result, mark: FlatnessMark) -> Estimate:
    """The minimum zone of ISO 1101 and ISO 12781-1: between the closest two parallel planes that
    hold the surface. No end is dropped, since that is where a part curls."""
    return zone(result, mark, fitted_form(result, mark.box, "plane", robust=False))


def zone(result: Result, mark: FlatnessMark | ParallelismMark, above_plane: Heights) -> Estimate:
    """Between two planes that hold the surface. A flatness tilts them, and a parallelism not."""
    patch = Patch.of_box(result, mark.box, resolving_samples(mark.box))
    require_within(patch, s_filter_mm=mark.s_filter_mm)
    band = Passband.of(patch, mark.s_filter_mm, None)
    if not band.shortest:
        band = Passband(FLATNESS_CUTOFF * patch.detail, 0, unasked=True)
    around = Surround.of(patch, above_plane, REACH * band.shortest)
    passed = around.filter(band)
    # The ± is taken at this tilt. An error can move the zone no more than it moves that range.
    height = passed(around.height)
    height = _in_minimum_zone(height, patch.measured) if mark.kind == "flatness" else height
    noise = _noise(patch, around.patch.shape, passed)
    if transfer.is_known(result):
        noise *= min(1, NOISE_MARGIN * _shown_noise(patch, height, noise))
    surface = ScaleLimited(patch, band, height, noise, note=band.named(patch))
    found = estimate(AREA_PARAMETERS["Sz"], surface)
    return replace(found, doubts=Gaps.of(patch, specks=True).hiding())


def _in_minimum_zone(height: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The heights above its middle plane."""
    down, across = np.ix_(*(np.arange(side, dtype=np.float32) for side in known.shape))
    terms = np.array([term[known] for term in np.broadcast_arrays(down, across, np.float32(1))])
    slope_down, slope_across, middle = minimax(terms.T, height[known]).astype(np.float32)
    return height - slope_down * down - (slope_across * across + middle)


def _shown_noise(patch: Patch, height: np.ndarray, noise: np.ndarray) -> float:
    """How much of the noise the heights can hold, even if all their short waves are noise."""
    few, every = patch.thinned()
    short = Passband(0, max(NOISE_CUTOFF * few.resolution, 8)).over(few.measured)
    shown, *stated = (short(one[::every, ::every])[few.measured].var() for one in (height, *noise))
    return math.sqrt(shown / max(np.mean(stated), 1e-30))


def estimate(
    figure: HeightParameter,
    surface: ScaleLimited,
    least: float = 0,
    *,
    needs_relief: bool = False,
    instrument: Error | None = None,
    restoring: float = RESTORING_ERROR,
) -> Estimate:
    """`least` is the lowest value that the figure can have. One that `needs_relief` means nothing
    on noise. `instrument` stands in for trying that one's faults."""
    patch, band, height, note = surface.patch, surface.band, surface.height, surface.note
    taken, known, value = _about_mean(figure), patch.measured, surface.value(figure)
    values, noise = height[known], np.array([draw[known] for draw in surface.noise])
    shift, chance = _noise_changes(taken, values, noise)
    lost = surface.unrestored is None and bool(values.std() < LEAST_RELIEF * noise.std())
    if lost and needs_relief:
        raise InputError("The relief is hardly above the noise. Scan in finer steps.")
    if surface.unrestored is None:
        blur = max(WINDOW_CUTOFF * patch.detail, band.shortest * band.unasked)
        lowered = 1.5 * abs(value - taken(weighted_mean(known, blur)(height)[known]))
        raised = max(NOISE_BIAS * shift, value * lost)
        # Noise and smoothing pull opposite ways, so only the larger counts.
        raised, lowered = (raised, 0.0) if raised > lowered else (0.0, lowered)
        note += " The relief is hardly above the noise." * lost
    else:
        restored = value - taken(surface.unrestored[known])
        alone = LINE_ERROR if patch.shape[0] == 1 else 1.0
        raised = alone * UNRESOLVED * shift
        lowered = alone * math.hypot(restoring * restored, RESTORED_GAIN_ERROR * value)
        if restored > GAIN_ERROR * value:
            note += f" Undoing the window's smoothing gave {restored / value:.0%} of it."
    error = Error.of("noise", chance, raised) + Error.of("smoothing", GAIN_ERROR * value, lowered)
    error += Error.of("gaps", GAP_BIAS * value * patch.missing)
    error = error * (1 / COVERAGE) + (instrument or _instrument_error(taken, surface))
    bounds, doubts = (least, math.inf), surface.doubts
    return Estimate(
        value, error.budget, patch.missing, bounds, note.strip(), doubts, upper_bound=lost
    )


def _about_mean(figure: HeightParameter) -> HeightParameter:
    return lambda heights: figure(heights - heights.mean())


def _noise_changes(
    figure: HeightParameter, values: np.ndarray, draws: np.ndarray
) -> tuple[float, float]:
    """How far added noise moves the figure on average, and at most by chance."""
    changes = np.array([[figure(values + one), figure(values - one)] for one in draws])
    chance = (2 + 2 / len(draws)) * math.sqrt(np.mean(np.diff(changes) ** 2) / 4)
    return abs(changes.mean() - figure(values)), chance


def _instrument_error(figure: HeightParameter, surface: ScaleLimited) -> Error:
    """The larger change in the figure as each fault is added to the heights, and taken off."""
    few, every = surface.patch.thinned()
    known = few.measured
    values = surface.height[::every, ::every][known]
    terms = np.column_stack([*np.nonzero(known), np.ones(len(values))])
    plane = least_squares(terms, values)
    passed = Passband(0, surface.band.longest / every).over(known)
    broad = weighted_mean(known, max(known.shape) / 2)
    value, changes = figure(values), np.zeros(len(few.shared_errors))
    for index, (term, fault) in enumerate(zip(SOURCES[OF_DEPTH], few.shared_errors, strict=True)):
        if fault.any():
            moves = fault[known] - terms @ (plane.sensitivity @ fault[known])
            fault = COVERAGE * on_grid(moves, known).astype(np.float32)
            if term in ("colour", "finish"):  # at a small scale, these vary by chance
                fault = broad(fault)
            moves = passed(fault)[known]
            changes[index] = max(abs(figure(values + way * moves) - value) for way in (1, -1))
    return Error.from_sources(OF_DEPTH, changes / COVERAGE)


def _noise(patch: Patch, shape: tuple[int, int], filtered: Filter) -> np.ndarray:
    """A few draws of noise like the patch's, on a grid of that shape and then filtered."""
    rng, sides = np.random.default_rng(0), (NOISE_SIDE, NOISE_SIDE)
    white = rng.standard_normal((1, NOISE_SIDE**2 // 8) if shape[0] == 1 else sides, np.float32)
    tile = cv2.blur(white, (max(1, round(patch.resolution)),) * 2)
    tile *= patch.noise / tile.std()

    def draw() -> np.ndarray:
        sides = zip(shape, tile.shape, strict=True)
        rows, columns = (
            (np.arange(side) + rng.integers(period)) % period for side, period in sides
        )
        return filtered(tile.take(rows, 0).take(columns, 1))

    return np.array([draw() for _ in range(np.clip(NOISE_SAMPLES // math.prod(shape), 1, 12))])


def resolving_samples(box: Box) -> int:
    """How many samples of a box miss no peak: every second pixel, since none is narrower."""
    if box[2] * box[3] > LARGEST_BOX_PX:
        raise InputError(f"That box has over {LARGEST_BOX_PX // 10**6} megapixels. Draw several.")
    return max(TEXTURE_SAMPLES, math.ceil(box[2] * box[3] / 4))
