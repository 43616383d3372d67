"""Moving frames onto the reference grid without favouring any of them."""

import numpy as np

from focusrange.processing.compiled import kernel


@kernel
def resample_evenly(frame: np.ndarray, warp: np.ndarray, gain: float, out: np.ndarray) -> None:
    """Sample a grey frame through a quadratic B-spline.

    That kernel blurs alike wherever a sample falls between pixels, so the reference frame, which
    does not move, comes out no sharper than the rest.
    """
    rows, columns = frame.shape
    half, one = np.float32(0.5), np.float32(1)
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            x = warp[0, 0] * column + warp[0, 1] * row + warp[0, 2]
            y = warp[1, 0] * column + warp[1, 1] * row + warp[1, 2]
            x, y = min(max(x, 0.5), columns - 1.501), min(max(y, 0.5), rows - 1.501)
            j, i = np.uint32(x - 0.5), np.uint32(y - 0.5)
            u, v = np.float32(x - 0.5 - j), np.float32(y - 0.5 - i)
            left, right = half * (one - u) * (one - u), half * u * u
            above, below = half * (one - v) * (one - v), half * v * v
            middle = one - left - right
            a = left * frame[i, j] + middle * frame[i, j + 1] + right * frame[i, j + 2]
            b = left * frame[i + 1, j] + middle * frame[i + 1, j + 1] + right * frame[i + 1, j + 2]
            c = left * frame[i + 2, j] + middle * frame[i + 2, j + 1] + right * frame[i + 2, j + 2]
            out[row, column] = gain * (above * a + (one - above - below) * b + below * c)
