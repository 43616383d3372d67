"""Small simulated rigs to calibrate, and made-up points. Position p focuses at 1000 / p mm."""

import numpy as np

from focusrange import calibration_session, process
from focusrange.calibration.equipment import Equipment
from focusrange.calibration.model import Calibration
from focusrange.calibration.point import Choices, Sweep, TargetPoint
from focusrange.rig.capture.sweep import plan_sweep, sweep_in_memory
from focusrange.rig.simulator.description import SceneObject
from tests.rig.capture import rigs


def _changes(changes):
    usual = {"camera": {"size": [200, 150], "colour": False}, "sweep": {"frames": 8}}
    return {name: usual.get(name, {}) | changes.get(name, {}) for name in usual | changes}


def small_rig(**changes):
    return rigs.small_rig(**_changes(changes))


def rig_file(folder, **changes):
    return rigs.rig_file(folder, **_changes(changes))


def calibrated(rig, path, points=5, **options):
    with calibration_session(rig, path, points=points, **options) as session:
        while (distance_mm := session.advice().distance_mm) is not None:
            session.take(distance_mm)
        return session.finish()


def swept(rig, *objects, **sweep):
    rig.simulator.show([SceneObject(**one) for one in objects])
    ends = {"start": None, "stop": None, "frames": None} | sweep
    return sweep_in_memory(rig, plan_sweep(rig, **ends))


def measured(rig, calibration, *objects, **sweep):
    return process(swept(rig, *objects, **sweep), calibration=calibration)


def lens_mm(position, bend=0.0):
    """Of a lens that focuses from 5000 to 700 mm over positions 0 to 7."""
    share = np.asarray(position) / 7
    return 1 / (1 / 5000 + (share + bend * np.sin(np.pi * share)) * (1 / 700 - 1 / 5000))


POSITIONS = np.linspace(0.35, 6.65, 10)


def fitted(distances, positions=POSITIONS, seed=0, growth=1.04, **choices):
    noisy = positions + np.random.default_rng(seed).normal(0, 0.007, len(positions))
    points = [
        TargetPoint(
            distance_mm=mm, position=position, error=0.01, sweep=Sweep(0, 7, 8), growth=growth
        )
        for mm, position in zip(np.asarray(distances, float).tolist(), noisy.tolist(), strict=True)
    ]
    return Calibration(equipment=Equipment(), choices=Choices(**choices)).with_points(points)
