"""A result's folder: writing it whole, amending it after an edit, and reading it back."""

import os
import tempfile
import time
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from focusrange.errors import InputError
from focusrange.io.output_folder import await_swap, claimed, output_folder, written_files
from focusrange.io.results import record
from focusrange.io.results.cloud import write_cloud
from focusrange.io.results.extras import EXTRAS, check_extras, extra_writers
from focusrange.io.results.picture import write_picture, write_thumbnail
from focusrange.io.results.provenance import has_seen, provenance, revision
from focusrange.io.results.table import write_table
from focusrange.io.tiff import read_tiff, write_tiff, write_tiff_in_bands
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.result import Original, Result, StagePicture
from focusrange.progress import Progress, silent

if TYPE_CHECKING:
    from focusrange.processing.inspection.readings import Inspection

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
    marks_leave: bool = False,
) -> None:
    """`earlier_to` is a folder that receives the result which this one would replace.

    With `marks_leave`, the stored marks go there too. The marks of `result` are stored in the same
    swap as its maps, so that no kill leaves them on another pixel grid.
    """
    started = time.perf_counter()
    check_extras(extras, result.geometry)
    with claimed(folder):
        theirs: dict[str, Path | None] = {MARKS: None} if marks_leave else {}
        marks = None
        if result.inspection and not result.inspection.refusal:
            from focusrange.io.recipes import recipe_file

            if marks_leave or recipe_file.readable_marks(folder) != result.inspection.recipe:
                marks = result.inspection.recipe
                theirs = theirs or {MARKS: recipe_file.place_for_earlier_marks(folder, marks)}
        marked = result if result.inspection or marks_leave else _with_stored_marks(result, folder)
        with output_folder(folder, earlier_to=earlier_to, theirs=theirs) as staging:
            _run(_writers(marked, extras), staging, progress)
            if marks and (marks.measure or marks.level.boxes):
                recipe_file.write_recipe(
                    recipe_file.drawn_on(marks, result.geometry), staging / MARKS
                )
            timings = result.timings | {"writing": time.perf_counter() - started}
            record.write_record(staging / record.RECORD, marked, inputs or record.Inputs(), timings)
        provenance(result).revisions[folder.resolve()] = revision(folder)


def check_amendable(result: Result, folder: Path) -> record.Record:
    """The folder's record, if it is the one that this result's editor has seen. Claim it first."""
    stored = record.read_record(folder)
    remedy = "Open it again, or save this one to another folder."
    if (stored.created, stored.geometry.shape) != (result.created, result.geometry.shape):
        raise InputError(
            f"{folder} now holds another result, so these edits do not fit it. {remedy}"
        )
    if not has_seen(result, folder, stored):
        raise InputError(f"Someone else has edited {folder} since it was opened. {remedy}")
    return stored


def amend_result(result: Result, folder: Path, progress: Progress = silent) -> None:
    """Store a result's edits in the folder that holds it. Files that they do not touch stay."""
    with claimed(folder):
        stored, earlier = check_amendable(result, folder), written_files(folder)
        changed = set(WITH_MARKS)
        changed |= WITH_CORRECTIONS if stored.corrections != result.corrections else set()
        changed |= WITH_STROKES if stored.strokes != result.strokes else set()
        marked = _with_stored_marks(result, folder)
        if stored.wrong_part and not (folder / MARKS).is_file():  # no correction lifts that
            marked = replace(result, inspection=refused_inspection(result, stored.wrong_part))
            changed.remove("measurements.csv")
        tops = {name: Path(name).parts[0] for name in earlier}
        extras = [extra for extra, name in EXTRAS.items() if name in tops.values()]
        every = _writers(marked, extras)
        writers = {name: writer for name, writer in every.items() if name in changed}
        with output_folder(folder, [name for name in tops if tops[name] not in changed]) as staging:
            _run(writers, staging, progress)
            record.write_record(staging / record.RECORD, marked, stored.inputs, stored.timings)
        provenance(result).revisions[folder.resolve()] = revision(folder)


def refused_inspection(result: Result, why: str) -> "Inspection":
    """What is left of a recipe that refused a part, whose marks had no place on it."""
    from focusrange.io.recipes.applying import sample_name
    from focusrange.processing.inspection.readings import Inspection
    from focusrange.processing.inspection.recipe import Recipe

    return Inspection(sample_name(result.notes, Path(result.source)), Recipe(), (), refusal=why)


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
    """`mapped` asks for maps that are read as they are used, which a very large result gets.

    A reader takes no lock. If a swap came between its files, it reads them all again.
    """
    while True:
        await_swap(folder)
        before = revision(folder)
        try:
            result = _read(folder, stored := record.read_record(folder), mapped)
        except (InputError, OSError):
            if _is_still(folder, before):
                raise
        else:
            if _is_still(folder, before):
                provenance(result).inputs = stored.inputs
                provenance(result).revisions[folder.resolve()] = before
                return result


def _is_still(folder: Path, before: bytes | None) -> bool:
    await_swap(folder)
    return revision(folder) == before


def _read(folder: Path, stored: record.Record, mapped: bool) -> Result:
    from focusrange.io.stacks.header import decoding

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
        stages = [
            StagePicture(s.name, s.kind, arrays[f"stage_{n}"]) for n, s in enumerate(stored.stages)
        ]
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
        remarks=stored.remarks or [],
        doubts=stored.doubts,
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


def mapped_zeros(folder: Path, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """A very large map lies in a nameless file, which goes when the array does."""
    if shape[0] * shape[1] <= MAPPED_PIXELS:
        return np.zeros(shape, dtype)
    with tempfile.TemporaryFile(dir=folder) as file:
        if hasattr(os, "posix_fallocate"):  # or a full disk would end the process without a word
            os.posix_fallocate(file.fileno(), 0, int(np.prod(shape)) * np.dtype(dtype).itemsize)
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))
