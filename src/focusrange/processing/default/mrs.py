"""3-D multiresolution range segmentation: the outlines, and the depth where none was measured.

    U = Σ samples (misfit to the segment's surface − log likelihood of its colours) + Σ links cut

A cut is cheap along an edge of the picture. So depth places an outline where it can, and the
picture does at an object's foot and across a blank. As in Yim and Bovik's equations 44 to 50, a
sample takes the state of a segment nearby, which is a label and a depth, and pixels then take the
state of a sample.
"""

import cv2
import numpy as np

from focusrange.processing.default.backdrop import FLAT
from focusrange.processing.default.estimate import Estimate
from focusrange.processing.default.merging import BACKDROP, Merged, join
from focusrange.processing.default.messages import MOST_COST, Cost, cheapest_classes
from focusrange.processing.default.parameters import DEFAULT, Parameters
from focusrange.processing.default.samples import Samples
from focusrange.processing.default.supports import fit_quadric, quadric_terms
from focusrange.processing.imaging.grids import blurred, enlarge, nearest_inside, rises, square
from focusrange.processing.labels import bounding_boxes
from focusrange.processing.method import Surfaces
from focusrange.processing.result import MEASURED, SegmentKind

F = np.float32
BINS = 32
REACH = 24  # samples, by which an object may grow
HALO = 6  # samples
STRAY_VARIANCE = 0.3  # px², of a depth that does not fit its object
SLOTS = 6  # objects that can contend for one sample. Those that lie apart share a slot
OBJECT_SLOPE = 0.02  # pixels of blur a sample, by which its surface may stray as it grows


def refine(found: Estimate, merged: Merged, far: float, model: Parameters = DEFAULT) -> Surfaces:
    """`far` is the depth that a backdrop is given."""
    samples, first = merged.samples, merged.first_object
    segments = join(_redrawn(merged, model), merged.parting, merged.standing, first, model)
    surface, share = _filling(samples, segments, merged, model)
    # Backdrop with detail lies beside an outline, and may yet be part of it: it keeps its depth.
    blank = (segments == BACKDROP) & (samples.looks[0] < 4 * FLAT)
    surface[blank], share[blank] = far, 1

    source = samples.likest(found, segments)
    doubted = np.flatnonzero((share > 0.02).take(source))
    depth, at = found.depth.copy(), source.take(doubted)
    filled = surface.take(at)
    if samples.stride > 1:
        filled = _smoothly_enlarged(surface, samples.stride, depth.shape, doubted, filled)
    pull = share.take(at)
    depth.put(doubted, depth.take(doubted) + pull * (filled - depth.take(doubted)))
    kinds: dict[int, SegmentKind] = {
        BACKDROP: "backdrop",
        **dict.fromkeys(range(1, first), "support"),
    }
    return Surfaces(depth, segments.take(source), {0: segments}, kinds)


def _smoothly_enlarged(
    surface: np.ndarray, stride: int, shape: tuple[int, ...], pixels: np.ndarray, own: np.ndarray
) -> np.ndarray:
    """The surface between its samples, but for where that would mix two segments."""
    between = enlarge(surface, stride, shape, smooth=True).take(pixels)
    return np.where(np.abs(between - own) < 0.2, between, own)


def _redrawn(merged: Merged, model: Parameters) -> np.ndarray:
    samples, segments, first = merged.samples, merged.segments, merged.first_object
    shape, boxes = segments.shape, bounding_boxes(segments)
    if len(boxes) < 2:
        return segments
    bins = _binned(samples.looks)
    rim = cv2.morphologyEx(segments.astype(F), cv2.MORPH_GRADIENT, square(1)) > 0
    scale = merged.tolerance / 2 + np.minimum(samples.error, 2)
    # Beside an outline the depth may be spill, but not where every pixel has a vote of its own.
    dense = samples.backing / F(model.dense_prominence)
    weight = F(model.depth_weight) * (F(0.1) + samples.confidence) * (1 + dense * dense)
    unit = MOST_COST / model.outline_cost
    costs, states = [], []

    def price(label: int, box: tuple[slice, ...], misfit: np.ndarray) -> np.ndarray:
        own = segments[box] == label
        # An object's rim may be the halo of its outline, on whatever lies behind.
        core = cv2.erode(own.view(np.uint8), square(HALO)).view(bool) if label >= first else own
        shown = (core if core.sum() > own.sum() / 4 else own) & ~rim[box]
        cost = misfit + F(model.colour_weight) * _surprise(bins[:, *box], shown, own)
        return np.minimum(cost * F(unit), MOST_COST).astype(Cost)

    def misfit(
        box: tuple[slice, ...], surface: np.ndarray, slack: np.ndarray | float = 0
    ) -> np.ndarray:
        away = ((samples.depth[box] - surface) / (scale[box] + slack)) ** 2
        return weight[box] * away / (away + 4)

    whole = np.s_[0 : shape[0], 0 : shape[1]]
    for label in sorted(label for label in boxes if BACKDROP < label < first):
        cost = misfit(whole, merged.supports[label - 1].over(shape))
        costs.append(price(label, whole, cost))
        states.append(np.full(shape, label, np.int32))
    shared, keep = len(costs), segments == BACKDROP  # its colour has placed its outline already
    for label in sorted(label for label in boxes if label >= first):
        box = tuple(slice(max(side.start - REACH, 0), side.stop + REACH) for side in boxes[label])
        own = segments[box] == label
        inner = own & ~rim[box]
        source, distance = nearest_inside(inner if inner.any() else own)
        around = distance < REACH
        slot = next(
            (n for n in range(shared, len(costs)) if not (states[n][box][around] >= 0).any()),
            len(costs),
        )
        if slot == shared + SLOTS:
            keep[box] |= own
            continue
        if slot == len(costs):
            costs.append(np.full(shape, MOST_COST, Cost))
            states.append(np.full(shape, -1, np.int32))
        cost = misfit(box, samples.depth[box].take(source), F(OBJECT_SLOPE) * distance)
        np.copyto(
            costs[slot][box],
            price(label, box, cost + weight[box] / 10),
            where=around,
        )
        states[slot][box][around] = label
    if len(costs) < 2:
        return segments

    down, across = (np.repeat(cut[:, None], len(costs), 1) for cut in _cut_costs(samples))
    slots = cheapest_classes(
        np.stack(costs, 1), np.full(len(costs) - 1, MOST_COST, Cost), down, across, model.damping
    )
    chosen = np.take_along_axis(np.array(states), cv2.medianBlur(slots, 3)[None], 0)[0]
    for label in range(BACKDROP + 1, first):
        keep |= _measured_islands(chosen == label, segments == label, samples.confidence)
    return np.where(keep | (chosen < 0), segments, chosen)


def _measured_islands(now: np.ndarray, before: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """Colour alone may widen a support, but not open a window on it in something measured."""
    count, pieces = cv2.connectedComponents(now.view(np.uint8), connectivity=4)
    new = np.bincount(pieces[before], minlength=count) == 0
    sure = np.bincount(pieces[now], confidence[now] - MEASURED, count) > 0
    return (new & sure).take(pieces)


def _binned(looks: np.ndarray) -> np.ndarray:
    """uint8: each of the looks in BINS even steps, none much finer than the noise."""
    planes = []
    for plane in (4 * np.log(looks[0] + F(0.05)), *looks[1:]):
        low, high = np.quantile(plane[::5, ::5], [0.005, 0.995]).astype(F)
        planes.append(np.clip((plane - low) / max((high - low) / (BINS - 1), F(0.7)), 0, BINS - 1))
    return np.array(planes).astype(np.uint8)


def _surprise(bins: np.ndarray, typical: np.ndarray, own: np.ndarray) -> np.ndarray:
    """−log of how often a segment shows each sample's looks, taking them as independent."""
    mask, total = (typical if typical.sum() > 20 else own).view(np.uint8), np.zeros(own.shape, F)
    for plane in bins:
        counts = cv2.GaussianBlur(
            cv2.calcHist([plane], [0], mask, [256], [0, 256]).reshape(-1, 1), (1, 5), 0.7
        )
        total -= cv2.LUT(plane, np.log(counts / counts.sum() + F(0.003)))
    return total / len(bins)


def _cut_costs(samples: Samples) -> list[np.ndarray]:
    """For the links down and across: least at an edge that stands out, or at a step in depth."""
    power = [np.zeros_like(samples.depth), np.zeros_like(samples.depth)]
    for plane, share in zip(samples.looks[1:], (1, 4, 4), strict=False):
        for total, rise in zip(power, rises(plane), strict=True):
            total += F(share) * rise * rise
    usual = cv2.blur(power[0] + power[1], (15, 15)) * F(0.5) + F(0.5)
    steps = [(rise * F(1 / 0.3)) ** 2 for rise in rises(samples.depth)]
    return [
        (F(MOST_COST) * (F(0.05) + F(0.95) / (1 + edge / usual + step))).astype(Cost)
        for edge, step in zip(power, steps, strict=True)
    ]


def _filling(
    samples: Samples, segments: np.ndarray, merged: Merged, model: Parameters
) -> tuple[np.ndarray, np.ndarray]:
    """Each segment's surface, and the share that it has in the depth where that is unmeasured.

    The better a quadric fits what was measured of a segment, the more it says of the rest.
    """
    surface, share = samples.depth.copy(), np.zeros_like(samples.depth)
    insists = blurred(samples.prominence, 1) * F(0.5 / (3 * model.least_prominence))
    insists *= np.clip(samples.looks[0] / F(2 * FLAT) - F(0.5), 0, 1)  # a halo has no detail
    for label, box in bounding_boxes(segments).items():
        if label == BACKDROP:
            continue
        own = segments[box] == label
        depth, error, confidence = samples.depth[box], samples.error[box], samples.confidence[box]
        pixels = np.flatnonzero(own)
        pixels = pixels[:: 1 + 2 * (len(pixels) // 6000)]
        terms, z = quadric_terms(own.shape, pixels), depth.take(pixels)
        base = (confidence.take(pixels) ** 3 + 1e-4) / (error.take(pixels) ** 2 + 0.01)
        weight = base
        for _ in range(4):
            quadric = fit_quadric(terms, z, weight)
            misses = np.abs(z - terms @ quadric.weights)
            misfit = float(np.quantile(misses, 0.8, weights=base, method="inverted_cdf")) + 0.02
            weight = base / (1 + (misses / misfit) ** 2) ** 2
        fitted = quadric.over(own.shape)
        if label < merged.first_object:
            fitted = merged.supports[label - 1].over(segments.shape, box)
        # A sample that came from another segment brings that one's depth, unless its own vote
        # insists. Any other keeps its depth as far as it was seen.
        came = merged.segments[box] != label
        stray = came | (np.abs(depth - fitted) > 5 * misfit + 3 * error)
        on_support = label < merged.first_object
        seen = np.where(
            stray if on_support else came,
            insists[box],
            np.maximum(insists[box], samples.belief[box]),
        )
        variance = np.where(stray, F(np.inf if on_support else STRAY_VARIANCE), 4 * error * error)
        np.copyto(surface[box], fitted, where=own)
        np.copyto(
            share[box], np.clip(F(1.5) - 3 * seen, 0, 1) / (1 + F(misfit**2) / variance), where=own
        )
    return surface, share
