"""From tiles to one result: the stages, in order."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from focusrange.errors import InputError
from focusrange.processing.distortion import magnifications
from focusrange.processing.geometry import Geometry
from focusrange.processing.imaging.labels import WHOLE
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.result import PlacedTile, Result, StagePicture
from focusrange.processing.stitching.canvas import TILES_AT_ONCE, Allocate, Canvas, MosaicMaps
from focusrange.processing.stitching.depth_axis import DepthAxis
from focusrange.processing.stitching.doubts import (
    doubts_of_the_tiles,
    remarks_of_the_tiles,
    stitching_doubts,
)
from focusrange.processing.stitching.joining import joined_labels
from focusrange.processing.stitching.lens_fit import LensFit, fit_lens
from focusrange.processing.stitching.matching import Matcher
from focusrange.processing.stitching.numbering import numbered_objects
from focusrange.processing.stitching.placing import Placement, place, possible_pairs
from focusrange.processing.stitching.seams import SeamFit, even_light, level_depths
from focusrange.processing.stitching.tile import Tile
from focusrange.processing.stitching.undistorting import undistorted_tiles
from focusrange.progress import Progress, Stopwatch, silent

OVERVIEW_SIDE = 256  # of the map of the tiles, and of the grid of focus curves


def stitch_tiles(
    tiles: Sequence[Tile], allocate: Allocate = np.zeros, progress: Progress = silent
) -> Result:
    """The tiles are alike in size, scale and type of pixel. `allocate` makes the whole's maps."""
    clock = Stopwatch(progress)
    with clock.stage("Undistorting tiles"):
        tiles, matcher, lens = _through_a_perfect_lens(tiles, allocate, progress)
    first, shape = tiles[0].read(), matcher.shape
    with clock.stage("Matching tiles"):
        placement, given = place(tiles, matcher, progress), tiles
        order = _reading_order(placement, tiles)
        tiles, corners = [tiles[index] for index in order], placement.corners[order]
        corners = corners - corners[0] - np.rint(corners - corners[0]).min(0)
    with clock.stage("Levelling"):
        axis, channels = DepthAxis.of(tiles), np.atleast_3d(first.all_in_focus).shape[2]
        levels = level_depths(tiles, corners, shape, axis.classes)
        light = [even_light(tiles, corners, shape, channel) for channel in range(channels)]
        labels, supports = joined_labels(tiles, corners, shape)
        span = axis.span(levels.offsets)
    with clock.stage("Stitching"):
        most = max(int(table.max()) for table in labels)
        canvas = Canvas(shape, np.rint(corners).astype(int), first.all_in_focus, most, allocate)
        prepare = _Preparation(axis, span, levels, light, labels, corners)
        for start in range(0, len(tiles), TILES_AT_ONCE):
            some = range(len(tiles))[start : start + TILES_AT_ONCE]
            for index, maps in zip(some, threaded(prepare, some), strict=True):
                canvas.lay(index, maps)
                progress("Stitching", index + 1, len(tiles))
        canvas.fill_ragged_edges()
    planes = span[1] - span[0] + 1
    reference = int(np.clip(first.reference_frame - span[0], 0, planes - 1))
    warps = _magnifying_warps(axis, levels, span, reference, canvas.shape)
    with clock.stage("Describing"):
        geometry = _allowing_for(lens, axis.geometry(canvas.shape, span))
        resolution_px = _resolution(tiles)
        has_uncertainty = all(tile.read().uncertainty is not None for tile in tiles)
        objects = numbered_objects(
            canvas.maps, supports, geometry, resolution_px, has_uncertainty, warps
        )
        overview, focus_curves = _overview(canvas, axis, levels, span)
    matched = placement.matched[order].tolist()
    doubts = stitching_doubts(given, placement, order, levels, geometry, canvas.boxes)
    return Result(
        range_class=canvas.maps.range_class,
        confidence=canvas.maps.confidence,
        uncertainty=canvas.maps.uncertainty if has_uncertainty else None,
        segments=canvas.maps.segments,
        all_in_focus=canvas.maps.picture,
        objects=objects,
        geometry=geometry,
        settings=first.settings,
        reference_frame=reference,
        source="",
        frame_names=[f"plane {plane}" for plane in range(planes)],
        direction_origin=axis.origin,
        stages=[StagePicture("Tiles", "segments", overview)],
        focus_curves=focus_curves,
        warps=warps,
        remarks=remarks_of_the_tiles(tiles),
        doubts=(*doubts, *doubts_of_the_tiles(tiles, axis.origin)),
        timings=clock.seconds,
        notes=first.notes | (_described(lens) if lens.distortion else {}),
        resolution_px=resolution_px,
        evidence=first.evidence,
        options=first.options,
        calibration=first.calibration,
        icc_profile=first.icc_profile,
        exif=first.exif,
        channel_names=first.channel_names,
        tiles=tuple(
            PlacedTile(tile.source, row, column, -offset * axis.step, is_matched)
            for tile, (row, column), offset, is_matched in zip(
                tiles, corners.tolist(), levels.offsets.tolist(), matched, strict=True
            )
        ),
    )


def _through_a_perfect_lens(
    tiles: Sequence[Tile], allocate: Allocate, progress: Progress
) -> tuple[Sequence[Tile], Matcher, LensFit]:
    """A calibration gives the distortion. Without one, the overlaps may show it."""
    geometry, lens = tiles[0].read().geometry, LensFit()
    if not (geometry.lateral and geometry.lateral.distortion):
        matcher = Matcher(tiles, geometry.shape)
        lens = fit_lens(tiles, matcher, possible_pairs(tiles))
        if not (lens.distortion or geometry.lateral):
            return tiles, matcher, lens
    tiles = undistorted_tiles(tiles, lens.distortion, allocate, progress)
    return tiles, Matcher(tiles, tiles[0].read().geometry.shape), lens


def _allowing_for(lens: LensFit, geometry: Geometry) -> Geometry:
    """With the allowance for the distortion that is left. One that was not taken out stays within
    the tiles' own allowance, too."""
    if (left := lens.left_percent) is None:
        return geometry
    left = left if lens.distortion else min(left, geometry.allowances.distortion_percent)
    return replace(geometry, allowances=replace(geometry.allowances, distortion_percent=left))


def _described(lens: LensFit) -> dict[str, str]:
    return {
        "distortion": f"{lens.percent:+.2f}% at a tile's corner, found in the overlaps and removed"
    }


def _magnifying_warps(
    axis: DepthAxis, levels: SeamFit, span: tuple[int, int], reference: int, shape: tuple[int, int]
) -> np.ndarray:
    """They hold how the tiles' frames grow along the sweep, since a length's ± allows for that."""
    classes, scales = np.arange(span[0], span[1] + 1), []
    for index, (tile, offset) in enumerate(zip(axis.tiles, levels.offsets, strict=True)):
        own, planes = magnifications(tile.read().warps), axis.planes(index)
        order = np.argsort(planes)
        scales.append(np.interp(classes + offset, planes[order], own[order]))
    centre, usual = (np.array(shape[::-1]) - 1) / 2, np.median(scales, 0)
    return np.array([np.c_[s * np.eye(2), (1 - s) * centre] for s in usual / usual[reference]])


def _reading_order(placement: Placement, tiles: Sequence[Tile]) -> list[int]:
    """The tiles that have a place, from the top left, however they were named or listed."""
    placed = np.flatnonzero(np.isfinite(placement.corners[:, 0]))
    if len(placed) == 1 < len(tiles):
        raise InputError(
            f"Cannot place {', '.join(tile.source for tile in tiles)}: no two show the same detail "
            "in just one way. Let neighbours overlap by a tenth or more, on texture. A pattern "
            "that repeats needs the stage's true positions, and the true pixel size."
        )
    return placed[np.argsort(placement.corners[placed] @ (3.0, 1.0))].tolist()


class _Preparation:
    """Gives a tile's maps as they go onto the canvas: levelled, evenly lit and on its pixels."""

    def __init__(
        self,
        axis: DepthAxis,
        span: tuple[int, int],
        levels: SeamFit,
        light: list[SeamFit],
        labels: list[np.ndarray],
        corners: np.ndarray,
    ) -> None:
        self._axis, self._levels, self._light, self._labels = axis, levels, light, labels
        self._fractions, self._last_class = corners - np.rint(corners), span[1] - span[0]
        shape = axis.geometries[0].shape
        self._curvature = levels.field(shape) + np.float32(span[0])
        self._unshading = np.exp(-np.dstack([one.field(shape) for one in light]))

    def __call__(self, index: int) -> MosaicMaps:
        axis, levels, result = self._axis, self._levels, self._axis.tiles[index].read()
        classes = axis.classes(index, WHOLE) - self._curvature - np.float32(levels.offsets[index])
        gains = np.exp([-one.offsets[index] for one in self._light]).astype(np.float32)
        picture = self._unshading * np.tile(gains, (classes.shape[1], 1))  # long rows are faster
        picture *= np.atleast_3d(result.all_in_focus)
        # Where frames are unevenly spaced, a tile's class is not one of the whole.
        steps = np.abs(np.gradient(axis.planes(index))).astype(np.float32)
        step = (
            steps.take(np.rint(result.range_class).astype(np.intp), mode="clip")
            if np.ptp(steps) > 0.01
            else steps[0]
        )
        uncertainty = np.zeros_like(classes) if result.uncertainty is None else result.uncertainty
        maps = MosaicMaps(
            classes,
            result.confidence,
            np.sqrt((step * uncertainty) ** 2 + np.float32(levels.misfit**2)),
            self._labels[index].astype(np.uint32).take(result.segments),
            picture.reshape(result.all_in_focus.shape),
        ).shifted(self._fractions[index])
        maps.range_class.clip(0, self._last_class, out=maps.range_class)
        return maps


def _resolution(tiles: Sequence[Tile]) -> float | None:
    known = [width for tile in tiles if (width := tile.read().resolution_px)]
    return float(np.median(known)) if known else None


def _overview(
    canvas: Canvas, axis: DepthAxis, levels: SeamFit, span: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """On a coarse grid: the number of a tile that covers each place, and its focus curve there."""
    cell = max(8.0, max(canvas.shape) / OVERVIEW_SIDE)
    counts = [max(1, round(side / cell)) for side in canvas.shape]
    centres = [
        (np.arange(n) + 0.5) * side / n for n, side in zip(counts, canvas.shape, strict=True)
    ]
    classes = np.arange(span[0], span[1] + 1)
    numbers, curves = np.zeros(counts, np.uint16), np.zeros((len(classes), *counts), np.float32)
    for index, box in enumerate(canvas.boxes):
        own, inside, cells = axis.tiles[index].read().focus_curves, [], []
        for places, extent, count in zip(centres, box, own.shape[1:], strict=True):
            share = (places - extent.start) / (extent.stop - extent.start)
            inside.append(np.flatnonzero((share >= 0) & (share < 1)))
            cells.append((share[inside[-1]] * count).astype(int))
        distances = np.abs(classes[:, None] + levels.offsets[index] - axis.planes(index))
        numbers[np.ix_(*inside)] = index + 1
        curves[np.ix_(classes - span[0], *inside)] = own[np.ix_(distances.argmin(1), *cells)]
    return numbers, curves
