"""A rough depth map from the reduced frames, for the decisions that come before the layers."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from focusrange.processing.imaging.filters import laplacian_energy
from focusrange.processing.imaging.grids import blurred, pick, running, shrink
from focusrange.processing.imaging.threads import in_parallel
from focusrange.processing.intake.blur import blur_rate_by_width
from focusrange.processing.intake.noise import rough_noise
from focusrange.processing.intake.registration.axial_colour import red_comes_first
from focusrange.processing.intake.registration.link import Link
from focusrange.processing.intake.registration.parameters import REGISTRATION
from focusrange.processing.intake.registration.resampling import resample, valid_box

CELL = 8  # reduced pixels


@dataclass(frozen=True)
class RoughDepth:
    images: np.ndarray
    """float32 (frames, rows, columns): the reduced frames, registered, in the sweep's order."""
    factor: int
    """Frame pixels to one of theirs."""
    detail: np.ndarray
    """(frames, rows, columns): the root of the focus measure, on cells of CELL pixels."""
    focus: np.ndarray
    """Where each frame is focused, in reduced pixels of blur from the first."""
    depth: np.ndarray
    """float32, for each cell, on that scale."""
    clarity: np.ndarray
    """0 where no frame is sharper than the others, and up to 1 where one stands out."""
    seen: tuple[slice, slice]
    """The cells that every frame saw, less two at each side."""
    noise: float
    """The standard deviation that noise leaves in an image's Laplacian."""
    breathing: float
    """The logarithm of the last frame's magnification over the first's."""
    red_first: float
    """From -1 to 1: how well the cells agree that red is sharp in earlier frames than green."""

    @property
    def seen_images(self) -> np.ndarray:
        return self.images[
            :, *(slice(CELL * cells.start, CELL * cells.stop) for cells in self.seen)
        ]

    def fullest_window(self, weights: np.ndarray, side: int) -> np.ndarray:
        """Of all the seen images, where the cells' weights add up to the most."""
        images, weights = self.seen_images, weights[self.seen].astype(np.float32)
        sums = cv2.blur(weights, (side // CELL,) * 2, borderType=cv2.BORDER_CONSTANT)
        middle = CELL * np.array(np.unravel_index(sums.argmax(), sums.shape))
        top, left = np.minimum(middle - side // 2, np.subtract(images.shape[1:], side)).clip(0)
        return images[:, top : top + side, left : left + side]

    def sharp_cells(self) -> np.ndarray:
        """(frames, rows, columns): where each frame's detail is near the best, or has a peak of its
        own, as a hair before a textured surface does."""
        detail, least, most = self.detail, self.detail.min(0), self.detail.max(0)
        before, after = running(np.minimum, detail), running(np.minimum, detail[::-1])[::-1]
        padded = np.pad(detail, ((1, 1), (0, 0), (0, 0)))
        beside = np.maximum(padded[:-2], padded[2:])
        before[0], after[-1] = least, least
        peaks = (detail >= beside) & (detail > 1.4 * np.maximum(before, after))
        # Detail falls with the square of a blur, which is the smaller the more a frame is reduced.
        near_best = 0.7 ** min(2 / self.factor, 1) ** 2
        return peaks | ((detail > near_best * most) & (detail > 1.4 * least))


def rough_depth(
    greys: Sequence[np.ndarray],
    colours: Sequence[np.ndarray | None],
    links: Sequence[Link],
    axis: np.ndarray,
    factor: int,
) -> RoughDepth:
    """`axis` is each frame's focus, on any scale along which blur grows evenly.
    `colours` are the frames' `colour_detail`."""
    images = np.empty((len(greys), *greys[0].shape), np.float32)

    def place(k: int) -> np.ndarray:
        resample(links[k], greys[k], factor, images[k])
        return shrink(shrink(laplacian_energy(images[k], 0.8), 2), CELL // 2)

    energy, noise = np.stack(in_parallel(place, range(len(greys)))), rough_noise(images)
    boxes = np.array([valid_box(link, images.shape[1:], factor) for link in links])
    boxes = np.maximum(boxes + np.array([CELL - 1, CELL - 1, CELL, CELL]) * (boxes > 0), 0) // CELL
    least = energy.min(0)
    for cells, (left, top, right, bottom) in zip(energy, boxes, strict=True):
        for outside in np.s_[:top], np.s_[bottom:], np.s_[:, :left], np.s_[:, right:]:
            cells[outside] = least[outside]  # a frame's edge repeats there, in streaks
    (left, top), (right, bottom) = boxes[:, :2].max(0) + 2, np.maximum(boxes[:, 2:].min(0) - 2, 0)
    focus = np.abs(axis - axis[0])
    focus *= blur_rate_by_width(np.stack([shrink(cells, 2).ravel() for cells in energy]), focus)
    detail = np.sqrt([blurred(cells, 0.5) for cells in energy]) + np.float32(0.02 * noise)
    least, most = detail.min(0), detail.max(0)
    clarity = np.clip(1.3 - 2.2 * least / most, 0, 1)
    # Faint cells vote together, each with one vote, so that a strong neighbour cannot flood them.
    votes = (detail - least) / (most - least + np.float32(1e-30)) * (1.05 - clarity)
    votes = np.stack([blurred(cells, REGISTRATION.faint_cells) for cells in votes]) + np.float32(
        1e-3
    )
    faint = clarity < 0.3
    place_ = np.where(faint, _peaks(votes), _peaks(detail))
    agreement = np.clip(1 - 1.5 * votes.mean(0) / votes.max(0), 0, 0.3)
    depth = np.interp(place_, range(len(focus)), focus).astype(np.float32)
    return RoughDepth(
        images,
        factor,
        detail,
        focus,
        depth,
        np.where(faint, agreement, clarity),
        np.s_[top:bottom, left:right],
        noise,
        float(np.linalg.slogdet(links[-1].warp)[1] - np.linalg.slogdet(links[0].warp)[1]) / 2,
        red_comes_first(colours, links, focus, factor),
    )


def _peaks(curves: np.ndarray) -> np.ndarray:
    """The fractional index of each curve's peak, by a Gaussian through three frames."""
    highest = curves.argmax(0)
    middle = np.clip(highest, 1, len(curves) - 2)
    before, peak, after = (np.log(pick(curves, middle + side)) for side in (-1, 0, 1))
    vertex = middle + (after - before) / (2 * np.maximum(2 * peak - before - after, 1e-3))
    return np.clip(vertex, highest - 0.5, highest + 0.5)
