"""Bridging what was not measured, for the figures that need a whole surface."""

import cv2
import numpy as np

from focusrange.processing.measuring.patch import Patch

MOST_BORDERING = 4  # segments whose outlines are followed through one patch's gaps


def bridged(patch: Patch, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """float32 with each gap taken from the nearest measured sample, and how far that is.

    A near one of the same segment goes first, so that a cliff stays on the segment's outline.
    """
    values = values.astype(np.float32)
    if not patch.missing:
        return values, np.zeros(patch.shape, np.float32)
    labels, (distance, nearest) = patch.sample(patch.result.segments), _nearest_in(patch.measured)
    filled, astray = values.take(nearest), labels.take(nearest) != labels
    strays, counts = np.unique(labels[astray], return_counts=True)
    for label in strays[np.argsort(-counts)[:MOST_BORDERING]]:
        if (own := patch.measured & (labels == label)).any():
            reach, nearest = _nearest_in(own)
            mended = astray & (labels == label) & (reach < distance + patch.detail)
            filled[mended] = values.take(nearest[mended])
    return filled, distance


def _nearest_in(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each sample, the distance to the nearest in the mask, and that one's flat index."""
    distance, nearest = cv2.distanceTransformWithLabels(
        (~mask).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return distance, np.flatnonzero(mask).take(nearest - 1)
