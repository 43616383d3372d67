"""From a stack to one sweep: registered, matched in brightness, in order and with a direction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from focusrange.processing.geometry import Geometry
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.intake.chain import Chain, chain_frames
from focusrange.processing.intake.direction import orient
from focusrange.processing.intake.first_pass import FirstPass
from focusrange.processing.intake.frame_cache import FrameCache
from focusrange.processing.intake.layers import Layers, build_layers
from focusrange.processing.intake.rough_depth import rough_depth
from focusrange.processing.result import DirectionOrigin
from focusrange.processing.settings import Settings
from focusrange.processing.stack import Stack
from focusrange.progress import Progress, silent

_DEFAULT = Settings()


@dataclass(frozen=True)
class Intake:
    """Every frame index here and after counts in `frames.stack`, which may have been reordered."""

    frames: FrameCache
    chain: Chain
    geometry: Geometry
    """It runs in the direction that was given or found."""
    axis: np.ndarray
    """Each frame's focus, on a scale along which blur grows evenly. It may rise or fall."""
    direction_origin: DirectionOrigin
    warnings: list[str]


def take_in(
    frames: FrameCache,
    geometry: Geometry | None = None,
    settings: Settings = _DEFAULT,
    progress: Progress = silent,
    first_pass: FirstPass | None = None,
) -> Intake:
    """`first_pass` holds what was done on the frames as they were captured."""
    stack = frames.stack
    positions: Sequence[float] = stack.positions or range(len(stack))
    seen = first_pass or FirstPass(settings.align, len(stack))
    wanted = [index for index in range(len(stack)) if index not in settings.exclude]
    unseen = [index for index in wanted if positions[index] not in seen.glances]
    for done, _ in enumerate(threaded(lambda k: seen.add(positions[k], frames.read(k)), unseen), 1):
        progress("Registering", done, len(unseen))
    chain = chain_frames(seen, positions, stack.names, settings)

    geometry = (geometry or Geometry(shape=stack.shape)).focused_at(chain.reference)
    if geometry.metric:
        axis = geometry.on_axis(range(len(stack)))
    else:
        axis, near_first = np.array(positions, float), settings.direction != "far-to-near"
        geometry = replace(geometry, classes=(0.0, len(stack) - 1.0), near_first=near_first)
    given = bool(settings.direction) or (geometry.metric and not geometry.direction_open)
    greys = {index: seen.glances[positions[index]].grey for index in chain.links}
    rough = rough_depth(greys, chain.links, axis, seen.factor)
    geometry, origin, warnings = orient(geometry, rough, given)
    return Intake(frames, chain, geometry, axis, origin, chain.warnings + warnings)


def register_stack(stack: Stack) -> tuple[Chain, Layers]:
    """The layers of a stack, for trying the later stages one by one."""
    intake = take_in(FrameCache(stack))
    return intake.chain, build_layers(intake.frames, intake.chain, intake.axis, intake.geometry)
