"""The first stage, chunk by chunk: each pixel's class, its depth between layers, and the audit."""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from focusrange.processing.default.depth.artefacts import doubt_artefacts
from focusrange.processing.default.depth.audit import audit
from focusrange.processing.default.depth.bands import Band, measure_bands
from focusrange.processing.default.depth.blanks import doubt_blanks
from focusrange.processing.default.depth.chunks import Chroma, Chunk, by_chunks, cut_chunk
from focusrange.processing.default.depth.classification import (
    Classes,
    classify,
    near_classes,
    votes,
)
from focusrange.processing.default.depth.cues import Candidates, gather_cues
from focusrange.processing.default.depth.dark_patches import doubt_dark_patches
from focusrange.processing.default.depth.floors import add_floors
from focusrange.processing.default.depth.focus_shifts import FocusShifts
from focusrange.processing.default.depth.mirror_images import doubt_mirror_images
from focusrange.processing.default.depth.parameters import DEPTH
from focusrange.processing.default.depth.peaks import believed, find_peaks
from focusrange.processing.default.depth.pins import add_pins
from focusrange.processing.default.depth.relief import interpolate
from focusrange.processing.default.depth.rims import doubt_rims
from focusrange.processing.default.depth.sharpness import finest_amplitudes, read_sharpness
from focusrange.processing.default.message_passing import ClassMap
from focusrange.processing.imaging.compiled import Maps, PerPixel, kernel, pointwise
from focusrange.processing.imaging.filters import laplacian_energy
from focusrange.processing.imaging.grids import blurred, fourth_power, second_nearest, shrink
from focusrange.processing.imaging.labels import Slices
from focusrange.processing.intake.layers import Layers
from focusrange.processing.networks.audit import embedded, judged

F = np.float32
END_ERROR = DEPTH.end_error  # for the kernels
FOOTPRINT_PX = 3.0  # the width of what one pixel's own evidence sees
SPURIOUS = 2.0
MOST_SAMPLES = 450_000
FADED = 0, 1, 2, 4, 6, 7  # of an estimate's maps: depth, error, confidence, smooth, risk and belief


@dataclass(frozen=True)
class DepthEstimate:
    """The depth and its evidence before any segment is known, as float32 (rows, columns).

    The first four maps have every pixel of the layers. The others serve only to find segments, and
    have every `stride`-th (samples.py).
    """

    depth: np.ndarray
    """In pixels of blur, as is `error`."""
    error: np.ndarray
    confidence: np.ndarray
    grey: np.ndarray
    """At that depth, in units of noise."""
    smooth: np.ndarray
    """The depth without its finest detail, whose noise would pass for creases."""
    classes: np.ndarray
    """Where each pixel's class is focused."""
    risk: np.ndarray
    """The chance that the pixel lies on another surface."""
    belief: np.ndarray
    """From 0 to 1: whether the place shows a focus at all, however well it is known."""
    prominence: np.ndarray
    """How far the pixel's own vote prefers that depth, as a share of the vote."""
    window: np.ndarray
    """The width of the window behind each depth, in pixels."""
    appearance: np.ndarray
    """(2 or 4, rows, columns), in units of noise: the power of the detail at that depth, the grey
    and the two colour differences."""
    beyond: np.ndarray
    """−1 where a surface lies nearer than the sweep reaches, 1 where farther, SPURIOUS where a
    pattern outside it only seems to come into focus, and else 0."""

    @property
    def stride(self) -> int:
        return stride_for(self.depth.shape)


def stride_for(shape: tuple[int, ...]) -> int:
    return math.ceil(math.sqrt(math.prod(shape) / MOST_SAMPLES))


def estimate(layers: Layers) -> DepthEstimate:
    bands, (nearest, farthest) = measure_bands(layers), layers.sweep
    margin = max(DEPTH.sweep_margin, DEPTH.least_sweep_margin * layers.step)
    swept = 1 - 1 / (1 + ((farthest - nearest) / DEPTH.least_sweep) ** 8)
    tolerable = float(tolerable_error(layers))
    limits = DEPTH.most_risk, tolerable, DEPTH.most_clutter * tolerable**2
    terms = nearest, farthest, layers.step, margin, swept, *limits
    lens = layers.geometry.aberrations
    shifting = FocusShifts(layers, bands[0], lens) if lens else None

    def solve(box: Slices) -> list[np.ndarray]:
        seen, cues, candidates = examine(layers, box, bands)
        chunk, amplitudes, appearance = seen.chunk, seen.amplitudes, seen.appearance
        features = embedded(cues)
        del cues  # the network needs their memory
        found = audit(judged(features), candidates, 2 * tolerable)
        del features
        light = layers.noise.value(shrink(appearance[1], 2)).astype(F)
        doubt_mirror_images(found, light, amplitudes, chunk.focus)
        sharp = read_sharpness(amplitudes, chunk.focus, found.smooth[::2, ::2].copy())
        doubt_dark_patches(found, sharp, light)
        add_floors(found, chunk, amplitudes)
        # After the floors: JPEG leaves a blank's noise in a few frames, which would pass for one.
        doubt_blanks(found, sharp, appearance[1], light)
        doubt_rims(found, sharp)
        add_pins(found, chunk, amplitudes)
        doubt_artefacts(found, chunk, amplitudes)
        chosen, smooth, *audited = found
        depth, error, confidence, belief, beyond = _with_confidence(
            chosen, *audited, seen.belief, seen.spurious, seen.roughness, terms
        )
        if shifting:
            shifting.add(box, chunk, depth, appearance[1:])
        on_pixels = [depth, error, confidence, appearance[1]]
        return [
            *on_pixels,
            smooth + (depth - chosen),
            seen.classes,
            audited[1],
            belief,
            seen.prominence,
            seen.window,
            appearance,
            beyond,
        ]

    strides = [1] * 4 + [stride_for(layers.shape)] * 8
    found = DepthEstimate(*by_chunks(layers, solve, strides, faded=FADED))
    if shifting:
        shifts = shifting.shifts()
        found.depth[:] -= shifts
        found.smooth[:] -= shifts[:: found.stride, :: found.stride]
    return found


class Examined(NamedTuple):
    """What is still needed of a chunk after the audit."""

    chunk: Chunk
    """Its fine band alone."""
    amplitudes: np.ndarray
    appearance: np.ndarray
    classes: np.ndarray
    roughness: np.ndarray
    window: np.ndarray
    prominence: np.ndarray
    belief: np.ndarray
    spurious: np.ndarray


def examine(
    layers: Layers, box: Slices, bands: list[Band]
) -> tuple[Examined, np.ndarray, Candidates]:
    """All that comes before the audit on one chunk, with the audit's cues and candidates."""
    chunk = cut_chunk(layers, box, [band.sigma for band in bands])
    pooled = chunk.pooled(DEPTH.class_span)
    cost = of_sweep = votes(pooled, bands)
    classes = classify(pooled, cost, bands[0].contrast)
    if np.ptp(pooled.focus) > DEPTH.long_sweep:
        cost = votes(near_classes(pooled, classes), bands)
        classes = classify(pooled, cost, bands[0].contrast)
    relief = interpolate(chunk, bands, classes)
    peaks = find_peaks(pooled, cost, of_sweep, relief.depth, bands[1])
    appearance = _appearance(pooled, classes)
    del pooled, cost, of_sweep
    amplitudes = finest_amplitudes(chunk, bands[1].sigma)
    to_audit = gather_cues(chunk, amplitudes, bands[1], classes, relief, peaks, layers.step)
    chunk, focus = chunk.fine_only(), classes.focus.take(classes.layer)
    # The smoother's weights fall by e over 1 / √(precision × roughness), on either side.
    window = F(FOOTPRINT_PX) + 2 / np.sqrt(relief.precision * relief.roughness + F(1e-4))
    maps = focus, relief.roughness, window, peaks.prominence, *believed(peaks)
    return Examined(chunk, amplitudes, appearance, *maps), *to_audit


@pointwise
def _with_confidence(
    depth: PerPixel,
    error: PerPixel,
    risk: PerPixel,
    found: PerPixel,
    belief: PerPixel,
    spurious: Annotated[int, np.uint8, 1],
    roughness: PerPixel,
    terms: tuple[float, float, float, float, float, float, float, float],
) -> tuple[float, float, float, float, float]:
    """The depth, its error, the confidence, the belief, and whether it lies beyond the sweep."""
    nearest, farthest, step, margin, swept, most_risk, tolerable, most_clutter = terms
    belief = max(belief, found) * swept
    # A result holds no depth past the sweep's ends, so what was cut off is an error too.
    depth = min(max(depth, nearest - 2.0 * margin), farthest + 2.0 * margin)
    past = depth - min(max(depth, nearest), farthest)
    steps_inside = min(depth - nearest, farthest - depth) / step
    lopsided = END_ERROR * step * min(max(1.5 - steps_inside, 0.0), 1.0)
    error = np.sqrt(error * error + 0.16 * past * past + lopsided * lopsided)
    error = min(error, farthest - nearest + 4.0 * margin)
    side = 1.0 if past > margin else -1.0 if past < -margin else 0.0
    beyond = SPURIOUS if spurious else side if belief > 0.5 else 0.0
    unreliability = fourth_power(error / tolerable) + fourth_power(risk / most_risk)
    unreliability += (risk * roughness / most_clutter) ** 2
    confidence = belief / ((1.0 + unreliability) * (1.0 + 3.0 * abs(beyond)))
    return depth, error, confidence, belief, beyond


def tolerable_error(layers: Layers) -> np.float32:
    """The standard error, in pixels of blur, up to which a depth counts as measured."""
    return F(DEPTH.most_error * max(layers.step, DEPTH.finest_step))


def _appearance(chunk: Chunk, classes: Classes) -> np.ndarray:
    appearance = np.empty((2 + chunk.chroma.shape[1], *chunk.shape), F)
    _in_own_layer(chunk.bands[0], chunk.chroma, classes.layer, appearance[1:])
    blurred(laplacian_energy(appearance[1], 0.8), 1, appearance[0])
    return appearance


@kernel
def _in_own_layer(images: Maps, chroma: Chroma, layer: ClassMap, out: Maps) -> None:
    """The grey, and the chroma from the four nearest of its pixels."""
    for row in range(len(layer)):
        for x in range(layer.shape[1]):
            out[0, row, x] = images[layer[row, x], row + 1, x + 1]
        i, other = row // 2, second_nearest(row, chroma.shape[2])
        for channel in range(chroma.shape[1]):
            for x in range(layer.shape[1]):
                half, beside = chroma[layer[row, x], channel], second_nearest(x, chroma.shape[3])
                own = 0.75 * half[i, x >> 1] + 0.25 * half[other, x >> 1]
                side = 0.75 * half[i, beside] + 0.25 * half[other, beside]
                out[channel + 1, row, x] = 0.75 * own + 0.25 * side
