"""From a stack to its result: the stages, in order."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from focusrange.processing.chain import Chain, chain_frames
from focusrange.processing.direction import runs_near_to_far
from focusrange.processing.first_pass import FirstPass
from focusrange.processing.frame_cache import FrameCache
from focusrange.processing.geometry import Geometry
from focusrange.processing.grids import enlarge, enlarge_depth, rescaled
from focusrange.processing.layers import Layers, build_layers
from focusrange.processing.method import Method
from focusrange.processing.parallel import threaded
from focusrange.processing.result import DirectionOrigin, Result
from focusrange.processing.settings import Settings
from focusrange.processing.stack import Stack
from focusrange.processing.stopwatch import Stopwatch
from focusrange.processing.survey import survey
from focusrange.progress import Progress, silent


def reconstruct(
    stack: Stack,
    geometry: Geometry | None,
    settings: Settings,
    progress: Progress = silent,
    first_pass: FirstPass | None = None,
) -> Result:
    """`first_pass` holds whatever was done on the frames as they were captured."""
    from focusrange.processing.fusion import paint, plan_fusion

    clock, frames = Stopwatch(progress), FrameCache(stack)
    with clock.stage("Registering"):
        chain, layers = register_stack(stack, geometry, settings, progress, first_pass, frames)
        layers, direction_origin = _near_to_far(layers, settings)
    scene = survey(layers, choose_method(settings), clock)
    with clock.stage("Fusing"):
        plan, geometry, factor = plan_fusion(layers, scene.depth), layers.geometry, layers.factor
        del layers  # the picture needs their memory
        all_in_focus = paint(plan, chain, frames.take, progress)
    return Result(
        range_class=enlarge_depth(scene.range_class, factor, stack.shape, scene.least_step),
        confidence=enlarge(scene.confidence, factor, stack.shape, smooth=True),
        segments=enlarge(scene.segments, factor, stack.shape),
        all_in_focus=all_in_focus,
        objects=scene.objects,
        geometry=geometry,
        settings=settings,
        reference_frame=chain.reference,
        source=stack.source,
        frame_names=list(stack.names),
        direction_origin=direction_origin,
        stages=scene.stages,
        focus_curves=_by_frame(scene.focus_curves, len(stack)),
        warps=_by_frame(
            {k: rescaled(link.warp, factor)[:2] for k, link in chain.links.items()}, len(stack)
        ),
        warnings=stack.warnings + chain.warnings + scene.warnings,
        timings=clock.seconds,
    )


def register_stack(
    stack: Stack,
    geometry: Geometry | None = None,
    settings: Settings = Settings(),  # noqa: B008  (frozen)
    progress: Progress = silent,
    first_pass: FirstPass | None = None,
    frames: FrameCache | None = None,
) -> tuple[Chain, Layers]:
    """The first pass over the frames that have not had it, and the layers that come of it."""
    positions: Sequence[float] = stack.positions or range(len(stack))
    read = frames.read if frames else stack.read
    seen = first_pass or FirstPass(settings.align, len(stack))
    unseen = [index for index in range(len(stack)) if positions[index] not in seen.glances]
    for done, _ in enumerate(threaded(lambda k: seen.add(positions[k], read(k)), unseen), 1):
        progress("Registering", done, len(unseen))
    chain = chain_frames(seen, positions, stack.names, settings.reference)

    geometry = (geometry or Geometry(shape=stack.shape)).focused_at(chain.reference)
    if geometry.metric:
        axis = geometry.on_axis(range(len(stack)))
    else:
        axis, near_first = np.array(positions, float), settings.direction != "far-to-near"
        geometry = replace(geometry, classes=(0.0, len(stack) - 1.0), near_first=near_first)
    glances = [seen.glances[position] for position in positions]
    return chain, build_layers(glances, chain, axis, seen.factor, geometry)


def choose_method(settings: Settings) -> Method:
    from focusrange.processing import default, paper

    return paper.method(settings) if settings.method == "paper" else default.METHOD


def _near_to_far(layers: Layers, settings: Settings) -> tuple[Layers, DirectionOrigin]:
    if layers.geometry.metric or settings.direction:
        return layers, "given"
    near_first = runs_near_to_far(layers)
    if near_first is None:
        return layers, "assumed"
    return (layers if near_first else layers.reversed()), "found"


def _by_frame(values: dict[int, np.ndarray], frames: int) -> np.ndarray:
    """A frame that was left out takes the value of the nearest one that was used."""
    return np.stack([values[min(values, key=lambda k: abs(k - index))] for index in range(frames)])
