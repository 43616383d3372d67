"""One stack from sweeps of one place, frame for frame, under other exposures or lights.

The exposures of each light are joined first (exposures.py), and then the lights (lights.py). Each
frame is made when it is asked for, so the pipeline sees a stack like any other. What must not
pass for the surface's own detail is noted meanwhile, and discounted at the end (distrust.py).
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from focusrange.processing.combining.distrust import DARK_SIDE, GLARE
from focusrange.processing.combining.exposures import ToneCurves
from focusrange.processing.combining.lights import LightMixer
from focusrange.processing.combining.matching import by_light, require_alike, require_same_view
from focusrange.processing.combining.outlines import SteepOutlines
from focusrange.processing.combining.samples import SweepSample, white_level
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
    samples = list(threaded(SweepSample.of, sweeps))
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
    mixer = LightMixer(levels, whites) if len(groups) > 1 else None
    gamma = usual_gamma(samples[0].pixels.dtype)
    outlines = SteepOutlines(richest.unclipped if curves else None, gamma)

    def read(index: int) -> np.ndarray:
        frames = [one.joined([s.read(index) for s in one.samples]) for one in curves]
        frames = frames or [sample.read(index) for sample in samples]
        frame = mixer.mixed(index, frames) if mixer else frames[0]
        outlines.note(index, frame)
        return frame

    def glare(index: int) -> np.ndarray:
        spilt, dark = outlines.masks(index, sweeps[0].shape)
        if mixer:
            spilt |= stretch(mixer.glare(index), spilt.shape)
        return GLARE * spilt | DARK_SIDE * dark

    return replace(
        sweeps[0],
        read=read,
        glare=glare,
        finish_picture=outlines.in_proportion if curves else None,
        warnings=list(dict.fromkeys(text for sweep in sweeps for text in sweep.warnings)),
        frame_error=max(sweep.frame_error for sweep in sweeps),
        read_all=None,
        measured_channels=(),
        channel_names=(),
        icc_profile=None if curves else sweeps[0].icc_profile,
    )
