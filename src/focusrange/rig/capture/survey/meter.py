"""A light meter: it brackets the exposure as far as each view needs, and reads its texture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.imaging.grids import pick, shrink, square
from focusrange.rig.capture.detail import grey
from focusrange.rig.capture.survey.texture import CLIPPED, NoiseCurve, Octaves, contrast
from focusrange.rig.lighting import Lighting
from focusrange.rig.rig import Rig

RUNG = 16.0  # the ratio of two exposures of a bracket
MOST_RUNGS = 4
SHORTEST_MS, LONGEST_MS = 0.005, 500.0
DIM = 0.02  # of the light that is white
BLACK = 0.05  # of white, as stored
NEGLIGIBLE = 0.004  # of the blocks, which may be clipped or dim
DAZZLING = {1: 3.0, 2: 8.0, 3: 40.0}
"""Within so many blocks, so many times a block's own light."""
BLUR_PX = 2.0  # the radius that a depth of field adds, at the size at which frames are read
NO_LIGHT = "The picture is {}, whatever the exposure. Check the lamp, the shutter and the gain."


@dataclass(frozen=True)
class MeterReading:
    """One view under one light, as maps of blocks."""

    contrast: np.ndarray
    """As `texture.contrast` gives it."""
    light: np.ndarray
    brightest: np.ndarray
    """The median and the highest share of white that a millisecond gathers."""


class Meter:
    """It changes the rig's lighting, so use it within `rig.keeping_lighting()`."""

    def __init__(self, rig: Rig) -> None:
        """This takes a few frames, for the camera's noise and its response. Nothing moves."""
        self._rig, self._white = rig, 2**rig.camera.bit_depth - 1
        self._factor = max(round((rig.lens.blur_per_depth_px or BLUR_PX) / BLUR_PX - 0.25), 1)
        self.adjustable = rig.camera.exposure_ms is not None
        own = rig.camera.exposure_ms or 1.0
        self._range_ms = [SHORTEST_MS, max(LONGEST_MS, 4 * own)] if self.adjustable else [own, own]
        self._accepted = [own]
        usual, view = self._middle_grey(own)
        self._blank = "white" if view.min() > CLIPPED else "black" if view.max() < BLACK else None
        times = sorted({self.settable(usual / ratio) for ratio in (0.25, 1, 4, 16)})
        pairs = [(self._grey(ms), self._grey(ms)) for ms in times]
        self._noise = NoiseCurve(pairs, 0.02 / self._white)
        self._gamma = _gamma(times, [shrink(first, 8) for first, _ in pairs])
        self._usual_ms = usual
        self._brackets: dict[str | None, list[float]] = {}

    def require_light(self) -> None:
        """In the view that the meter was set up on."""
        if self._blank:
            raise InputError(NO_LIGHT.format(self._blank))

    def look(self, pattern: str | None) -> MeterReading:
        """The bracket starts from that of the last look under this pattern."""
        self._rig.illuminate(Lighting(pattern))
        bracket = self._brackets.get(pattern, [self._usual_ms])
        taken = {ms: Octaves.of(self._grey(ms)) for ms in bracket}
        while len(taken) < MOST_RUNGS:
            short, long = min(taken), max(taken)
            wanted = [short / RUNG] * self._clips(taken[short])
            wanted += [long * RUNG] * self._is_dim(taken[long])
            if not (more := {*map(self.settable, wanted)} - {*taken}):
                break
            taken[min(more)] = Octaves.of(self._grey(min(more)))
        times = sorted(taken)
        reading = self._read(times, [taken[ms] for ms in times])
        while len(times) > 1 and not self._clips(taken[times[1]]):
            del times[0]
        while len(times) > 1 and not self._is_dim(taken[times[-2]]):
            del times[-1]
        self._brackets[pattern] = times
        return reading

    def read(self, exposures_ms: Sequence[float], frames: Sequence[np.ndarray]) -> MeterReading:
        """Frames that were taken already, from the shortest exposure to the longest."""
        return self._read(exposures_ms, [Octaves.of(self._reduced(frame)) for frame in frames])

    def settable(self, exposure_ms: float) -> float:
        """About that exposure, or else the nearest one that the camera is known to take."""
        wanted = min(max(float(f"{exposure_ms:.2g}"), self._range_ms[0]), self._range_ms[1])
        nearest = min(self._accepted, key=lambda ms: abs(math.log(ms / wanted)))
        while abs(math.log(wanted / nearest)) > 0.1:
            try:
                self._rig.camera.exposure_ms = wanted
            except InputError:  # it tells its limits in no other way
                wanted = float(f"{math.sqrt(wanted * nearest):.2g}")
                if not min(self._accepted) < wanted < max(self._accepted):
                    self._range_ms[wanted > nearest] = wanted
            else:
                self._accepted.append(wanted)
                return wanted
        return nearest

    def _middle_grey(self, exposure_ms: float) -> tuple[float, np.ndarray]:
        """The exposure that gives it, and a frame."""
        for _ in range(12):
            frame = self._grey(exposure_ms)
            level = float(np.quantile(frame[::2, ::2], 0.7))
            ratio = 1 / 8 if level > 0.8 else min(0.6 / max(level, 0.01), 8) if level < 0.4 else 1
            following = self.settable(exposure_ms * ratio)
            if following == exposure_ms:
                break
            exposure_ms = following
        return exposure_ms, frame

    def _read(self, exposures_ms: Sequence[float], exposures: Sequence[Octaves]) -> MeterReading:
        light = brightest = np.zeros(1)
        for index, (ms, octaves) in enumerate(zip(exposures_ms, exposures, strict=True)):
            level, highest = octaves.level[0], octaves.highest[0]
            light = np.where((level < 0.9) | (index == 0), level**self._gamma / ms, light)
            fair = (highest < CLIPPED) | (index == 0)
            brightest = np.where(fair, highest**self._gamma / ms, brightest)
        return MeterReading(contrast(exposures, self._noise), light, brightest)

    def _clips(self, octaves: Octaves) -> bool:
        return bool(np.mean(octaves.highest[0] >= CLIPPED) > NEGLIGIBLE)

    def _is_dim(self, octaves: Octaves) -> bool:
        return bool(np.mean(octaves.level[0] ** self._gamma < DIM) > NEGLIGIBLE)

    def _grey(self, exposure_ms: float) -> np.ndarray:
        self._rig.illuminate(Lighting(exposure_ms=exposure_ms if self.adjustable else None))
        return self._reduced(self._rig.grab())

    def _reduced(self, frame: np.ndarray) -> np.ndarray:
        """The brightest channel, since that clips first."""
        brightest = frame.max(2) if frame.ndim == 3 else frame
        return shrink(grey(brightest), self._factor) / np.float32(self._white)


def by_darkest_light(readings: Sequence[MeterReading]) -> tuple[MeterReading, np.ndarray]:
    """One view under several lights, and the gain that makes each as bright as the first.

    Each block takes its darkest light, as the frames will when they are combined. So a lamp's
    mirror image is not swept to, and hides nothing that another light shows.
    """
    lights = np.stack([one.light for one in readings]) + 1e-12
    gains = np.median(lights[0] / lights, (1, 2), keepdims=True)
    brightest = gains * [one.brightest for one in readings]
    darkest = brightest.argmin(0)
    light = pick(gains * lights, darkest)
    contrasts = np.stack([one.contrast for one in readings], 1)
    # The blur of something far brighter ends in a sharp rim, which would pass for texture.
    around = [cv2.dilate(light, square(reach)) / times for reach, times in DAZZLING.items()]
    undazzled = np.minimum(light / np.max(around, 0), 1) ** 4
    steady = np.stack([undazzled * pick(octave, darkest) for octave in contrasts], dtype=np.float32)
    return MeterReading(steady, light, brightest.min(0)), gains.ravel()


def _gamma(exposures_ms: Sequence[float], greys: Sequence[np.ndarray]) -> float:
    """The power of a camera's values that is linear in light, by one view at rising exposures."""
    slopes: list[float] = []
    for (short, dark), (long, bright) in pairwise(zip(exposures_ms, greys, strict=True)):
        fair = (dark > 0.08) & (bright < 0.9)
        slopes += (np.log((bright[fair] + 1e-6) / dark[fair]) / math.log(long / short)).tolist()
    return 1 / float(np.clip(np.median(slopes), 1 / 3, 1)) if slopes else 1.0
