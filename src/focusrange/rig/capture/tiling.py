"""Where the tiles of an area lie, and whether an unfinished area can go on."""

import math
from threading import Event

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.rig.area import Area, Tile
from focusrange.rig.axis import Axis
from focusrange.rig.capture.detail import detail, grey
from focusrange.rig.capture.resume import restore_exposure
from focusrange.rig.capture.sweep import sweep
from focusrange.rig.rig import Rig
from focusrange.rig.stages.stage import Stage

Corners = tuple[float, float, float, float]
"""X0, Y0, X1 and Y1: the stage's positions at two opposite corner tiles, in its unit."""

USUAL_OVERLAP = 0.2
OVERLAPS = (0.05, 0.75)
MOST_TILES = 2500
PROBE_FRAMES = 5
PROBE_SHARE = 0.2
"""A trial move, as a share of the picture's shorter side."""


def check_area(corners: Corners, overlap: float, stage: Stage) -> None:
    if not OVERLAPS[0] <= overlap <= OVERLAPS[1]:
        raise InputError(f"Tiles overlap by {OVERLAPS[0]} to {OVERLAPS[1]}, not by {overlap:g}.")
    stage.reachable(*corners[:2])
    stage.reachable(*corners[2:])


def grid(corners: Corners, view: tuple[float, float], overlap: float) -> tuple[int, int]:
    """The fewest columns and rows. `view` is what a picture spans along the stage's X and Y."""
    columns, rows = (
        math.ceil(abs(last - first) / (span * (1 - overlap)) - 1e-6) + 1
        for first, last, span in zip(corners[:2], corners[2:], view, strict=True)
    )
    if columns * rows > MOST_TILES:
        raise InputError(
            f"That area takes {columns} × {rows} tiles, and the most is {MOST_TILES:,}. "
            "Check that its corners are in the stage's unit, or scan it in parts."
        )
    return columns, rows


def lay_tiles(stage: Stage, corners: Corners, columns: int, rows: int) -> list[Tile]:
    """Row by row, and every row the same way, so that X has to turn back only once in each."""
    xs, ys = np.linspace(*sorted(corners[::2]), columns), np.linspace(*sorted(corners[1::2]), rows)
    return [
        Tile(f"tiles/r{row:02}_c{column:02}", *stage.reachable(x, y))
        for row, y in enumerate(ys.tolist())
        for column, x in enumerate(xs.tolist())
    ]


def probe_view(
    rig: Rig,
    stage: Stage,
    corners: Corners,
    positions: list[float],
    view: tuple[float, float],
    cancel: Event,
) -> tuple[float, float]:
    """What the picture spans along the stage's X and Y, given its width and height as `view`.

    A camera may be mounted a quarter turn from the stage, and tiles that were laid by its width
    would then not overlap. A short move within the area shows which way the picture slides. If it
    shows nothing, the shorter side counts both ways.
    """
    lows, spans = (
        np.minimum(corners[:2], corners[2:]),
        np.abs(np.subtract(corners[:2], corners[2:])),
    )
    axis, short = int(spans.argmax()), min(view)
    if spans[axis] < PROBE_SHARE * short:
        return short, short
    here = lows + spans / 2  # the corners often lie off the sample
    here[axis] -= PROBE_SHARE * short / 2
    stage.move_to(here[0], here[1], cancel)
    probes = positions[:: math.ceil(len(positions) / PROBE_FRAMES)]
    shots = list(sweep(rig, probes, cancel=cancel))
    if cancel.is_set():
        return short, short
    sharpest = max(shots, key=lambda shot: np.log(detail(shot.image, 8)[0]).mean())
    rig.move_to(sharpest.asked, cancel)
    here[axis] = min(here[axis] + PROBE_SHARE * short, lows[axis] + spans[axis])
    stage.move_to(here[0], here[1], cancel)
    before, after = grey(sharpest.image), grey(rig.grab())
    window = cv2.createHanningWindow(before.shape[::-1], cv2.CV_32F)
    slide = np.abs(cv2.phaseCorrelate(before - before.mean(), after - after.mean(), window)[0])
    expected_px = PROBE_SHARE * min(before.shape)
    if not (abs(slide.max() / expected_px - 1) < 0.1 and slide.min() < 0.2 * expected_px):
        return short, short
    return view if slide.argmax() == axis else (view[1], view[0])


def prepare_to_resume_area(rig: Rig, stage: Stage, area: Area) -> None:
    """Restore the area's exposure. Raises InputError if new tiles would not fit the old ones."""
    manifest, camera = area.manifest, rig.camera

    def refuse(cause: str) -> InputError:
        return InputError(
            f"{area.folder} cannot be resumed: {cause}. Stitch it as it is, or start anew."
        )

    for name, was, now in [
        ("camera", manifest.camera, camera.identity),
        ("pixel size", manifest.pixel_size_um, rig.lens.pixel_size_um or manifest.pixel_size_um),
        ("stage's unit", manifest.unit, stage.unit),
    ]:
        if was != now:
            raise refuse(f"its {name} was {was}, and this rig's is {now}")
    xs, ys = ([getattr(tile, name) for tile in manifest.tiles] for name in "xy")
    zs = np.linspace(manifest.start, manifest.stop, manifest.frames).tolist()
    left_at = manifest.left_at or (None, None, None)
    for name, axis, zero, planned, left in [
        ("stage", stage.x, manifest.stage_zero, xs, left_at[0]),
        ("stage", stage.y, manifest.stage_zero, ys, left_at[1]),
        ("focus drive", rig, manifest.focus_zero, zs, left_at[2]),
    ]:
        owner = rig if axis is rig else stage
        kept = zero == (owner.referenced, owner.zero_id)
        if kept and not owner.referenced:
            kept = not manifest.position_lost and _rests_at(
                axis, planned if left is None else [left]
            )
        if not kept:
            raise refuse(f"the {name} has lost the position that it counted from")
    restore_exposure(camera, manifest.exposure_ms, manifest.gain_db)


def _rests_at(axis: Axis, places: list[float]) -> bool:
    """An unreferenced drive has kept its count if it still reads a place where it was sent."""
    tolerance = max(10 * axis.drive.resolution, 1e-5 * np.ptp(axis.limits))
    return bool(np.abs(np.subtract(places, axis.position())).min() <= tolerance)
