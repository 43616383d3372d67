"""Readings that are quick enough for every frame of a live view.

Frames are grey, RGB or RGBA, of any type.
"""

import math

import cv2
import numpy as np

from focusrange.processing.defocus.bands import (
    ARTEFACTS,
    SMALLEST_SIDE_PX,
    brightness,
    cell_means,
    measure_bands,
)
from focusrange.processing.defocus.spectrum import PIXEL_SIGMA_PX, SHAPES, candidates, misfit
from focusrange.processing.imaging import pictures
from focusrange.processing.imaging.grids import magnitude

BEST_SHARE = 0.1
"""Sharpness is read in at most this share of the frame: the cells with the most fine detail."""
FAINTEST = 0.2
"""Cells with less than this share of the best hundredth's detail would drown a small subject."""
WINDOW_PX = 1024
"""A frame with more than a window and a half of pixels is read in its most detailed window."""
MOST_PIXELS = 3_300_000
"""For peaking and shake, larger frames are halved first: their best edges are wider."""
PEAKING_RATIO = 2.0
"""A re-blur of 2 px makes an edge this many times less steep, if its own sigma is under 0.9."""
SHAKE = 0.25
"""The logarithm of how much more detail one direction may lose than another."""


def sharpness(frame: np.ndarray) -> float | None:
    """0.3 / sigma of the frame's most detailed parts: near 1 at best, and halved by twice the blur.

    It compares across scenes and exposures. None if the frame holds nothing to measure.
    """
    if min(frame.shape[:2]) < SMALLEST_SIDE_PX:
        return None
    bands = measure_bands(_most_detailed_window(frame), cells=1000)
    if bands.blank:
        return None
    rows, columns = np.nonzero(bands.structured)
    detail, cells = bands.energy[2, rows, columns], bands.structured.size
    best = np.argsort(detail)[-max(8, int(BEST_SHARE * cells)) :]
    best = best[detail[best] >= FAINTEST * detail[best[-max(8, cells // 100) :]].min()]
    pairs = bands.pairs[..., rows[best], columns[best]]
    cost = np.array([misfit(pairs, bands.noise, shape).mean(axis=0) for shape in SHAPES])
    # A weighted mean of the candidates, unlike the best one, moves smoothly with the focus.
    belief = np.exp((cost.min() - cost) / 0.12).sum(axis=(0, 1))
    log_sigma = np.average(np.log(candidates(bands.levels)), weights=belief)
    return float(PIXEL_SIGMA_PX / np.exp(log_sigma))


def _most_detailed_window(frame: np.ndarray) -> np.ndarray:
    shape = np.array(frame.shape[:2])
    if shape.prod() <= 1.5 * WINDOW_PX**2:
        return frame
    detail = cv2.Laplacian(_reduced(frame, WINDOW_PX**2), -1, ksize=3)
    cells = cell_means(cv2.absdiff(detail, 0), (32, 32))
    best = np.unravel_index(cv2.blur(cells, (3, 3)).argmax(), cells.shape)
    corner = (np.add(best, 0.5) / cells.shape * shape - WINDOW_PX / 2).astype(int)
    top, left = np.minimum(corner, shape - WINDOW_PX).clip(0)
    return frame[top : top + WINDOW_PX, left : left + WINDOW_PX]


def _reduced(frame: np.ndarray, most_pixels: int) -> np.ndarray:
    """The brightness, halved until it has no more than so many pixels."""
    halvings = math.ceil(math.log(frame.shape[0] * frame.shape[1] / most_pixels, 4))
    if halvings > 0:
        frame = pictures.fit_within(frame, max(frame.shape[:2]) >> halvings)
    return brightness(frame)


def focus_peaking(frame: np.ndarray) -> np.ndarray:
    """A boolean mask of the edges that are in focus."""
    if min(frame.shape[:2]) < SMALLEST_SIDE_PX:
        return np.zeros(frame.shape[:2], bool)
    plane = _reduced(frame, MOST_PIXELS)
    steep = _steepness(plane)
    reblurred = cv2.dilate(_steepness(cv2.GaussianBlur(plane, (9, 9), 2)), None)
    floor = cv2.max(reblurred * PEAKING_RATIO, reblurred + _steepest_noise(plane))
    edges = cv2.compare(steep, floor, cv2.CMP_GT)
    return cv2.resize(edges, frame.shape[1::-1], interpolation=cv2.INTER_NEAREST) > 0


def _steepest_noise(plane: np.ndarray) -> float:
    """Five standard deviations of `_steepness`, from the noise in a strip across the middle."""
    top = max(len(plane) // 2 - 96, 0)
    bands = measure_bands(plane[top : top + 192], cells=1000)
    return 5 * math.sqrt(12 * (bands.noise[1] + ARTEFACTS)) * bands.grey_level


def _steepness(plane: np.ndarray) -> np.ndarray:
    return magnitude(cv2.Sobel(plane, -1, 1, 0), cv2.Sobel(plane, -1, 0, 1))


def blurred_by_shake(frame: np.ndarray) -> bool:
    """Whether the whole frame is smeared along one direction, which defocus does not do."""
    return smear(frame) > SHAKE


def smear(frame: np.ndarray) -> float:
    """How much more fine detail one direction has lost than the one across it, as a logarithm."""
    plane = _reduced(frame, MOST_PIXELS)
    levels: list[np.ndarray] = []
    while len(levels) < 5 and min(plane.shape) >= 16:
        levels.append(_curvatures(plane))
        plane = cv2.pyrDown(plane)
    smears = [0.0]
    for level, (fine, coarse) in enumerate(zip(levels, levels[2:], strict=False)):
        noise = np.quantile(levels[0], 0.1, axis=-1).min() * 0.15**level
        smears.append(math.hypot(*map(_imbalance, fine, coarse, (noise, noise))))
    return max(smears)


def _curvatures(plane: np.ndarray) -> np.ndarray:
    """(2, 2, tiles): mean squared second differences along the two axes and the two diagonals."""
    smooth = cv2.GaussianBlur(plane, (3, 3), 0)
    energies = []
    for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
        kernel = np.zeros((3, 3), np.float32)
        kernel[1 + down, 1 + right] = kernel[1 - down, 1 - right] = 1
        kernel[1, 1] = -2
        bend = cv2.filter2D(smooth, -1, kernel)
        energies.append(cell_means(cv2.multiply(bend, bend, dst=bend)[2:-2, 2:-2], (8, 6)))
    return np.reshape(energies, (2, 2, -1)) + 1e-20


def _imbalance(fine: np.ndarray, coarse: np.ndarray, noise: float) -> float:
    """The difference between two directions at right angles that three tiles in four agree on."""
    usable = (coarse.min(axis=0) > coarse.max(axis=0) / 30) & (fine.max(axis=0) > 5 * noise)
    if usable.sum() < 6:
        return 0.0
    in_fine, in_coarse = (np.log(energy[0] / energy[1])[usable] for energy in (fine, coarse))
    # Stripes are one-sided at both scales, and lines of text at the coarse one alone.
    one_sided = np.median([in_fine, in_fine - in_coarse, np.zeros_like(in_fine)], axis=0)
    return float(np.median([*np.quantile(one_sided, (0.25, 0.75)), 0]))
