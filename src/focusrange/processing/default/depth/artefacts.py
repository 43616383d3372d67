"""Detail that did not come through the lens from a still part, and would pass for a pit or a peak.

A part's detail fades away from its focus, and its coarse shape changes smoothly from layer to layer
(intake/spacing.py). A burnt-in scale bar, a reticle or dust on the sensor never fades.
A speck that floats by, or a changing stamp, is in one layer and not in the next.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from focusrange.processing.default.depth.audit import Audit
from focusrange.processing.default.depth.chunks import Chunk
from focusrange.processing.default.depth.parameters import DEPTH
from focusrange.processing.imaging.grids import blurred, enlarge, median, square
from focusrange.processing.imaging.labels import Slices, grown

SPOT_CELLS = 6  # of 2 × 2 pixels, from its middle, at most
MOST_SPOTS = 16  # pits in a chunk, and peaks, the largest first
NEIGHBOURS = 4  # layers, from which one is predicted


def doubt_artefacts(found: Audit, chunk: Chunk, amplitudes: np.ndarray) -> None:
    """Changes `found` in place. `amplitudes` is the finest texture: (layers, rows, columns)."""
    if len(chunk.focus) <= NEIGHBOURS:
        return
    depth, seen = found.depth, found.risk < DEPTH.most_risk
    cells, false = depth[::2, ::2].copy(), np.zeros(depth.shape, np.uint8)
    least = DEPTH.spot_steps * chunk.gap
    for way, sign in (cv2.MORPH_OPEN, 1), (cv2.MORPH_CLOSE, -1):
        level = enlarge(cv2.morphologyEx(cells, way, square(SPOT_CELLS)), 2, depth.shape)
        for box, own in _largest(seen & (sign * (depth - level) > least)):
            rows, columns = np.add(np.nonzero(own), [[side.start] for side in box])
            layer = int(np.abs(chunk.focus - median(depth[rows, columns])).argmin())
            curve = amplitudes[:, rows // 2, columns // 2].mean(1)
            stays = curve.min() > max(DEPTH.lasting_detail, DEPTH.lasting_share * curve[layer])
            if stays or _is_fleeting(chunk, layer, box):
                false[rows, columns] = 1
    if np.ptp(chunk.focus) > DEPTH.fading_sweep:
        false |= enlarge(_false_steps(amplitudes, cells, least), 2, depth.shape)
    if false.any():
        found.doubt(cv2.dilate(false, square(2)))


def _false_steps(amplitudes: np.ndarray, depth: np.ndarray, least_step: float) -> np.ndarray:
    """uint8 cells on a step along an outline that is sharp in every layer, as a field stop's is."""
    lasting = (least := amplitudes.min(0)) > DEPTH.lasting_line
    if lasting.any():
        lasting &= least > DEPTH.lasting_share * amplitudes.max(0)
        lasting &= cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, square(3)) > least_step
    return lasting.view(np.uint8)


def _largest(pixels: np.ndarray) -> Iterator[tuple[Slices, np.ndarray]]:
    """The box of each spot, and its pixels in that."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(pixels.view(np.uint8))
    for label in 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")[:MOST_SPOTS]:
        left, top, width, height = stats[label, :4]
        box = np.s_[top : top + height, left : left + width]
        yield box, labels[box] == label


def _is_fleeting(chunk: Chunk, layer: int, box: Slices) -> bool:
    """Whether a layer shows coarse detail there that the cubic through its neighbours lacks."""
    away = (chunk.focus - chunk.focus[layer]).astype(float)
    count = NEIGHBOURS if 0 < layer < len(away) - 1 else 2  # past its ends, a cubic is all noise
    near = np.argsort(np.abs(away), kind="stable")[: count + 1]
    weights = np.r_[1, -np.linalg.inv(np.vander(away[near[1:]]))[-1]].astype(np.float32)
    sigma = DEPTH.spot_sigma * max(abs(away[near[1]]), 1)
    images = chunk.bands[0][:, 1:-1, 1:-1][near, *grown(box, round(3 * sigma), chunk.shape)]
    own, excess = (blurred(one, sigma) for one in (images[0], np.tensordot(weights, images, 1)))
    noise = float(np.linalg.norm(weights)) / sigma
    return bool(np.ptp(excess) > max(DEPTH.fleeting * np.ptp(own), DEPTH.fleeting_noise * noise))
