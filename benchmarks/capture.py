"""How much a capture adds to its moves and exposures, and what the adaptive sweep saves.

python benchmarks/capture.py [overhead] [latency] [preview] [adaptive]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import cv2
import numpy as np
from msgspec.structs import replace

from focusrange import capture, open_rig
from focusrange.cli.tuning import tune_process
from focusrange.rig.protocols import View
from focusrange.rig.rig import Rig
from focusrange.rig.rig_file import load_rig_file
from focusrange.rig.simulator.description import SceneObject
from focusrange.rig.simulator.drive import SimulatedDrive

SIMULATOR = load_rig_file("simulator")
STEP_S = 0.1
EXPOSURE_S = 0.01
SWEEPS = {"1": (16, (1152, 864), "≤ 0.4 s"), "5": (32, (2592, 1944), "≤ 1.2 s")}


class SteppingDrive(SimulatedDrive):
    """Every move takes the same time."""

    moves = 0

    def move_to(self, position, cancel=None):
        self.moves += 1
        time.sleep(STEP_S)
        super().move_to(position, cancel)


class ReplayingCamera:
    """Gives copies of frames that were rendered beforehand."""

    identity, bit_depth, exposure_ms, gain_db = "replay", 8, 1000 * EXPOSURE_S, None
    view = View()

    def __init__(self, frames, drive):
        self.frames, self.drive = frames, drive

    def expose(self):
        self.shown = min(self.frames, key=lambda position: abs(position - self.drive.position()))
        time.sleep(EXPOSURE_S)

    def read_out(self):
        return self.frames[self.shown].copy()

    def close(self):
        pass


def replaying_rig(count, size):
    """The built-in scene, rendered at up to a megapixel and enlarged from there."""
    rendered = min(size, (1152, 864))
    settings = replace(
        SIMULATOR,
        camera=replace(SIMULATOR.camera, size=rendered),
        sweep=replace(SIMULATOR.sweep, frames=count),
    )
    simulator = Rig(settings).simulator
    frames = {p: cv2.resize(simulator.render(p), size) for p in settings.even_sweep()}
    drive = SteppingDrive(settings.focus)
    return Rig(settings, ReplayingCamera(frames, drive), drive)


def overhead(folder):
    rig, shares = replaying_rig(20, (2592, 1944)), []
    for run in range(3):
        rig.drive.moves, began = 0, time.perf_counter()
        capture(rig, folder / f"overhead-{run}")
        alone = rig.drive.moves * STEP_S + 20 * EXPOSURE_S
        shares.append((time.perf_counter() - began) / alone - 1)
    yield "20 colour frames of 5 MP, beyond moves and exposures", f"{median(shares):.1%}", "≤ 10%"


def latency(folder):
    """Each run is a new process, as a command is. The first one may compile."""
    for megapixels, (count, _, target) in SWEEPS.items():
        command = [sys.executable, __file__, "--latency-of", megapixels]
        runs = [subprocess.check_output([*command, folder / f"{megapixels}-{n}"]) for n in range(4)]
        verdict, written = np.median([[*map(float, run.split())] for run in runs[1:]], 0)
        sweep = f"{count} frames of {megapixels} MP"
        yield f"{sweep}: from the last to the verdict", f"{verdict:.2f} s", target
        yield f"{sweep}: to the written result", f"{written:.2f} s", ""


def recipe_for(size):
    """A levelled step and a flatness. The replayed frames have no scale, so there are no limits."""

    def box(*shares):
        return [round(share * side) for share, side in zip(shares, size * 2, strict=True)]

    top, base = box(0.22, 0.3, 0.08, 0.1), box(0.4, 0.04, 0.2, 0.08)
    return {
        "level": {"boxes": [box(0.05, 0.03, 0.9, 0.1)]},
        "measure": [
            {"name": "Step", "kind": "step", "top": top, "base": base},
            {"name": "Flatness", "kind": "flatness", "box": base},
        ],
    }


def latency_of(megapixels, folder):
    count, size, _ = SWEEPS[megapixels]
    rig, times = replaying_rig(count, size), []

    def note(_):
        times.append(time.perf_counter())

    scan = capture(rig, folder, recipe=recipe_for(size), on_frame=note, on_result=note)
    *_, last_frame, verdict = times
    assert np.isfinite([reading.value for reading in scan.result.inspection.readings]).all()
    return verdict - last_frame, time.perf_counter() - last_frame


def preview(folder):
    with open_rig("simulator") as rig:
        began = time.perf_counter()
        for position in np.linspace(0.8, 3.2, 60):
            rig.move_to(position)
            rig.grab()
        rate = 60 / (time.perf_counter() - began)
    yield "Simulator at 640 × 480 while the focus moves", f"{rate:.0f} frames/s", "≥ 15"


def sparse_rig(seed):
    """Two objects and a wall, at random distances within a long sweep."""
    rng = np.random.default_rng(seed)
    far, middle, near = 1000 / (np.array([1.3, 3.5, 5.7]) + rng.uniform(-0.6, 0.6, 3))
    objects = (
        SceneObject(shape="backdrop", distance_mm=far, texture="bricks"),
        SceneObject(distance_mm=middle, centre=(0.3, 0.45), size=0.45, texture="wood"),
        SceneObject(shape="disc", distance_mm=near, centre=(0.72, 0.55), size=0.45),
    )
    return replace(
        SIMULATOR,
        sweep=replace(SIMULATOR.sweep, start=0.3, stop=6.7),
        simulator=replace(SIMULATOR.simulator, objects=objects, seed=seed),
    )


def depth_error(settings, folder, **options):
    """The mean and the median over all pixels, in dioptres."""
    with open_rig(settings) as rig:
        scan = capture(rig, folder, process=True, **options)
        positions, result = scan.stack().positions, scan.result
        truth = rig.simulator.truth(positions[result.reference_frame])
    found = np.interp(result.range_class, range(len(positions)), positions)
    miss = np.abs(found - 1000 / truth.depth)
    return miss.mean(), np.median(miss)


def adaptive(folder):
    for frames, adapts, target in [(32, False, ""), (16, False, ""), (16, True, "≤ even, 32")]:
        name = f"{'adaptive' if adapts else 'even'}, {frames}"
        errors = [
            depth_error(sparse_rig(seed), folder / f"{name} {seed}", frames=frames, adaptive=adapts)
            for seed in range(10)
        ]
        found = "mean {:.4f}, median {:.4f} dioptres".format(*np.mean(errors, axis=0))
        yield f"Depth error on ten sparse scenes: {name} frames", found, target


def main(names):
    parts = {part.__name__: part for part in (overhead, latency, preview, adaptive)}
    print("| Measure | Result | Target |\n|---|---|---|")
    for name in names or parts:
        with tempfile.TemporaryDirectory() as folder:
            for row in parts[name](Path(folder)):
                print("| " + " | ".join(row) + " |", flush=True)


if __name__ == "__main__":
    tune_process()  # as the command does
    if sys.argv[1:2] == ["--latency-of"]:
        print(*latency_of(sys.argv[2], Path(sys.argv[3])))
    else:
        main(sys.argv[1:])
