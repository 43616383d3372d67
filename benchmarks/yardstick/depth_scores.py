"""How near a result's depth, confidence and ± come to the truth. benchmarks/README.md has each.

The maps are (rows, columns), in frame steps. Pixels near the frame's edge do not count.
"""

import csv
from pathlib import Path

import numpy as np
import tifffile
from scipy import ndimage

BORDER_PX = 20
INSIDE = np.s_[BORDER_PX:-BORDER_PX, BORDER_PX:-BORDER_PX]
SMALLEST_OBJECT_PX = 400
"""Slivers that an occlusion cuts off are not asked for."""

Scores = dict[str, float]


def errors(found: np.ndarray, truth: np.ndarray, frames: int) -> Scores:
    """A pixel that was left empty counts as a guess of the middle frame."""
    error = abs(np.nan_to_num(found, nan=(frames - 1) / 2) - truth)[INSIDE]
    error = error[np.isfinite(error)]
    return {"mae": error.mean(), "bad": 100 * (error > 0.5).mean()}


def kept(error: np.ndarray, confidence: np.ndarray) -> float:
    known = np.isfinite(error[INSIDE])
    ranked = error[INSIDE][known][np.argsort(-confidence[INSIDE][known], kind="stable")]
    return ranked[: int(0.8 * ranked.size)].mean() / ranked.mean()


def claims(error: np.ndarray, measured: np.ndarray, void: np.ndarray | None) -> Scores:
    """Any depth that is claimed for the `void`, away from an outline, is wrong."""
    cover = 100 * measured[INSIDE][np.isfinite(error[INSIDE])].mean()
    if void is not None:
        error = np.where(ndimage.distance_transform_edt(void) > 2, np.inf, error)
    claimed = error[INSIDE][measured[INSIDE] & ~np.isnan(error[INSIDE])]
    return {"cover": cover, "wrong": 100 * (claimed > 1).sum() / max(claimed.size, 1)}


def standard_errors(result: Path, error: np.ndarray, measured: np.ndarray) -> Scores:
    if not (result / "uncertainty.tif").exists():
        return {"within": 0, "loose": np.inf}
    chosen = (measured & np.isfinite(error))[INSIDE]
    error = error[INSIDE][chosen]
    sigma = tifffile.imread(result / "uncertainty.tif")[INSIDE][chosen]
    shown = 1.48 * np.median(error)  # a normal distribution's σ, from its median deviation
    return {"within": 100 * np.mean(error <= 2 * sigma), "loose": np.median(sigma) / shown}


def intervals(result: Path, depth_mm: np.ndarray, measured: np.ndarray) -> Scores:
    segments = tifffile.imread(result / "segments.tif")
    with (result / "segments.csv").open(encoding="utf-8-sig") as table:
        rows = [row for row in csv.DictReader(table) if int(row["area_px"]) >= SMALLEST_OBJECT_PX]
    rows = [row for row in rows if measured[segments == int(row["segment"])].mean() >= 0.5]
    if not rows:
        return {}
    found, plus_minus = (
        np.array([float(row[name] or 0) for row in rows]) for name in ("depth_mm", "plus_minus_mm")
    )
    true = np.array([np.median(depth_mm[segments == int(row["segment"])]) for row in rows])
    return {
        "inside": 100 * np.mean(abs(found - true) <= plus_minus),
        "plus": 100 * np.median(plus_minus / true),
    }


def small_features(signed_error: np.ndarray, features: np.ndarray) -> float:
    right = []
    for row, column, width, height in features:
        if width >= 8:
            centre = signed_error[int(row) - 1 : int(row) + 2, int(column) - 1 : int(column) + 2]
            right.append(abs(centre.mean()) <= 0.25 * abs(height))
    return 100 * np.mean(right)


def period_limit(found: np.ndarray, truth: np.ndarray) -> float:
    """Where the found relief falls to half of the true one, ring by ring of the spectrum."""
    side = min(truth[INSIDE].shape)
    window = np.outer(np.hanning(side), np.hanning(side))
    ours, true = (np.fft.fft2(window * (m - m.mean())) for m in (found[INSIDE], truth[INSIDE]))
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(side), np.fft.fftfreq(side)))
    for period in np.geomspace(160, 6, 40):
        ring = abs(np.log(frequency * period + 1e-9)) < 0.15
        if (ours * true.conj()).real[ring].sum() < 0.5 * (abs(true) ** 2)[ring].sum():
            break
    return period
