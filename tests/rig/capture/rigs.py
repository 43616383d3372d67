"""Small simulated rigs. By default position p focuses at 1000 / p mm."""

import msgspec

from focusrange.rig.rig_file import RigSettings


def tables(**changes):
    base = {
        "camera": {"kind": "simulator", "size": [160, 120], "exposure_ms": 1.0, "gain_db": 20.0,
                   "noise": 0.3},
        "focus": {"kind": "simulator", "limits": [0.0, 10.0]},
        "sweep": {"start": 1.0, "stop": 3.0, "frames": 6},
        "lens": {"focal_length_mm": 16.0, "f_number": 2.0, "pixel_pitch_um": 20.0},
        "simulator": {},
    }  # fmt: skip
    return {name: table | changes.get(name, {}) for name, table in base.items()}


def small_rig(**changes):
    return msgspec.convert(tables(**changes), RigSettings)


def rig_file(folder, **changes):
    """The same as a file. JSON and TOML spell these values alike."""
    path = folder / "rig.toml"
    lines = []
    for name, table in tables(**changes).items():
        lines.append(f"[{name}]")
        lines += [f"{key} = {msgspec.json.encode(value).decode()}" for key, value in table.items()]
    path.write_text("\n".join(lines))
    return str(path)


def wall(distance_mm, **more):
    return {"shape": "backdrop", "distance_mm": distance_mm, **more}


def moves(lines):
    """The targets in a simulated drive's traffic."""
    return [float(line.split()[-1]) for line in lines if "focus > move to" in line]
