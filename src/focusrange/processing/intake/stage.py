"""From a stack to its layers: registered, matched in brightness and ordered from near to far."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from focusrange.processing.geometry import Geometry
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.intake.chain import Chain, chain_frames
from focusrange.processing.intake.direction import runs_near_to_far
from focusrange.processing.intake.first_pass import FirstPass
from focusrange.processing.intake.frame_cache import FrameCache
from focusrange.processing.intake.layers import Layers, build_layers
from focusrange.processing.result import DirectionOrigin
from focusrange.processing.settings import Settings
from focusrange.processing.stack import Stack
from focusrange.progress import Progress, silent

_DEFAULT = Settings()


def register_stack(
    stack: Stack,
    geometry: Geometry | None = None,
    settings: Settings = _DEFAULT,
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


def find_direction(layers: Layers, settings: Settings) -> tuple[Layers, DirectionOrigin]:
    if layers.geometry.metric or settings.direction:
        return layers, "given"
    near_first = runs_near_to_far(layers)
    if near_first is None:
        return layers, "assumed"
    return (layers if near_first else layers.reversed()), "found"
