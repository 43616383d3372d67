"""A rough depth map from the reduced frames, for the decisions that come before the layers."""

from dataclasses import dataclass

import cv2
import numpy as np

from focusrange.processing.imaging.grids import blurred, pick, shrink
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.intake.estimates import blur_per_step_of, noise_of
from focusrange.processing.intake.link import Link
from focusrange.processing.intake.resampling import resample

CELL = 8  # reduced pixels


@dataclass(frozen=True)
class RoughDepth:
    images: np.ndarray
    """float32 (frames, rows, columns): the registered frames, in the sweep's order."""
    focus: np.ndarray
    """Where each is focused, in reduced pixels of blur, rising."""
    sharpest: np.ndarray
    """For each cell, the sharpest of `images`."""
    clear: np.ndarray
    """Whether it stands out from the others."""
    noise: float
    """The standard deviation that noise leaves in an image's Laplacian."""


def rough_depth(
    greys: dict[int, np.ndarray], links: dict[int, Link], axis: np.ndarray, factor: int
) -> RoughDepth:
    indices = sorted(links)
    images = np.empty((len(indices), *greys[indices[0]].shape), np.float32)

    def place(layer: int) -> np.ndarray:
        resample(links[indices[layer]], greys[indices[layer]], factor, images[layer])
        detail = cv2.Laplacian(cv2.GaussianBlur(images[layer], (5, 5), 1), -1)
        return shrink(shrink(cv2.multiply(detail, detail, detail), 2), CELL // 2)

    detail, noise = np.stack(list(threaded(place, range(len(indices))))), noise_of(images)
    focus = np.abs(axis[indices] - axis[indices[0]])
    focus *= blur_per_step_of(np.stack([shrink(cells, 2).ravel() for cells in detail]), focus)
    curves = np.stack([blurred(np.sqrt(cells), 0.7) for cells in detail])
    sharpest = cv2.medianBlur(curves.argmax(0).astype(np.uint16), 5)
    clear = pick(curves, sharpest) > 2 * curves.min(0) + 0.1 * noise
    return RoughDepth(images, focus.astype(np.float32), sharpest, clear, noise)
