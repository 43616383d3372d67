"""Run `focusrange process` on a scene, and give every score that its truth allows."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
import tifffile

from . import depth_scores
from .command import focusrange, scale_options
from .depth_scores import INSIDE, Scores
from .picture_scores import psnr
from .segment_scores import segment_scores


def process_and_score(scene: Path, options: Sequence[str] = ()) -> Scores:
    with tempfile.TemporaryDirectory() as scratch:
        result, reference = Path(scratch, "result"), f"--reference={_frames(scene) // 2}"
        given = [reference, "--quiet", *options, *scale_options(scene)]
        focusrange("process", scene / "frames", "-o", result, *given)
        return score(scene, result)


def score(scene: Path, result: Path) -> Scores:
    with np.load(scene / "truth.npz") as stored:
        truth = dict(stored)
    found, true = tifffile.imread(result / "range_class.tif"), truth["range_class"]
    confidence = tifffile.imread(result / "confidence.tif")
    error, measured = abs(found - true), confidence >= 0.5

    scores = depth_scores.errors(found, true, _frames(scene))
    scores |= depth_scores.standard_errors(result, error, measured)
    if (scene / "distances.txt").exists():
        relative = abs(tifffile.imread(result / "depth.tif") / truth["depth"] - 1)[INSIDE]
        scores["rel"] = 100 * np.nan_to_num(relative, nan=1).mean()
        scores |= depth_scores.intervals(result, truth["depth"], measured)
    scores["kept"] = depth_scores.kept(error, confidence)
    scores |= depth_scores.claims(error, measured, truth.get("void"))
    if "features" in truth:
        scores["small"] = depth_scores.small_features(found - true, truth["features"])
    if "broadband" in truth:
        scores["limit"] = depth_scores.period_limit(found, true)
    if "all_in_focus" in truth:
        picture = cv2.imread(str(result / "all_in_focus.tif"), cv2.IMREAD_UNCHANGED)
        scores["psnr"] = psnr(picture, truth["all_in_focus"])
    if "objects" in truth:
        scores |= segment_scores(tifffile.imread(result / "segments.tif"), truth["objects"])
    return {name: float(value) for name, value in scores.items()}


def means(rows: Iterable[Scores]) -> Scores:
    rows = list(rows)
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: float(np.mean([row[name] for row in rows if name in row])) for name in names}


def show(title: str, row: Scores) -> None:
    cells = (f"{name} {value:.3f}" for name, value in row.items())
    print(f"{title:<16}", *cells, sep="  ", flush=True)


def _frames(scene: Path) -> int:
    return len(list((scene / "frames").iterdir()))
