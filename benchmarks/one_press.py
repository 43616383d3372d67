"""Simulated parts of random height, place and brightness, scanned with no sweep given.

python benchmarks/one_press.py [ends] [range] [gloss] [waves] [--first SEED] [--parts N]

ends   Is each part scanned whole, and with how many frames against a sweep by one who knows it?
       That one takes two frames a depth of field, and a depth of field more at each end.
range  With brightness from 1 to 1000 in one view: how much is measured, and how much of that is
       off by more than a frame?
gloss  The same for a glossy dome, 5 to 40 times darker than its plate, under two to five lights.
waves  The same as range for stored exposures of a boss, through the yardstick's wave optics.
"""

import argparse
import math
import tempfile
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from focusrange import capture, open_rig, process
from focusrange.rig.settings import RigSettings

FOCUS_AT_0_MM = 22.0  # position p focuses at this distance less p
PLACES = [(-0.62, 0.42), (0.62, 0.42), (-0.62, -0.42), (0.62, -0.42)]
QUARTERS = ["east", "north", "west", "south"]
LIGHTS = [["east", "west"], QUARTERS, ["ring", "coaxial"], ["ring", *QUARTERS]]


def random_rig(seed: int, widest: bool) -> RigSettings:
    """A tilted plate with one to four features. The `widest` has one 1000 times as bright as it."""
    rng = np.random.default_rng([29, seed])
    relief_mm = math.exp(rng.uniform(math.log(0.03), math.log(0.15 if widest else 0.6)))
    features = []
    for number, place in enumerate(rng.permutation(PLACES)[: rng.integers(1, 5)]):
        shape, width = rng.choice(["block", "cylinder", "dome", "cone"]), rng.uniform(0.4, 0.7)
        height = relief_mm * rng.uniform(0.3, 1) * rng.choice([1, 1, -0.6])
        brightness = 10 ** rng.uniform(0, 3) if widest else 10 ** rng.uniform(-0.7, 1.3)
        tallest = 0.4 * width if shape in ("dome", "cone") else 1
        features.append(
            {
                "shape": str(shape),
                "centre_mm": (place + rng.uniform(-0.06, 0.06, 2)).tolist(),
                "width_mm": width,
                "height_mm": float(np.clip(height, -0.3 * width, tallest)),
                "brightness": 1000.0 if widest and not number else brightness,
            }
        )
    part = {
        "distance_mm": FOCUS_AT_0_MM - rng.uniform(1.5, 7.5),
        "shift_mm": rng.uniform(-0.15, 0.15, 2).tolist(),
        "tilt_deg": rng.uniform(-1.5, 1.5, 2).tolist(),
        "brightness": rng.uniform(0.3, 0.8) if widest else 10 ** rng.uniform(-0.5, 1),
        "features": features,
    }
    camera = {"bit_depth": 12, "gamma": 1.0} if seed % 2 else {"bit_depth": 8, "gamma": 2.2}
    tables = {
        "camera": {"kind": "simulator", "colour": False} | camera,
        "focus": {"kind": "simulator", "limits": [0, 10], "backlash": 0.02, "slack": 0.01},
        "lens": {"numerical_aperture": 0.15},
        "simulator": {"seed": seed, "stage_pixel_um": 4, "distances_mm": [22, 12], "part": part},
    }
    return msgspec.convert(tables, RigSettings)


def glossy_rig(seed: int) -> RigSettings:
    rng = np.random.default_rng([30, seed])
    width = rng.uniform(0.6, 1)
    dome = {"shape": "dome", "width_mm": width, "height_mm": width * rng.uniform(0.14, 0.24)}
    dome |= {"brightness": 10 ** rng.uniform(-1.6, -0.7), "gloss": rng.uniform(0.5, 1)}
    tables = msgspec.to_builtins(random_rig(seed, widest=False))
    tables["simulator"]["part"] = {"distance_mm": rng.uniform(12.5, 13), "features": [dome]}
    patterns = {name: [name] for name in LIGHTS[seed // 2 % len(LIGHTS)]}
    tables["light"] = {"kind": "simulator", "patterns": patterns}
    return msgspec.convert(tables, RigSettings)


def in_wave_optics(seed: int) -> dict[str, float]:
    """A boss that is 1000 times brighter or darker than its plate, and covers 4 to 13% of it."""
    from yardstick import gauges
    from yardstick.microscope import Layer, Scope, inside, render

    rng, scope = np.random.default_rng([31, seed]), Scope(frames=21, top=42)
    plate, top = gauges.finish("matt", rng), gauges.finish("matt", rng)
    height, radius = rng.uniform([8, 60], [26, 105])
    shares = (0.001, 1) if seed % 2 else (1, 0.001)

    def part(x: np.ndarray, y: np.ndarray) -> list[Layer]:
        boss = inside(np.hypot(x, y) - radius)
        return [
            Layer(0 * x, gauges.dimmed(plate(x, y), shares[0])),
            Layer(0 * x + height, gauges.dimmed(top(x, y), shares[1]), boss),
        ]

    with tempfile.TemporaryDirectory() as scratch:
        first, *others = (
            render(part, replace(scope, exposure=exposure), Path(scratch, str(n)), seed=n)
            for n, exposure in enumerate([1, 32, 1000])
        )
        result = process(first, combine=others, direction="near-to-far")
    on_boss = np.hypot(*np.indices(result.range_class.shape) - (scope.size - 1) / 2) < radius
    truth = (scope.top - height * on_boss) / scope.step
    return scores(result.confidence, result.range_class - truth)


def scores(confidence: np.ndarray, frames_off: np.ndarray) -> dict[str, float]:
    errors = abs(frames_off[confidence >= 0.5])
    return {
        "measured %": 100 * errors.size / confidence.size,
        "wrong %": 100 * np.mean(errors > 1),
        "pixels over 2 frames off": np.sum(errors > 2),
    }


def pressed(settings: RigSettings, processed: bool) -> dict[str, float]:
    with open_rig(settings) as rig, tempfile.TemporaryDirectory() as scratch:
        rig.move_to(10.0)
        visited: list[float] = []
        rig.on_arrival = visited.append
        scan = capture(rig, Path(scratch, "scan"), process=processed)
        truth = FOCUS_AT_0_MM - rig.simulator.truth(5.0).depth
        depth_of_field = rig.lens.depth_of_field_mm
    positions = [frame.position for frame in scan.manifest.frames]
    step = depth_of_field / 2
    known = math.ceil(np.ptp(truth) / step) + 5
    row = {
        "whole": positions[0] < truth.min() and truth.max() < positions[-1],
        "frames": len(positions),
        "known": known,
        "ratio": len(positions) / known,
        "coarse": len(visited) - len(positions) - 1,
        "exposures": scan.sweeps,
        "past the bottom": (truth.min() - min(visited)) / depth_of_field,
    }
    if result := scan.result:
        error = np.interp(result.range_class, range(len(positions)), positions) - truth
        row |= scores(result.confidence, error / step)
    return row


BOARDS = {
    "ends": (30, lambda seed: pressed(random_rig(seed, widest=False), processed=False)),
    "range": (20, lambda seed: pressed(random_rig(seed, widest=True), processed=True)),
    "gloss": (8, lambda seed: pressed(glossy_rig(seed), processed=True)),
    "waves": (8, in_wave_optics),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("boards", nargs="*", default=[*BOARDS])
    parser.add_argument("--first", type=int, default=600)
    parser.add_argument("--parts", type=int)
    options = parser.parse_args()
    for board in options.boards:
        rows, (usual, score) = [], BOARDS[board]
        for seed in range(options.first, options.first + (options.parts or usual)):
            rows.append(score(seed))
            print(
                board, seed, *(f"{key} {value:.3g} " for key, value in rows[-1].items()), flush=True
            )
        for key in rows[0]:
            values = np.array([row[key] for row in rows], float)
            print(f"{key:>24}: {values.min():.3g} to {values.max():.3g}, mean {values.mean():.3g}")


if __name__ == "__main__":
    main()
