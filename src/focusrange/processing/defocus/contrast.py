"""The local contrast prior (Tai and Brown 2009, section 3.1)."""

from typing import NamedTuple

import cv2
import numpy as np

from focusrange.processing.imaging.filters import to_grey
from focusrange.processing.imaging.grids import magnitude
from focusrange.processing.imaging.pictures import to_display

WINDOW_PX = 11
LEAST_CONTRAST = 25
"""Of 255. In a window with less, LC is undefined."""
CANNY_THRESHOLDS = (30, 75)
"""On the Sobel magnitude. The paper gives none; these keep edges blurred by several pixels."""


class LocalContrast(NamedTuple):
    grey: np.ndarray
    """The image in 8 bits."""
    value: np.ndarray
    """LC (equation 4): near 1 at a step edge, and NaN where it is undefined."""
    contrast: np.ndarray
    """The window's brightest pixel less its darkest."""

    @property
    def everywhere(self) -> np.ndarray:
        return self.value[self.contrast >= LEAST_CONTRAST]

    @property
    def on_edges(self) -> np.ndarray:
        edges = cv2.Canny(self.grey, *CANNY_THRESHOLDS, L2gradient=True) > 0
        return self.value[edges & (self.contrast >= LEAST_CONTRAST)]


def local_contrast(image: np.ndarray) -> LocalContrast:
    grey = to_grey(to_display(image))
    window = np.ones((WINDOW_PX, WINDOW_PX), np.uint8)
    contrast = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, window)
    # Forward differences: central ones would halve a step edge. They stay inside the window.
    forward = np.array([[0, -1, 1]], np.float32)
    across, down = (
        cv2.filter2D(grey, cv2.CV_32F, kernel, borderType=cv2.BORDER_REPLICATE)
        for kernel in (forward, forward.T)
    )
    steepest = cv2.dilate(magnitude(across, down), window[1:, 1:])
    steepest = cv2.max(steepest, cv2.dilate(abs(across), window[:, 1:]))  # the last row
    steepest = cv2.max(steepest, cv2.dilate(abs(down), window[1:]))  # and the last column
    value = np.full(grey.shape, np.nan, np.float32)
    np.divide(steepest, contrast, out=value, where=contrast >= LEAST_CONTRAST)
    return LocalContrast(grey, value, contrast)


def edge_contrast(image: np.ndarray) -> float | None:
    """The paper's score of quality: mean LC on Canny edges. None if there are no edges."""
    values = local_contrast(image).on_edges
    return float(values.mean()) if values.size else None
