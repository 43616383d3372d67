"""Where each block came into focus, by the meter's readings at several positions.

A block is *sharp* if its contrast stands out somewhere, and *crisp* if it holds the finest detail
there too. The rim of an outline's blur passes through a block like a peak of sharpness, but is
seldom so fine. The rim of something far brighter is, and is told by how long it lasts.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from focusrange.rig.capture.detail import parabola_vertex
from focusrange.rig.capture.survey.meter import MeterReading, by_darkest_light

TRACE = 0.002  # a lower contrast is no sign that something is near
CRISP = 0.5  # of the share that the finest octave has in the best blocks
LEAST_FINENESS = 0.25  # the rim of a far blur has about half of this
PROMINENT = 2.5  # times the least contrast of the block
FAINT = 0.15  # of the usual contrast in focus: blur from elsewhere leaves no more than this
FAR_BRIGHTER = 10.0  # times a block's light: the blur of a dimmer thing has no crisp rim
BLURRED_AWAY = 3.0, 7.0  # depths of field from a peak, where a surface's finest detail is gone
LINGERING = 0.25  # of the finest detail at the peak
FLANK = 3.0  # times the finest detail: texture in focus has about as much in each octave
MOSTLY = 0.7


class FocusCurves:
    """Maps are of blocks. All but `peaks` are kept up as looks are added, so that a look costs no
    more for coming late in a long pass."""

    def __init__(self) -> None:
        self.positions: list[float] = []
        self.contrasts: list[np.ndarray] = []
        """(octaves, rows, columns) for each position."""
        self._curves: list[np.ndarray] = []
        self.best = np.zeros(1, int)
        """The look in which each block has most contrast."""
        self.was_fine = self._outshone = self.sharp = np.zeros(1, bool)
        self._top, self._least = np.array(-1.0), np.array(np.inf)
        self._fineness = self.light = self.brightest = self.gains = np.zeros(1)
        """At the best look. The last three are as `by_darkest_light` gives them."""

    def add(self, position: float, readings: Sequence[MeterReading]) -> None:
        """One view, under each light."""
        steady, gains = by_darkest_light(readings)
        contrast, light = steady.contrast, steady.light
        finest, second = contrast[:2]
        curve = np.hypot(2 * finest, second)
        better = curve > self._top
        self.best = np.where(better, len(self.positions), self.best)
        self._fineness = np.where(better, finest / (finest + second + 1e-9), self._fineness)
        most = max(gain * one.light.max() for gain, one in zip(gains, readings, strict=True))
        self._outshone = np.where(better, FAR_BRIGHTER * light < most, self._outshone)
        self.light = np.where(better, light, self.light)
        self.brightest = np.where(better, steady.brightest, self.brightest)
        self.gains = np.where(better, gains[:, None, None], self.gains)
        self._top, self._least = np.maximum(self._top, curve), np.minimum(self._least, curve)
        self.was_fine = self.was_fine | (finest > TRACE + LEAST_FINENESS * (finest + second))
        self.positions.append(position)
        self.contrasts.append(contrast)
        self._curves.append(curve)
        self.sharp = self._standing_out()

    def peaks(self) -> np.ndarray:
        """The position at which each block is sharpest, and NaN for one that is not sharp."""
        order = np.argsort(self.positions)
        flat = np.stack([self._curves[look].ravel() for look in order])
        vertex = parabola_vertex(
            np.take(self.positions, order), 1 / (flat + 0.1 * flat.max(0) + 1e-9)
        )
        return np.where(self.sharp, vertex.reshape(self.sharp.shape), np.nan)

    def crisp(self) -> np.ndarray:
        sharp, fineness = self.sharp, self._fineness
        if not sharp.any():
            return sharp
        usual = np.quantile(fineness[sharp], 0.9)
        if usual < LEAST_FINENESS:  # the lens is soft, or the surface lay midway between two looks
            return self.in_patches(sharp) | sharp & (fineness > LEAST_FINENESS)
        return sharp & (fineness >= CRISP * usual)

    def in_patches(self, mask: np.ndarray) -> np.ndarray:
        """A whole patch that peaks in one look is a surface, however faint its texture."""
        best = self.best.astype(np.float32)
        return solid(mask) & (cv2.dilate(best, None) == cv2.erode(best, None))

    def rims(self, depth_of_field: float) -> np.ndarray:
        """The sharp blocks that may show only the rim of a far brighter thing's blur.

        A surface's finest detail fades with defocus. A rim's stays, and drifts to the next block.
        And a rim lies at the foot of a steep flank of light, which the coarse octaves show.
        """
        suspects, rims = self.sharp & self._outshone, np.zeros_like(self.sharp)
        heights = np.divide(self.positions, depth_of_field)
        for look in np.unique(self.best[suspects]):
            defocus = abs(heights - heights[look])
            away = np.flatnonzero((BLURRED_AWAY[0] < defocus) & (defocus < BLURRED_AWAY[1]))
            finest, coarse = self.contrasts[look][[0, 3]]
            rim = coarse > FLANK * finest
            if away.size:
                left = cv2.dilate(np.max([self.contrasts[other][0] for other in away], 0), None)
                rim |= left > LINGERING * finest
            rims |= rim & (self.best == look)
        return rims & suspects

    def _standing_out(self) -> np.ndarray:
        top = self._top
        prominent = top > PROMINENT * self._least
        usual = np.quantile(top[prominent], 0.75) if prominent.any() else 0
        patches = self.in_patches(prominent)
        clear = prominent & (top > FAINT * usual) | patches
        # Noise lifts a single block now and then, and never far.
        beside = cv2.boxFilter(clear.view(np.uint8), -1, (3, 3), normalize=False) > 1
        return clear & (patches | beside | (top > 3 * FAINT * usual) & (clear.sum() > 3))


def without_lone_rims(mask: np.ndarray, heights: np.ndarray, rims: np.ndarray) -> np.ndarray:
    """A steep slope keeps its detail as a rim does, but it leads on to other heights. So only a
    run of `heights` that lies apart from the rest, and is mostly `rims`, is left out of `mask`.

    `heights` are the peaks, in depths of field.
    """
    rising = np.sort(heights[mask])
    runs = np.searchsorted(rising[1:][np.diff(rising) > BLURRED_AWAY[0]], heights, "right")
    surfaces = [run for run in np.unique(runs[mask]) if rims[mask & (runs == run)].mean() < MOSTLY]
    return mask & np.isin(runs, surfaces) if surfaces else mask


def solid(mask: np.ndarray) -> np.ndarray:
    """Without the lines and specks."""
    return cv2.erode(mask.view(np.uint8), None, borderValue=0).view(bool)
