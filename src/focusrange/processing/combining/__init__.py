"""One stack from sweeps of one place, frame for frame, under other exposures or lights.

The exposures of each light are joined first (exposures.py), and then the lights (lights.py). Each
frame is made when it is asked for, so the pipeline sees a stack like any other.
"""

import zlib
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from focusrange.processing.combining.distrust import DARK_SIDE, GLARE, OUTSHINING, dark_sides
from focusrange.processing.combining.exposures import ToneCurves
from focusrange.processing.combining.lights import Lights
from focusrange.processing.combining.matching import by_light, require_alike, require_same_view
from focusrange.processing.combining.samples import Sample, white_level
from focusrange.processing.imaging.filters import to_grey
from focusrange.processing.imaging.pictures import stretch
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.intake.reduction import usual_gamma
from focusrange.processing.stack import Stack


def combined(
    sweeps: Sequence[Stack], lights: Sequence[Hashable] | None = None, white: int | None = None
) -> Stack:
    """The first sweep gives the names, the positions and the scale.

    A scan took its sweeps in one pass, and knows the light of each and the camera's white.
    Of any others, the pictures have to tell.
    """
    require_alike(sweeps)
    samples = list(threaded(Sample.of, sweeps))
    top = white or white_level(samples)
    if lights is None:
        require_same_view(samples, top)
        groups = by_light(samples, top)
    else:
        groups = [[n for n, one in enumerate(lights) if one == at] for at in dict.fromkeys(lights)]
    if len(groups) < len(sweeps):
        curves = [ToneCurves([samples[n] for n in group], top) for group in groups]
        richest = max(curves, key=lambda one: len(one.samples))
        levels = [one.joined([sample.pixels for sample in one.samples]) for one in curves]
        whites = [one.white for one in curves]
    else:
        curves, levels, whites = [], [sample.pixels for sample in samples], [top] * len(sweeps)
    mixer = Lights(levels, whites) if len(groups) > 1 else None
    light = richest.unclipped if curves else np.arange(2**16)
    ratio = OUTSHINING ** (1 / usual_gamma(samples[0].pixels.dtype))
    far_dimmer = np.searchsorted(light, light / ratio).astype(np.uint16)
    masks: dict[int, bytes] = {}  # they are mostly blank, and a long sweep has many

    def read(index: int) -> np.ndarray:
        frames = [one.joined([s.read(index) for s in one.samples]) for one in curves]
        frames = frames or [sample.read(index) for sample in samples]
        frame = mixer.without_glare(index, frames) if mixer else frames[0]
        if index not in masks:
            grey = to_grey(frame)
            skirts = richest.skirts(grey) if curves else np.zeros(grey.shape, bool)
            masks[index] = zlib.compress(np.packbits([skirts, dark_sides(grey, far_dimmer)], -1), 1)
        return frame

    def glare(index: int) -> np.ndarray:
        shape = sweeps[0].shape
        packed = np.frombuffer(zlib.decompress(masks[index]), np.uint8).reshape(2, shape[0], -1)
        spilt, dark = np.unpackbits(packed, -1, shape[1])
        if mixer:
            spilt |= stretch(mixer.glare(index), shape)
        return GLARE * spilt | DARK_SIDE * dark

    return replace(
        sweeps[0],
        read=read,
        glare=glare,
        finish_picture=richest.with_true_outlines if curves else None,
        warnings=list(dict.fromkeys(text for sweep in sweeps for text in sweep.warnings)),
        frame_error=max(sweep.frame_error for sweep in sweeps),
        read_all=None,
        measured_channels=(),
        channel_names=(),
        icc_profile=None if curves else sweeps[0].icc_profile,
    )
