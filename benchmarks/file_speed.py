"""The cost of decoding a frame, and of writing each default file of a result."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from focusrange import Result, save_result
from focusrange.io.reports.result_report import write_report
from focusrange.io.results.cloud import write_cloud
from focusrange.io.stacks import read_image
from focusrange.processing.geometry import Geometry
from focusrange.processing.settings import Settings

SHAPES = [(480, 512), (1536, 2048), (3072, 4096)]


def smooth_result(shape: tuple[int, int]) -> Result:
    rng = np.random.default_rng(0)
    relief = cv2.resize(rng.random((6, 8), np.float32), shape[::-1])
    picture = cv2.resize(rng.integers(0, 255, (shape[0] // 4, shape[1] // 4, 3), "u1"), shape[::-1])
    return Result(
        range_class=15 * relief,
        confidence=np.sqrt(relief),
        segments=(1 + 8 * relief).astype(np.uint16),
        all_in_focus=picture,
        objects=[],
        geometry=Geometry(shape=shape),
        settings=Settings(),
        reference_frame=8,
        source="relief",
        frame_names=[str(index) for index in range(16)],
        direction_origin="assumed",
        stages=[],
        focus_curves=np.zeros((16, 48, 64), np.float32),
        warps=np.zeros((16, 2, 3)),
    )


def milliseconds(work: Callable[[], object]) -> str:
    """The best of five, by the clock and in processor time."""
    times = []
    for _ in range(5):
        started = np.array([time.perf_counter(), time.process_time()])
        work()
        times.append(np.array([time.perf_counter(), time.process_time()]) - started)
    return "{:.0f} ({:.0f})".format(*1000 * np.min(times, 0))


def main() -> None:
    print("Milliseconds by the clock, and in brackets of processor time.\n")
    print("| Megapixels | Read JPEG | Read PNG | Read TIFF | Report | Cloud | All files |")
    print("|---" * 7 + "|")
    for shape in SHAPES:
        result = smooth_result(shape)
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            frames = [folder / f"frame.{suffix}" for suffix in ("jpg", "png", "tif")]
            for frame in frames:
                cv2.imwrite(frame, result.all_in_focus)
            works = [
                *(partial(read_image, frame) for frame in frames),
                partial(write_report, folder / "report.html", result),
                partial(write_cloud, folder / "points.ply", result),
                partial(save_result, result, folder / "result"),
            ]
            print(f"| {np.prod(shape) / 1e6:.2f} |", " | ".join(map(milliseconds, works)), "|")


if __name__ == "__main__":
    main()
