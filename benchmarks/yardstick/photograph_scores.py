"""Score results of photographed stacks against what anyone can see in them.

Each stack is run in its own order, and reversed. The reversed run is also turned upside down, so
that neither a default order nor a floor at the bottom can settle the direction. The labels lie
with the stacks, in labels.toml. benchmarks/README.md has the scores.
"""

import json
import re
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile

from .command import focusrange
from .depth_scores import Scores

MAPS = ("range_class", "confidence", "uncertainty", "segments")

Places = list[list[float]]
"""Each is x and y, in percent of the middle frame."""


def stack_cases(stack: Path, labels: dict[str, Any]) -> dict[str, list[float]]:
    """Each score's cases, to be pooled over all stacks."""
    cases, runs = defaultdict(list), [_process(stack, turned) for turned in (False, True)]
    places = [place for thing in labels["things"].values() for place in thing]
    for turned, run in enumerate(runs):
        if "direction" in labels:
            right = (run["direction"] == labels["direction"]) != turned
            found = run["direction_origin"] == "found"
            cases["upright"].append(100 * (right and found))
            cases["inverted"].append(100 * (found and not right))
        cases["things"] += [100 * whole for whole in _whole(run["segments"], labels["things"])]
        label, size = np.unique(run["segments"], return_counts=True)
        known = set(_at(run["segments"], places + labels.get("others", [])))
        cases["extra"].append(len(set(label[size > run["segments"].size / 1000]) - known))
        for kind in ("sharp", "blank"):
            cases[kind] += list(100.0 * (_at(run["confidence"], labels.get(kind, [])) >= 0.5))
        for boxes in labels.get("flats", []):
            for name, value in _flat_scores(run, boxes).items():
                cases[name].append(value)
    one, other = (np.triu(np.equal.outer(*[_at(run["segments"], places)] * 2), 1) for run in runs)
    cases["stable"].append(100 * (one & other).sum() / max((one | other).sum(), 1))
    return {name: values for name, values in cases.items() if values}


def pooled(stacks: list[dict[str, list[float]]]) -> Scores:
    names = dict.fromkeys(name for cases in stacks for name in cases)
    return {name: np.mean([v for cases in stacks for v in cases.get(name, [])]) for name in names}


def _process(stack: Path, turned: bool) -> dict[str, Any]:
    """The maps lie upright on the middle frame, however the stack was given."""
    images = (p for p in stack.iterdir() if re.search(r"\d.*\.(png|jpg|bmp)$", p.name.lower()))
    paths = sorted(images, key=lambda path: [int(n) for n in re.findall(r"\d+", path.stem)])
    middle = len(paths) // 2
    with tempfile.TemporaryDirectory() as scratch:
        frames, result = Path(scratch, "frames"), Path(scratch, "result")
        frames.mkdir()
        for n, path in enumerate(paths[::-1] if turned else paths):
            if turned:
                tifffile.imwrite(frames / f"{n:03}.tif", cv2.imread(str(path))[::-1, ::-1, ::-1])
            else:
                (frames / f"{n:03}{path.suffix}").symlink_to(path.resolve())
        reference = len(paths) - 1 - middle if turned else middle
        focusrange("process", frames, "-o", result, "--quiet", f"--reference={reference}")
        upright = np.s_[::-1, ::-1] if turned else np.s_[:]
        maps = {name: tifffile.imread(result / f"{name}.tif")[upright] for name in MAPS}
        return json.loads((result / "result.json").read_text("utf-8")) | maps


def _at(image: np.ndarray, places: Places) -> np.ndarray:
    x, y = np.array(places, float).reshape(-1, 2).T / 100
    return image[(y * image.shape[0]).astype(int), (x * image.shape[1]).astype(int)]


def _whole(segments: np.ndarray, things: dict[str, Places]) -> list[bool]:
    """For each thing, whether one segment holds most of it, and no other thing."""
    main = [Counter(_at(segments, places)).most_common(1)[0] for places in things.values()]
    owners = Counter(label for label, _ in main)
    return [
        count >= 0.8 * len(places) and owners[label] == 1
        for places, (label, count) in zip(things.values(), main, strict=True)
    ]


def _flat_scores(run: dict[str, Any], boxes: list[list[int]]) -> Scores:
    """A paraboloid takes out the tilt, and the lens's own curved field."""
    height, width = run["range_class"].shape
    chosen = np.zeros((height, width), bool)
    for left, top, right, bottom in np.array(boxes) * (width, height, width, height) // 100:
        chosen[top:bottom, left:right] = True
    rows, columns = np.nonzero(chosen & (run["confidence"] >= 0.5))
    if len(rows) < 0.8 * chosen.sum():
        return {"within": 0, "loose": 1}
    x, y = columns / width, rows / width
    terms = np.stack([np.ones_like(x), x, y, x * x + y * y], axis=1)
    depth, error = run["range_class"][rows, columns], run["uncertainty"][rows, columns]
    residual = abs(depth - terms @ np.linalg.lstsq(terms, depth, rcond=None)[0])
    return {
        "within": 100 * np.mean(residual <= 2 * error),
        "loose": np.median(error) / (1.4826 * np.median(residual)),
    }
