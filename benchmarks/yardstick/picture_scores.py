"""How good an all-in-focus picture is: against the truth, or else against its own frames."""

import itertools
import re
from pathlib import Path

import cv2
import numpy as np

from .depth_scores import INSIDE, Scores

WIDTH_PX = 1400
"""Larger photographs are judged at this width."""
BORDER_SHARE = 0.05


def psnr(found: np.ndarray, truth: np.ndarray) -> float:
    """Of 8-bit pictures. One gain is forgiven, since the light flickers from frame to frame."""
    a, b = found[INSIDE].astype(float), truth[INSIDE].astype(float)
    return 10 * np.log10(255**2 / np.mean((a * b.mean() / a.mean() - b) ** 2))


def best_detail(folder: Path) -> np.ndarray:
    """The most that any frame shows at each place of the middle one. They are aligned here."""
    numbered = {
        path: [int(number) for number in re.findall(r"\d+", path.stem)]
        for path in folder.iterdir()
        if path.suffix.lower() in (".png", ".jpg", ".bmp") and re.search(r"\d", path.stem)
    }
    frames = [_grey(path) for path in sorted(numbered, key=numbered.__getitem__)]
    middle = len(frames) // 2
    best, flags = _detail(frames[middle]), cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    for side in (frames[middle:], frames[middle::-1]):
        warp = np.eye(3)
        for one, other in itertools.pairwise(side):
            warp = _warp_between(one, other) @ warp
            placed = cv2.warpAffine(_detail(other), warp[:2], best.shape[::-1], flags=flags)
            best = np.maximum(best, placed)
    return best


def detail_scores(best: np.ndarray, picture: Path) -> Scores:
    """The picture lies on the middle frame's grid.

    A halo or noise that was rightly left out counts as lost too, so judge small figures by eye.
    """
    inside = tuple(np.s_[int(BORDER_SHARE * n) : -int(BORDER_SHARE * n)] for n in best.shape)
    found, noise = _detail(_grey(picture)), np.percentile(best[inside], 2) + 0.05
    lost = (cv2.dilate(found, np.ones((3, 3))) < 0.5 * best)[inside][best[inside] > 2 * noise]
    invented = (found > 1.5 * cv2.dilate(best, np.ones((5, 5))) + 0.02)[inside]
    return {"lost": 100 * lost.mean(), "invented": 100 * invented.mean()}


def _grey(path: Path) -> np.ndarray:
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE).astype(np.float32)
    return _scaled(grey, min(1, WIDTH_PX / grey.shape[1]))


def _scaled(grey: np.ndarray, scale: float) -> np.ndarray:
    return cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def _detail(grey: np.ndarray) -> np.ndarray:
    band = cv2.GaussianBlur(grey, (0, 0), 1.2) - cv2.GaussianBlur(grey, (0, 0), 2.4)
    return np.sqrt(cv2.GaussianBlur(band * band, (0, 0), 4))


def _warp_between(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    warp = np.eye(2, 3, dtype=np.float32)
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 1e-5)
    for factor in (8, 4, 2):
        pair = _scaled(one, 1 / factor), _scaled(other, 1 / factor)
        warp[:, 2] /= factor
        warp = cv2.findTransformECC(*pair, warp, cv2.MOTION_AFFINE, until, None, 5)[1]
        warp[:, 2] *= factor
    return np.vstack([warp, (0, 0, 1)])
