"""The first stage, tile by tile: each pixel's class, its depth between layers, and the audit."""

from dataclasses import dataclass

import numpy as np

from focusrange.processing.default.audit import audit
from focusrange.processing.default.bands import measure_bands
from focusrange.processing.default.classification import Classes, classify, votes
from focusrange.processing.default.parameters import DEFAULT, Parameters
from focusrange.processing.default.relief import interpolate
from focusrange.processing.default.tiles import Tile, by_tiles, cut_tile
from focusrange.processing.imaging.filters import laplacian_energy
from focusrange.processing.imaging.grids import blurred, magnitude, pick
from focusrange.processing.intake.layers import Box, Layers

F = np.float32
MARGIN_PX, LEAST_MARGIN = 0.6, 0.6  # in blur and in steps: this far past the sweep is still in it
FINEST_STEP_PX = 0.4  # of blur. Finer steps ask no more of a measured depth
FOOTPRINT_PX = 3.0  # the width of what one pixel's own evidence sees
SPURIOUS = 2
LEAST_SWEEP_PX = 2.0  # of blur. Noise alone can pass for a shorter sweep


@dataclass(frozen=True)
class Estimate:
    """What the evidence says before any segment is known, as (rows, columns) of the layers."""

    classes: np.ndarray
    """float16: where each pixel's class is focused."""
    depth: np.ndarray
    """float32, in pixels of blur, as is `error`."""
    error: np.ndarray
    confidence: np.ndarray
    belief: np.ndarray
    """float16, from 0 to 1: whether the place shows a focus at all, however well it is known."""
    prominence: np.ndarray
    """float16: how far the pixel's own vote prefers that depth, as a share of the vote."""
    window: np.ndarray
    """float16: the width of the window behind each depth, in pixels."""
    looks: np.ndarray
    """float16 (2 or 4, rows, columns), in units of noise: the power of the detail at that depth,
    the grey and the two colour differences."""
    beyond: np.ndarray
    """int8: −1 where a surface lies nearer than the sweep reaches, 1 where farther, SPURIOUS
    where a pattern outside it only seems to come into focus, and else 0."""


def estimate(layers: Layers, model: Parameters = DEFAULT) -> Estimate:
    bands, (nearest, farthest) = measure_bands(layers, model), layers.sweep
    margin = max(MARGIN_PX, LEAST_MARGIN * layers.step)
    tolerable = tolerable_error(layers, model)
    swept = F(1 - 1 / (1 + ((farthest - nearest) / LEAST_SWEEP_PX) ** 8))

    def solve(box: Box) -> list[np.ndarray]:
        tile = cut_tile(layers, box, [band.sigma for band in bands])
        pooled = tile.pooled(model.class_span)
        cost = votes(pooled, bands, model)
        classes = classify(pooled, cost, bands[0].contrast, model)
        relief = interpolate(tile, bands, classes, model)
        prominence, belief, error, spurious = audit(
            pooled, cost, relief, layers.step, bands[1], model
        )
        belief *= swept
        depth = relief.depth.clip(nearest - 2 * margin, farthest + 2 * margin)
        beyond = (depth > farthest + margin).astype(np.int8) - (depth < nearest - margin)
        beyond = np.where(spurious, np.int8(SPURIOUS), beyond * (belief > 0.5))
        # A result holds no depth past the sweep's ends, so what was cut off is an error too.
        error = magnitude(error, F(0.4) * (depth.clip(nearest, farthest) - depth))
        confidence = belief / (1 + (error / tolerable) ** 4) / (1 + 3 * np.abs(beyond))
        # The smoother's weights fall by e over 1 / √(precision × roughness), on either side.
        window = F(FOOTPRINT_PX) + 2 / np.sqrt(relief.precision * relief.roughness + F(1e-4))
        looks = _looks(pooled, classes)
        return [
            classes.focus.take(classes.layer).astype("f2"),
            depth,
            error,
            confidence,
            belief.astype("f2"),
            prominence.astype("f2"),
            window.astype("f2"),
            looks,
            beyond,
        ]

    return Estimate(*by_tiles(layers, solve))


def tolerable_error(layers: Layers, model: Parameters = DEFAULT) -> np.float32:
    """The standard error, in pixels of blur, up to which a depth counts as measured."""
    return F(model.most_error * max(layers.step, FINEST_STEP_PX))


def _looks(tile: Tile, classes: Classes) -> np.ndarray:
    layer = classes.layer
    grey = pick(tile.bands[0], np.pad(layer, 1, "edge"))[1:-1, 1:-1].copy()
    chroma = np.zeros_like(tile.full_chroma(0))
    for k in np.flatnonzero(np.bincount(layer.ravel())) if len(chroma) else ():
        np.copyto(chroma, tile.full_chroma(int(k)), where=layer == k)
    return np.clip([blurred(laplacian_energy(grey, 0.8), 1), grey, *chroma], -6e4, 6e4).astype("f2")
