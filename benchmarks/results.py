"""The cost of writing, exporting, opening and editing a result."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import msgspec
import numpy as np

import focusrange
from focusrange import Join, Result, Split, Stack, Stroke
from focusrange.cli.tuning import tune_process
from focusrange.io.results.extras import EXTRAS, extra_writers
from focusrange.processing.geometry import Geometry
from focusrange.processing.objects.table import describe_segments
from focusrange.processing.settings import Settings

SHAPES = [(768, 1024), (3072, 4096), (5504, 8256)]


def smooth_result(shape: tuple[int, int]) -> Result:
    """Some 40 segments, three quarters of it measured."""
    rng = np.random.default_rng(0)
    relief = cv2.resize(rng.random((6, 8), np.float32), shape[::-1])
    picture = cv2.resize(rng.integers(0, 255, (shape[0] // 4, shape[1] // 4, 3), "u1"), shape[::-1])
    confidence, geometry = np.sqrt(relief), Geometry.from_step(shape, 16, 0.1)
    geometry = msgspec.structs.replace(geometry, pixel_size_um=2.0)
    segments = (1 + 8 * relief + np.arange(shape[1]) * 5 // shape[1] * 9).astype(np.uint16)
    uncertainty = 0.1 * (1 - relief)
    return Result(
        range_class=15 * relief,
        confidence=confidence,
        uncertainty=uncertainty,
        segments=segments,
        all_in_focus=picture,
        objects=describe_segments(segments, 15 * relief, confidence, uncertainty, geometry, 3.0),
        geometry=geometry,
        settings=Settings(),
        reference_frame=8,
        source="relief",
        frame_names=[str(index) for index in range(16)],
        direction_origin="assumed",
        stages=[],
        focus_curves=np.zeros((16, 48, 64), np.float32),
        warps=np.tile(np.eye(2, 3), (16, 1, 1)),
        resolution_px=3.0,
    )


def steps(result: Result, folder: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    height, width = result.geometry.shape
    yield "Write the default files", partial(focusrange.save_result, result, folder / "result")
    for extra, name in EXTRAS.items():
        yield f"Export `{extra}`", partial(extra_writers(result, [extra])[name], folder / name)
    yield "Open", partial(focusrange.load_result, folder / "result")
    join = Join((result.objects[3].label, result.objects[4].label))
    yield "Join two segments", partial(focusrange.correct, result, [join])
    split = Split(((width / 10, 0), (width / 9, height)))
    yield "Split one", partial(focusrange.correct, result, [split])
    stack = Stack("relief", result.frame_names, (height, width), lambda _: result.all_in_focus)
    stroke = Stroke(0, ((100, 100), (600, 400)), 50)
    yield "Paint a stroke, less decoding", partial(focusrange.retouch, result, [stroke], stack)
    joined = focusrange.correct(result, [join])
    yield "Store a correction", partial(focusrange.update_result, joined, folder / "result")


def main() -> None:
    tune_process()
    rows: dict[str, list[str]] = {}
    for shape in [(192, 256), *SHAPES]:  # the first loads the modules
        with tempfile.TemporaryDirectory() as scratch:
            for name, work in steps(smooth_result(shape), Path(scratch)):
                clock, processor = time.perf_counter(), time.process_time()
                work()
                seconds = time.process_time() - processor, time.perf_counter() - clock
                rows.setdefault(name, []).append("{:.2f} ({:.2f})".format(*seconds))
    sizes = " | ".join(f"{np.prod(shape) / 1e6:.1f} MP" for shape in SHAPES)
    print(f"| Processor seconds (by the clock) | {sizes} |\n" + "|---" * 4 + "|")
    for name, cells in rows.items():
        print(f"| {name} |", " | ".join(cells[1:]), "|")


if __name__ == "__main__":
    main()
