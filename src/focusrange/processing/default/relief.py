"""Range interpolation: depth between the layers, smoothed as far as the evidence allows.

Each round measures every pixel's offset (offsets.py), weighs it (weighing.py), and solves for the
surface (smoothing.py). The surface then tells the next round how it slopes, how rough it is, and
which borders between classes are steps. So a flat ends with a wide window and low noise, and a pit
keeps its depth. This is iteratively reweighted least squares, with the smoothness estimated from
the data.
"""

from dataclasses import dataclass

import numpy as np

from focusrange.processing.default.bands import Band
from focusrange.processing.default.classification import Classes
from focusrange.processing.default.offsets import measure_offsets
from focusrange.processing.default.parameters import Parameters
from focusrange.processing.default.small_relief import with_pits, without_ledges
from focusrange.processing.default.smoothing import Links, smoothed
from focusrange.processing.default.tiles import Tile
from focusrange.processing.default.weighing import Texture, weighed
from focusrange.processing.imaging.compiled import kernel
from focusrange.processing.imaging.grids import blurred, enlarge, magnitude, rises, shrink

F = np.float32
ROUNDS = 3
BLANK_PRECISION = 0.012  # under this a place counts as blank, and its window may pass the widest


@dataclass(frozen=True)
class Relief:
    """The maps are float32 (rows, columns) of a tile, in pixels of blur."""

    depth: np.ndarray
    precision: np.ndarray
    """The mean of the pixels' own within each window."""
    roughness: np.ndarray
    """The variance of the rise from one pixel to the next, about the slope."""
    texture: Texture


def interpolate(tile: Tile, bands: list[Band], classes: Classes, model: Parameters) -> Relief:
    depth, gap = classes.focus.take(classes.layer), float(np.median(np.diff(classes.focus)))
    offsets = measure_offsets(tile, bands, depth, model)
    texture = Texture.of(offsets.detail, model)
    steepness = _steepness(depth, classes, texture, gap, model)
    roughness = F(model.first_roughness) * (1 + 3 * texture.even)
    slopes: Links = [np.zeros_like(depth)] * 2
    # At first the depth is only as good as its class. Along a lone edge even so low a rise is real.
    tolerance = model.class_tolerance * gap
    allowed = [F(tolerance) * (1 - edge * texture.lone) for edge in classes.edges]
    for round_ in range(ROUNDS):
        measured, weight = weighed(depth, offsets, texture, tolerance, model)
        variances = [np.empty_like(depth), np.empty_like(depth)]
        for link in zip(rises(depth), slopes, allowed, steepness, variances, strict=True):
            _link_variance(roughness.ravel(), *(part.ravel() for part in link))
        own = depth + offsets.offset
        depth, precision = smoothed(measured, weight, roughness, variances, slopes)
        if round_ < ROUNDS - 1:
            slopes, roughness = _slopes_and_roughness(depth, precision, slopes, roughness, model)
            offsets = measure_offsets(tile, bands, depth, model)
            tolerance, allowed = 0, [np.zeros_like(depth)] * 2
    depth = with_pits(depth, own, offsets.precision, texture, model)
    return Relief(without_ledges(depth, model), precision, roughness, texture)


def _steepness(
    depth: np.ndarray, classes: Classes, texture: Texture, gap: float, model: Parameters
) -> Links:
    """One over the square of the rise from which a link counts as a step.

    A step can lie only between two classes, and a low one only along an edge. In even texture edges
    are everywhere, and say nothing.
    """
    least = F(model.edge_step**2) + F(model.textured_step**2) * texture.even
    return [
        (rise != 0) / (least + F((model.open_step * gap) ** 2) * (1 - edge))
        for rise, edge in zip(rises(depth), classes.edges, strict=True)
    ]


@kernel
def _link_variance(
    roughness: np.ndarray,
    rise: np.ndarray,
    slope: np.ndarray,
    allowed: np.ndarray,
    steepness: np.ndarray,
    out: np.ndarray,
) -> None:
    """The weights of Geman and McClure, under which a high step costs no more than a low one."""
    for n in range(len(out)):
        step = max(abs(rise[n] - slope[n]) - allowed[n], F(0))
        cut = F(1) + step * step * steepness[n]
        out[n] = roughness[n] * cut * cut


def _slopes_and_roughness(
    depth: np.ndarray,
    precision: np.ndarray,
    slopes: Links,
    roughness: np.ndarray,
    model: Parameters,
) -> tuple[Links, np.ndarray]:
    """Both change slowly, and are found at half the size."""

    def departures(slopes: Links) -> tuple[np.ndarray, np.ndarray]:
        """The squared departure from the slopes, and a weight that leaves the steps out."""
        departure = magnitude(steps[0] - slopes[0], steps[1] - slopes[1]) ** 2
        return departure, 1 / (1 + departure * F(model.steepest_bend**-2)) ** 2 + F(1e-9)

    steps = rises(depth)
    weight = departures(slopes)[1] * precision / (precision + F(model.slope_precision))
    total, variance = shrink(weight, 2) + F(1e-12), F(4 * model.bending) * shrink(roughness, 2)
    level = [np.zeros_like(total)] * 2
    slopes = [
        smoothed(shrink(weight * step, 2) / total, total, variance, [variance] * 2, level)[0]
        for step in steps
    ]
    slopes = [enlarge(slope, 2, depth.shape, smooth=True) for slope in slopes]

    departure, weight = departures(slopes)
    power, total = (blurred(shrink(part, 2), 0.6) for part in (weight * departure, weight))
    least = F(model.widest_window**-2) / (shrink(precision, 2) + F(BLANK_PRECISION))
    roughness = least + F(model.roughness_gain) * power / total
    return slopes, enlarge(roughness, 2, depth.shape, smooth=True)
