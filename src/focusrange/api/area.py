"""Scan a sample that is larger than one view: tiles on an XY stage, and one result from them."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

from focusrange.api.capture import capture
from focusrange.api.connection import RigSource, connected, settings_of
from focusrange.api.jobs import PathLike
from focusrange.api.jobs.scan_processing import OnPreview, ScanProcessing
from focusrange.api.jobs.scan_setup import ScanSetup
from focusrange.errors import InputError, PositionLost
from focusrange.processing.result import OnResult
from focusrange.processing.settings import Direction
from focusrange.progress import Progress, silent
from focusrange.rig.area import Area, is_area, open_area
from focusrange.rig.capture import tiling
from focusrange.rig.capture.area_resume import noting_a_stop, prepare_to_resume_area
from focusrange.rig.capture.recording import begin_scan
from focusrange.rig.capture.survey.tiles import survey_area
from focusrange.rig.capture.sweep import Shot, plan_sweep
from focusrange.rig.rig import Rig
from focusrange.rig.scan import Scan, claimed, is_scan, open_scan, require_vacant, resumable

if TYPE_CHECKING:
    from focusrange.calibration.model import Calibration
    from focusrange.processing.inspection.recipe import Recipe


def capture_area(
    rig: Rig | RigSource,
    folder: PathLike,
    corners: tuple[float, float, float, float] | None = None,
    *,
    overlap: float = tiling.USUAL_OVERLAP,
    frames: int | None = None,
    start: float | None = None,
    stop: float | None = None,
    calibration: "Calibration | PathLike | None" = None,
    auto: bool = False,
    adaptive: bool = False,
    average: int | None = None,
    lights: Sequence[str] | None = None,
    exposures_ms: Sequence[float] | None = None,
    objective: str | None = None,
    preset: str | None = None,
    sample: str = "",
    notes: str = "",
    operator: str = "",
    resume: bool = False,
    process: bool = False,
    direction: Direction | None = None,
    recipe: "Recipe | PathLike | None" = None,
    progress: Progress = silent,
    on_frame: Callable[[Shot], None] | None = None,
    on_preview: OnPreview | None = None,
    on_tile: Callable[[Scan], None] | None = None,
    on_result: OnResult | None = None,
    cancel: Event | None = None,
) -> Area:
    """Scan overlapping tiles into a new folder, and put the stage and the focus back.

    Args:
        corners: X0, Y0, X1 and Y1: the stage's positions at two opposite corner tiles, in its
            unit. An area that is resumed keeps its own.
        overlap: The least share of a picture that its neighbour shows too.
        process: Process each tile while the next is taken, stitch them into `folder/result`, and
            set the area's `result`.
        on_tile: Gets each tile's scan, once it is whole.

    The other arguments are those of `capture`, and hold for every tile. Where the ends are found,
    each tile sweeps only its own heights.
    """
    folder, cancel = Path(folder), cancel or Event()
    process = process or recipe is not None
    with ExitStack() as held:
        held.enter_context(claimed(folder))
        area = open_area(folder) if resume and (is_area(folder) or not folder.is_dir()) else None
        resumed = area is not None
        objective = objective or (area.manifest.objective if area else None)
        setup = ScanSetup.checked(settings_of(rig), objective, preset, average, calibration, recipe)
        calibration = setup.calibration
        if process:
            setup.require_step()
        lightings = setup.lightings(lights, exposures_ms)
        if area is None:
            require_vacant(folder)
            auto = setup.finds_its_ends(auto, start, stop, frames)

        opened = setup.applied_to(held.enter_context(connected(rig)))
        stage = opened.require_stage()
        origin, focus_origin = stage.position(), opened.position()
        if area:
            if not area.finished:
                prepare_to_resume_area(opened, stage, area)
        elif corners is None:
            raise InputError("Give the corners of the area.")
        else:
            lay = partial(
                tiling.plan_area,
                opened,
                folder,
                corners,
                overlap,
                pixel_size_um=_pixel_size_um(opened, calibration),
                cancel=cancel,
                lightings=lightings,
            )
            if auto:
                tiling.check_area(corners, overlap, stage)
                with resumable(folder):
                    manifest = survey_area(
                        opened, corners, lightings, frames, lay, progress, cancel
                    )
            else:
                manifest = lay(plan_sweep(opened, start, stop, frames))
            manifest.sample, manifest.notes, manifest.operator = sample, notes, operator
            manifest.adaptive = adaptive and not auto
            manifest.average = average or opened.settings.sweep.average
            area = Area(folder, manifest)
            if cancel.is_set():
                return area
            area.save()

        options = {"calibration": setup.named_calibration, "direction": direction}
        watchers: dict[str, Any] = {"on_frame": on_frame, "on_preview": on_preview}
        take = partial(capture, opened, calibration=calibration, cancel=cancel, **watchers)
        with _processing_aside(options if process else None, cancel) as process_aside:
            with noting_a_stop(opened, stage, area):
                finished = [process_aside, *filter(None, [on_tile])]
                _take_tiles(opened, area, take, finished, progress, cancel)
            stage.return_to(*origin, cancel)
            if area.manifest.clear_at is not None and not resumed:
                opened.return_to(focus_origin, cancel)
        if process and area.finished and not cancel.is_set():
            from focusrange.api.stitch import stitch

            stitching = ScanProcessing(
                options | {"recipe": setup.recipe}, progress, [cancel], on_result
            )
            area.result = stitching.call(stitch, area.tiles, folder / "result")
    return area


def tile_grid(
    rig: Rig, corners: tuple[float, float, float, float], overlap: float = tiling.USUAL_OVERLAP
) -> tuple[int, int]:
    """The columns and rows that an area takes if the stage's X runs across the picture.

    It takes one frame, and moves nothing.
    """
    tiling.check_area(corners, overlap, rig.require_stage())
    view = tiling.view_of(rig, rig.grab().shape, _pixel_size_um(rig, None))
    return tiling.grid(corners, view, overlap)


def _take_tiles(
    rig: Rig,
    area: Area,
    take: Callable[..., Scan],
    on_whole: Sequence[Callable[[Scan], object]],
    progress: Progress,
    cancel: Event,
) -> None:
    manifest, whole, stage = area.manifest, set(area.tiles), rig.require_stage()
    shared = ("adaptive", "average", "lightings", "sample", "notes", "operator")
    options = {name: getattr(manifest, name) for name in shared}
    sweeps = [
        one.sweep or (manifest.start, manifest.stop, manifest.frames) for one in manifest.tiles
    ]
    counts = [frames for *_, frames in sweeps]

    def report(number: int, stage_name: str, done: int, total: int) -> None:
        counts[number] = total  # a tile may add frames
        progress(stage_name, sum(counts[:number]) + done, sum(counts))

    for number, tile in enumerate(manifest.tiles):
        folder = area.folder / tile.folder
        if folder in whole:
            scan = open_scan(folder)
        else:
            if manifest.clear_at is not None:
                rig.move_to(manifest.clear_at, cancel)
            stage.move_to(tile.x, tile.y, cancel)
            if cancel.is_set():
                return
            if manifest.stage_zero[0] and not stage.referenced:
                raise PositionLost("The stage lost its position between two tiles. Home it.")
            if not is_scan(folder):
                positions = plan_sweep(rig, *sweeps[number])
                begin_scan(rig, folder, positions, extends=bool(tile.sweep), **options)
            scan = take(folder, resume=True, progress=partial(report, number))
            if not scan.manifest.finished:
                return
        for tell in on_whole:
            tell(scan)
    manifest.finished = True


@contextmanager
def _processing_aside(options: dict | None, cancel: Event) -> Iterator[Callable[[Scan], object]]:
    """One tile at a time. A tile that fails is left for the stitching to try again and to name."""
    if options is None:
        yield lambda scan: None
        return
    processing = ScanProcessing(options, silent, [cancel, failed := Event()])

    def process(scan: Scan) -> None:
        if not (processing.cancelled or (scan.folder / "result").is_dir()):
            processing.run(scan)

    with ThreadPoolExecutor(1, "tiles") as thread:
        try:
            yield lambda scan: thread.submit(process, scan)
            thread.submit(lambda: None).result()
        except BaseException:
            failed.set()
            raise


def _pixel_size_um(rig: Rig, calibration: "Calibration | None") -> float:
    if calibration and calibration.perspective:
        raise InputError(
            "This calibration is for a lens that sees in perspective, whose tiles cannot be "
            "stitched. An area needs a stage or a rail that moves the whole optic."
        )
    size = (calibration and calibration.pixel_size_um) or rig.lens.pixel_size_um
    if not size:
        raise InputError(
            "Tiles need a fixed pixel size, which a lens that refocuses does not have. "
            "For a stage or a rail, set pixel_size_um in [lens], or in its objective."
        )
    return size
