"""Sweeps of the simulator, with their truth. Position p focuses at 1000 / p mm."""

from dataclasses import dataclass

import msgspec
import numpy as np

import focusrange
from focusrange.rig.rig_file import RigSettings

INSIDE = np.s_[12:-12, 12:-12]


@dataclass
class Shot:
    frames: list
    distances: np.ndarray
    range_class: np.ndarray
    labels: np.ndarray
    sharp: np.ndarray

    def process(self, **options):
        return focusrange.process(self.frames, distances=self.distances, **options)

    def error(self, result):
        return np.abs(result.range_class - self.range_class)

    def overlaps(self, result):
        """Each true object's best overlap with one segment."""

        def best(mask):
            found = result.segments == np.bincount(result.segments[mask]).argmax()
            return (mask & found).sum() / (mask | found).sum()

        return [best(self.labels == label) for label in np.unique(self.labels)]


def shoot(objects=(), positions=None, *, size=(320, 240), f_number=2.0, lens=None, **camera):
    """Without objects, the simulator's own still life. Blur grows 1.9 pixels a frame."""
    positions = np.linspace(0.8, 3.2, 12) if positions is None else positions
    tables = {
        "camera": {"kind": "simulator", "size": size, **camera},
        "focus": {"kind": "simulator", "limits": [0.0, 10.0]},
        "lens": {"focal_length_mm": 16.0, "f_number": f_number, "pixel_pitch_um": 7.5},
        "simulator": {"objects": objects, **(lens or {})},
    }
    with focusrange.open_rig(msgspec.convert(tables, RigSettings)) as rig:
        frames = [rig.simulator.render(position) for position in positions]
        truth = rig.simulator.truth(positions[len(positions) // 2])
    classes = np.interp(1000 / truth.depth, positions, range(len(positions)))
    return Shot(frames, 1000 / positions, classes, truth.labels, truth.all_in_focus)


def disc(distance_mm, **more):
    return {"shape": "disc", "distance_mm": distance_mm, "size": 0.5, **more}
