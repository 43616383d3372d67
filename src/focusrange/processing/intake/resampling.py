"""Moving frames onto the reference grid without favouring any of them."""

import numpy as np

from focusrange.processing.imaging.compiled import kernel


@kernel
def resample_evenly(frame: np.ndarray, warp: np.ndarray, gain: float, out: np.ndarray) -> None:
    """Sample a grey frame through a quadratic B-spline.

    That kernel blurs alike wherever a sample falls between pixels, so the reference frame, which
    does not move, comes out no sharper than the rest.
    """
    rows, columns = frame.shape
    half, one = np.float32(0.5), np.float32(1)
    du, dv = np.float32(warp[0, 0] - 1), np.float32(warp[1, 0])
    for row in range(out.shape[0]):
        column = 0
        while column < out.shape[1]:
            x = warp[0, 0] * column + warp[0, 1] * row + warp[0, 2] - 0.5
            y = warp[1, 0] * column + warp[1, 1] * row + warp[1, 2] - 0.5
            x_in, y_in = min(max(x, 0), columns - 2.001), min(max(y, 0), rows - 2.001)
            j, i = int(x_in), int(y_in)
            u0, v0 = np.float32(x_in - j), np.float32(y_in - i)
            # Along a run, samples keep their place among the pixels, so the loop vectorises.
            steps = min(
                (one - u0 if du > 0 else u0) / (abs(du) + 1e-9),
                (one - v0 if dv > 0 else v0) / (abs(dv) + 1e-9),
                min(out.shape[1] - column, columns - 2 - j) - 1,
            )
            run = 1 + int(steps) if x == x_in and y == y_in else 1
            a, b, c, values = frame[i, j:], frame[i + 1, j:], frame[i + 2, j:], out[row, column:]
            for n in range(run):
                u, v = u0 + du * np.float32(n), v0 + dv * np.float32(n)
                left, right = half * (one - u) * (one - u), half * u * u
                above, below = half * (one - v) * (one - v), half * v * v
                middle = one - left - right
                total = above * (left * a[n] + middle * a[n + 1] + right * a[n + 2])
                total += below * (left * c[n] + middle * c[n + 1] + right * c[n + 2])
                total += (one - above - below) * (
                    left * b[n] + middle * b[n + 1] + right * b[n + 2]
                )
                values[n] = gain * total
            column += run
