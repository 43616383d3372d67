"""From a stack to its result: the stages, in order."""

from typing import TYPE_CHECKING

import numpy as np

from focusrange.processing.geometry import Geometry
from focusrange.processing.intake.frame_cache import FrameCache
from focusrange.processing.result import Result
from focusrange.processing.settings import Settings
from focusrange.processing.stack import Stack
from focusrange.processing.stopwatch import Stopwatch
from focusrange.progress import Progress, silent

if TYPE_CHECKING:
    from focusrange.processing.intake.first_pass import FirstPass


def reconstruct(
    stack: Stack,
    geometry: Geometry | None,
    settings: Settings,
    progress: Progress = silent,
    first_pass: "FirstPass | None" = None,
) -> Result:
    """`first_pass` holds whatever was done on the frames as they were captured."""
    clock, frames = Stopwatch(progress), FrameCache(stack)
    with clock.stage("Reading"), frames.reading_ahead():
        # These load numba, which takes about as long as the decoding.
        from focusrange.processing.fusion import fuse
        from focusrange.processing.intake.layers import build_layers
        from focusrange.processing.intake.stage import take_in
        from focusrange.processing.survey import choose_method, survey

    with clock.stage("Registering"):
        intake = take_in(frames, geometry, settings, progress, first_pass)
        frames, chain = intake.frames, intake.chain
        layers = build_layers(frames, chain, intake.axis, intake.geometry)
    _, describing = survey(layers, choose_method(layers, settings), clock)
    with clock.stage("Fusing"):
        scene, blur_px = describing.result(), layers.focus * layers.blur_per_step * layers.factor
        focus_px = dict(zip(layers.indices.tolist(), blur_px.tolist(), strict=True))
        del layers  # the picture needs their memory
        all_in_focus = fuse(frames, chain, scene.range_class, focus_px, progress)
    return Result(
        range_class=scene.range_class,
        confidence=scene.confidence,
        segments=scene.segments,
        all_in_focus=all_in_focus,
        objects=scene.objects,
        geometry=intake.geometry,
        settings=settings,
        reference_frame=chain.reference,
        source=stack.source,
        frame_names=list(frames.stack.names),
        direction_origin=intake.direction_origin,
        stages=scene.stages,
        focus_curves=_by_frame(scene.focus_curves, len(stack)),
        warps=_by_frame({k: link.warp[:2] for k, link in chain.links.items()}, len(stack)),
        meshes=_by_frame(chain.meshes(stack.shape), len(stack)),
        warnings=stack.warnings + intake.warnings + scene.warnings,
        timings=clock.seconds,
    )


def _by_frame(values: dict[int, np.ndarray], frames: int) -> np.ndarray:
    """A frame that was left out takes the value of the nearest one that was used."""
    return np.stack([values[min(values, key=lambda k: abs(k - index))] for index in range(frames)])
