"""An energy on a grid, lowered by passing messages along its rows and its columns.

This is semi-global matching (Hirschmüller, IEEE Transactions on Pattern Analysis and Machine
Intelligence 30(2), 2008), in which the rows and the columns also hear each other. Costs are 16-bit
integers, since twice as many of those fit in a processor's registers as of floats.
"""

import cv2
import numpy as np

from focusrange.processing.imaging.compiled import kernel

ROUNDS = 2
MOST_COST = 6000  # of a jump or a class. Four messages and a class's own cost fit in 16 bits
Cost = np.int16


def cheapest_classes(
    cost: np.ndarray, slope: np.ndarray, down: np.ndarray, across: np.ndarray, damping: float
) -> np.ndarray:
    """uint16: each pixel's class. The volumes are int16 (row, class, column).

    Neighbours in different classes pay the `slope` of each gap between the two classes or, if
    that is less, what a jump costs in the nearer class on their link `down` or `across`. Rows hear
    the share `damping` of the columns' messages, and the other way round.
    """
    rows, count, columns = cost.shape
    by_rows, by_columns = np.empty((columns, count, rows), Cost), np.empty_like(cost)
    heard, sideways = np.empty(cost.size, Cost), np.empty_like(by_rows)
    turned, upright = heard.reshape(by_rows.shape), heard.reshape(cost.shape)
    for k in range(count):
        cv2.transpose(across[:, k], sideways[:, k])
    for round_ in range(ROUNDS):
        own = cost
        if round_:
            own = _plus(cost, by_columns, damping, by_columns)
        for k in range(count):
            cv2.transpose(own[:, k], turned[:, k])
        _pass_down_and_up(turned, slope, sideways, by_rows)
        for k in range(count):
            cv2.transpose(by_rows[:, k], upright[:, k])
        _pass_down_and_up(
            _plus(cost, upright, damping, by_rows.reshape(cost.shape)), slope, down, by_columns
        )
    return _cheapest(cost, upright, by_columns)


def _plus(cost: np.ndarray, messages: np.ndarray, share: float, out: np.ndarray) -> np.ndarray:
    own, other, total = (volume.reshape(len(cost), -1) for volume in (cost, messages, out))
    cv2.addWeighted(own, 1, other, share, 0, total)
    return out


@kernel
def _pass_down_and_up(
    cost: np.ndarray, slope: np.ndarray, jump: np.ndarray, out: np.ndarray
) -> None:
    """Sum the messages that reach each pixel from above and from below.

    No minimum is taken in place: that compiles to masked stores, which are slow on AMD.
    """
    rows, classes, width = cost.shape
    work = np.full((5, classes + 1, width), 4 * MOST_COST, Cost)
    messages, beliefs, rising, leaping, least = work[0], work[1], work[2], work[3], work[4]
    for upward in range(2):
        for k in range(classes):
            for x in range(width):
                messages[k, x] = least[0, x] = 0
        keep = Cost(-upward)
        for step in range(rows):
            row = rows - 1 - step if upward else step
            link, floor = max(row - upward, 0), least[0]
            for k in range(classes):  # from the nearer classes
                message, belief = messages[k], beliefs[k]
                total, own, leap = out[row, k], cost[row, k], jump[link, k]
                for x in range(width):
                    told = Cost(message[x] - floor[x])
                    total[x] = Cost(told + Cost(total[x] & keep))
                    belief[x] = Cost(told + own[x])
                before, now, rise = rising[k], rising[k + 1], slope[max(k - 1, 0)]
                best, next_best = leaping[k], leaping[k + 1]
                for x in range(width):
                    now[x] = min(min(belief[x], best[x]), Cost(before[x] + rise))
                for x in range(width):
                    next_best[x] = min(best[x], Cost(belief[x] + leap[x]))
            for k in range(classes - 1, -1, -1):  # and from the farther
                message, after, rise = messages[k], messages[k + 1], slope[min(k, classes - 2)]
                belief, lower, leap = beliefs[k], rising[k + 1], jump[link, k]
                best, next_best = least[k + 1], least[k]
                for x in range(width):
                    leapt, slid = Cost(best[x] + leap[x]), Cost(after[x] + rise)
                    message[x] = min(min(lower[x], leapt), slid)
                for x in range(width):
                    next_best[x] = min(best[x], belief[x])


@kernel
def _cheapest(cost: np.ndarray, by_rows: np.ndarray, by_columns: np.ndarray) -> np.ndarray:
    """The class rides in the low bits of the total, so one minimum finds both."""
    rows, count, width = cost.shape
    classes, least = np.empty((rows, width), np.uint16), np.empty((2, width), np.int32)
    for row in range(rows):
        for x in range(width):
            least[0, x] = 2**31 - 1
        for k in range(count):
            own, first, second = cost[row, k], by_rows[row, k], by_columns[row, k]
            before, now = least[k % 2], least[1 - k % 2]
            for x in range(width):
                now[x] = min(before[x], np.int32((own[x] + first[x] + second[x] << 16) + k))
        for x in range(width):
            classes[row, x] = least[count % 2, x] & 0xFFFF
    return classes
