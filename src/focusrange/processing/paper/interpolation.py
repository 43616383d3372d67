"""Range interpolation (V-A): depth between the frames."""

import cv2
import numpy as np

from focusrange.processing.intake.layers import Layers
from focusrange.processing.paper.focus_measure import COARSEST, FocusPyramid

TENTHS = np.arange(-5, 6) / 10


def interpolate(layers: Layers, focus: FocusPyramid, classes: np.ndarray) -> np.ndarray:
    """Each site's depth on the scale of `layers.focus`."""
    fractions = spline_peak(focus.focus_curves, classes)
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


def spline_peak(curves: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The tenth of a class, within half a class, at which the natural cubic spline is highest."""
    count = len(curves)
    inner = np.eye(count)[1:-1]
    before, after = np.eye(count)[:-2], np.eye(count)[2:]
    to_bends = np.zeros((count, count))
    system = (before + 4 * inner + after)[:, 1:-1]
    to_bends[1:-1] = np.linalg.solve(system, 6 * (before - 2 * inner + after))
    bends = np.tensordot(to_bends, curves, 1)

    places = np.clip(classes + TENTHS[:, None, None], 0, count - 1)
    left = np.minimum(places.astype(int), count - 2)
    values = sum(
        share * np.take_along_axis(curves, knot, 0)
        + (share**3 - share) / 6 * np.take_along_axis(bends, knot, 0)
        for knot, share in ((left, left + 1 - places), (left + 1, places - left))
    )
    return np.take_along_axis(places, np.argmax(values, 0)[None], 0)[0]
