"""From a stack to its result: every stage, in order."""

from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from focusrange.processing.geometry import Geometry
from focusrange.processing.imaging.threads import submit
from focusrange.processing.intake.frame_cache import FrameCache
from focusrange.processing.result import Result
from focusrange.processing.settings import Settings
from focusrange.processing.stack import Stack
from focusrange.progress import Progress, Stopwatch, silent

if TYPE_CHECKING:
    from focusrange.processing.intake.first_pass import FirstPass
    from focusrange.processing.method import Method


def reconstruct(
    stack: Stack,
    geometry: Geometry | None,
    settings: Settings,
    progress: Progress = silent,
    first_pass: "FirstPass | None" = None,
    *,
    fused: bool = True,
) -> Result:
    """`first_pass` holds whatever was done on the frames as they were captured. Unless `fused`,
    the reference frame stands in for the all-in-focus picture."""
    clock, frames = Stopwatch(progress), FrameCache(stack, first_pass.whole if first_pass else None)
    with clock.stage("Reading"), frames.reading_ahead():
        # These imports run beside the decoding.
        import focusrange.processing.default  # noqa: F401
        from focusrange.processing.fusion import frame_traits, fuse
        from focusrange.processing.imaging.machine_code import load_expected
        from focusrange.processing.intake.layers import build_layers
        from focusrange.processing.intake.stage import take_in
        from focusrange.processing.result_maps import (
            focus_curves,
            range_classes,
            result_maps,
            stage_maps,
        )

        load_expected()

    with clock.stage("Registering"):
        intake = take_in(frames, geometry, settings, progress, first_pass)
        if first_pass:
            first_pass.release()
        frames, chain, origin = intake.frames, intake.chain, intake.direction_origin
        remarks, doubts = stack.warnings + intake.warnings, intake.doubts
        curves, layers = (
            focus_curves(intake),
            build_layers(intake, plain=settings.method == "paper"),
        )
        del intake
    method = _choose_method(settings, layers.sectioned)
    with clock.stage("Classifying"):
        classes = method.classify(layers)
    focus_px = {index: layers.factor * focus for index, focus in layers.frame_focus.items()}
    # The next two stages leave a core idle.
    sampling = submit(frame_traits, frames, chain, focus_px) if fused else None
    with clock.stage("Merging"):
        merged = method.merge(layers, classes)
    with clock.stage("Refining"):
        surfaces = method.refine(layers, classes, merged)
        assessment = method.assess(layers, classes, surfaces)
        stages = stage_maps(layers, *method.shown(layers, classes, merged), surfaces)
        layers.volume.release()  # the picture needs the memory
        del classes, merged
    with clock.stage("Fusing"):
        range_class = range_classes(layers, surfaces)
        if glare := stack.glare:
            from focusrange.processing.combining.distrust import without_glare

            own = [stack.names.index(name) for name in frames.stack.names]  # it may be reordered
            assessment = without_glare(
                assessment, range_class, chain.links, lambda index: glare(own[index])
            )
        warps = _by_frame({k: link.warp[:2] for k, link in chain.links.items()}, len(stack))
        # It starts once the frames have made room for its maps.
        describing = cache(
            partial(submit, result_maps, layers, surfaces, range_class, assessment, warps)
        )
        picture = (
            fuse(frames, chain, sampling.result(), range_class, focus_px, progress, describing)
            if sampling
            else frames.read(chain.reference)
        )
        if fused and layers.overlays:
            picture = layers.overlays.restored(picture, stack, frames.stack.names[chain.reference])
        maps = describing().result()
    return Result(
        range_class=range_class,
        confidence=maps.confidence,
        uncertainty=maps.uncertainty,
        resolution_px=maps.resolution_px,
        evidence=method.evidence,
        segments=maps.segments,
        all_in_focus=stack.finish_picture(picture) if stack.finish_picture else picture,
        objects=maps.objects,
        geometry=layers.geometry,
        settings=settings,
        reference_frame=chain.reference,
        source=stack.source,
        frame_names=list(frames.stack.names),
        direction_origin=origin,
        stages=stages,
        focus_curves=_by_frame(curves, len(stack)),
        warps=warps,
        meshes=_by_frame(chain.meshes(stack.shape), len(stack)),
        remarks=remarks,
        doubts=(*doubts, *maps.doubts),
        timings=clock.seconds,
    )


def _choose_method(settings: Settings, sectioned: bool) -> "Method":
    if settings.method == "paper":
        from focusrange.processing import paper

        return paper.method(settings)
    from focusrange.processing.default import METHOD
    from focusrange.processing.default.optical_sections import SECTIONS

    return SECTIONS if sectioned else METHOD


def _by_frame(values: dict[int, np.ndarray], frames: int) -> np.ndarray:
    """A frame that was left out takes the value of the nearest one that was used."""
    return np.stack([values[min(values, key=lambda k: abs(k - index))] for index in range(frames)])
