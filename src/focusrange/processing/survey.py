"""From the layers to the scene that they show: the stages that both methods share, in order."""

import math
from concurrent.futures import Future
from dataclasses import dataclass

import numpy as np

from focusrange.processing import default
from focusrange.processing.default.offsets import least_step
from focusrange.processing.default.sections import SECTIONS
from focusrange.processing.imaging.grids import enlarge, enlarge_depth, shrink
from focusrange.processing.imaging.threads import aside
from focusrange.processing.intake.layers import Layers
from focusrange.processing.method import Evidence, Method, Surfaces, Trust
from focusrange.processing.objects import describe_objects, number_by_depth
from focusrange.processing.result import MEASURED, Segment, Stage
from focusrange.processing.settings import Settings
from focusrange.processing.stopwatch import Stopwatch

STAGE_SIDE = 512  # the maps that are kept of each stage have at most about this many columns
MISSED = 0.02  # of the picture
BLANK = 0.002
CURVES = 8000  # the most that are kept


@dataclass(frozen=True)
class Scene:
    """Its maps are at the frames' size."""

    range_class: np.ndarray
    confidence: np.ndarray
    segments: np.ndarray
    objects: list[Segment]
    stages: list[Stage]
    focus_curves: dict[int, np.ndarray]
    warnings: list[str]


def choose_method(layers: Layers, settings: Settings) -> Method:
    if settings.method == "paper":
        from focusrange.processing import paper

        return paper.method(settings)
    return SECTIONS if layers.sectioned else default.METHOD


def survey(layers: Layers, method: Method, clock: Stopwatch) -> tuple[np.ndarray, Future[Scene]]:
    """The depth, which is all that fusion needs, and the rest as work that goes on beside it."""
    with clock.stage("Classifying"):
        evidence = method.measure_focus(layers)
        classes = method.classify(layers, evidence)
    with clock.stage("Merging"):
        merged = method.merge(layers, evidence, classes)
    with clock.stage("Refining"):
        surfaces = method.refine(layers, evidence, classes, merged)
    return surfaces.depth, aside(_describe, layers, method, evidence, classes, merged, surfaces)


def _describe(
    layers: Layers,
    method: Method[Evidence],
    evidence: Evidence,
    classes: np.ndarray,
    merged: np.ndarray,
    surfaces: Surfaces,
) -> Scene:
    trust = method.assess(layers, evidence, surfaces)
    range_class = layers.range_class(surfaces.depth)
    segments = number_by_depth(surfaces.segments, surfaces.depth)
    curves = evidence.focus_curves
    stages = [
        Stage("Range quantisation", "classes", _kept(layers.indices[curves.argmax(0)], "f4")),
        Stage("Range classes", "classes", _kept(layers.indices[classes], "f4")),
        Stage("Merged segments", "segments", _kept(merged, "i4")),
        *(
            Stage(f"3-D MRS, level {level}", "segments", _kept(labels, "i4"))
            for level, labels in surfaces.levels.items()
        ),
    ]
    kept = [shrink(curve, math.ceil(math.sqrt(curve.size / CURVES))) for curve in curves]
    factor, shape = layers.factor, layers.geometry.shape
    return Scene(
        range_class=enlarge_depth(range_class, factor, shape, least_step(layers)),
        confidence=enlarge(trust.confidence, factor, shape, smooth=True),
        segments=enlarge(segments, factor, shape),
        objects=describe_objects(layers, segments, range_class, trust),
        stages=stages,
        focus_curves=dict(zip(layers.indices.tolist(), kept, strict=True)),
        warnings=_warnings(layers, trust),
    )


def _kept(image: np.ndarray, kind: str) -> np.ndarray:
    every = -(-max(image.shape) // STAGE_SIDE)
    return image[::every, ::every].astype(kind)


def _warnings(layers: Layers, trust: Trust) -> list[str]:
    warnings = []
    for side, word, layer in ((-1, "nearer", 0), (1, "farther", -1)):
        if (share := np.mean(trust.beyond == side)) > MISSED:
            is_first = layers.indices[layer] == layers.indices.min()
            end = "before its first" if is_first else "past its last"
            warnings.append(
                f"{share:.0%} of the picture lies {word} than the sweep reaches, and was not "
                f"measured. Extend the sweep {end} frame."
            )
    if not warnings and np.mean(trust.confidence >= MEASURED) < BLANK:
        warnings.append(
            "No frame is clearly sharper than the others, so no depth was measured. Check that "
            "the focus moved, and that the scene has texture and light."
        )
    return warnings
