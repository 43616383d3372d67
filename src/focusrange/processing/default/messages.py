"""An energy on a grid, lowered by passing messages along its rows and its columns."""

import cv2
import numpy as np

from focusrange.processing.compiled import kernel
from focusrange.processing.parallel import in_bands

ROUNDS = 2
ECHO = 0.15  # how much of the columns' messages the rows hear, and the other way round


def cheapest_classes(
    cost: np.ndarray, slope: np.ndarray, jump_down: np.ndarray, jump_across: np.ndarray
) -> np.ndarray:
    """Each site's class, with the volumes laid out as (class, row, column).

    Neighbours in different classes pay the `slope` of each gap between the two classes, or, if
    that is less, the link's jump cost in the lower class.
    """
    cost_across, jump_across = _turned(cost), _turned(jump_across)
    down, across = np.zeros_like(cost), np.empty_like(cost_across)
    heard = np.empty(cost.size, np.float32)
    for _ in range(ROUNDS):
        for own, crossing, jump, out in (
            (cost_across, down, jump_across, across),
            (cost, across, jump_down, down),
        ):
            total = _add_turned(own, ECHO, crossing, heard.reshape(own.shape))
            in_bands(_pass_down_and_up, own.shape[2], total, slope, jump, out)
    down += cost
    return _add_turned(down, 1, across, down).argmin(0)


def _turned(volume: np.ndarray) -> np.ndarray:
    return np.stack([cv2.transpose(plane) for plane in volume])


def _add_turned(
    volume: np.ndarray, weight: float, other: np.ndarray, out: np.ndarray
) -> np.ndarray:
    def add(first: int, last: int) -> None:
        for k in range(first, last):
            cv2.scaleAdd(cv2.transpose(other[k]), weight, volume[k], out[k])

    in_bands(add, len(volume))
    return out


@kernel
def _pass_down_and_up(
    first: int, last: int, cost: np.ndarray, slope: np.ndarray, jump: np.ndarray, out: np.ndarray
) -> None:
    """Sum the messages that reach each site from above and below, in columns first to last."""
    classes, rows, _ = cost.shape
    width, huge = last - first, np.float32(1e30)
    messages = np.empty((classes, width), np.float32)
    beliefs = np.empty((classes, width), np.float32)
    best = np.empty(width, np.float32)
    for upward in range(2):
        messages[:] = 0
        for step in range(rows):
            row = rows - 1 - step if upward else step
            link = max(row - upward, 0)
            best[:] = huge  # of a jump from a lower class
            for k in range(classes):
                message, belief = messages[k], beliefs[k]
                total, own, leap = out[k, row, first:], cost[k, row, first:], jump[k, link, first:]
                for x in range(width):
                    total[x] = message[x] + (total[x] if upward else np.float32(0))
                    belief[x] = message[x] + own[x]
                for x in range(width):
                    message[x] = min(belief[x], best[x])
                    best[x] = min(best[x], belief[x] + leap[x])
                if k > 0:
                    before, rise = messages[k - 1], slope[k - 1]
                    for x in range(width):
                        message[x] = min(message[x], before[x] + rise)
            best[:] = huge  # of the beliefs in higher classes
            for k in range(classes - 1, -1, -1):
                message, belief, leap = messages[k], beliefs[k], jump[k, link, first:]
                for x in range(width):
                    message[x] = min(message[x], best[x] + leap[x])
                    best[x] = min(best[x], belief[x])
                if k < classes - 1:
                    after, rise = messages[k + 1], slope[k]
                    for x in range(width):
                        message[x] = min(message[x], after[x] + rise)
            for k in range(classes):
                message = messages[k]
                for x in range(width):
                    message[x] -= best[x]
