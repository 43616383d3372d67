"""Range interpolation: depth between the layers, smoothed as far as the evidence allows.

Each round measures every pixel's offset, weighs it, and solves for the surface (smoothing.py).
The surface then tells the next round how rough it is, how it slopes, and which borders between
classes are steps. So a flat ends with a wide window and low noise, and a pit keeps its depth.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from focusrange.processing.default.classification import Classes
from focusrange.processing.default.diffusion import Band
from focusrange.processing.default.offsets import Offsets, measure_offsets
from focusrange.processing.default.parameters import Parameters
from focusrange.processing.default.smoothing import Links, smoothed
from focusrange.processing.default.tiles import Tile
from focusrange.processing.imaging.compiled import kernel
from focusrange.processing.imaging.grids import blurred, enlarge, rises, shrink, square

F = np.float32
ROUNDS = 3


@dataclass(frozen=True)
class Relief:
    """float32 (rows, columns) of a tile."""

    depth: np.ndarray
    precision: np.ndarray
    """The mean of the pixels' own within each window."""
    roughness: np.ndarray
    """The variance of the rise from one pixel to the next, about the slope."""
    spill: np.ndarray
    texture: np.ndarray


def interpolate(tile: Tile, bands: list[Band], classes: Classes, model: Parameters) -> Relief:
    depth, gap = classes.focus.take(classes.layer), float(np.median(np.diff(classes.focus)))
    roughness, slopes = np.full_like(depth, model.first_roughness), [np.zeros_like(depth)] * 2
    tolerance = model.class_tolerance * gap
    for round_ in range(ROUNDS):
        offsets = measure_offsets(tile, bands, depth, model)
        if not round_:
            spill, texture, lone = _spill(offsets.detail, model)
            steepness = _steepness(depth, classes, texture, gap, model)
            roughness *= 1 + F(model.textured_roughness) * texture
        own = depth + offsets.offset
        measured, weight = _weighed(depth, offsets, spill, texture, tolerance, model)
        variances = [np.empty_like(depth), np.empty_like(depth)]
        for edge, *link in zip(
            classes.edges, rises(depth), slopes, steepness, variances, strict=True
        ):
            allowed = F(tolerance) * (1 - edge * np.minimum(F(model.lone_edge) * lone, 1))
            _link_variance(*(part.ravel() for part in (*link, roughness, allowed)))
        depth, precision = smoothed(measured, weight, roughness, variances, slopes)
        if round_ < ROUNDS - 1:
            slopes, roughness = _shape(depth, precision, slopes, roughness, model)
            roughness += F(model.relief_gain) * _unresolved(measured - depth, weight, model)
        tolerance = 0
    pull, power = _standing_out(own - depth, offsets.precision, model)
    depth += (
        pull
        * np.maximum(1 - power, 0)
        * np.minimum(F(model.pit_texture) * blurred(texture, 5), 1)
        * (nearer_within_blur(depth, 0.2) + cv2.dilate(depth, square(4)) - depth < model.pit_clear)
    )
    depth = _without_ledges(depth, model)
    return Relief(depth, precision, roughness, spill, texture)


def _standing_out(offset, precision, model):
    weight = 1 / (1 / precision + F(model.pixel_error**2))
    pull = blurred(weight * offset, model.pit_sigma) / blurred(weight, model.pit_sigma)
    usual = cv2.blur(cv2.blur(np.abs(pull), (21, 21)), (21, 21))
    return pull, ((F(model.pit_doubt) * usual + F(model.pit_least)) / (np.abs(pull) + F(1e-9))) ** 4


def _unresolved(residual: np.ndarray, weight: np.ndarray, model: Parameters) -> np.ndarray:
    """The variance of the relief that a surface has left in its residuals, beyond their noise."""
    weighted = shrink(weight * residual, 2)
    shared = blurred(weighted, 1)
    excess = shared * shared - F(model.relief_doubt) * (weighted - shared) ** 2
    total = blurred(shrink(weight, 2), model.relief_sigma) + F(model.relief_floor)
    variance = np.maximum(blurred(excess, model.relief_sigma), 0) / (total * total)
    return enlarge(variance, 2, residual.shape, smooth=True)


def _without_ledges(depth: np.ndarray, model: Parameters) -> np.ndarray:
    """Pixels on a cliff see both its top and its foot, and read between. Each takes a side."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
    top, foot, soft = (
        cv2.erode(depth, disc),
        cv2.dilate(depth, disc),
        blurred(depth, model.ledge_sigma),
    )
    height, around = foot - top, cv2.dilate(foot, disc) - cv2.erode(top, disc)
    cliff = height > np.maximum(F(model.cliff_share) * around, F(model.cliff))
    # The floor of a small pit lies between a top and a foot too, but is level.
    steep = (
        cv2.magnitude(*(cv2.Sobel(soft, -1, dx, 1 - dx, scale=1 / 8) for dx in (0, 1)))
        > F(model.ledge_slope) * height
    )
    between = np.abs(2 * depth - top - foot) < F(1 - 2 * model.ledge_margin) * height
    return np.where(cliff & steep & between, np.where(2 * soft < top + foot, top, foot), depth)


def _steepness(
    depth: np.ndarray, classes: Classes, texture: np.ndarray, gap: float, model: Parameters
) -> Links:
    """One over the square of the rise from which a link counts as a step.

    A step can lie only between two classes, and a low one only along an edge. In even texture edges
    are everywhere, and say nothing.
    """
    least = F(model.edge_step**2) + F(model.textured_step**2) * texture
    return [
        (rise != 0) / (least + F((model.open_step * gap) ** 2) * (1 - edge))
        for rise, edge in zip(rises(depth), classes.edges, strict=True)
    ]


def _spill(detail: np.ndarray, model: Parameters) -> tuple[np.ndarray, np.ndarray]:
    """Near 1 where one edge outshines the texture around it, and is all that a pixel measures.
    Then, near 1 where there is even texture."""
    close = blurred(detail, 2)
    usual = cv2.exp(cv2.blur(cv2.blur(cv2.log(detail + F(model.spill_floor)), (15, 15)), (15, 15)))
    spill = (np.maximum(close - F(model.spill_ratio) * usual, 0) / (close + usual)) ** 2
    even = 1 / (
        1
        + (
            cv2.blur(cv2.blur(detail + F(model.spill_floor), (15, 15)), (15, 15))
            / (F(model.even_ratio) * usual)
        )
        ** 4
    )
    return spill, even * (1 - F(model.spill_floor) / usual), 1 - even


def nearer_within_blur(depth: np.ndarray, slope: float) -> np.ndarray:
    """By how much something nearer reaches each pixel with its blur, in that pixel's own layer."""
    lowest = _cones(cv2.transpose(_cones(cv2.transpose(depth), F(slope))), F(slope))
    return depth - lowest


def _weighed(
    depth: np.ndarray,
    offsets: Offsets,
    spill: np.ndarray,
    texture: np.ndarray,
    tolerance: float,
    model: Parameters,
) -> np.ndarray:
    """What each pixel measured, and its weight."""
    veil, drop = nearer_within_blur(depth, model.veil_slope), cv2.dilate(depth, square(2)) - depth
    maps = depth, offsets.offset, offsets.precision, spill, texture, veil, drop
    terms = (
        *(
            tolerance,
            model.pixel_error**2,
            model.veil_variance,
            model.spill_variance,
            model.rim_variance,
        ),
        *(
            model.outlier**-2,
            model.veil_outlier,
            model.spill_outlier,
            model.class_precision,
            model.textured_outlier,
        ),
    )
    out = np.empty((2, *depth.shape), F)
    _weigh(*(part.ravel() for part in maps), np.array(terms, F), out[0].ravel(), out[1].ravel())
    return out


@kernel
def _weigh(
    depth: np.ndarray,
    offset: np.ndarray,
    precision: np.ndarray,
    spill: np.ndarray,
    texture: np.ndarray,
    veil: np.ndarray,
    drop: np.ndarray,
    terms: np.ndarray,
    measured: np.ndarray,
    weight: np.ndarray,
) -> None:
    """An outline's detail spills over the surface behind it, and makes that seem nearer. So under
    a veil, and beside a lone edge, an offset toward the camera is soon taken for an outlier."""
    tolerance, floor, veiled, spilt, rim = terms[0], terms[1], terms[2], terms[3], terms[4]
    outlier, veil_outlier, spill_outlier, prior = terms[5], terms[6], terms[7], terms[8]
    zero, one, two = F(0), F(1), F(2)
    for n in range(len(depth)):
        variance = one / precision[n]
        behind = min(max(veil[n] - tolerance, zero), two)
        before = min(max(drop[n] - tolerance - F(0.5), zero), two)
        doubt = veil_outlier * behind + spill_outlier * spill[n] if offset[n] < 0 else zero
        excess = max(abs(offset[n]) - tolerance, zero)
        misfit = one + excess * excess / (
            variance + one / (outlier + doubt) + terms[9] * texture[n]
        )
        variance += floor + behind * (veiled + spilt * spill[n]) + rim * before
        own = one / (variance * misfit * misfit)
        measured[n], weight[n] = depth[n] + offset[n] * own / (own + prior), own + prior


@kernel
def _link_variance(
    rise: np.ndarray,
    slope: np.ndarray,
    steepness: np.ndarray,
    out: np.ndarray,
    roughness: np.ndarray,
    tolerance: np.ndarray,
) -> None:
    """The reweighting of Geman and McClure, under which a high step costs no more than a low."""
    for n in range(len(out)):
        step = max(abs(rise[n] - slope[n]) - tolerance[n], F(0))
        cut = F(1) + step * step * steepness[n]
        out[n] = roughness[n] * cut * cut


def _shape(
    depth: np.ndarray,
    precision: np.ndarray,
    slopes: Links,
    roughness: np.ndarray,
    model: Parameters,
) -> tuple[Links, np.ndarray]:
    """The surface's slopes and its roughness about them, found at half its size."""

    def ordinary(clip: float) -> tuple[np.ndarray, np.ndarray]:
        """The squared departure from the slopes, and a weight that leaves steps out."""
        departure = cv2.magnitude(steps[0] - slopes[0], steps[1] - slopes[1]) ** 2
        return departure, 1 / (1 + departure * F(clip**-2)) ** 2 + F(1e-9)

    steps = rises(depth)
    weight = ordinary(model.slope_clip)[1] * precision / (precision + F(model.slope_precision))
    total, variance = shrink(weight, 2) + F(1e-12), F(4 * model.bending) * shrink(roughness, 2)
    level = [np.zeros_like(total)] * 2
    slopes = [
        smoothed(shrink(weight * step, 2) / total, total, variance, [variance] * 2, level)[0]
        for step in steps
    ]
    slopes = [enlarge(slope, 2, depth.shape, smooth=True) for slope in slopes]
    departure, weight = ordinary(model.roughness_clip)
    power, total = (
        blurred(shrink(part, 2), model.roughness_sigma / 2) for part in (weight * departure, weight)
    )
    roughness = (
        F(model.widest_window**-2) / (shrink(precision, 2) + F(model.least_precision))
        + F(model.roughness_gain) * power / total
    )
    return slopes, enlarge(roughness, 2, depth.shape, smooth=True)


@kernel
def _cones(depth: np.ndarray, slope: float) -> np.ndarray:
    """Down each column, the least of depth + slope × distance."""
    rows, width = depth.shape
    downward, lowest = depth.copy(), depth.copy()
    for row in range(1, rows):
        above, own, out = downward[row - 1], depth[row], downward[row]
        for x in range(width):
            out[x] = min(own[x], above[x] + slope)
    for row in range(rows - 1, -1, -1):
        below, own, out = lowest[min(row + 1, rows - 1)], downward[row], lowest[row]
        for x in range(width):
            out[x] = min(own[x], below[x] + slope)
    return lowest
