"""Whether the frames are in order of focus.

In one sweep, a place grows sharper up to one frame and softer after it. A valley in its focus
curve shows that the focus went away and came back. Glass and outlines make valleys too, so a
stack counts as out of order only if another order both fills the valleys and makes each frame
much more like the next.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from focusrange.processing.imaging.grids import square
from focusrange.processing.intake.ordering.parameters import ORDERING
from focusrange.processing.intake.registration.rough_depth import RoughDepth

FEWEST_CELLS, MOST_CELLS = 12, 1500
MOST_FRAMES = 40  # a longer stack is first judged by this many
MOST_MOVES = 200
SAMPLES = 20_000  # pixels by which frames are compared
WINDOW = 15, 15  # of those, over which light and contrast are evened


@dataclass(frozen=True)
class Disorder:
    """Frames count as in `RoughDepth`."""

    misplaced: list[int]
    order: list[int] | None
    """The order of focus, if it is certain."""
    few: bool
    """Whether the misplaced frames are few, add nothing, and leave a sweep in order."""


def find_disorder(rough: RoughDepth) -> Disorder | None:
    # A blank beside a bright thing holds its blur, which is least in focus: a valley in any order.
    peaks = rough.detail.max(0)
    own = (rough.clarity > 0.5) & (peaks > ORDERING.halo * cv2.dilate(peaks, square(2)))
    curves = rough.detail[:, *rough.seen][:, own[rough.seen]]
    if curves.shape[1] < FEWEST_CELLS or len(curves) < 4:
        return None
    curves = curves[:, :: 1 + curves.shape[1] // MOST_CELLS]
    curves = (curves - curves.min(0)) / np.ptp(curves, axis=0)
    if _valleys(curves) < ORDERING.valleys:
        return None
    detail = _detail(rough.seen_images)
    if (every := -(-len(curves) // MOST_FRAMES)) > 1:  # a long search needs a reason
        steps = np.square(np.diff(detail, axis=0)).sum(1)
        around = np.median(sliding_window_view(np.pad(steps, 3, "reflect"), 7), 1)
        if (steps <= ORDERING.jump * around).all() and not _find_order(
            curves[::every], detail[::every]
        ):
            return None
    return _find_order(curves, detail)


def _find_order(curves: np.ndarray, detail: np.ndarray) -> Disorder | None:
    given, valleys, products = np.arange(len(curves)), _valleys(curves), detail @ detail.T
    if products.min() < -ORDERING.reversal * products.diagonal().mean():
        return None  # blur has reversed a regular pattern's contrast, which makes valleys too
    distances = np.maximum(products.diagonal() + products.diagonal()[:, None] - 2 * products, 0)
    starts = given, _spectral_order(distances)
    order = min(
        (_shortened(start, distances) for start in starts), key=lambda o: _valleys(curves[o])
    )
    order = _cut_best(order, curves)
    least = _valleys(curves[order])
    noise = 0.9 * distances.diagonal(1).min()  # no order shortens this part of a step
    lengths = [(distances[path[:-1], path[1:]] - noise).sum() for path in (order, given)]
    if valleys - least < max(ORDERING.valleys, least) or lengths[0] > ORDERING.shorter * lengths[1]:
        return None

    order, kept = max(
        ((o, _longest_rise(o)) for o in (order, order[::-1])), key=lambda o: len(o[1])
    )
    misplaced = np.setdiff1d(given, kept).tolist()
    if _is_certain(order, distances, curves):
        return Disorder(misplaced, order.tolist(), False)
    allowed = least + max(ORDERING.valleys, 0.25 * (valleys - least)) / 2
    if few := _few_outliers(curves, allowed):
        return Disorder(few, None, True)
    # After a turn, the frames that follow it count as misplaced, however well they would fit in.
    turn = max(end for end in range(1, len(curves) + 1) if _valleys(curves[:end]) <= allowed)
    return Disorder(given[turn:].tolist() if turn >= 0.7 * len(kept) else misplaced, None, False)


def _cut_best(order: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """A sweep's two ends are both blurred, and so alike. The shortest path may join them, and
    break in the middle instead."""
    some = curves[:, :: 1 + curves.size // 10_000]
    best = min((np.roll(order, k) for k in range(len(order))), key=lambda o: _valleys(some[o]))
    return best if _valleys(curves[best]) < _valleys(curves[order]) - ORDERING.valleys else order


def _valleys(curves: np.ndarray) -> float:
    before, after = np.maximum.accumulate(curves), np.maximum.accumulate(curves[::-1])[::-1]
    return float((np.minimum(before, after) - curves).max(0).mean())


def _detail(images: np.ndarray) -> np.ndarray:
    """(frames, samples): what frames are compared by. It lacks any smooth change of light, and
    has an even contrast, so that blurred places count as well as sharp ones."""
    every = max(1, round(np.sqrt(max(images[0].size / SAMPLES, images.size / (100 * SAMPLES)))))
    detail = np.stack([one - cv2.blur(one, WINDOW) for one in images[:, ::every, ::every]])
    energy = np.stack([cv2.blur(one * one, WINDOW) for one in detail], dtype=float)
    return (detail / np.sqrt(energy + ORDERING.faint_energy * energy.mean() + 1e-30)).reshape(
        len(detail), -1
    )


def _spectral_order(distances: np.ndarray) -> np.ndarray:
    """By the Fiedler vector (Atkins, Boman and Hendrickson 1998)."""
    likeness = 1 / (distances + np.sort(distances, 1)[:, 1].mean() + 1e-30) ** 2
    return np.linalg.eigh(np.diag(likeness.sum(1)) - likeness)[1][:, 1].argsort()


def _shortened(order: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Reverse a stretch of the path, or move one frame, for as long as that shortens it."""
    tour = np.append(order, len(order))  # closed through a stop that is no distance from any frame
    distances = np.pad(distances, (0, 1))
    for _ in range(MOST_MOVES):
        after, before = np.roll(tour, -1), np.roll(tour, 1)
        step = distances[tour, after]
        pairs, across = distances[np.ix_(tour, tour)], distances[np.ix_(tour, after)]
        reverse = np.triu(pairs + np.roll(pairs, (-1, -1), (0, 1)) - step - step[:, None], 1)
        move = pairs + across - step - (np.roll(step, 1) + step - distances[before, after])[:, None]
        move[(tour[:, None] == tour) | (tour[:, None] == after)] = 0
        if min(reverse.min(), move.min()) >= -1e-9 * step.sum():
            break
        i, j = divmod(min(reverse, move, key=np.min).argmin(), len(tour))
        if reverse.min() <= move.min():
            tour[i + 1 : j + 1] = tour[j:i:-1].copy()
        else:
            tour = np.insert(np.delete(tour, i), j + (j < i), tour[i])
    return np.roll(tour, -tour.argmax())[1:]


def _longest_rise(order: np.ndarray) -> list[int]:
    """The most frames that are in the same order as they were given."""
    rises: list[list[int]] = []
    for frame in order.tolist():
        rises.append([*max((r for r in rises if r[-1] < frame), key=len, default=[]), frame])
    return max(rises, key=len)


def _is_certain(order: np.ndarray, distances: np.ndarray, curves: np.ndarray) -> bool:
    """No two frames may share a focus. And the scene must be deep: a flat one looks the same
    before the focus and behind it."""
    steps, strides = distances[order[:-1], order[1:]], distances[order[:-2], order[2:]]
    nearest, farthest = np.quantile(curves[order].argmax(0), [0.03, 0.97])
    between = strides > ORDERING.between * np.maximum(steps[:-1], steps[1:])
    return bool(between.all() and farthest - nearest >= 0.35 * (len(order) - 1))


def _few_outliers(curves: np.ndarray, allowed: float) -> list[int]:
    """Up to a quarter of the frames without which the valleys are gone: one run, or else single
    frames. Empty if there are none."""
    frames, most = np.arange(len(curves)), min(max(1, len(curves) // 4), 8)
    curves = curves[:, :: 1 + curves.size // 10_000]

    def without(some: list[int]) -> float:
        return _valleys(np.delete(curves, some, 0))

    singles: list[int] = []
    for count in range(1, most + 1):
        singles = min(([*singles, k] for k in frames.tolist() if k not in singles), key=without)
        runs = [frames[start : start + count].tolist() for start in range(len(frames) - count + 1)]
        if without(best := min(singles, *runs, key=without)) <= allowed:
            return sorted(best)
    return []
