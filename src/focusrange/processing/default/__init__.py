"""The default method: Yim and Bovik's three stages, with defocus as diffusion for their evidence.

docs/method.md states the model, and parameters.py holds its numbers.
"""

import cv2
import numpy as np

from focusrange.processing.default.estimate import SPURIOUS, Estimate, estimate, tolerable_error
from focusrange.processing.default.merging import BACKDROP, Merged, merge
from focusrange.processing.default.mrs import refine
from focusrange.processing.imaging.grids import magnitude
from focusrange.processing.intake.layers import Layers
from focusrange.processing.method import Assessment, Method, Surfaces
from focusrange.processing.result import MEASURED


def assess(layers: Layers, found: Estimate, surfaces: Surfaces) -> Assessment:
    """The evidence's own verdict, but for where `surfaces` departs from the evidence."""
    moved = cv2.absdiff(surfaces.depth, found.depth)
    error, beyond = magnitude(found.error, moved), found.beyond[::3, ::3]
    confidence = found.confidence / (1 + np.minimum(moved / tolerable_error(layers), 10) ** 4)
    if surfaces.kinds.get(BACKDROP):
        blank = surfaces.segments == BACKDROP
        confidence, beyond = np.where(blank, 0, confidence), beyond * ~blank[::3, ::3]
    measured = confidence >= MEASURED
    # What was not measured may lie anywhere in the sweep, and the less so the more was seen.
    anywhere = (
        np.float32(np.ptp(layers.sweep) / 4)
        * np.maximum(1 - confidence / np.float32(MEASURED), 0) ** 2
    )
    windows = found.window[::3, ::3][measured[::3, ::3]].astype(np.float32)
    shares = (
        float(np.mean(beyond == -1)),
        float(np.mean(beyond == 1)),
        float(np.mean(beyond == SPURIOUS)),
    )
    return Assessment(
        confidence,
        np.maximum(error, anywhere),
        shares,
        float(np.median(windows)) if windows.size else np.nan,
    )


def shown(layers: Layers, found: Estimate, merged: Merged) -> tuple[np.ndarray, np.ndarray]:
    return found.classes, merged.segments


def refine_layers(layers: Layers, found: Estimate, merged: Merged) -> Surfaces:
    return refine(found, merged, layers.sweep[1] + 1)


METHOD = Method("defocus", estimate, lambda _, found: merge(found), refine_layers, assess, shown)
