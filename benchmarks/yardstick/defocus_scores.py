"""Run `focusrange defocus` and `focusrange rank` on single images with truth, and score them."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import tifffile
from scipy import stats
from skimage import data

from .command import focusrange
from .depth_scores import Scores
from .picture_scores import psnr

PHOTOS = ("astronaut", "camera", "coffee", "gravel")
UNKNOWN_COLUMNS = 20
"""At the right edge of the `sigma` photographs. Their published scores leave them out."""


def defocus_scores(folder: Path, options: Sequence[str] = ()) -> Scores:
    """The folder holds masks/ and sigma/, each with images/ and truth/."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        return _mask_scores(folder / "masks", scratch / "masks", options) | {
            "sigma": _sigma_error(folder / "sigma", scratch / "sigma", options),
            "gain": _deblur_gain(scratch, options),
            "rank": _rank_agreement(scratch),
        }


def _defocus(folder: Path, output: Path, options: Sequence[str]) -> list[Path]:
    """Process each image of a folder, and return where each one's result lies."""
    images = sorted(folder.iterdir())
    focusrange("defocus", *images, "-o", output, *options)
    return [output / image.stem for image in images] if len(images) > 1 else [output]


def _mask_scores(folder: Path, output: Path, options: Sequence[str]) -> Scores:
    wrong, iou = [], []
    results = _defocus(folder / "images", output, options)
    for result, path in zip(results, sorted((folder / "truth").iterdir()), strict=True):
        found = cv2.imread(str(result / "in_focus.png"), cv2.IMREAD_GRAYSCALE) > 127
        truth = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) < 128
        wrong.append((found != truth).mean())
        iou.append((found & truth).sum() / (found | truth).sum())
    return {"wrong": float(np.mean(wrong)), "iou": float(np.mean(iou))}


def _sigma_error(folder: Path, output: Path, options: Sequence[str]) -> float:
    results = _defocus(folder / "images", output, options)
    errors = [
        abs(tifffile.imread(result / "sigma.tif") - np.load(path)["gaussian_sigma"])
        for result, path in zip(results, sorted((folder / "truth").iterdir()), strict=True)
    ]
    return float(np.mean([error[:, :-UNKNOWN_COLUMNS].mean() for error in errors]))


def _deblur_gain(scratch: Path, options: Sequence[str]) -> float:
    (scratch / "ramps").mkdir()
    sharp = [_grey(name) for name in PHOTOS]
    blurred = [_blur(photo, np.linspace(0.8, 2.5, 32)) for photo in sharp]
    for index, image in enumerate(blurred):
        cv2.imwrite(f"{scratch}/ramps/{index}.png", image)
    results = _defocus(scratch / "ramps", scratch / "deblurred", options)
    gains = [
        psnr(tifffile.imread(result / "deblurred.tif"), truth) - psnr(before, truth)
        for result, before, truth in zip(results, blurred, sharp, strict=True)
    ]
    return float(np.mean(gains))


def _rank_agreement(scratch: Path) -> float:
    sigmas: dict[str, float] = {}
    for name in PHOTOS:
        for sigma in (0.3, 1.0, 1.5, 2.2, 3.2, 4.5):
            path = f"{scratch}/{name}-{len(sigmas)}.png"
            cv2.imwrite(path, _blur(_grey(name), np.array([sigma])))
            sigmas[path] = sigma
    ranked = [sigmas[line.split("\t")[1]] for line in focusrange("rank", *sigmas).splitlines()]
    return float(stats.spearmanr(ranked, range(len(sigmas))).statistic)


def _grey(name: str) -> np.ndarray:
    photo = getattr(data, name)()
    return cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY) if photo.ndim == 3 else photo


def _blur(photo: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """Blur in vertical strips, one for each sigma, and add a little noise."""
    strips = np.array_split(np.arange(photo.shape[1]), len(sigmas))
    blurs = (cv2.GaussianBlur(photo.astype(np.float32), (0, 0), sigma) for sigma in sigmas)
    blurred = np.hstack([blur[:, strip] for blur, strip in zip(blurs, strips, strict=True)])
    noise = np.random.default_rng(0).normal(0, 1, photo.shape)
    return np.rint(blurred + noise).clip(0, 255).astype(np.uint8)
