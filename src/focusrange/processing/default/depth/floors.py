"""The floors of pores and scratches that are too faint for the audit to find pixel by pixel.

A gap within one level surface is tried as a surface of its own: the power of its finest texture is
averaged, in each layer. What its rim spills into it is the same at equal distances before the rim's
depth and behind it. So a peak that only one side has is the gap's own:

    excess(z) = power(z) − power(2 rim − z)

The top of a thin pin is found in the same way. All of this works on cells of 2 × 2 pixels.
"""

import cv2
import numpy as np

from focusrange.processing.default.depth.audit import Audit
from focusrange.processing.default.depth.chunks import Chunk
from focusrange.processing.default.depth.parameters import DEPTH
from focusrange.processing.imaging.grids import enlarge, quantile, square
from focusrange.processing.imaging.labels import bounding_boxes, grown

FEWEST_CELLS, RIM_CELLS = 6, 2
GRID_PX = 0.05  # of blur


def add_floors(found: Audit, chunk: Chunk, amplitudes: np.ndarray) -> None:
    """Changes `found` in place. `amplitudes` is the finest texture: (layers, rows, columns)."""
    doubtful, focus = found.risk > DEPTH.most_risk, chunk.focus
    gaps = (doubtful | (found.found > 0))[::2, ::2].view(np.uint8)
    count, labels = cv2.connectedComponents(gaps)
    inner, greys = cv2.erode(gaps, square(1)).view(bool), chunk.bands[0][:, 1:-1:2, 1:-1:2]
    wide = np.bincount(labels[inner & doubtful[::2, ::2]], minlength=count) >= FEWEST_CELLS
    if not wide.any():
        return
    depths = np.arange(focus[0], focus[-1], GRID_PX)
    between = np.exp(-2 * np.square((depths[:, None] - focus) / max(np.diff(focus).max(), 1)))
    between /= between.sum(1, keepdims=True)
    for label, tight in bounding_boxes(labels * wide.take(labels)).items():
        box = grown(tight, RIM_CELLS, gaps.shape)
        own = labels[box] == label
        rim = cv2.dilate(own.view(np.uint8), square(RIM_CELLS)) > gaps[box]
        level, own = found.depth[::2, ::2][box][rim], own & inner[box]
        if not label or not level.size or level.std() > DEPTH.level_rim:
            continue
        powers, rim_powers = (np.square(amplitudes[:, *box][:, cells]) for cells in (own, rim))
        # Aberrations shift the focus of the finest texture, so the drop counts from the rim's.
        curve, at_rim = between @ powers.mean(1), int(np.argmax(between @ rim_powers.mean(1)))
        grain = between[at_rim] @ rim_powers
        if quantile(grain, 0.25) < DEPTH.even_grain * grain.mean():
            continue  # a blank among print, whose peaks are those of blurred outlines, or of JPEG
        spilled = _spill(curve, at_rim)
        peak = _own_peak(curve, spilled, at_rim, DEPTH.floor_excess * (1 + own.sum() ** -0.5))
        if peak is None or abs(depths[at_rim] - level.mean()) > DEPTH.flank / 2:
            continue
        floor_light, rim_light = (
            greys[between[at].argmax()][box][cells].max()
            for at, cells in ((peak, own), (at_rim, rim))
        )
        if floor_light > rim_light:  # as a lamp's mirror image is
            continue
        own[own] = between[peak] @ powers > (3 * spilled[peak] + curve[peak]) / 4
        pixels = tuple(slice(2 * side.start, 2 * side.stop) for side in box)
        taken = enlarge(own.view(np.uint8), 2, doubtful[pixels].shape).view(bool) & doubtful[pixels]
        depth = level.mean() + GRID_PX * (peak - at_rim)
        found.depth[pixels][taken] = found.smooth[pixels][taken] = depth
        found.error[pixels][taken] = DEPTH.floor_error
        found.risk[pixels][taken], found.found[pixels][taken] = 0, 1


def _spill(curve: np.ndarray, at_rim: int) -> np.ndarray:
    """The curve mirrored about the rim, and at least the noise. Where the sweep lacks the other
    side, the spill is at most the valley on the way there."""
    before, behind = np.minimum.accumulate(curve[at_rim::-1]), np.minimum.accumulate(curve[at_rim:])
    valleys, places = np.concatenate([before[:0:-1], behind]), np.arange(len(curve))
    mirrored = np.interp(2 * at_rim - places, places, curve, np.nan, np.nan)
    return np.where(np.isnan(mirrored), valleys, mirrored).clip(1)


def _own_peak(curve: np.ndarray, spilled: np.ndarray, at_rim: int, least: float) -> int | None:
    """Where the excess peaks as a focus does, and the curve is `least` times the spill."""
    excess, away = curve - spilled, GRID_PX * (np.arange(len(curve)) - at_rim)
    peak = int(np.argmax(excess * (np.abs(away) >= DEPTH.least_drop)))

    def beside(values: np.ndarray, reach: float) -> float:
        return float(np.interp(away[peak] + np.array([-reach, reach]), away, values).max())

    is_high = curve[peak] > max(
        least * spilled[peak], DEPTH.plateau * beside(curve, DEPTH.flank / 2)
    )
    # A floor has one peak. JPEG leaves a blank's noise in some frames only, which gives several.
    elsewhere = np.minimum(np.abs(away), np.abs(away - away[peak])) >= 2 * DEPTH.flank
    rival = max(beside(excess, DEPTH.flank), excess[elsewhere].max(initial=0))
    return peak if is_high and rival < excess[peak] / 2 else None
