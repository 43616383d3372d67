"""A checkerboard's corners in a target's picture."""

import cv2
import numpy as np

from focusrange.calibration.point import Board
from focusrange.processing.distortion import magnifications
from focusrange.processing.imaging.filters import to_grey
from focusrange.processing.result import Result

FEWEST_CORNERS = 3, 4, 5, 6, 8, 10, 12, 14, 16
"""Along a side. Each starts another search, which looks at about twice as many corners as it asks
for. On a larger board it finds a part, a sparser lattice, or nothing."""
LEAST_LIKENESS = 0.8
MOST_CORNERS = 13  # are kept along a side


def board_in(result: Result, range_class: float) -> Board | None:
    """As a frame shows it that is focused on a class. None without a board."""
    from focusrange.processing.imaging.pictures import fit_within, to_display

    grey = to_grey(to_display(fit_within(result.all_in_focus, 1600)))
    corners = _corners(grey)
    if corners is None:
        return None
    rows, columns = (
        np.linspace(0, count - 1, min(count, MOST_CORNERS)).round().astype(int)
        for count in corners.shape[:2]
    )
    size = np.array(result.geometry.shape[::-1])
    shares = (corners[np.ix_(rows, columns)] + 0.5) / grey.shape[::-1] - 0.5
    grown = np.interp(range_class, range(len(result.warps)), magnifications(result.warps))
    places = (shares * size * grown / (np.hypot(*size) / 2)).round(6)
    return Board(*(tuple(some.ravel().tolist()) for some in (rows, columns, places)))


def _corners(grey: np.ndarray) -> np.ndarray | None:
    """(rows, columns, 2), of as much of a board as can be found."""
    flags, boards = cv2.CALIB_CB_LARGER | cv2.CALIB_CB_ACCURACY, []
    for fewest in FEWEST_CORNERS:
        found, corners, layout = cv2.findChessboardCornersSBWithMeta(grey, (fewest, fewest), flags)
        if found and _alternates(grey, corners := corners.reshape(*layout.shape, 2)):
            boards.append(corners)
            if not _goes_on(grey, corners):
                break
    return max(boards, key=np.size, default=None)


def _goes_on(grey: np.ndarray, corners: np.ndarray) -> bool:
    """A whole board has one strip of squares around its corners, and not two."""
    for edge in (corners, corners[::-1], corners.swapaxes(0, 1), corners.swapaxes(0, 1)[::-1]):
        outward = edge[0] - edge[1]
        if _alternates(grey, np.array([edge[0] + outward, edge[0] + 2 * outward])):
            return True
    return False


def _alternates(grey: np.ndarray, corners: np.ndarray) -> bool:
    """Whether the squares between these corners are plain, and dark and light in turn."""
    rows, columns = corners.shape[0] - 1, corners.shape[1] - 1
    places = cv2.resize(corners, None, fx=4, fy=4)[2:-2, 2:-2]  # 4 × 4 in each square
    values = cv2.remap(grey, places, None, cv2.INTER_LINEAR).ravel()
    ideal = (np.indices((rows, columns)).sum(0) % 2).repeat(4, 0).repeat(4, 1).ravel()
    return bool(np.ptp(values) and abs(np.corrcoef(values, ideal)[0, 1]) > LEAST_LIKENESS)
