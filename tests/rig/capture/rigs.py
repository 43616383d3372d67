"""Small simulated rigs. By default position p focuses at 1000 / p mm."""

import msgspec

from focusrange.rig.rig_file import rig_file_text
from focusrange.rig.settings import RigSettings


def tables(**changes):
    base = {
        "camera": {"kind": "simulator", "size": [160, 120], "exposure_ms": 1.0, "gain_db": 20.0,
                   "noise": 0.3},
        "focus": {"kind": "simulator", "limits": [0.0, 10.0]},
        "sweep": {"start": 1.0, "stop": 3.0, "frames": 6},
        "lens": {"focal_length_mm": 16.0, "f_number": 2.0, "pixel_pitch_um": 20.0},
        "simulator": {},
    }  # fmt: skip
    merged = changes | {name: table | (changes.get(name) or {}) for name, table in base.items()}
    return {name: table for name, table in merged.items() if changes.get(name, table) is not None}


def microscope(*features, part=None, **changes):
    """Tables for a view of 0.64 x 0.48 mm on an XY stage. Position p focuses p - 2 mm above it."""
    plate = {"distance_mm": 20.0, "features": features} | (part or {})
    base = {
        "camera": {"colour": False},
        "stage": {"kind": "simulator", "backlash": 0.05},
        "sweep": {"start": 1.9, "stop": 2.2, "frames": 7},
        "lens": {"numerical_aperture": 0.15},
        "simulator": {"stage_pixel_um": 4.0, "distances_mm": [22.0, 12.0], "part": plate},
    }
    return changes | {name: table | changes.get(name, {}) for name, table in base.items()}


def small_rig(**changes):
    return msgspec.convert(tables(**changes), RigSettings)


def rig_file(folder, **changes):
    """The same as a file."""
    path = folder / "rig.toml"
    path.write_text(rig_file_text(tables(**changes)), "utf-8")
    return str(path)


def wall(distance_mm, **more):
    return {"shape": "backdrop", "distance_mm": distance_mm, **more}


def moves(lines):
    """The targets in a simulated drive's traffic."""
    return [float(line.split()[-1]) for line in lines if "focus > move to" in line]
