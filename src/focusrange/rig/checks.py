"""What can be wrong with frames that arrived whole: exposure, shake, and a scene that moved."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from focusrange.processing.defocus.live import blurred_by_shake
from focusrange.rig.detail import grey

CLIPPED_SHARE = 0.02
DARK_LEVEL = 0.12
"""A frame is dark if hardly any of it is brighter than this share of white."""
THUMBNAIL_PX = 256
JUMP_PX = 1.2
"""In a thumbnail. Focus alone shifts features by less."""
MOVED_SHARE = 0.08


@dataclass(frozen=True)
class _Look:
    clipped: float
    dark: bool
    shaken: bool
    thumbnail: np.ndarray


class FrameChecks:
    """Takes frames as they arrive, in any order, and keeps only a thumbnail of each."""

    def __init__(self, bit_depth: int) -> None:
        self._white = 2**bit_depth - 1
        self._looks: dict[float, _Look] = {}
        self._motions: dict[tuple[float, float], tuple[np.ndarray, float]] = {}

    def add(self, position: float, image: np.ndarray) -> None:
        stride = max(max(image.shape) // (2 * THUMBNAIL_PX), 1)
        sample = np.atleast_3d(image[::stride, ::stride])
        brightest = np.maximum.reduce([sample[..., c] for c in range(sample.shape[2])])
        self._looks[position] = _Look(
            clipped=float(np.mean(brightest >= 0.995 * self._white)),
            dark=bool(np.mean(brightest > DARK_LEVEL * self._white) < 0.002),
            shaken=blurred_by_shake(image),
            thumbnail=_thumbnail(image),
        )
        self._follow_motion()

    def warnings(self) -> list[str]:
        """Frames are numbered in order of position."""
        looks = [self._looks[position] for position in sorted(self._looks)]
        warnings = []
        if clipped := [n for n, look in enumerate(looks) if look.clipped > CLIPPED_SHARE]:
            warnings.append(
                f"Up to {max(look.clipped for look in looks):.0%} of the picture is clipped to "
                f"white in {_frames(clipped)}, and has no depth to measure. Shorten the exposure."
            )
        # Blur dims small highlights, so only a sweep that is dark throughout, or a frame far
        # darker than the rest, says anything about the light.
        means = np.array([look.thumbnail.mean() for look in looks])
        if looks and all(look.dark for look in looks):
            warnings.append("The frames are dark. Lengthen the exposure, or add light.")
        elif looks and (dark := np.flatnonzero(means < np.median(means) / 2).tolist()):
            warnings.append(f"The picture went dark in {_frames(dark)}. Check the light.")
        if shaken := [n for n, look in enumerate(looks) if look.shaken]:
            warnings.append(
                f"Shake has blurred {_frames(shaken)}. Raise settle_ms, or steady the rig."
            )
        if moved := self._moved():
            warnings.append(
                f"The scene or the camera moved just before {_frames(moved)}. "
                "Hold both still, and scan again."
            )
        return warnings

    def _follow_motion(self) -> None:
        self._motions = {
            pair: self._motions.get(pair) or _motion(*(self._looks[p].thumbnail for p in pair))
            for pair in pairwise(sorted(self._looks))
        }

    def _moved(self) -> list[int]:
        if not self._motions:
            return []
        steps = np.diff(list(self._motions), axis=1)
        shifts = np.array([shift for shift, _ in self._motions.values()])
        # A stereo microscope or a tilted rail shifts the picture steadily as it focuses.
        jumps = np.hypot(*(shifts - steps * np.median(shifts / steps, axis=0)).T)
        strays = np.array([stray for _, stray in self._motions.values()])
        return (np.flatnonzero((jumps > JUMP_PX) | (strays > MOVED_SHARE)) + 1).tolist()


def _thumbnail(image: np.ndarray) -> np.ndarray:
    factor = max(round(max(image.shape) / THUMBNAIL_PX), 1)
    whole = image[: len(image) // factor * factor, : image.shape[1] // factor * factor]
    return grey(cv2.resize(whole, None, None, 1 / factor, 1 / factor, cv2.INTER_AREA))


def _motion(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, float]:
    """The shift of the picture's centre, and the share of features that went their own way."""
    still = np.zeros(2), 0.0
    first, second = (cv2.GaussianBlur(image, (0, 0), 1.5) for image in (first, second))
    second = second * (first.mean() / max(second.mean(), 1e-6))
    scale = 255 / max(first.max(), second.max(), 1e-6)
    first, second = (cv2.convertScaleAbs(image, alpha=scale) for image in (first, second))
    points = cv2.goodFeaturesToTrack(first, 300, 0.02, 7, blockSize=7)
    if points is None:
        return still
    found, tracked, _ = cv2.calcOpticalFlowPyrLK(first, second, points, None, winSize=(17, 17))
    back, _, _ = cv2.calcOpticalFlowPyrLK(second, first, found, None, winSize=(17, 17))
    points, found, back = (array.reshape(-1, 2) for array in (points, found, back))
    # Noise and a change of blur send a tracker anywhere, but to no patch that looks the same.
    trusted = (tracked.ravel() > 0) & (np.hypot(*(back - points).T) < 0.5)
    trusted &= [_alike(first, second, *pair) for pair in zip(points, found, strict=True)]
    if trusted.sum() < 20:
        return still
    centre = np.array(first.shape[::-1], np.float32) / 2
    warp, agrees = cv2.estimateAffinePartial2D(
        points[trusted] - centre, found[trusted] - centre, ransacReprojThreshold=JUMP_PX
    )
    return still if warp is None else (warp[:, 2], 1 - float(agrees.mean()))


def _alike(first: np.ndarray, second: np.ndarray, here: np.ndarray, there: np.ndarray) -> bool:
    one = cv2.getRectSubPix(first, (17, 17), here.tolist())
    other = cv2.getRectSubPix(second, (17, 17), there.tolist())
    return bool(cv2.matchTemplate(one, other, cv2.TM_CCOEFF_NORMED)[0, 0] > 0.95)


def _frames(numbers: list[int]) -> str:
    if len(numbers) > 5:
        return f"{len(numbers)} frames"
    return f"frame{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
