"""One result's heights less another's."""

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.inspection.locating import Appearance, locate
from focusrange.processing.inspection.measuring.fitting import robust_fit
from focusrange.processing.result import Result

FIT_SIDE = 100


def difference(result: Result, other: Result) -> np.ndarray:
    """float32 on the first's grid: how much higher it stands. NaN where either is unmeasured.

    The other part is shifted, turned, lifted and tilted onto the first.
    """
    if result.geometry.depth_unit != other.geometry.depth_unit:
        raise InputError("Only one of the two results has depth in mm. Give both the same scale.")
    try:
        motion = locate(Appearance.of_result(result), Appearance.of_result(other))
    except InputError:
        raise InputError("The two results do not show the same part. Choose another.") from None
    size, flags = result.geometry.shape[::-1], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    moved = cv2.warpAffine(_depth(other), motion, size, flags=flags, borderValue=np.nan)
    rise = moved - _depth(result)
    every = 1 + max(size) // FIT_SIDE
    rows, columns = (every * axis for axis in np.nonzero(np.isfinite(rise[::every, ::every])))
    if len(rows) < 9:
        raise InputError("The two results have too little measured in common. Choose another.")
    terms = np.column_stack([rows, columns, np.ones(len(rows))])
    down, across, lift = robust_fit(terms, rise[rows, columns]).coefficients.tolist()
    rows, columns = np.indices(rise.shape, np.float32, sparse=True)
    return rise - across * columns - (down * rows + lift)


def _depth(result: Result) -> np.ndarray:
    depth = (
        result.geometry.depth(result.range_class, 0, 0) if result.depth is None else result.depth
    )
    return np.where(result.measured, depth, np.nan).astype(np.float32)
