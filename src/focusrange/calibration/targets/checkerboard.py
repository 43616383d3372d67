"""The size of a checkerboard's squares in a target's picture."""

import cv2
import numpy as np

from focusrange.calibration.fitting.breathing import magnifications
from focusrange.processing.imaging.filters import to_grey
from focusrange.processing.result import Result

FEWEST_CORNERS = (3, 3), (4, 4), (5, 5), (6, 6)
"""Each starts another search. Any one may settle on a sparser lattice than the board's."""
LEAST_LIKENESS = 0.8


def square_px(result: Result, range_class: float) -> float | None:
    """The side of a square, in a frame that is focused on a class. None without a board."""
    from focusrange.processing.imaging.pictures import fit_within, to_display

    grey = to_grey(to_display(fit_within(result.all_in_focus, 1600)))
    corners = _corners(grey)
    if corners is None:
        return None
    sides = [np.median(np.linalg.norm(np.diff(corners, axis=axis), axis=2)) for axis in (0, 1)]
    grown = np.interp(range_class, range(len(result.warps)), magnifications(result.warps))
    # A board that is turned a little away is shortened along one side only.
    return float(max(sides) * grown * result.geometry.shape[1] / grey.shape[1])


def _corners(grey: np.ndarray) -> np.ndarray | None:
    """(rows, columns, 2)."""
    flags = cv2.CALIB_CB_LARGER | cv2.CALIB_CB_ACCURACY
    for fewest in FEWEST_CORNERS:
        found, corners, layout = cv2.findChessboardCornersSBWithMeta(grey, fewest, flags)
        if found and _alternates(grey, corners := corners.reshape(*layout.shape, 2)):
            return corners
    return None


def _alternates(grey: np.ndarray, corners: np.ndarray) -> bool:
    """Whether the squares between these corners are plain, and dark and light in turn."""
    rows, columns = corners.shape[0] - 1, corners.shape[1] - 1
    places = cv2.resize(corners, None, fx=4, fy=4)[2:-2, 2:-2]  # 4 × 4 in each square
    values = cv2.remap(grey, places, None, cv2.INTER_LINEAR)
    ideal = (np.indices((rows, columns)).sum(0) % 2).repeat(4, 0).repeat(4, 1)
    return bool(abs(np.corrcoef(values.ravel(), ideal.ravel())[0, 1]) > LEAST_LIKENESS)
