"""The default for a confocal microscope's sections: the brightest plane is in focus."""

from dataclasses import dataclass

import cv2
import numpy as np

from focusrange.processing.default.merging import join
from focusrange.processing.imaging.grids import blurred, pick
from focusrange.processing.imaging.regions import equal_regions
from focusrange.processing.intake.layers import Layers
from focusrange.processing.method import Method, Surfaces, Trust

BRIGHT = 0.1  # of the highest peak. Under it lies background


@dataclass(frozen=True)
class Glow:
    focus_curves: np.ndarray
    """Each pixel's brightness over its own least."""
    strength: np.ndarray
    """Its peak, against the least that counts as an object."""


def measure_glow(layers: Layers) -> Glow:
    curves = np.stack([blurred(image, 1.2) for image in layers.images])
    curves -= curves.min(0)
    peak = curves.max(0)
    return Glow(curves, peak / np.float32(max(BRIGHT * np.quantile(peak, 0.999), layers.noise)))


def classify(layers: Layers, glow: Glow) -> np.ndarray:
    return glow.focus_curves.argmax(0)


def merge(layers: Layers, glow: Glow, classes: np.ndarray) -> np.ndarray:
    bright = cv2.medianBlur((glow.strength > 1).view(np.uint8), 3)
    return join(equal_regions(bright), bright.astype(np.float32), 0.5)


def refine(layers: Layers, glow: Glow, classes: np.ndarray, segments: np.ndarray) -> Surfaces:
    """The centre of the top of each curve."""
    top = np.maximum(glow.focus_curves - 0.7 * pick(glow.focus_curves, classes), 1e-20)
    return Surfaces(np.tensordot(layers.focus, top, 1) / top.sum(0), segments, {})


def assess(layers: Layers, glow: Glow, surfaces: Surfaces) -> Trust:
    classes = classify(layers, glow)
    beyond = ((classes == len(layers) - 1).astype(np.int8) - (classes == 0)) * (glow.strength > 1)
    confidence = (1 - 1 / (1 + glow.strength**3)) / (1 + 3 * np.abs(beyond))
    return Trust(confidence, np.zeros_like(confidence), 1 / (confidence + 0.01), beyond)


SECTIONS = Method(measure_glow, classify, merge, refine, assess)
