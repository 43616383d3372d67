"""A step between two flat terraces, through a camera, a light or a drive with one fault.

python -m benchmarks.faults FIRST LAST [FAULT ...]

Every step that passes although it is off by over twice its ± is listed, and every flat that fails.
"""

import sys
from collections import Counter

import cv2
import numpy as np

import focusrange
from focusrange.errors import InputError
from tests.processing.default.reliefs import COLUMNS, ROWS, SHAPE, exposed, grain, through_lens

STEP_MM, FRAMES = 0.01, 12
TOP, BASE = [20, 30, 60, 100], [120, 30, 60, 100]
MARKS = [
    {"name": "step", "kind": "step", "top": TOP, "base": BASE, "limits": [-np.inf, np.inf]},
    {"name": "flatness", "kind": "flatness", "box": TOP, "limits": [0, 1.5 * STEP_MM]},
    {"name": "pits", "kind": "defects", "box": BASE, "height_mm": 1.5 * STEP_MM, "limits": [0, 0]},
]


def specks(frames, rng):
    """They float through single frames, in focus."""
    for frame in frames:
        for _ in range(rng.poisson(3)):
            cv2.circle(frame, rng.integers(SHAPE[::-1]).tolist(), int(rng.integers(1, 4)), 20, -1)
    return frames


def cut_short(frames, rng):
    """A transfer or a file ends early, and the rest of the frame is filled."""
    frames[rng.integers(FRAMES)][rng.integers(30, 140) :] = rng.choice([0, 128])
    return frames


def lost_packets(frames, rng):
    top = rng.integers(30, 120)
    frames[rng.integers(FRAMES)][top : top + rng.integers(3, 30)] = rng.choice([0, 128, 255])
    return frames


def torn(frames, rng):
    """A buffer still holds the last frame's lower part."""
    k, row = rng.integers(1, FRAMES), rng.integers(30, 140)
    frames[k][row:] = frames[k - 1][row:]
    return frames


def blended(frames, rng):
    """A camera's noise reduction mixes the last frame into each."""
    share = rng.uniform(0.1, 0.5)
    for k in range(1, FRAMES):
        frames[k] = cv2.addWeighted(frames[k], 1 - share, frames[k - 1], share, 0)
    return frames


def borders(frames, rng):
    """Another program has aligned the frames, and filled what they lack."""
    fill = rng.choice([0, 255, 128, rng.integers(60, 200)])
    for frame in frames:
        across, down = rng.integers(2, 14, 2)
        frame[:, :across] = frame[-down:] = fill
    return frames


def field_stop(frames, rng):
    lit = (rng.uniform(95, 120) - np.hypot(ROWS - 80, COLUMNS - 100)).clip(0, 1)
    return [np.uint8(frame * lit + (1 - lit) * rng.normal(8, 1, SHAPE)) for frame in frames]


def hot_pixels(frames, rng):
    return list(np.where(rng.random(SHAPE) < 0.002, np.uint8(255), frames))


def lost_frame(frames, rng):
    return list(np.delete(frames, rng.integers(1, FRAMES - 1), 0))


def repeated_frame(frames, rng):
    k = rng.integers(1, FRAMES)
    frames[k] = frames[k - 1]
    return frames


def smeared(frames, rng):
    k, smear = rng.integers(FRAMES), np.ones(rng.permutation([1, rng.choice([3, 5, 7])]))
    frames[k] = cv2.filter2D(frames[k], -1, smear / smear.size)
    return frames


def shadow(frames, rng):
    """Somebody leans over the rig."""
    k, edge = rng.integers(FRAMES), np.tanh((COLUMNS - rng.uniform(30, 170)) / rng.uniform(5, 40))
    frames[k] = np.uint8(frames[k] * (1 - rng.uniform(0.05, 0.25) * (1 + edge)))
    return frames


def sound(frames, _rng):
    return frames


FAULTS = {
    fault.__name__: fault
    for fault in (
        *(sound, specks, cut_short, lost_packets, torn, blended, borders, field_stop, hot_pixels),
        *(lost_frame, repeated_frame, smeared, shadow),
    )
} | {"slipped": sound}


def part(seed, fault):
    """The frames, and each pixel's depth in frame steps."""
    rng = np.random.default_rng(seed)
    depths, blur_px = np.sort(rng.uniform(1.6, FRAMES - 2.6, 2)), rng.choice([0.8, 1.3, 2])
    light = (4 * grain(seed)) ** rng.choice([0.15, 0.4, 1]) / 4
    focus = np.arange(FRAMES, dtype=float)
    if fault == "slipped":  # the drive stalls in one step, or moves half a step too little or much
        focus[rng.integers(FRAMES - 1) + 1 :] += rng.choice([-1, -0.5, 0.5])
    near, far = ([through_lens(light, blur_px * abs(z - at)) for at in focus] for z in depths)
    frames = [
        exposed(one, [k, 1, seed]) for k, one in enumerate(np.where(COLUMNS < 100, near, far))
    ]
    return FAULTS[fault](frames, rng), np.where(COLUMNS < 100, *depths)


def scanned(frames):
    scale = {"step_mm": STEP_MM, "pixel_size_um": 10, "direction": "near-to-far"}
    return focusrange.process(frames, recipe={"measure": MARKS}, **scale)


def outcome(seed, fault):
    """What became of the step, unless a flat has failed."""
    frames, depth = part(seed, fault)
    try:
        found = scanned(frames).inspection
    except InputError:
        return "refused"
    if "fail" in (found["flatness"].verdict, found["pits"].verdict):
        return "accused"
    if (step := found["step"]).verdict != "pass":
        return step.verdict
    miss = abs(step.value - STEP_MM * np.ptp(depth)) / step.plus_minus
    return "inside" if miss <= 1 else "outside" if miss <= 2 else "far"


def main(first, last, *faults):
    for fault in faults or FAULTS:
        found = {seed: outcome(seed, fault) for seed in range(int(first), int(last) + 1)}
        tally = ", ".join(f"{name} {n}" for name, n in sorted(Counter(found.values()).items()))
        wrong = [seed for seed, name in found.items() if name in ("far", "accused")]
        print(f"{fault:<16}{tally}", *wrong and ["; seeds", *wrong], flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
