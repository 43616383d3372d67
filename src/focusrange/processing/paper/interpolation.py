"""Range interpolation (V-A): depth between the frames."""

import cv2
import numpy as np

from focusrange.processing.intake.layers import Layers
from focusrange.processing.paper.focus_measure import COARSEST, FocusPyramid

TENTHS = np.arange(11)[:, None, None] / 10


def interpolate(layers: Layers, focus: FocusPyramid, classes: np.ndarray) -> np.ndarray:
    """Each site's depth on the scale of `layers.focus`, as (rows, columns) like `classes`.

    A site that is not focus measurable takes the mean of its measurable neighbours of the same
    class, or else the class itself.
    """
    fractions = spline_peak(focus.focus_curves)
    known = focus.focus_weight(COARSEST) >= 1
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)).astype(float)
    for k in np.unique(classes[~known]):
        peers = (known & (classes == k)).astype(float)
        total, count = (
            cv2.filter2D(image, -1, cross, borderType=cv2.BORDER_CONSTANT)
            for image in (peers * fractions, peers)
        )
        mean = np.where(count > 0.5, total / np.maximum(count, 1), k)
        fractions = np.where(~known & (classes == k), mean, fractions)
    return np.interp(fractions, np.arange(len(layers)), layers.focus)


def spline_peak(curves: np.ndarray) -> np.ndarray:
    """The tenth of a class at which the natural cubic spline through each curve is highest.

    `curves` is (layers, rows, columns), and the answer (rows, columns).
    """
    count = len(curves)
    before, inner, after = np.eye(count)[:-2], np.eye(count)[1:-1], np.eye(count)[2:]
    to_curvatures = np.zeros((count, count))
    system = (before + 4 * inner + after)[:, 1:-1]
    to_curvatures[1:-1] = np.linalg.solve(system, 6 * (before - 2 * inner + after))
    curvatures = np.tensordot(to_curvatures, curves, 1)

    peak, highest = np.zeros(curves.shape[1:]), np.full(curves.shape[1:], -np.inf)
    for left in range(count - 1):
        values = sum(
            share * curves[knot] + (share**3 - share) / 6 * curvatures[knot]
            for knot, share in ((left, 1 - TENTHS), (left + 1, TENTHS))
        )
        top = np.max(values, 0)
        peak = np.where(top > highest, left + np.argmax(values, 0) / 10, peak)
        highest = np.maximum(highest, top)
    return peak
