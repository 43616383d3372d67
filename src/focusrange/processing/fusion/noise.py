"""A stack's noise in each band. A camera's own processing makes it far from white."""

from collections.abc import Sequence

import cv2
import numpy as np

from focusrange.processing.fusion.bands import split

MEASURED_LEVELS = 3  # in coarser ones, a change of blur outweighs the noise
FALL = 0.28, 0.8  # the least and the most that is left of the noise from one level to the next
FLOOR = 2e-4  # of the frames' range, for pictures that have no noise
BLOCK = 12


def band_noise(pairs: Sequence[tuple[np.ndarray, np.ndarray]], levels: int) -> list[float]:
    """The standard deviation in each level, from grey pairs of registered neighbouring frames.
    Where both are blurred, all that differs between them is noise."""
    floor = FLOOR * (max(float(np.ptp(plane)) for pair in pairs for plane in pair) or 1)
    rests, noise = [first - second for first, second in pairs], []
    for level in range(levels):
        found = 0.0
        if level < MEASURED_LEVELS:
            bands, rests = map(list, zip(*map(split, rests), strict=True))
            blocks = [cv2.blur(band * band, (BLOCK, BLOCK))[::4, ::4] for band in bands]
            quietest = np.min(blocks, 0)
            unclipped = quietest[quietest > (0.1 * floor) ** 2]
            found = float(np.sqrt(np.median(unclipped) / 1.8)) if unclipped.size else 0.0
        if level:
            least, most = (share * noise[-1] for share in FALL)
            found = min(max(found, least), most) if level < MEASURED_LEVELS else 0.6 * noise[-1]
        noise.append(max(found, floor))
    return noise
