"""Scores against their targets."""

import tomllib
from pathlib import Path

from .depth_scores import Scores
from .scoring import means, process_and_score

TARGETS = tomllib.loads(Path(__file__).with_name("targets.toml").read_text("utf-8"))
HIGHER_IS_BETTER = {
    *("cover", "within", "inside", "small", "psnr", "iou", "found", "edge"),
    *("useful", "weakest", "cleared", "caught", "upright", "things", "stable", "sharp"),
}


def report(row: str, scores: Scores, remark: str = "") -> bool:
    """Print a row of targets.toml, with `!` and the target after each score that falls short.

    Returns whether every target is met.
    """
    cells, all_met = [], True
    for name, target in TARGETS[row].items():
        met = scores[name] >= target if name in HIGHER_IS_BETTER else scores[name] <= target
        cells.append(f"{name} {scores[name]:.3g}" + ("" if met else f"!{target:.3g}"))
        all_met &= met
    print(f"{row:<7}", *cells, remark, sep="  ", flush=True)
    return all_met


def report_family(family: str, scenes: list[Path]) -> bool:
    rows = {scene.name: process_and_score(scene) for scene in scenes}
    worst = max(rows, key=lambda name: rows[name]["mae"])
    return report(family, means(rows.values()), f"(worst: {worst}, mae {rows[worst]['mae']:.2f})")
