"""An energy on a grid, lowered by passing messages along its rows and its columns.

This is semi-global matching (Hirschmüller, IEEE Transactions on Pattern Analysis and Machine
Intelligence 30(2), 2008), in which the rows and the columns also exchange messages. Costs are
16-bit integers, since twice as many of those fit in a processor's registers as of floats.
"""

from typing import Annotated, Any

import cv2
import numpy as np

from focusrange.processing.imaging.compiled import kernel, scratch

ROUNDS = 2
MOST_COST = 6000  # of a jump or a class. Four messages and a class's own cost fit in 16 bits
VECTOR = 32  # costs in the widest register
STRIP = 64  # rows that are turned into columns together, and then stay in the processor's cache

Cost = np.int16
Costs = Annotated[np.ndarray, Cost, 3]
Lines = Annotated[np.ndarray, Cost, 2]
ClassMap = Annotated[np.ndarray, np.uint16, 2]


def cheapest_classes(
    cost: np.ndarray, slope: np.ndarray, down: np.ndarray, across: np.ndarray, damping: float
) -> np.ndarray:
    """uint16: each pixel's class. The volumes are int16 (row, class, column).

    Neighbours in different classes cost the `slope` of each gap between the two classes or, if
    that is less, a jump in the nearer class on their link `down` or `across`. Rows take in
    the share `damping` of the columns' messages, and the other way round.
    """
    rows, count, columns = cost.shape
    by_rows, by_columns = np.empty_like(cost), np.empty_like(cost)
    share, height = round(damping * 256), -(-rows // max(round(rows / STRIP), 1))
    height = min(height + -height % VECTOR, rows)
    own, incoming, jump, out = np.empty((4, count * columns, height), Cost)
    for round_ in range(ROUNDS):
        for start in range(0, rows, height):
            strip = slice(min(start, rows - height), start + height)  # the last one overlaps
            _turn(cost[strip], own)
            _turn(across[strip], jump)
            crosswise = _turn(by_columns[strip], incoming) if round_ else own
            _pass_down_and_up(own, crosswise, share * (round_ > 0), slope, jump, (1, columns), out)
            cv2.transpose(out, by_rows[strip].reshape(height, -1))
        flat = [volume.reshape(-1, columns) for volume in (cost, by_rows, down, by_columns)]
        _pass_down_and_up(flat[0], flat[1], share, slope, flat[2], (count, 1), flat[3])
    classes = np.empty((rows, columns), np.uint16)
    _cheapest(cost, by_rows, by_columns, classes)
    return classes


def _turn(volume: np.ndarray, out: np.ndarray) -> np.ndarray:
    """From (row, class, column) to a line of rows for each class and column."""
    return cv2.transpose(volume.reshape(len(volume), -1), out)


@kernel
def _pass_down_and_up(
    cost: Lines,
    crosswise: Lines,
    share: int,
    slope: Annotated[np.ndarray, Cost, 1],
    jump: Lines,
    pitches: tuple[int, int],
    out: Lines,
) -> None:
    """Sum the messages that reach each pixel from above and from below. The `crosswise` ones count
    by `share` in 256. The `pitches` are the lines from one row to the next, and from one class."""
    classes, width, (row_pitch, class_pitch) = len(slope) + 1, cost.shape[1], pitches
    rows, room = len(cost) // classes, (width + VECTOR - 1) & -VECTOR
    messages, from_nearer = scratch((classes, room), Cost), scratch((classes, room), Cost)
    floor, by_slope, best = scratch(width, Cost), scratch(width, Cost), scratch(width, Cost)
    for upward in range(2):
        messages[:], floor[:], keep = 0, 0, Cost(-upward)
        for step in range(rows):
            row = rows - 1 - step if upward else step
            link, by_slope[:], best[:] = max(row - upward, 0), 4 * MOST_COST, 4 * MOST_COST
            for k in range(classes):  # from the nearer classes
                rise, line = slope[max(k - 1, 0)], row * row_pitch + k * class_pitch
                jumps = jump[link * row_pitch + k * class_pitch]
                for x in range(width):
                    incoming = Cost(messages[k, x] - floor[x])
                    out[line, x] = Cost(incoming + Cost(out[line, x] & keep))
                    damped = _share_of(crosswise[line, x], share)
                    messages[k, x] = belief = Cost(Cost(incoming + cost[line, x]) + damped)
                    from_nearer[k, x] = by_slope[x] = min(
                        min(belief, best[x]), Cost(by_slope[x] + rise)
                    )
                    best[x] = min(best[x], Cost(belief + jumps[x]))
            by_slope[:], floor[:] = 4 * MOST_COST, 4 * MOST_COST
            for k in range(classes - 1, -1, -1):  # and from the farther
                rise, jumps = slope[min(k, classes - 2)], jump[link * row_pitch + k * class_pitch]
                for x in range(width):
                    belief, by_jump = messages[k, x], Cost(floor[x] + jumps[x])
                    messages[k, x] = by_slope[x] = min(
                        min(from_nearer[k, x], by_jump), Cost(by_slope[x] + rise)
                    )
                    floor[x] = min(floor[x], belief)


def _share_of(cost: Any, share: int) -> Any:
    """cost × share / 256, a byte at a time, so that no step needs more than 16 bits."""
    high, low = Cost(cost >> 8), Cost(cost & 255)
    return Cost(Cost(high * Cost(share)) + Cost(np.uint16(low * Cost(share)) >> 8))


@kernel
def _cheapest(cost: Costs, by_rows: Costs, by_columns: Costs, classes: ClassMap) -> None:
    """The class rides in the low bits of the total, so one minimum finds both."""
    rows, count, width = cost.shape
    least = scratch(width, np.int32)
    for row in range(rows):
        least[:] = 2**31 - 1
        for k in range(count):
            for x in range(width):
                total = cost[row, k, x] + by_rows[row, k, x] + by_columns[row, k, x]
                least[x] = min(least[x], np.int32((total << 16) + k))
        for x in range(width):
            classes[row, x] = least[x] & 0xFFFF
