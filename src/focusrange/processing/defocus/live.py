"""Readings that are quick enough for every frame of a live view.

Frames are grey, RGB or RGBA, of any type. No reading depends on brightness or on bit depth.
"""

import cv2
import numpy as np


def sharpness(frame: np.ndarray) -> float | None:
    """From 0 (blurred) to 1 (sharp). None if the frame holds nothing to measure."""
    fine, coarse = _slopes(frame)
    contrast = cv2.norm(coarse)
    return min(cv2.norm(fine) / contrast / 3, 1.0) if contrast > 1e-6 else None


def focus_peaking(frame: np.ndarray) -> np.ndarray:
    """A boolean mask of the edges that are in focus."""
    fine, coarse = _slopes(frame)
    return (fine > 2 * coarse) & (coarse > 2 * cv2.mean(coarse)[0])


def blurred_by_shake(frame: np.ndarray) -> bool:
    """Whether the whole frame is smeared along one direction, which defocus does not do."""
    grey = _grey(frame)
    smooth = cv2.GaussianBlur(grey, (0, 0), 2)
    kept = [
        cv2.norm(cv2.Sobel(grey, -1, *axis)) / (cv2.norm(cv2.Sobel(smooth, -1, *axis)) + 1e-6)
        for axis in ((1, 0), (0, 1))
    ]
    return bool(max(kept) > 1.6 * min(kept))


def _grey(frame: np.ndarray) -> np.ndarray:
    frame = frame.astype(np.float32)
    return cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) if frame.ndim == 3 else frame


def _slopes(frame: np.ndarray) -> list[np.ndarray]:
    grey = _grey(frame)
    return [
        cv2.magnitude(cv2.Sobel(image, -1, 1, 0), cv2.Sobel(image, -1, 0, 1))
        for image in (grey, cv2.GaussianBlur(grey, (0, 0), 2))
    ]
