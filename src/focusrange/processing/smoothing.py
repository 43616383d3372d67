"""The classification energy minimised by passing messages along rows and columns."""

import numpy as np

from focusrange.processing.compiled import kernel
from focusrange.processing.parallel import in_bands


@kernel
def _pass_down_and_up(
    first: int, last: int, cost: np.ndarray, slope: np.ndarray, jump: np.ndarray, out: np.ndarray
) -> None:
    """Sum the messages that reach each site from above and below, in columns first to last."""
    classes, rows, _ = cost.shape
    width = last - first
    message = np.empty((classes, width), np.float32)
    least = np.empty(width, np.float32)
    for upward in range(2):
        message[:] = 0
        for step in range(rows):
            row = rows - 1 - step if upward else step
            cap = jump[max(row - upward, 0), first:last]
            least[:] = np.float32(1e30)
            for k in range(classes):
                here, total, own = message[k], out[k, row, first:last], cost[k, row, first:last]
                for x in range(width):
                    total[x] = here[x] + (total[x] if upward else np.float32(0))
                    here[x] += own[x]
                    least[x] = min(least[x], here[x])
                if k > 0:
                    before, rise = message[k - 1], slope[k - 1]
                    for x in range(width):
                        here[x] = min(here[x], before[x] + rise)
            for k in range(classes - 1, -1, -1):
                here = message[k]
                for x in range(width):
                    here[x] = min(here[x] - least[x], cap[x])
                if k < classes - 1:
                    after, rise = message[k + 1], slope[k]
                    for x in range(width):
                        here[x] = min(here[x], after[x] + rise)
