"""Every family of scenes against its targets."""

import tomllib
from pathlib import Path

from .scoring import means, process_and_score

TARGETS = tomllib.loads(Path(__file__).with_name("targets.toml").read_text("utf-8"))
HIGHER_IS_BETTER = {"cover", "within", "inside", "small", "psnr", "iou", "found", "edge"}


def report(family: str, scenes: list[Path]) -> bool:
    """Print the family's means, with `!` and the target after each that falls short.

    Returns whether every target is met.
    """
    rows = {scene.name: process_and_score(scene) for scene in scenes}
    mean, worst = means(rows.values()), max(rows, key=lambda name: rows[name]["mae"])
    cells, all_met = [], True
    for name, target in TARGETS[family].items():
        met = mean[name] >= target if name in HIGHER_IS_BETTER else mean[name] <= target
        cells.append(f"{name} {mean[name]:.3g}" + ("" if met else f"!{target:.3g}"))
        all_met &= met
    cells.append(f"(worst: {worst}, mae {rows[worst]['mae']:.2f})")
    print(f"{family:<7}", *cells, sep="  ", flush=True)
    return all_met
