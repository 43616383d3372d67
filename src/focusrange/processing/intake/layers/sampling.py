"""How finely a stack must be sampled, across the picture and along the sweep, to lose nothing."""

from itertools import pairwise

import numpy as np

from focusrange.processing.imaging.filters import to_grey
from focusrange.processing.imaging.threads import in_parallel
from focusrange.processing.intake.blur import lens_blur_px
from focusrange.processing.intake.reduction import measured_channels, plain
from focusrange.processing.intake.registration.rough_depth import CELL
from focusrange.processing.intake.stage import Intake

# A Gaussian of this σ leaves a thirtieth of the contrast at the finest detail that pixels hold.
SAMPLED_SIGMA_PX = 0.85
BETWEEN_FRAMES = 0.22  # the σ of the blur that is left midway between two frames, in steps
LEAST_MOSAIC = 0.03  # of the brightness, between the filters. Less does no harm
PROBES, PROBE_SIDE = 5, 96  # along each side of the picture, and in frame pixels


def reduction_factor(lens_px: float, step_px: float) -> int:
    """Frame pixels to a working pixel: as many as the blur of the sharpest places allows.

    `step_px` is the growth of the blur's radius from frame to frame. In a coarse sweep, most
    places lie between two focal planes and are sharp in neither.
    """
    return max(1, int(np.hypot(lens_px, BETWEEN_FRAMES * step_px) / SAMPLED_SIGMA_PX))


def is_mosaic(frame: np.ndarray) -> bool:
    """Whether a frame still shows a colour sensor's filters, which repeat every second pixel."""
    if min(frame.shape[:2]) < PROBE_SIDE:
        return False
    top = (len(frame) - PROBE_SIDE) // 2
    band = measured_channels(frame[top : top + PROBE_SIDE, : frame.shape[1] // 2 * 2])[..., 0]
    filters = np.array([band[row::2, column::2] for row, column in np.ndindex(2, 2)], np.float32)
    tints = filters - filters.mean(0)
    chance = 10 * tints.std() / np.sqrt(tints[0].size)
    return bool(np.ptp(tints.mean((1, 2))) > max(LEAST_MOSAIC * abs(filters.mean()), chance))


def least_blur_px(intake: Intake) -> float:
    """The σ of the blur that is left in the sharpest places. 0 in a picture too small to tell."""
    rough, indices = intake.rough, sorted(intake.chain.links)
    strength = np.ptp(rough.detail, axis=0)
    shape = intake.frames.stack.shape
    if min(strength.shape) < PROBES or min(shape) < PROBE_SIDE:
        return 0.0

    def patch(place: int, centre: np.ndarray) -> np.ndarray:
        index = indices[place]
        middle = intake.chain.links[index].places(centre[None], shape)[0][::-1]
        top, left = np.clip(middle - PROBE_SIDE / 2, 0, np.subtract(shape, PROBE_SIDE)).astype(int)
        part = intake.frames.read(index)[top : top + PROBE_SIDE, left : left + PROBE_SIDE]
        return to_grey(plain(part).astype(np.float32))

    def probe(cell: int) -> float:
        row, column = divmod(cell, strength.shape[1])
        centre = (np.array([column, row]) + 0.5) * CELL * rough.factor
        curve = rough.detail[:, row, column]
        return lens_blur_px(*(patch(int(k), centre) for k in (curve.argmax(), curve.argmin())))

    cells = np.arange(strength.size).reshape(strength.shape)
    parts = (
        part for rows in np.array_split(cells, PROBES) for part in np.array_split(rows, PROBES, 1)
    )
    best = np.array([part.flat[strength.take(part).argmax()] for part in parts])
    best = best[strength.take(best) >= 0.15 * strength.max()]
    blurs = [blur for blur in in_parallel(probe, best.tolist()) if np.isfinite(blur)]
    return float(np.quantile(blurs, 0.2)) if blurs else 0.0


def pools(focus: np.ndarray, span: float) -> list[slice]:
    """Runs of a rising `focus` that each cover less than `span`, and number at least three."""
    span = min(span, (focus[-1] - focus[0]) / 4)
    starts = [0]
    for index in range(1, len(focus)):
        if focus[index] - focus[starts[-1]] >= span:
            starts.append(index)
    if len(starts) < 3:
        starts = list(range(len(focus)))
    return [slice(*ends) for ends in pairwise([*starts, len(focus)])]
