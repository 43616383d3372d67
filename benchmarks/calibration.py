"""How true a calibration's millimetres are, and how often the truth lies inside each ±.

python benchmarks/calibration.py SCENES [traced] [simulated] [intervals] [mistakes] [demo]

SCENES is a folder for the yardstick's ray-traced stacks. Those that it lacks are rendered.
"""

import dataclasses
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import msgspec
import numpy as np
from yardstick import plates
from yardstick.depth_scores import INSIDE
from yardstick.scenes import scene

from focusrange import calibrate, calibration_session, capture, open_rig, process
from focusrange.api.demo import beside_truth
from focusrange.calibration.equipment import Equipment
from focusrange.calibration.model import Calibration
from focusrange.calibration.point import Sweep, TargetPoint
from focusrange.rig.capture.sweep import plan_sweep, sweep_in_memory
from focusrange.rig.rig_file import load_rig_file
from focusrange.rig.settings import RigSettings
from focusrange.rig.simulator.description import SceneObject

WALLS_MM = {1000: "0.5%", 3700: "3%"}

# The yardstick's `room` lens and sweep, on a drive and with a field that are far from ideal.
CROOKED = msgspec.convert(
    {
        "camera": {"kind": "simulator", "size": [512, 480], "colour": False},
        "focus": {"kind": "simulator", "limits": [0, 10], "slack": 0.08, "backlash": 0.2},
        "sweep": {"start": 1, "stop": 9, "frames": 8},
        "lens": {"focal_length_mm": 35, "f_number": 4, "pixel_pitch_um": 15},
        "simulator": {
            "positions": [1, 9],
            "distances_mm": [5000, 700],
            "nonlinearity": 0.25,
            "field_curvature": 0.04,
            "field_tilt": [0.01, -0.005],
            "tape_offset_mm": 25,
        },
    },
    RigSettings,
)


def relative_error(depth, truth):
    return np.abs(depth / truth - 1).mean()


def traced(scenes):
    calibration = calibrate(scene(scenes, "targets-room") / "targets.csv")
    room = plates.SETUPS["room"]
    for distance_mm, aim in WALLS_MM.items():
        share = (1 / distance_mm - 1 / room.near_mm) / (1 / room.far_mm - 1 / room.near_mm)
        wall = dataclasses.replace(room, objects=0, flat_wall=share * (room.frames - 1))
        for seed, texture in enumerate(["gravel", "brick", "coffee"], 100):
            folder = scenes / "walls" / f"{texture}-{distance_mm}"
            if not (folder / "truth.npz").exists():
                plates.render(wall, seed, folder, (texture,))
            depth = process(folder / "frames", calibration=calibration).depth
            error = relative_error(depth, distance_mm)
            print(f"Traced wall at {distance_mm} mm, {texture:<7} {error:6.2%}  (aim {aim})")
    for folder in (scene(scenes, f"room-{seed}") for seed in (1, 2, 3)):
        truth = np.load(folder / "truth.npz")["depth"][INSIDE]
        errors = [
            relative_error(process(folder / "frames", **scale).depth[INSIDE], truth)
            for scale in ({"calibration": calibration}, {"distances": folder / "distances.txt"})
        ]
        compare(f"Traced {folder.name}", *errors)


def compare(name, calibrated, ideal):
    print(
        f"{name}: rel {calibrated:.3%} calibrated, {ideal:.3%} with the true distances: "
        f"{calibrated / ideal:.3f} times  (aim 1.1)"
    )


def calibrated(rig, points=10):
    with (
        tempfile.TemporaryDirectory() as folder,
        calibration_session(rig, Path(folder, "lens.json"), points=points) as session,
    ):
        while (distance_mm := session.advice().distance_mm) is not None:
            session.take(distance_mm)
        return session.calibration


def look(rig, calibration, objects):
    """The result for a scene, and its truth."""
    rig.simulator.show(objects)
    stack = sweep_in_memory(rig, plan_sweep(rig, None, None, None))
    result = process(stack, calibration=calibration)
    return stack, result, rig.simulator.truth(stack.positions[result.reference_frame])


def random_scene(rng, calibration):
    """Four things before a wall, of any texture and contrast, evenly spread over the sweep."""
    near, far = calibration.range_mm
    power = -1 if calibration.perspective else 1
    shares = np.array([0.92, 0.68, 0.48, 0.28, 0.08]) + rng.uniform(-0.07, 0.07, 5)
    distances = (near**power + shares * (far**power - near**power)) ** power
    centres = [
        (0.5, 0.5),
        *rng.permutation([(0.26, 0.27), (0.74, 0.27), (0.26, 0.73), (0.74, 0.73)]),
    ]
    return [
        SceneObject(
            name=str(index),
            shape=rng.choice(["rectangle", "disc", "star", "triangle"]) if index else "backdrop",
            distance_mm=float(distance_mm),
            centre=tuple(centre),
            size=rng.uniform(0.18, 0.42),
            turn_deg=rng.uniform(0, 90),
            slant_mm=tuple(rng.normal(0, 0.02 * min(distance_mm, far - near), 2)),
            texture=rng.choice(["noise", "pebbles", "wood", "bricks"]),
            contrast=rng.choice([1, 1, 0.6, 0.35]),
        )
        for index, (distance_mm, centre) in enumerate(zip(distances, centres, strict=True))
    ]


def simulated(_):
    rng = np.random.default_rng(0)
    with open_rig(CROOKED) as rig:
        calibration, optics = calibrated(rig), rig.simulator.optics
        for distance_mm, aim in WALLS_MM.items():
            for texture in ("noise", "pebbles", "bricks"):
                wall = SceneObject(shape="backdrop", distance_mm=distance_mm, texture=texture)
                error = relative_error(look(rig, calibration, [wall])[1].depth, distance_mm)
                print(f"Crooked, wall at {distance_mm} mm, {texture:<7} {error:6.2%}  (aim {aim})")
        for number in (1, 2, 3):
            stack, result, truth = look(rig, calibration, random_scene(rng, calibration))
            from_lens = [1 / optics.focus_at(position) for position in stack.positions]
            nearness = 1 / process(stack, distances=from_lens).depth
            field = optics.field(stack.shape, *np.indices(stack.shape))
            depths = result.depth, *map(optics.distance_mm, (nearness, nearness + field))
            ours, plain, ideal = (relative_error(d[INSIDE], truth.depth[INSIDE]) for d in depths)
            compare(f"Crooked, scene {number}", ours, plain)
            print(f"  and {ours / ideal:.3f} times that with the true field curvature as well")
        with tempfile.TemporaryDirectory() as folder:
            scan = capture(
                rig, Path(folder, "scan"), near_mm=900, far_mm=2000, calibration=calibration
            )
            far, *_, near = map(rig.simulator.focus_distance_mm, scan.stack().positions)
            print(f"Crooked, --near 900 --far 2000: it focused from {near:.1f} to {far:.1f} mm")


def intervals(_, seeds=3, scenes=3):
    """Each seed is a calibration of its own, since a table's error is common to its objects."""
    rigs = {name: load_rig_file(name) for name in ("simulator", "simulator-stage")}
    for name, settings in (rigs | {"crooked lens": CROOKED}).items():
        misses = []
        for seed in range(seeds):
            rng = np.random.default_rng(seed)
            world = msgspec.structs.replace(settings.simulator, seed=seed)
            with open_rig(msgspec.structs.replace(settings, simulator=world)) as rig:
                calibration = calibrated(rig, points=6 + 2 * seed)
                for _ in range(scenes):
                    _, result, truth = look(rig, calibration, random_scene(rng, calibration))
                    misses += [
                        abs(found.segment.depth - found.true_depth_mm) / found.segment.plus_minus
                        for found in beside_truth(result, truth)
                    ]
        inside, half_inside = (np.mean(np.less(misses, share)) for share in (1, 1 / 1.96))
        print(
            f"± on {name}: {inside:.0%} of {len(misses)} objects are inside it (claimed 95%), "
            f"and {half_inside:.0%} inside its standard error (68%)"
        )


def mistakes(_, trials=40):
    """Made-up points, as good as measured ones, on drives that are straight or bent."""
    rng, sweep = np.random.default_rng(0), Sweep(0, 7, 8)
    slips = {"none": 1, "5% off": 1.05, "20% off": 0.8, "in cm": 0.1, "a digit too many": 10}
    for name, factor in slips.items():
        left_out = named = others = 0
        for trial in range(trials):
            shares = np.linspace(0.05, 0.95, 10)
            bent = shares + trial % 2 * rng.uniform(-0.1, 0.1) * np.sin(np.pi * shares)
            distances = np.round(1 / (1 / 700 + bent * (1 / 5000 - 1 / 700)) + rng.uniform(-50, 50))
            distances[slipped := rng.integers(10)] *= factor
            points = [
                TargetPoint(distance_mm=mm, position=position, error=0.01, sweep=sweep, growth=0.96)
                for mm, position in zip(
                    distances, 7 * shares + rng.normal(0, 0.007, 10), strict=True
                )
            ]
            calibration = Calibration(equipment=Equipment()).with_points(points)
            unused = [not residual.used for residual in calibration.fitted.residuals]
            left_out += unused[slipped]
            named += any(f"point {slipped + 1} " in warning for warning in calibration.warnings)
            others += sum(unused) > unused[slipped]
        print(
            f"One of 10 distances mistyped, {name}: named in {named} of {trials} trials and left "
            f"out in {left_out}; another was left out in {others}"
        )


def demo(_):
    seconds = []
    for _ in range(4):  # the first compiles
        began = time.perf_counter()
        command = [sys.executable, "-m", "focusrange", "demo", "--quiet"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds.append(time.perf_counter() - began)
    print(f"focusrange demo: {median(seconds[1:]):.1f} s  (aim 15)")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (traced, simulated, intervals, mistakes, demo)}
    if len(sys.argv) < 2 or set(sys.argv[2:]) - set(parts):
        sys.exit(__doc__)
    for part in sys.argv[2:] or parts:
        parts[part](Path(sys.argv[1]))
