"""Where each label of a map lies."""

import numpy as np

Slices = tuple[slice, slice]
"""Rows and columns."""

WHOLE: Slices = np.s_[:, :]
BAND_ROWS = 256


def grown(box: Slices, margin: int, shape: tuple[int, ...]) -> Slices:
    """With a margin all round, as far as a picture of this shape reaches."""
    rows, columns = (
        slice(max(part.start - margin, 0), min(part.stop + margin, side))
        for part, side in zip(box, shape[-2:], strict=True)
    )
    return rows, columns


def bounding_boxes(labels: np.ndarray) -> dict[int, Slices]:
    """The box of every label that occurs, from one pass over the runs along the rows."""
    height, width = labels.shape
    count = int(labels.max()) + 1
    top, left = np.full(count, height), np.full(count, width)
    bottom, right = np.zeros(count, int), np.zeros(count, int)
    for first in range(0, height, BAND_ROWS):
        band = labels[first : first + BAND_ROWS]
        changes = np.ones(band.shape, bool)
        np.not_equal(band[:, 1:], band[:, :-1], out=changes[:, 1:])
        starts = np.flatnonzero(changes)
        row, column = np.divmod(starts, width)
        label = band[row, column]
        np.minimum.at(top, label, first + row)
        np.maximum.at(bottom, label, first + row + 1)
        np.minimum.at(left, label, column)
        np.maximum.at(right, label, column + np.diff(starts, append=band.size))
    return {
        label: np.s_[int(top[label]) : int(bottom[label]), int(left[label]) : int(right[label])]
        for label in np.flatnonzero(bottom).tolist()
    }


def label_areas(labels: np.ndarray) -> np.ndarray:
    """The count of each label's pixels, without a wide copy of the whole map."""
    count = int(labels.max()) + 1
    bands = (labels[top : top + BAND_ROWS].ravel() for top in range(0, len(labels), BAND_ROWS))
    return sum((np.bincount(band, minlength=count) for band in bands), np.zeros(count, int))
