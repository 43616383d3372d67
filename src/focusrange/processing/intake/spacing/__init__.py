"""Whether the frames lie where the depth scale says.

Each gap is tried with the slips that drives make. Those that smooth the course of the detail along
the sweep the most (kinks.py) are tried again against the optics (surfaces.py). A slip is believed
if it explains a good share of what the stated spacing leaves unexplained. Clipping or a lossy
codec leaves as much under any spacing.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from focusrange.processing.doubts import Doubt
from focusrange.processing.intake.blur import fine_gap
from focusrange.processing.intake.registration.rough_depth import RoughDepth
from focusrange.processing.intake.spacing.bands import LEAST_SIDE, Bands, bands_of
from focusrange.processing.intake.spacing.kinks import roughness
from focusrange.processing.intake.spacing.surfaces import misfit

LEAST_CLARITY = 0.25  # faint cells that agree have a little more
FAINT = 0.7  # as a clarity. On a stronger grain, a slip leaves more than a suspicion
HARMLESS_PX = 0.6  # of blur in a step: half of that lies within the ± of a faint grain
REACH = 3  # gaps on either side of the one that is tried
BEYOND = 2.0  # frames past the outermost surfaces, from which a slip moves no depth
SLIPS = np.array(
    [
        [1, 1, 1, 1, 1, 1, 1],  # none
        *([1, 1, 1, gap, 1, 1, 1] for gap in (0, 0.5, 1.5, 2)),  # a stall, backlash or a lost frame
        [1, 1, 1, 0.5, 1.5, 1, 1],  # a frame that was taken on the move
        [1, 1, 0, 0, 0, 1, 1],  # a drive that sticks
    ]
)
LOST = SLIPS[:, REACH].argmax()
MOST_ROUGHER = 0.5  # for each step of a slip. No true one makes the bands rougher by more
TRIED_AGAIN = 2  # gaps, for each slip
AT_FOCUS = 0.3  # the lead of a gap that holds a surface, where a lost frame leaves little kink
FLAT = 0.95  # of the picture's detail
LENS_ALONE = 0.3  # the weight of evidence that an odd lens could give as well
KINK = 0.35  # the weight of smoothness. It tells where no single slip explains much, as by hand
SLIGHT_MISFIT = 0.01
SUSPECT, LEAST_EVIDENCE = 0.08, 0.3
"""Mainly the logarithm of the ratio of the misfits, for a slip of a whole step."""


class Slips(NamedTuple):
    doubts: tuple[Doubt, ...] = ()
    suspected: bool = False
    """Whether there may be one, on too little evidence to name it."""


def find_slips(rough: RoughDepth, names: list[str], step_px: float) -> Slips:
    """`names` are those of the rough depth's frames, and `step_px` is the blur between two."""
    clarity = rough.clarity[rough.seen]
    depths = rough.depth[rough.seen][clarity > LEAST_CLARITY]
    if len(names) < 5 or not depths.size or min(rough.seen_images.shape[1:]) < LEAST_SIDE:
        return Slips()
    if not len((bands := bands_of(rough, step_px / rough.factor)).waves):
        return Slips()
    gaps = np.diff(rough.focus) / fine_gap(rough.focus)
    places = np.interp(depths, rough.focus, range(len(names)))
    first, last = np.quantile(places, [0.005, 0.995])
    tried = [k for k in range(len(gaps)) if first - BEYOND < k + 0.5 < last + BEYOND]
    held = (np.abs(places[:, None] - np.add(tried, 0.5)) < 0.75).mean(0)
    evidence = _evidence([_around(bands, gaps, k) for k in tried], held)
    if evidence.max() < LEAST_EVIDENCE:
        may_hide = np.quantile(clarity, 0.9) < FAINT and step_px > HARMLESS_PX
        return Slips(suspected=bool(may_hide and evidence.max() > SUSPECT))
    place, slip = np.unravel_index(evidence.argmax(), evidence.shape)
    pair: dict[str, float | str] = {"first": names[tried[place]], "second": names[tried[place] + 1]}
    return Slips((Doubt("stalled" if SLIPS[slip, REACH] < 1 else "skipped", pair),))


def _around(bands: Bands, gaps: np.ndarray, k: int) -> tuple[Bands, np.ndarray]:
    """The bands of the frames around gap `k`, and where each of SLIPS puts those, in steps."""
    start = max(min(k - REACH, len(gaps) - 2 * REACH - 1), 0)
    own = gaps[start : start + 2 * REACH + 1].round(2)
    frames = np.s_[start : start + len(own) + 1]
    slipped = own * SLIPS.take(np.arange(len(own)) + start - k + REACH, 1, mode="clip")
    focus = np.pad(slipped.cumsum(1), ((0, 0), (1, 0)))
    return Bands(bands.products[:, frames, frames], bands.waves), focus


def _evidence(gaps: list[tuple[Bands, np.ndarray]], held: np.ndarray) -> np.ndarray:
    """(gaps, slips). `held` is the share of the picture that is in focus at each gap."""
    rough = np.array([roughness(bands.products, focus) for bands, focus in gaps])
    rougher, sizes, flat = rough - rough[:, :1], np.abs(SLIPS[:, REACH] - 1), held > FLAT
    # Two frames on either side of a flat are alike, though the drive has moved.
    rougher[np.outer(flat, SLIPS[:, REACH] < 1)] = np.inf

    @cache
    def unexplained(gap: int, slip: int) -> float:
        bands, focus = gaps[gap]
        return np.log(misfit(bands, focus[slip]) + SLIGHT_MISFIT)

    evidence = np.zeros_like(rougher)
    for slip in range(1, len(SLIPS)):
        orders = (
            np.argsort(rougher[:, slip] - lead * held) for lead in (0, AT_FOCUS * (slip == LOST))
        )
        for gap in np.unique([order[:TRIED_AGAIN] for order in orders]):
            if rougher[gap, slip] < MOST_ROUGHER * sizes[slip]:
                evidence[gap, slip] = unexplained(gap, 0) - unexplained(gap, slip)
    evidence[flat[:, None] & (rougher > 0)] *= LENS_ALONE
    return sizes * (evidence.clip(0) + KINK * (-rougher).clip(0))
