"""Readings on printed parts, where outlines in the picture need not be walls.

python -m benchmarks.printed FIRST LAST

Each seed is a round boss or hole. Both its levels carry a print, and the camera has two faults.
Every reading that passes although it is off by over twice its ± is listed, and every refusal. So is
every count or flatness that fails, since both levels are flat.
"""

import sys
from collections import Counter

import cv2
import numpy as np
import skimage.data

import focusrange
from focusrange.errors import InputError
from tests.processing.default.reliefs import COLUMNS, ROWS, SHAPE, grain, through_lens

FAULTS = ["flicker", "clip", "sharpen", "jpeg", "denoise", "band", "vignette", "gamma", "none"]
FROM_MIDDLE = np.hypot(ROWS - 80, COLUMNS - 100)
STEP_MM, PIXEL_UM = 0.01, 10
GROUND = [6, 30, 26, 100]
ANY = {"limits": [-np.inf, np.inf]}


def hexagons(u, v):
    return sum(np.cos(6.28 * w) for w in (u, u / 2 + 0.866 * v, u / 2 - 0.866 * v)) > 0.5


def specks(rng):
    return cv2.dilate(np.uint8(rng.random(SHAPE) < 0.004), np.ones((2, 2)))


PATTERNS = {
    "checks": lambda u, v, _: (np.floor(2 * u) + np.floor(2 * v)) % 2,
    "bars": lambda u, *_: np.floor(2 * u) % 2,
    "dots": lambda u, v, _: np.hypot(u % 1 - 0.5, v % 1 - 0.5) < 0.25,
    "rings": lambda u, v, _: np.floor(2 * np.hypot(u - 2, v - 1)) % 2,
    "hexagons": lambda u, v, _: hexagons(u, v),
    "text": lambda *_: skimage.data.text()[:160, :200] > 110,
    "grain": lambda *_: 2 * grain(3),
    "specks": lambda _u, _v, rng: specks(rng),
    "mesh": lambda u, v, _: (u % 1 < 0.15) | (v % 1 < 0.15),
}


def printed(rng):
    """Linear light: a pattern on a blank ground, or on a faint grain."""
    name, period = rng.choice(list(PATTERNS)), rng.uniform(6, 45)
    turned = (COLUMNS + 1j * ROWS) * np.exp(-1j * rng.uniform(0, 3.14) * rng.integers(2)) / period
    ink = np.float32(PATTERNS[name](turned.real, turned.imag, rng))
    ink = cv2.GaussianBlur(1 - ink.clip(0, 1) if rng.random() < 0.4 else ink, (0, 0), 0.5)
    ground, graininess = rng.uniform(0.01, 0.3), rng.choice([0, 0.03, 0.2])
    return np.float32((ground + rng.uniform(0.1, 0.7) * ink) * (4 * grain()) ** graininess)


def photographed(light, faults, rng):
    if "flicker" in faults:
        light = light * rng.uniform(0.9, 1.1)
    if "clip" in faults:
        light = light * 2.2
    if "band" in faults:
        light = light * (1 + 0.04 * np.sin(ROWS / 9 + rng.uniform(0, 6.3)))
    if "vignette" in faults:
        light = light * (1 - 0.5 * (FROM_MIDDLE / 128) ** 2)
    values = 255 * light.clip(0, 1) ** (0.9 if "gamma" in faults else 0.5)
    frame = (values + rng.normal(0, 1.2, SHAPE)).clip(0, 255).round().astype(np.uint8)
    if "denoise" in faults:
        frame = cv2.bilateralFilter(frame, 5, 8, 2)
    if "sharpen" in faults:
        frame = cv2.addWeighted(frame, 2, cv2.GaussianBlur(frame, (0, 0), 1.2), -1, 0)
    if "jpeg" in faults:
        frame = cv2.imdecode(cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 80])[1], 0)
    return frame


def part(seed):
    """The frames, the height of the round feature in frame steps, and its radius in pixels."""
    rng = np.random.default_rng(seed)
    count, blur_px = int(rng.choice([8, 12, 18])), rng.choice([0.8, 1.3, 2, 3])
    top, floor = printed(rng), printed(rng)
    depths, radius = np.sort(rng.uniform(0.6, count - 1.6, 2)), rng.uniform(15, 55)
    disc, is_hole = np.float32((radius - FROM_MIDDLE).clip(0, 1)), rng.random() < 0.5
    solid, faults = 1 - disc if is_hole else disc, rng.choice(FAULTS, 2, replace=False)
    frames = []
    for k in range(count):
        near, far = blur_px * np.abs(depths - k)
        behind = (1 - through_lens(solid, near)) * through_lens(floor, far)
        frames.append(photographed(through_lens(top * solid, near) + behind, faults, rng))
    return frames, np.ptp(depths) * (-1 if is_hole else 1), radius - 0.5


def readings(seed):
    """Each reading with its truth, by name."""
    frames, height, radius = part(seed)

    def box(half):
        return [100 - int(half), 80 - int(half), 2 * int(half), 2 * int(half)]

    around, area = {"box": box(min(radius + 14, 78))} | ANY, np.pi * (1e-3 * PIXEL_UM * radius) ** 2
    step = {"top": box(radius / 2), "base": GROUND} | ANY
    across = {"line": [86 - radius, 80, 114 + radius, 80], "parameter": "width"} | ANY
    marks = {
        "step": (step, STEP_MM * height),
        "diameter": (around, 2e-3 * PIXEL_UM * radius),
        "profile": (across, 2e-3 * PIXEL_UM * radius),
        "area": (around, area),
        "volume": (around, area * STEP_MM * height),
        "defects": ({"box": GROUND, "height_mm": 1.5 * STEP_MM, "limits": [0, 0]}, 0),
        "flatness": ({"box": box(0.6 * radius), "limits": [0, 1.5 * STEP_MM]}, 0),
    }
    recipe = {"measure": [{"name": kind, "kind": kind} | keys for kind, (keys, _) in marks.items()]}
    scale = {"step_mm": STEP_MM, "pixel_size_um": PIXEL_UM, "direction": "near-to-far"}
    found = focusrange.process(frames, recipe=recipe, **scale).inspection
    return {kind: (found[kind], truth) for kind, (_, truth) in marks.items()}


def outcome_of(reading, truth, diameter):
    """A volume holds from the width that its note states."""
    if reading.verdict != "pass" or not truth:
        return reading.verdict
    miss = abs(reading.value - truth) / reading.plus_minus
    if miss > 1 and reading.name == "volume" and diameter < float(reading.note.split()[-3]):
        return "too narrow"
    return "inside" if miss <= 1 else "outside" if miss <= 2 else "far"


def main(first, last):
    tally = Counter()
    for seed in range(first, last + 1):
        try:
            found = readings(seed)
        except InputError as error:
            print(f"{seed}: refused. {error}")
            continue
        for name, (reading, truth) in found.items():
            outcome = outcome_of(reading, truth, found["diameter"][1])
            tally[f"{name} {outcome}"] += 1
            if outcome in ("far", "fail"):
                value = f"{reading.value:.4f} ± {reading.plus_minus:.4f} {reading.unit}"
                print(f"{seed}: {name} {value}, truly {truth:.4f}")
    print(", ".join(f"{name} {count}" for name, count in sorted(tally.items())))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
