"""How likely each cell is to be in focus, judged by a network that sees the whole picture.

Blur can be measured only where there is detail, and "in focus" is relative to the rest of the
picture. A blank part of a subject is known by the sharp outline around it, and a floor by the way
that its grain fades. A small U-Net (Ronneberger, Fischer and Brox 2015) has learned such cues from
drawn scenes. It reads the bands and the colour of each cell, never the pixels.
"""

import cv2
import numpy as np

from focusrange.processing.defocus.bands import cell_means, measure_bands
from focusrange.processing.defocus.propagation import cell_colours
from focusrange.processing.networks import run_network

BANDS = 8
CELLS = (7_000, 14_000)
"""The network is asked on grids of about these sizes, and mirrored. Its answers are averaged."""
USUAL_PIXELS = 300_000
LEAST_SIDE_PX = 128
"""A narrower picture has too few bands, and is mirrored to this size."""

_COARSEST_CELLS = 16  # the network halves its grid four times


def focus_log_odds(image: np.ndarray, softness: float, grid: tuple[int, int]) -> np.ndarray:
    """float32 (rows, columns) on a grid given as (columns, rows).

    The picture's best parts are `softness` times as wide as a crisp lens would make them. A large
    picture is reduced by that much, since the network knows only pictures that are crisp at best.
    """
    rows, columns = image.shape[:2]
    factor = min(softness, (rows * columns / USUAL_PIXELS) ** 0.5)
    if factor > 1.2:
        rows, columns = max(round(rows / factor), 1), max(round(columns / factor), 1)
        image = cell_means(image, (columns, rows))
    if min(rows, columns) < LEAST_SIDE_PX:
        padding = [(0, max(LEAST_SIDE_PX - side, 0)) for side in (rows, columns)]
        image = np.pad(image, padding + [(0, 0)] * (image.ndim - 2), "symmetric")
    answers = []
    for cells in CELLS:
        energy = measure_bands(image, cells).brightened
        planes = features(energy, cell_colours(image, energy.shape[:0:-1]))
        found = (_ask(planes) + _ask(planes[..., ::-1])[:, ::-1]) / 2
        shown = np.ceil(np.multiply(found.shape, (rows, columns)) / image.shape[:2]).astype(int)
        answers.append(cv2.resize(found[: shown[0], : shown[1]], grid))
    return np.mean(answers, axis=0)


def features(energy: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """float32 (12, rows, columns), each of about unit size, from `Bands.energy` and Lab colours.

    Seven are the rise in log energy from a band to the next, two are log energies, and three Lab.
    """
    logs = np.log(energy[:BANDS] + 0.3)
    lab = np.moveaxis(colours - np.array([50, 0, 0], np.float32), -1, 0)
    return np.concatenate([1.5 * np.diff(logs, axis=0) - 1.5, logs[[0, 3]] / 2 - 2, lab / 25])


def _ask(planes: np.ndarray) -> np.ndarray:
    rows, columns = planes.shape[1:]
    padding = [(0, 0), (0, -rows % _COARSEST_CELLS), (0, -columns % _COARSEST_CELLS)]
    return run_network("subject", np.pad(planes, padding, "reflect"))[0, :rows, :columns]
