"""One result from overlapping stacks."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Unpack

from focusrange.api.jobs import PathLike
from focusrange.api.jobs.batches import run_all
from focusrange.api.jobs.existing_result import ExistingResult
from focusrange.api.jobs.job import Job, Plan, ProcessOptions, names_a_picture, now
from focusrange.api.jobs.sources import files_of, stamps_of
from focusrange.api.jobs.tasks import BatchTask, batch_tasks
from focusrange.errors import FocusrangeError, InputError
from focusrange.io.output_folder import claimed
from focusrange.io.results.extras import check_extras
from focusrange.io.results.loading import mapped_zeros, read_result
from focusrange.io.results.picture import check_new_picture, save_picture
from focusrange.io.results.record import Inputs
from focusrange.io.stacks import stacks_in, stored_at, time_of
from focusrange.processing.geometry import Geometry
from focusrange.processing.result import OnResult, Result
from focusrange.processing.stitching.mosaic import stitch_tiles
from focusrange.processing.stitching.tile import Tile
from focusrange.progress import Progress, silent
from focusrange.rig.area import is_area, open_area

OPEN_TILES = 28  # each holds five files open, and macOS allows 256


def stitch(
    tiles: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    scheduler: str | None = None,
    progress: Progress = silent,
    on_result: OnResult | None = None,
    **options: Unpack[ProcessOptions],
) -> Result:
    """Process overlapping stacks from a stage or a rail, and join them into one result.

    Args:
        tiles: The stacks in any order, an area from `capture_area`, or a file of several positions.
        output: The result's folder, whose `tiles/` keeps each tile's own result for the next run.
            Or a new .jpg, .png or .tif file, for the picture alone.
        scheduler: The address of a Dask cluster that sees the same paths, to process the tiles.
        on_result: Gets the result, with its verdict, before it is written.
        options: Those of `process`. Exports and a recipe apply to the whole.

    Raises:
        InputError: The tiles differ in size or scale, are seen in perspective, or do not overlap.
            A single tile that has no place is left out, and a warning names it.
    """
    given = [*map(Path, [tiles] if isinstance(tiles, str | os.PathLike) else tiles)]
    paths, folder = _expanded(given), None if output is None else Path(output)
    job = Job.of(picture_only=bool(folder and names_a_picture(folder)), **options)
    tile_job = replace(job, extras=(), recipe=None, picture_only=False)
    plans = {path: tile_job.plan(path) for path in paths}
    geometry = _check_alike([*plans.values()])
    check_extras(job.extras, geometry)
    source = _common_source(paths)
    with ExitStack() as held:
        existing = None
        if folder and job.picture_only:
            check_new_picture(folder, geometry.shape)
        elif folder:
            held.enter_context(claimed(folder))
            job.check_folder(folder, geometry)
            existing = _existing_result(folder, source, paths)
        if scheduler and not existing:
            raise InputError("A cluster keeps the tiles' results in the output folder. Name one.")
        scratch = partial(tempfile.TemporaryDirectory, ignore_cleanup_errors=True)
        store = existing.folder if existing else Path(held.enter_context(scratch()))
        tasks = [_reusing(tile_job, *task) for task in batch_tasks(paths, store / "tiles")]
        done, warnings = _process_tiles(tile_job, tasks, scheduler, progress)
        read = lru_cache(OPEN_TILES)(partial(read_result, mapped=True))
        ready = [Tile(str(p), partial(read, at), plans[p].stack.stage_mm) for p, at in done]
        _check_pictures(ready)
        store.mkdir(parents=True, exist_ok=True)
        whole = stitch_tiles(ready, partial(mapped_zeros, store), progress)
        read.cache_clear()
        unfinished = (one for one in given if is_area(one) and not open_area(one).finished)
        warnings += [f"The area {one} was not scanned to its end." for one in unfinished]
        warnings += whole.remarks
        result = job.inspected(replace(whole, source=str(source), remarks=warnings, created=now()))
        if existing:
            inputs = _inputs(source, paths[0])
            return existing.replace_keeping_edits(
                result, None, job.extras, inputs, progress, on_result
            )
        if folder:
            save_picture(folder, result)
        return result


def _expanded(given: list[Path]) -> list[Path]:
    parts = (open_area(one).tiles if is_area(one) else stacks_in(one) for one in given)
    paths = sorted({path.resolve(): path for some in parts for path in some}.values())
    if not paths:
        raise InputError("There is no whole tile to stitch. Name the stacks, or finish the area.")
    if len({time_of(path) for path in paths}) > 1:
        raise InputError(
            f"These tiles were taken at several times. Name those of one, such as {paths[0]}."
        )
    return paths


def _check_alike(plans: list[Plan]) -> Geometry:
    """Returns the first tile's geometry."""

    def described(plan: Plan) -> str:
        (rows, columns), size = plan.stack.shape, plan.geometry.pixel_size_um
        pixels = f"{columns} × {rows} pixels" + (f" of {size:.4g} µm" if size else "")
        return f"{pixels} with depth in {plan.geometry.depth_unit}"

    for plan in plans:
        refocuses = plan.scan and plan.scan.lens.focal_length_mm and not plan.geometry.pixel_size_um
        if plan.geometry.perspective or (refocuses and not plan.geometry.metric):
            raise InputError(
                f"{plan.stack.source} was taken by a lens that refocuses, whose perspective cannot "
                "be stitched. For a stage or a rail, give its step or the pixel size."
            )
        if described(plan) != described(plans[0]):
            raise InputError(
                f"{plan.stack.source} has {described(plan)}, but {plans[0].stack.source} has "
                f"{described(plans[0])}. Stitch only tiles that were taken alike."
            )
    return plans[0].geometry


def _check_pictures(tiles: list[Tile]) -> None:
    def kind(tile: Tile) -> tuple[object, ...]:
        picture = tile.read().all_in_focus
        return picture.dtype, picture.shape

    if odd := next((tile for tile in tiles if kind(tile) != kind(tiles[0])), None):
        raise InputError(
            f"{odd.source} and {tiles[0].source} differ in their channels or bit depth. "
            "Stitch only tiles that were taken alike."
        )


def _reusing(job: Job, tile: Path, output: Path) -> BatchTask:
    """A scan's own result serves if it is up to date."""
    if job.is_done(tile, tile / "result"):
        return tile, tile / "result"
    ExistingResult.in_folder(output, tile, refuse_another=True)
    return tile, output


def _process_tiles(
    job: Job, tasks: list[BatchTask], scheduler: str | None, progress: Progress
) -> tuple[list[BatchTask], list[str]]:
    """The tiles that have a result, and a warning for each that was refused."""
    outcomes = run_all(job, tasks, scheduler, progress, "Processing tiles")
    if failed := [one.error for one in outcomes if one.status == "failed"]:
        raise FocusrangeError(f"{failed[0]} Tiles that failed: {len(failed)} of {len(tasks)}.")
    refused = [one for one in outcomes if one.status == "refused"]
    if len(refused) == len(tasks):
        raise InputError(refused[0].error)
    done = [(one.stack, one.output) for one in outcomes if not one.error]
    return done, [f"Left out {one.stack}: {one.error}" for one in refused]


def _common_source(paths: list[Path]) -> Path:
    """The area, or else the folder or the file that holds all the tiles."""
    try:
        common = Path(os.path.commonpath([path.absolute() for path in paths]))
    except ValueError:  # they are on several drives
        return paths[0].absolute()
    return next((place for place in common.parents[:2] if is_area(place)), common)


def _existing_result(folder: Path, source: Path, tiles: list[Path]) -> ExistingResult:
    """Two sets of tiles may lie in one folder, and are then two samples."""
    existing = ExistingResult.in_folder(folder, source, refuse_another=True)
    stamped = {*existing.record.inputs.stamps} if existing.record else set()
    if stamped and not any(stamped & {*_files_within(source, tile)} for tile in tiles):
        return replace(existing, is_another=True)
    return existing


def _files_within(source: Path, tile: Path) -> dict[str, Path]:
    within = stored_at(source)
    return {os.path.relpath(file, within): file for file in files_of(tile).values()}


def _inputs(source: Path, tile: Path) -> Inputs:
    """One tile's files stand for all."""
    return Inputs(location=str(source.resolve()), stamps=stamps_of(_files_within(source, tile)))
