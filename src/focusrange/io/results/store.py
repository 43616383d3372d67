"""A result's folder: writing it whole, amending it after an edit, and reading it back."""

import time
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from focusrange.errors import InputError
from focusrange.io.output_folder import claimed, output_folder, written_files
from focusrange.io.results import record
from focusrange.io.results.cloud import write_cloud
from focusrange.io.results.extras import EXTRAS, check_extras, extra_writers
from focusrange.io.results.picture import write_picture, write_thumbnail
from focusrange.io.results.table import write_table
from focusrange.io.tiff import read_tiff, write_tiff, write_tiff_in_bands
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.result import Original, Result, Stage
from focusrange.progress import Progress, silent

Writers = dict[str, Callable[[Path], None]]

MARKS = "marks.toml"
MAPPED_PIXELS = 50_000_000
"""The maps of a larger result are read from the disk as they are used."""

# The files that each kind of edit changes.
WITH_MARKS = {"report.html", "measurements.csv"}
WITH_CORRECTIONS = {
    *("segments.tif", record.ORIGINAL_SEGMENTS, "segments.csv", "points.ply"),
    *(EXTRAS[extra] for extra in ("objects", "mesh", "x3p")),
}
WITH_STROKES = {
    *("all_in_focus.tif", record.ORIGINAL_PICTURE, "thumbnail.jpg", "points.ply"),
    *(EXTRAS[extra] for extra in ("objects", "mesh", "jpeg", "png")),
}


def write_result(
    result: Result,
    folder: Path,
    extras: Collection[str] = (),
    inputs: record.Inputs | None = None,
    progress: Progress = silent,
    earlier_to: Path | None = None,
) -> None:
    """`earlier_to` is a folder that receives the result which this one would replace."""
    started = time.perf_counter()
    check_extras(extras, result.geometry)
    with output_folder(folder, earlier_to=earlier_to) as staging:
        marked = result if result.inspection else _with_stored_marks(result, folder)
        _run(_writers(marked, extras), staging, progress)
        timings = result.timings | {"writing": time.perf_counter() - started}
        record.write_record(staging / record.RECORD, result, inputs or record.Inputs(), timings)
    if result.inspection and not result.inspection.refusal:
        from focusrange.io.recipes.recipe_file import keep_marks

        keep_marks(folder, result.inspection.recipe)


def load_writers() -> None:
    """Load all that `write_result` needs, for a caller that has an idle core before it does."""
    from imagecodecs import deflate_crc32  # noqa: F401

    from focusrange.io.reports.result_report import load_templates

    load_templates()


def amend_result(result: Result, folder: Path, progress: Progress = silent) -> None:
    """Store a result's edits in the folder that holds it. Files that they do not touch stay."""
    with claimed(folder):
        stored, earlier = record.read_record(folder), written_files(folder)
        if (stored.created, stored.geometry.shape) != (result.created, result.geometry.shape):
            raise InputError(
                f"{folder} now holds another result, so these edits do not fit it. "
                "Open it again, or save this one to another folder."
            )
        changed = set(WITH_MARKS)
        changed |= WITH_CORRECTIONS if stored.corrections != result.corrections else set()
        changed |= WITH_STROKES if stored.strokes != result.strokes else set()
        tops = {name: Path(name).parts[0] for name in earlier}
        extras = [extra for extra, name in EXTRAS.items() if name in tops.values()]
        every = _writers(_with_stored_marks(result, folder), extras)
        writers = {name: writer for name, writer in every.items() if name in changed}
        with output_folder(folder, [name for name in tops if tops[name] not in changed]) as staging:
            _run(writers, staging, progress)
            record.write_record(staging / record.RECORD, result, stored.inputs, stored.timings)


def _with_stored_marks(result: Result, folder: Path) -> Result:
    if not (folder / MARKS).is_file():
        return result
    from focusrange.io.recipes.applying import stored_inspection

    return replace(result, inspection=stored_inspection(result, folder))


def _writers(result: Result, extras: Collection[str]) -> Writers:
    """The slowest first, to keep every core busy."""
    geometry, original = result.geometry, result.original
    write_map = partial(write_tiff, pixel_size_um=geometry.pixel_size_um)
    writers: Writers = extra_writers(result, extras)
    writers["report.html"] = partial(_write_report, result=result)
    if geometry.metric:
        writers["depth.tif"] = lambda path: write_tiff_in_bands(
            path, result.depth_bands(), geometry.shape, np.float32, geometry.pixel_size_um, "mm"
        )
    writers |= {
        "points.ply": partial(write_cloud, result=result),
        "range_class.tif": partial(write_map, image=result.range_class, value_unit="frame"),
        "confidence.tif": partial(write_map, image=result.confidence),
        "all_in_focus.tif": partial(write_picture, result=result),
        "segments.tif": partial(write_map, image=result.segments),
        "thumbnail.jpg": partial(write_thumbnail, result=result),
        record.ARRAYS: partial(record.write_arrays, result=result),
        "segments.csv": partial(write_table, result=result),
    }
    if (uncertainty := result.uncertainty) is not None:
        writers["uncertainty.tif"] = partial(write_map, image=uncertainty, value_unit="frame")
    if result.inspection:
        from focusrange.io.recipes.tables import write_measurements

        writers["measurements.csv"] = partial(write_measurements, inspections=[result.inspection])
    if original and result.corrections:
        writers[record.ORIGINAL_SEGMENTS] = partial(write_map, image=original.segments)
    if original and result.strokes:
        fused = replace(result, all_in_focus=original.all_in_focus)
        writers[record.ORIGINAL_PICTURE] = partial(write_picture, result=fused)
    return writers


def _write_report(path: Path, result: Result) -> None:
    """Its modules load while the maps are being written, and not at all for reading."""
    from focusrange.io.reports.result_report import write_report

    write_report(path, result)


def _run(writers: Writers, folder: Path, progress: Progress) -> None:
    progress("Writing", 0, len(writers))
    for done, _ in enumerate(threaded(lambda name: writers[name](folder / name), writers), 1):
        progress("Writing", done, len(writers))


def read_result(folder: Path, mapped: bool = False) -> Result:
    """`mapped` asks for maps that are read as they are used, which a very large result gets."""
    from focusrange.io.stacks.header import decoding

    stored = record.read_record(folder)
    shape = stored.geometry.shape

    def read_map(name: str) -> np.ndarray:
        with decoding(folder / name):
            image = read_tiff(folder / name, mapped or shape[0] * shape[1] > MAPPED_PIXELS)
        if image.shape[:2] != shape:
            raise InputError(f"{folder / name} is not of this result's size. Process it again.")
        return image

    names = ["range_class.tif", "confidence.tif", "segments.tif", "all_in_focus.tif"]
    names += ["uncertainty.tif"] * stored.has_uncertainty
    names += [record.ORIGINAL_SEGMENTS] * bool(stored.corrections)
    names += [record.ORIGINAL_PICTURE] * bool(stored.strokes)
    maps = dict(zip(names, threaded(read_map, names), strict=True))
    with decoding(folder / record.ARRAYS), np.load(folder / record.ARRAYS) as arrays:
        focus_curves, warps, meshes = arrays["focus_curves"], arrays["warps"], arrays.get("meshes")
        stages = [Stage(s.name, s.kind, arrays[f"stage_{n}"]) for n, s in enumerate(stored.stages)]
    original = Original(
        maps.get(record.ORIGINAL_SEGMENTS, maps["segments.tif"]),
        record.segments_of(stored.original_objects or stored.objects),
        maps.get(record.ORIGINAL_PICTURE, maps["all_in_focus.tif"]),
    )
    return Result(
        range_class=maps["range_class.tif"],
        confidence=maps["confidence.tif"],
        segments=maps["segments.tif"],
        all_in_focus=maps["all_in_focus.tif"],
        objects=record.segments_of(stored.objects),
        geometry=stored.geometry,
        settings=stored.settings,
        reference_frame=stored.reference_frame,
        source=stored.inputs.source,
        frame_names=stored.inputs.frames,
        direction_origin=stored.direction_origin,
        stages=stages,
        focus_curves=focus_curves,
        warps=warps,
        meshes=meshes,
        warnings=stored.warnings,
        timings=stored.timings,
        notes=stored.notes,
        uncertainty=maps.get("uncertainty.tif"),
        resolution_px=stored.resolution_px,
        evidence=stored.evidence,
        options=stored.inputs.options,
        icc_profile=stored.icc_profile,
        exif=stored.exif,
        channel_names=stored.channel_names,
        tiles=stored.tiles,
        created=stored.created,
        corrections=stored.corrections,
        strokes=stored.strokes,
        original=original if stored.corrections or stored.strokes else None,
    )
