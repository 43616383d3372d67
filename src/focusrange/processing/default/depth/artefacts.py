"""Detail that did not come through the lens from a still part, and would pass for a pit or a peak.

A part's detail fades away from its focus, and its coarse shape changes smoothly from layer to layer
(intake/spacing/). A burnt-in scale bar, a reticle or dust on the sensor never fades.
A speck that floats by, or a changing stamp, is in one layer and not in the next.
All of this works on cells of 2 × 2 pixels.
"""

import math
from collections.abc import Iterator
from functools import lru_cache

import cv2
import numpy as np

from focusrange.processing.default.depth.audit import Audit
from focusrange.processing.default.depth.chunks import Chunk
from focusrange.processing.default.depth.parameters import DEPTH
from focusrange.processing.imaging.grids import blurred, enlarge, median, square
from focusrange.processing.imaging.labels import Slices, grown

F = np.float32
SPOT_CELLS = 6  # from its middle, at most
TRUE_SPOTS = 8  # after so many in a row, the lesser ones are taken for the part's relief too
NEIGHBOURS = 4  # layers, from which one is predicted


def doubt_artefacts(found: Audit, chunk: Chunk, amplitudes: np.ndarray) -> None:
    """Changes `found` in place. `amplitudes` is the finest texture: (layers, rows, columns)."""
    if len(chunk.focus) <= NEIGHBOURS:
        return
    cells, least = found.depth[::2, ::2].copy(), DEPTH.spot_steps * chunk.gap
    false = np.zeros(cells.shape, np.uint8)
    for sign in 1, -1:
        patience = TRUE_SPOTS
        for rows, columns, depth in _spots(found, cells, sign, least):
            if _is_false(chunk, amplitudes, rows, columns, depth):
                false[rows, columns], patience = 1, TRUE_SPOTS
            elif not (patience := patience - 1):
                break
    false = cv2.dilate(false, square(1))
    if np.ptp(chunk.focus) > DEPTH.fading_sweep:
        false |= _false_steps(amplitudes, cells, least)
    if false.any():
        found.doubt(enlarge(false, 2, found.risk.shape))


def _false_steps(amplitudes: np.ndarray, depth: np.ndarray, least_step: float) -> np.ndarray:
    """uint8 cells on a step along an outline that is sharp in every layer, as a field stop's is."""
    lasting = (least := amplitudes.min(0)) > DEPTH.lasting_line
    if lasting.any():
        lasting &= least > DEPTH.lasting_share * amplitudes.max(0)
        lasting &= cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, square(3)) > least_step
    return lasting.view(np.uint8)


def _spots(
    found: Audit, cells: np.ndarray, sign: int, least: float
) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """The rows, columns and depth of each measured pit, the largest first. With `sign` at −1, of
    each peak. `cells` is the depth."""
    way = cv2.MORPH_OPEN if sign > 0 else cv2.MORPH_CLOSE
    level = cv2.morphologyEx(cells, way, square(SPOT_CELLS))
    heights = (found.depth - enlarge(level, 2, found.depth.shape)) * F(sign)
    heights *= found.risk < DEPTH.most_risk
    heights = cv2.dilate(heights, np.ones((2, 2), np.uint8), anchor=(0, 0))[::2, ::2]
    count, labels = cv2.connectedComponents((is_spot := heights > least).view(np.uint8))
    rows, columns = np.nonzero(is_spot)
    labels, heights = labels[is_spot], heights[is_spot]
    for label in 1 + np.argsort(-np.bincount(labels, heights, count)[1:], kind="stable"):
        own = np.flatnonzero(labels == label)
        place = rows[own], columns[own]
        yield *place, median(level[place] + sign * heights[own])


def _is_false(
    chunk: Chunk, amplitudes: np.ndarray, rows: np.ndarray, columns: np.ndarray, depth: float
) -> bool:
    layer = int(np.abs(chunk.focus - depth).argmin())
    curve = amplitudes[:, rows, columns].sum(1) / len(rows)
    if curve.min() > max(DEPTH.lasting_detail, DEPTH.lasting_share * curve[layer]):
        return True
    box = np.s_[2 * rows[0] : 2 * rows[-1] + 2, 2 * columns.min() : 2 * columns.max() + 2]
    return _is_fleeting(chunk, layer, box)


def _is_fleeting(chunk: Chunk, layer: int, box: Slices) -> bool:
    """Whether a layer shows coarse detail there that the layers beside it lack."""
    near, weights, sigma = _prediction(tuple(chunk.focus.tolist()), layer)
    images = chunk.bands[0][:, 1:-1, 1:-1][near, *grown(box, round(3 * sigma), chunk.shape)]
    excess = (weights @ images.reshape(len(near), -1)).reshape(images.shape[1:])
    low, high, *_ = cv2.minMaxLoc(blurred(excess, sigma))
    if high - low < DEPTH.fleeting_noise * math.sqrt(weights @ weights) / sigma:
        return False
    return bool(high - low > DEPTH.fleeting * np.ptp(blurred(images[0], sigma)))


@lru_cache(256)
def _prediction(focus: tuple[float, ...], layer: int) -> tuple[np.ndarray, np.ndarray, float]:
    """The layer and its neighbours, weights that take the cubic through those from it, and the σ
    under which a part's detail follows that cubic."""
    away = np.subtract(focus, focus[layer])
    count = NEIGHBOURS if 0 < layer < len(away) - 1 else 2  # past its ends, a cubic is all noise
    near = np.argsort(np.abs(away), kind="stable")[: count + 1]
    weights = np.r_[1, -np.linalg.inv(np.vander(away[near[1:]]))[-1]].astype(F)
    return near, weights, DEPTH.spot_sigma * max(abs(away[near[1]]), 1)
