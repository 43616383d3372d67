"""The figures of a part against its drawing, in docs/accuracy.md and docs/speed.md.

python benchmarks/drawing.py deviation   good and flawed parts against their STL and a good part
python benchmarks/drawing.py datums      position, concentricity, roundness and the like
python benchmarks/drawing.py texture     RSm, Rmr, Sdq, Sdr, Sk, Spk and Svk
python benchmarks/drawing.py gears       gears whose turn only a dimple tells, against their STL
python benchmarks/drawing.py optics      good blocks, and with a burr, in wave optics
python benchmarks/drawing.py speed       5 megapixels against 200,000 triangles

Every part lies turned by any angle, on the simulator also shifted and tilted,
and has a grain of its own.
"""

import argparse
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from msgspec.structs import replace as changed

import focusrange
from focusrange.rig.rig_file import load_rig_file
from focusrange.rig.simulator.description import Part, PartFeature
from focusrange.rig.simulator.drawing import write_stl

SIDE, PIXEL, STEP, LIMIT = 320, 0.004, 0.025, 0.03
WHOLE = [12, 12, SIDE - 24, SIDE - 24]
PAD = PartFeature(centre_mm=(-0.2, 0.2), width_mm=0.3, length_mm=0.24, height_mm=0.06)
BORE = PartFeature(shape="cylinder", centre_mm=(0.19, 0.22), width_mm=0.2, height_mm=-0.05)
DOME = PartFeature(shape="dome", centre_mm=(0.22, -0.14), width_mm=0.32, height_mm=0.04)
PLATE = PAD, BORE, DOME


def mark(name, kind, **keys):
    return {"name": name, "kind": kind, **keys}


def box(x, y, width, height=None):
    """From its centre and size on the part, in mm."""
    width, height = width / PIXEL, (height or width) / PIXEL
    return [(SIDE - width) / 2 + x / PIXEL, (SIDE - height) / 2 - y / PIXEL, width, height]


def line(*ends):
    return ((SIDE - 1) / 2 + np.multiply(ends, [1, -1, 1, -1]) / PIXEL).tolist()


def scan(features, rng, tilt=0.5):
    """The result, its true depths, and the motion that takes marks onto it."""
    settings = load_rig_file("simulator-part")
    settings = changed(settings, camera=changed(settings.camera, size=(SIDE, SIDE)))
    shift, turn = rng.uniform(-0.04, 0.04, 2), rng.uniform(-180, 180)
    pose = {"shift_mm": shift.tolist(), "tilt_deg": rng.uniform(-tilt, tilt, 2).tolist()}
    grain = int(rng.integers(10**6))
    with TemporaryDirectory() as folder, focusrange.open_rig(settings) as rig:
        part = Part(distance_mm=20, features=tuple(features), grain=grain, turn_deg=turn, **pose)
        rig.simulator.show(part)
        stored = focusrange.capture(rig, Path(folder, "scan"), start=1.85, stop=2.225)
        result = focusrange.process(stored)
        truth = rig.simulator.truth(stored.manifest.frames[result.reference_frame].position)
    motion = cv2.getRotationMatrix2D(((SIDE - 1) / 2,) * 2, turn, 1)
    motion[:, 2] += shift * [1, -1] / PIXEL
    return result, truth.depth, motion


def exactly(result, depth):
    """The true surface as a result."""
    geometry, ones = result.geometry, np.ones_like(result.confidence)
    depth = depth - np.median(depth - result.depth)
    classes = np.interp(depth, geometry.axis[::-1], geometry.classes[::-1]).astype("f4")
    return replace(result, range_class=classes, confidence=ones, uncertainty=1e-4 * ones)


def inspect(result, marks, motion):
    return focusrange.inspect(result, focusrange.load_recipe({"measure": marks}).moved(motion))


class Tally:
    def __init__(self):
        self.rows = defaultdict(list)

    def add(self, name, reading, truth):
        self.rows[name].append((reading, truth))

    def show(self):
        print(f"{'':<34}{'truth':>9}{'error':>9}{'±':>9}{'held':>9}  (lengths in µm)")
        for name, rows in self.rows.items():
            factor = 1000 if rows[0][0].unit == "mm" else 1
            values = np.array([(true, one.value - true, one.plus_minus) for one, true in rows])
            values = factor * values[np.isfinite(values).all(1)]
            held = f"{np.sum(np.abs(values[:, 1]) <= values[:, 2])}/{len(values)}"
            cells = "".join(f"{one:9.3g}" for one in values.sum(0) / max(len(values), 1))
            verdicts = Counter(one.verdict for one, _ in rows if one.verdict)
            print(f"{name:<34}{cells}{held:>9} ", *(f"{n} {v}" for v, n in verdicts.items()))


def flawed(rng):
    """By name: the features, and their true deviation."""
    size, sign = rng.uniform(0.04, 0.07), rng.choice([-1, 1])
    spot = {"centre_mm": rng.uniform((-0.3, -0.3), (-0.1, -0.1)).tolist()}
    burr = {"width_mm": 5 * PIXEL, "height_mm": 3 * STEP}
    dent = PartFeature(shape="dome", width_mm=0.16, height_mm=sign * size, **spot)
    return {
        "good": (PLATE, 0),
        "pad too high": ((changed(PAD, height_mm=0.06 + size), BORE, DOME), size),
        "bore too wide": ((PAD, changed(BORE, width_mm=0.28), DOME), 0.04),
        "no bore": ((PAD, DOME), 0.05),
        "dent or bump": ((*PLATE, dent), size),
        "burr, 40 px long": (
            (*PLATE, PartFeature(length_mm=0.16, turn_deg=rng.uniform(0, 180), **burr, **spot)),
            3 * STEP,
        ),
        "burr on an edge": (
            (*PLATE, PartFeature(length_mm=0.16, centre_mm=(-0.06, 0.2), **burr)),
            3 * STEP,
        ),
        "burr, 5 px long": ((*PLATE, PartFeature(**burr, **spot)), 3 * STEP),
        "that on an edge": ((*PLATE, PartFeature(centre_mm=(-0.06, 0.2), **burr)), 3 * STEP),
    }


def deviation(rng, count, folder):
    write_stl(folder / "plate.stl", Part(distance_mm=20, features=PLATE), 2.0)
    focusrange.save_result(scan(PLATE, rng, 2)[0], folder / "good")
    against = {"nominal": str(folder / "plate.stl"), "limits": [0, LIMIT]}
    held = [
        mark("A", "flatness", box=box(0, -0.42, 0.5, 0.1)),
        mark("B", "straightness", line=line(-0.33, 0.08, -0.07, 0.08)),
        mark("C", "straightness", line=line(-0.35, 0.1, -0.35, 0.3)),
        mark("on datums", "deviation", box=box(0, 0, 0.8), datums=["A", "B", "C"], **against),
        mark(
            "good part",
            "deviation",
            box=box(0, 0.02, 0.78),
            **against | {"nominal": str(folder / "good")},
        ),
    ]
    tally = Tally()
    for _ in range(count):
        for name, (features, truth) in flawed(rng).items():
            result, _, motion = scan(features, rng, 2)
            fitted = inspect(result, [mark("STL", "deviation", box=WHOLE, **against)], np.eye(2, 3))
            for reading in (*fitted.readings, *inspect(result, held, motion).readings[3:]):
                tally.add(f"{name}, {reading.name}", reading, truth)
    tally.show()


def datums(rng, count, _):
    tally = Tally()
    for _ in range(count):
        off, inner = (complex(*rng.uniform(-0.015, 0.015, 2)) for _ in range(2))
        oval, at = rng.uniform(0, 0.03), 0.22 - 0.2j + off
        boss = PartFeature(
            shape="cylinder", centre_mm=(at.real, at.imag), width_mm=0.3, height_mm=0.05
        )
        pin = changed(
            boss, centre_mm=((at + inner).real, (at + inner).imag), width_mm=0.1, height_mm=-0.1
        )
        other = changed(BORE, centre_mm=(-0.2, -0.22), length_mm=0.2 - oval)
        ramp = PartFeature(
            shape="cone", centre_mm=(-0.2, 0.2), width_mm=0.24, height_mm=rng.uniform(0, 0.02)
        )
        lip = rng.uniform(0, 0.02)
        ledge = PartFeature(
            centre_mm=(-0.2, 0.32 + lip / 2), width_mm=0.16, length_mm=lip, height_mm=0.06
        )
        result, depth, motion = scan((PAD, BORE, boss, pin, other, ramp, ledge), rng)
        on_boss = {"box": box(0.22, -0.2, 0.4), "feature": "boss"}
        turn = complex(0.39, 0.44) / abs(complex(0.39, 0.44))
        aimed = complex(0.42, 0.02) / turn
        marks = [
            mark("A", "flatness", box=box(0, 0, 0.8, 0.06)),
            mark("straightness", "straightness", line=line(-0.33, 0.082, -0.07, 0.074)),
            mark("C", "straightness", line=line(-0.35, 0.1, -0.35, 0.3)),
            mark("straightness, a ledge", "straightness", line=line(-0.335, 0.325, -0.065, 0.325)),
            mark("roundness", "roundness", box=box(0.19, 0.22, 0.3)),
            mark("roundness, oval", "roundness", box=box(-0.2, -0.22, 0.3)),
            mark(
                "position on edges",
                "position",
                datums=["A", "straightness", "C"],
                x_mm=0.57,
                y_mm=-0.28,
                **on_boss,
            ),
            mark(
                "position on bores",
                "position",
                datums=["roundness, oval", "roundness"],
                x_mm=aimed.real,
                y_mm=aimed.imag,
                **on_boss,
            ),
            mark(
                "concentricity",
                "concentricity",
                box=box(0.22, -0.2, 0.18),
                feature="hole",
                datums=["A", "position on bores"],
            ),
            mark("parallelism", "parallelism", box=box(-0.26, 0.2, 0.07), datums=["A"]),
            mark("snapped distance", "distance", line=line(-0.33, 0.2, -0.03, 0.2), snap="both"),
        ]
        found = inspect(result, marks, motion)
        true = inspect(exactly(result, depth), marks, motion)["parallelism"].value
        truths = [0, 0, lip, 0, oval / 2, 2 * abs(off), 2 * abs(off), 2 * abs(inner), true, 0.3]
        for reading, truth in zip(found.readings[1:], truths, strict=True):
            tally.add(reading.name.replace("C", "straightness"), reading, truth)
    tally.show()


def texture(rng, count, _):
    """The truth is the same mark on the true surface."""
    tally, filters = Tally(), {"box": box(0, 0, 0.8), "s_filter_mm": 0.14}
    along = {"line": line(-0.55, 0, 0.55, 0), "l_filter_mm": 0.5}
    marks = [
        *(mark(name, "roughness", parameter=name, **filters) for name in ("Sdq", "Sdr")),
        *(mark(n, "roughness", parameter=n, box=box(0, 0, 0.8)) for n in ("Sk", "Spk", "Svk")),
        mark("RSm", "profile", parameter="RSm", **along),
        mark("Rmr", "profile", parameter="Rmr", depth_mm=0.008, reference_percent=5, **along),
    ]
    for _ in range(count):
        pitch, height = rng.uniform(0.14, 0.22), rng.uniform(0.01, 0.025)
        cusps = [
            PartFeature(
                shape="dome", centre_mm=(x, 0), width_mm=pitch, length_mm=6, height_mm=-height
            )
            for x in pitch * np.arange(-7, 8)
        ]
        dimples = [
            PartFeature(shape="dome", centre_mm=at, width_mm=0.2, height_mm=rng.normal(0, 0.008))
            for at in rng.uniform(-0.6, 0.6, (30, 2)).tolist()
        ]
        result, depth, motion = scan(cusps + dimples, rng)
        true = inspect(exactly(result, depth), marks, motion)
        for reading in inspect(result, marks, motion).readings:
            tally.add(reading.name, reading, true[reading.name].value)
    tally.show()


def gears(rng, count, folder):
    """A ring of teeth on the plate, with one dimple as its key."""
    tally = Tally()
    for _ in range(count):
        teeth, key = int(rng.integers(20, 50)), rng.uniform(0.04, 0.12)
        ring = [
            PartFeature(
                centre_mm=(0.47 * np.cos(angle), 0.47 * np.sin(angle)),
                turn_deg=np.degrees(angle),
                width_mm=0.07,
                length_mm=1.5 / teeth,
                height_mm=0.05,
            )
            for angle in np.arange(teeth) * 2 * np.pi / teeth
        ]
        gear = (*ring, changed(BORE, centre_mm=(0.15, 0.05), width_mm=key))
        write_stl(path := folder / f"{teeth}-{key}.stl", Part(distance_mm=20, features=gear), 2.0)
        one = mark("it", "deviation", box=WHOLE, nominal=str(path), limits=[0, LIMIT])
        for name, features, truth in (("good", gear, 0), ("no key", gear[:-1], 0.05)):
            result = scan(features, rng, 2)[0]
            tally.add(name, inspect(result, [one], np.eye(2, 3))["it"], truth)
    tally.show()


def optics(rng, count, folder):
    """Through the gauges' microscopes as sold, on each pair of their finishes in turn. In µm."""
    from yardstick import gauges
    from yardstick.microscope import Layer, inside, render

    pad = PartFeature(centre_mm=(-0.045, -0.035), width_mm=0.09, length_mm=0.07, height_mm=0.015)
    bore = PartFeature(shape="cylinder", centre_mm=(0.06, 0.05), width_mm=0.06, height_mm=-0.015)
    write_stl(path := folder / "block.stl", Part(distance_mm=20, features=(pad, bore)), 0.44)
    against = {"box": [8, 8, 272, 272], "nominal": str(path), "limits": [0, 0.008]}
    marks = [mark("as is", "deviation", **against)]
    marks.append(mark("width_mm", "deviation", width_mm=0.012, **against))
    tally = Tally()
    for index in range(count):
        kinds = gauges.FINISH_PAIRS[index % len(gauges.FINISH_PAIRS)]
        coats = [gauges.finish(kinds[n], rng) for n in (0, 0, 1, 0)]
        scope = replace(gauges.instrument(rng, index % 2 == 1), size=288, frames=19, top=28.0)
        turn = np.exp(2j * np.pi * rng.random())
        for name, burr in (("good", 0), ("burr", 12)):

            def part(x, y, burr=burr, coats=coats, turn=turn):
                u, v = (axis((x + 1j * y) * turn).astype("f4") for axis in (np.real, np.imag))
                on_pad = inside(np.maximum(abs(u + 45) - 45, abs(v - 35) - 35))
                on_burr = inside(np.maximum(abs(u - 50), abs(v - 50)) - 2.5)
                return [
                    Layer(0 * x - 15, gauges.dimmed(coats[0](x, y), 0.5)),
                    Layer(0 * x, coats[1](x, y), 1 - inside(np.hypot(u - 60, v + 50) - 30)),
                    Layer(0 * x + 15, coats[2](x, y), on_pad),
                    *[Layer(0 * x + burr, coats[3](x, y), on_burr)] * bool(burr),
                ]

            stack = render(part, scope, folder / f"{name}-{index}", seed=index)
            scale = {"step_mm": 0.003, "pixel_size_um": 1.0, "direction": "near-to-far"}
            for one in inspect(focusrange.process(stack, **scale), marks, np.eye(2, 3)).readings:
                tally.add(f"{name}, {one.name}", one, burr / 1000)
    tally.show()


def speed(rng, _, folder):
    """On a small result that is enlarged. Each run reads the STL anew."""
    small, zoom = scan(PLATE, rng, 2)[0], 7
    maps = ("range_class", "confidence", "uncertainty", "all_in_focus", "segments")
    large = {name: cv2.resize(getattr(small, name), None, fx=zoom, fy=zoom) for name in maps}
    shape = large["range_class"].shape
    geometry = changed(small.geometry, shape=shape, pixel_size_um=1000 * PIXEL / zoom)
    result, times = replace(small, geometry=geometry, **large), []
    for run in range(5):
        write_stl(path := folder / f"{run}.stl", Part(distance_mm=20, features=PLATE), 2.0, 630)
        marks = [mark("it", "deviation", box=[0, 0, *shape], nominal=str(path))]
        start = time.perf_counter(), time.process_time()
        reading = focusrange.inspect(result, {"measure": marks})["it"]
        times.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    wall, cpu = np.median(times, axis=0)
    triangles = (path.stat().st_size - 84) // 50
    print(f"{shape} against {triangles} triangles: {wall:.2f} s, {cpu:.2f} CPU s")
    print(f"{reading.value:.4f} ± {reading.plus_minus:.4f} mm")


def main():
    jobs = {job.__name__: job for job in (deviation, datums, texture, gears, optics, speed)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--count", type=int, default=20, help="parts of each kind")
    parser.add_argument("--seed", type=int, default=7)
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        jobs[args.job](np.random.default_rng(args.seed), args.count, Path(folder))


if __name__ == "__main__":
    main()
