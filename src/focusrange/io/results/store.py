"""A result's folder: writing it whole, and reading it back."""

import time
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

import numpy as np

from focusrange.errors import InputError
from focusrange.io.output_folder import output_folder
from focusrange.io.reports.result_report import write_report
from focusrange.io.results import record
from focusrange.io.results.cloud import write_cloud
from focusrange.io.results.extras import check_extras, extra_writers
from focusrange.io.results.table import write_table
from focusrange.io.tiff import read_tiff, write_tiff
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.result import Result, Stage
from focusrange.progress import Progress, silent


def write_result(
    result: Result,
    folder: Path,
    extras: Collection[str] = (),
    inputs: record.Inputs | None = None,
    progress: Progress = silent,
) -> None:
    started = time.perf_counter()
    check_extras(extras, result.geometry)
    inputs = inputs or record.Inputs(options=result.options)
    picture = partial(write_tiff, pixel_size_um=result.geometry.pixel_size_um)
    writers: dict[str, Callable[[Path], None]] = {  # the slowest first, to keep every core busy
        **extra_writers(result, extras),
        "report.html": partial(write_report, result=result, options=inputs.options),
        "points.ply": partial(write_cloud, result=result),
        "range_class.tif": partial(picture, image=result.range_class, value_unit="frame"),
        "confidence.tif": partial(picture, image=result.confidence),
        "all_in_focus.tif": partial(picture, image=result.all_in_focus),
        "segments.tif": partial(picture, image=result.segments),
        record.ARRAYS: partial(record.write_arrays, result=result),
        "segments.csv": partial(write_table, result=result),
    }
    if result.depth is not None:
        writers["depth.tif"] = partial(picture, image=result.depth, value_unit="mm")
    if result.uncertainty is not None:
        writers["uncertainty.tif"] = partial(picture, image=result.uncertainty, value_unit="frame")
    with output_folder(folder) as staging:
        progress("Writing", 0, len(writers))
        for done, _ in enumerate(threaded(lambda name: writers[name](staging / name), writers), 1):
            progress("Writing", done, len(writers))
        timings = result.timings | {"writing": time.perf_counter() - started}
        record.write_record(staging / record.RECORD, result, inputs, timings)


def read_result(folder: Path) -> Result:
    from focusrange.io.stacks.header import decoding

    stored = record.read_record(folder)

    def read_map(name: str) -> np.ndarray:
        with decoding(folder / name):
            image = read_tiff(folder / name)
        if image.shape[:2] != stored.geometry.shape:
            raise InputError(f"{folder / name} is not of this result's size. Process it again.")
        return image

    with decoding(folder / record.ARRAYS), np.load(folder / record.ARRAYS) as arrays:
        focus_curves, warps = arrays["focus_curves"], arrays["warps"]
        stages = [Stage(s.name, s.kind, arrays[f"stage_{n}"]) for n, s in enumerate(stored.stages)]
    return Result(
        range_class=read_map("range_class.tif"),
        confidence=read_map("confidence.tif"),
        segments=read_map("segments.tif"),
        all_in_focus=read_map("all_in_focus.tif"),
        objects=stored.segments(),
        geometry=stored.geometry,
        settings=stored.settings,
        reference_frame=stored.reference_frame,
        source=stored.inputs.source,
        frame_names=stored.inputs.frames,
        direction_origin=stored.direction_origin,
        stages=stages,
        focus_curves=focus_curves,
        warps=warps,
        warnings=stored.warnings,
        timings=stored.timings,
        notes=stored.notes,
        uncertainty=read_map("uncertainty.tif") if stored.has_uncertainty else None,
        resolution_px=stored.resolution_px,
        evidence=stored.evidence,
        options=stored.inputs.options,
        icc_profile=stored.icc_profile,
        exif=stored.exif,
        channel_names=stored.channel_names,
    )
