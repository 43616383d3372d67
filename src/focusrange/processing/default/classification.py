"""Range classification that knows how a nearer surface hides a farther one."""

from typing import NamedTuple

import cv2
import numpy as np

from focusrange.processing.default.diffusion import Band
from focusrange.processing.default.evidence import TINT, Evidence
from focusrange.processing.default.messages import cheapest_classes
from focusrange.processing.imaging.compiled import kernel
from focusrange.processing.imaging.grids import blurred
from focusrange.processing.imaging.threads import in_bands, threaded
from focusrange.processing.intake.layers import Layers


class Say(NamedTuple):
    """How much one band counts. Heights of focus curves are in units of their noise."""

    band: int
    weight: float
    gate: float
    """A curve of this height has half its say."""
    noise: float
    """A flaw in a low curve costs half the weight at this size."""
    reach_px: float
    """Changes count less at more than this blur from the focus."""
    smoothing: float


SAYS = {  # by the size of a site
    1: [Say(0, 7.5, 8, 50, 1.3, 0.3), Say(1, 0.7, 2, 28, 2.5, 0.3)],
    2: [Say(1, 10.0, 2, 14, 2.5, 0.55)],
}
SLOPE = 0.73  # the cost of a change of class, for each pixel of blur
JUMP = 3.7  # and the most that it can cost, where the picture has no edge
JUMP_AT_EDGE = 0.015  # of that


def classify(layers: Layers, evidence: Evidence) -> np.ndarray:
    blur_gaps = (layers.blur_per_step * np.diff(layers.focus)).astype(np.float32)
    cost = np.zeros(evidence.site_images.shape, np.float32)
    for say in SAYS[evidence.site]:
        _add_cost(_focus_curves(evidence.bands[say.band], blur_gaps, say), say, cost)
    down, across = np.empty_like(cost), np.empty_like(cost)

    def price_jumps(layer: int) -> None:
        tints = [tint[layer] for tint in evidence.site_tints]
        down[layer], across[layer] = _jump_costs(evidence.site_images[layer], tints, layers.noise)

    list(threaded(price_jumps, range(len(layers))))
    classes = cheapest_classes(cost, SLOPE * blur_gaps, down, across)
    return cv2.medianBlur(classes, 3)


def _focus_curves(band: Band, blur_gaps: np.ndarray, say: Say) -> np.ndarray:
    """The running sum of the sharpening. Change far beyond the detail is another surface's blur."""
    curves = np.zeros((len(blur_gaps) + 1, *band.detail.shape[1:]), np.float32)

    def rise(pair: int) -> np.ndarray:
        moments = (band.sharpening[pair], band.detail[pair], band.change[pair])
        sharpening, detail, change = (blurred(moment, say.smoothing) for moment in moments)
        expected = (blur_gaps[pair] * say.reach_px / 2) ** 2 + 1e-12
        own = detail / (cv2.scaleAdd(change, float(1 / expected), detail) + 1e-12)
        return sharpening * own * own

    for pair, step in enumerate(threaded(rise, range(len(blur_gaps)))):
        np.add(curves[pair], step, curves[pair + 1])
    return curves


def _add_cost(curves: np.ndarray, say: Say, cost: np.ndarray) -> None:
    """A curve should rise up to a site's class and fall after it.

    A fall before the class means that something nearer is in view, which rules the class out.
    A rise after it may be a farther surface that shows through a blurred rim, and counts for
    less, above all beside stronger detail.
    """
    height = np.ptp(curves, axis=0)
    around = cv2.blur(cv2.blur(height, (7, 7)), (7, 7))
    flaw = say.noise + 0.48 * height + 0.08 * around
    nearer = say.weight * height / (height + say.gate)
    farther = 0.8 * nearer * height / (height + 0.13 * around + 1e-9)
    in_bands(_add_flaws, cost.shape[1], curves, flaw, nearer, farther, cost)


@kernel
def _add_flaws(
    top: int,
    bottom: int,
    curves: np.ndarray,
    flaw: np.ndarray,
    nearer: np.ndarray,
    farther: np.ndarray,
    cost: np.ndarray,
) -> None:
    """The deepest fall on the way to each class, from the near end and from the far end."""
    classes, _, width = curves.shape
    peaks, falls = np.empty((2, width), np.float32), np.empty((2, width), np.float32)
    for row in range(top, bottom):
        for backward in range(2):
            weight, soft = (farther if backward else nearer)[row], flaw[row]
            peaks[0], falls[0] = np.float32(-1e30), np.float32(0)
            for step in range(classes):
                k = classes - 1 - step if backward else step
                value, out = curves[k, row], cost[k, row]
                old_peak, old_fall = peaks[step % 2], falls[step % 2]
                peak, fall = peaks[1 - step % 2], falls[1 - step % 2]
                for x in range(width):
                    peak[x] = max(old_peak[x], value[x])
                    fall[x] = max(old_fall[x], peak[x] - value[x])
                    out[x] += weight[x] * fall[x] / (fall[x] + soft[x])


def _jump_costs(image: np.ndarray, tints: list[np.ndarray], noise: float) -> list[np.ndarray]:
    """The cost of an outline on the links down and across, for a surface that is sharp here."""
    along, over = np.array([[0.25, 0.5, 0.25], [0, -1, 1]], np.float32)
    down, across = np.zeros_like(image), np.zeros_like(image)
    for plane, weight in [(image, 1.0), *((tint, TINT**0.5) for tint in tints)]:
        cv2.accumulateSquare(cv2.sepFilter2D(plane, -1, along, weight * over), down)
        cv2.accumulateSquare(cv2.sepFilter2D(plane, -1, weight * over, along), across)
    usual = cv2.addWeighted(down, 0.075, across, 0.075, 0.05 * noise**2)
    usual = cv2.blur(usual, (9, 9))
    return [JUMP * (JUMP_AT_EDGE + usual / (usual + edge)) for edge in (down, across)]
