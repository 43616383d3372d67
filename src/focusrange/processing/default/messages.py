"""An energy on a grid, lowered by passing messages along its rows and its columns."""

import cv2
import numpy as np

from focusrange.processing.imaging.compiled import kernel
from focusrange.processing.imaging.threads import in_bands, threaded

ROUNDS = 2
ECHO = 0.15  # how much of the columns' messages the rows hear, and the other way round


def cheapest_classes(
    cost: np.ndarray, slope: np.ndarray, jump_down: np.ndarray, jump_across: np.ndarray
) -> np.ndarray:
    """Each site's class, with the volumes laid out as (class, row, column).

    Neighbours in different classes pay the `slope` of each gap between the two classes, or, if
    that is less, the link's jump cost in the lower class.
    """
    cost_across, jump_across = threaded(_turned, (cost, jump_across))
    down, across = np.zeros(cost.shape, np.float32), np.empty_like(cost_across)
    heard = np.empty(cost.size, np.float32)
    for _ in range(ROUNDS):
        for own, crossing, jump, out in (
            (cost_across, down, jump_across, across),
            (cost, across, jump_down, down),
        ):
            total = heard.reshape(own.shape)
            _add_turned(own, crossing, total)
            in_bands(_pass_down_and_up, own.shape[2], total, slope, jump, out)

    least, classes = (
        np.full(cost.shape[1:], np.inf, np.float32),
        np.zeros(cost.shape[1:], np.uint16),
    )
    for k in range(len(cost)):
        total = cost[k] + down[k] + cv2.transpose(across[k])
        cv2.max(classes, (total < least) * np.uint16(k), classes)
        cv2.min(least, total, least)
    return classes


def _turned(volume: np.ndarray) -> np.ndarray:
    out = np.empty(volume.swapaxes(1, 2).shape, np.float32)
    for plane, turned in zip(volume, out, strict=True):
        cv2.transpose(plane, turned)
    return out


def _add_turned(volume: np.ndarray, other: np.ndarray, out: np.ndarray) -> None:
    def add(k: int) -> None:
        cv2.scaleAdd(cv2.transpose(other[k]), ECHO, volume[k], out[k])

    list(threaded(add, range(len(volume))))


@kernel
def _pass_down_and_up(
    first: int, last: int, cost: np.ndarray, slope: np.ndarray, jump: np.ndarray, out: np.ndarray
) -> None:
    """Sum the messages that reach each site from above and below, in columns first to last.

    No minimum is taken in place: that compiles to masked stores, which are slow on AMD.
    """
    classes, rows, _ = cost.shape
    shape, huge = (classes + 1, last - first), np.float32(1e30)
    messages, beliefs = np.full(shape, huge), np.empty(shape, np.float32)
    rising, leaping, least = np.full(shape, huge), np.full(shape, huge), np.full(shape, huge)
    for upward in range(2):
        messages[:classes] = least[0] = 0
        for step in range(rows):
            row = rows - 1 - step if upward else step
            link, floor = max(row - upward, 0), least[0]
            for k in range(classes):  # from the lower classes
                message, belief = messages[k], beliefs[k]
                total, own, leap = out[k, row, first:], cost[k, row, first:], jump[k, link, first:]
                for x in range(last - first):
                    told = message[x] - floor[x]
                    total[x] = told + (total[x] if upward else np.float32(0))
                    belief[x] = told + own[x]
                before, now, rise = rising[k], rising[k + 1], slope[max(k - 1, 0)]
                best, next_best = leaping[k], leaping[k + 1]
                for x in range(last - first):
                    now[x] = min(belief[x], best[x], before[x] + rise)
                    next_best[x] = min(best[x], belief[x] + leap[x])
            for k in range(classes - 1, -1, -1):  # and from the higher
                message, after, rise = messages[k], messages[k + 1], slope[min(k, classes - 2)]
                belief, lower, leap = beliefs[k], rising[k + 1], jump[k, link, first:]
                best, next_best = least[k + 1], least[k]
                for x in range(last - first):
                    message[x] = min(lower[x], best[x] + leap[x], after[x] + rise)
                    next_best[x] = min(best[x], belief[x])
