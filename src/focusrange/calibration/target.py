"""From a sweep of a flat target to one point of the calibration."""

import cv2
import numpy as np
from numpy.polynomial import Polynomial

from focusrange.calibration.breathing import growth_across, magnifications, uneven_travel
from focusrange.calibration.point import Point, Sweep
from focusrange.errors import InputError
from focusrange.processing.geometry import Geometry, field_terms
from focusrange.processing.result import Result
from focusrange.processing.settings import Settings
from focusrange.processing.stack import Stack
from focusrange.progress import Progress, silent

CELLS = 24
"""Along each side of the picture. A cell's median class is one observation."""
RADII = (0.16, 0.22, 0.3, 0.4, 0.55, 0.75, 1.0)
"""The target is followed outwards from the centre. The corners lie at radius 1."""
LEAST_ERROR = 0.01
"""In steps: what a whole target's class can err by, however well its cells agree."""
END_MARGIN = 0.15
"""In steps. A peak nearer than this to an end of the sweep may really lie beyond it."""
ROUGHEST = 0.02
"""The cells' scatter on a flat target, as a share of the sweep."""


def frame_positions(stack: Stack) -> np.ndarray:
    return np.array(stack.positions or range(len(stack)), float)


def measure_target(
    stack: Stack, distance_mm: float, find_board: bool = False, progress: Progress = silent
) -> Point:
    """It is measured as any scene is, so that whatever bias that has cancels out."""
    result, travel = _reconstruct(stack, progress)
    positions, frames = frame_positions(stack), range(len(stack))
    sweep = Sweep(float(positions[0]), float(positions[-1]), len(stack))
    classes, terms = _cells(result)
    _require_peak(result, classes[terms[:, 3] <= RADII[0] ** 2], distance_mm)
    along = sweep.positions(per_step=10)
    seen = np.interp(np.interp(classes, frames, travel(positions)), travel(along), along)
    # A curved field can take the corners out of the sweep, where they would read too flat.
    seen[(classes < END_MARGIN) | (classes > len(stack) - 1 - END_MARGIN)] = np.nan

    surface, on_target, scatter = _follow_surface(seen, terms, sweep.step)
    middle = on_target[(terms[:, 3] <= RADII[0] ** 2) & np.isfinite(seen)]
    if middle.mean() < 0.7 or scatter > max(ROUGHEST * (sweep.last - sweep.first), sweep.step / 5):
        raise InputError(
            f"The target at {distance_mm:g} mm is not one flat surface in the middle of the "
            "picture. Centre it, and make it cover a quarter of the picture's width or more."
        )
    known = terms[on_target, : len(surface)]
    # Neighbouring cells err together, so that about four count as one.
    error = 2 * scatter * np.sqrt(np.linalg.pinv(known.T @ known)[0, 0])
    rim = on_target[terms[:, 3] > RADII[-3] ** 2]
    across, down, outward = np.pad(surface, (0, 4 - len(surface)))[1:].tolist()
    middle_and_sharp = travel(np.array([(sweep.first + sweep.last) / 2, surface[0]]))
    halfway, sharp = np.interp(middle_and_sharp, travel(positions), magnifications(result.warps))
    return Point(
        distance_mm=distance_mm,
        position=float(surface[0]),
        error=float(np.hypot(error, LEAST_ERROR * sweep.step)),
        sweep=sweep,
        coverage=float(on_target.mean()),
        field=(across, down, outward) if rim.mean() > 0.6 else None,
        growth=growth_across(result.warps, positions),
        magnification=float(sharp / halfway),
        square_px=_square_px(result, sharp) if find_board else None,
    )


def _reconstruct(stack: Stack, progress: Progress) -> tuple[Result, Polynomial]:
    """With the lens's travel by position. Uneven steps that passed for even would bias the peak."""
    from focusrange.processing.first_pass import FirstPass
    from focusrange.processing.pipeline import reconstruct

    # One plane hides nothing, so the direction does not matter and need not be sought.
    settings, first_pass = Settings(direction="near-to-far"), FirstPass(frames=len(stack))
    result, positions = (
        reconstruct(stack, None, settings, progress, first_pass),
        frame_positions(stack),
    )
    travel = uneven_travel(result.warps, positions)
    if travel is None:
        return result, Polynomial.identity()
    frames, axis = tuple(range(len(stack))), tuple(travel(positions).tolist())
    geometry = Geometry(shape=stack.shape, classes=frames, axis=axis)
    return reconstruct(stack, geometry, settings, progress, first_pass), travel


def _cells(result: Result) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's class, NaN where little was measured, and its 1, u, v and u² + v²."""
    shape = result.geometry.shape
    # Not every frame sees the picture's very edge.
    rows, columns = (np.linspace(0.03 * n, 0.97 * n - 1, 12 * CELLS).astype(int) for n in shape)

    def by_cell(image: np.ndarray) -> np.ndarray:
        return image.reshape(CELLS, 12, CELLS, 12).swapaxes(1, 2).reshape(CELLS**2, -1)

    grid = np.ix_(rows, columns)
    measured = by_cell(result.measured[grid])
    medians = np.ma.median(np.ma.array(by_cell(result.range_class[grid]), mask=~measured), 1)
    classes = np.where(measured.mean(1) > 0.15, medians.filled(np.nan), np.nan)
    terms = [by_cell(t).mean(1) for t in np.broadcast_arrays(*field_terms(shape, *grid))]
    return classes.astype(float), np.column_stack([np.ones(CELLS**2), *terms])


def _require_peak(result: Result, middle: np.ndarray, distance_mm: float) -> None:
    """`middle` holds the classes of the cells at the picture's centre."""
    last = len(result.frame_names) - 1
    if np.isfinite(middle).mean() >= 0.3:
        peak = float(np.nanmedian(middle))
        if END_MARGIN <= peak <= last - END_MARGIN:
            return
        at_start = peak < last / 2
    else:
        curves = result.focus_curves
        rows, columns = (slice(2 * n // 5, 3 * n // 5 + 1) for n in curves.shape[1:])
        curve = curves[:, rows, columns].mean((1, 2))
        if curve.argmax() not in (0, len(curve) - 1) or curve.max() <= 1.5 * curve.min():
            raise InputError(
                f"The target at {distance_mm:g} mm is blank, or far outside the sweep: no frame "
                "shows detail in the middle of the picture. Use a textured, well-lit target."
            )
        at_start = curve.argmax() == 0
    raise InputError(
        f"The target at {distance_mm:g} mm is outside the sweep: it is sharpest in the "
        f"{'first' if at_start else 'last'} frame. Move it further in, or widen the sweep."
    )


def _follow_surface(
    seen: np.ndarray, terms: np.ndarray, step: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """The weights of the terms, the cells that lie on that surface, and their scatter.

    A small target shows no curvature, and gets only three weights.
    """
    surface = np.array([np.nanmedian(seen[terms[:, 3] <= RADII[0] ** 2])])
    on_target = np.isfinite(seen) & (terms[:, 3] <= RADII[0] ** 2)
    for radius in (RADII[0], *RADII, RADII[-1]):
        misses = np.abs(seen - terms[:, : len(surface)] @ surface)
        scatter = 1.48 * float(np.median(misses[on_target]))
        on_target = (misses <= max(4 * scatter, 0.15 * step)) & (terms[:, 3] <= radius**2)
        count = 4 if on_target.mean() > 0.2 else 3
        surface = np.linalg.lstsq(terms[on_target, :count], seen[on_target])[0]
    return surface, on_target, scatter


def _square_px(result: Result, magnification: float) -> float | None:
    """The side of a checkerboard's square, in a frame that was focused on it."""
    from focusrange.processing.export.pictures import shrink, to_display

    grey = cv2.cvtColor(to_display(shrink(result.all_in_focus, 1600)), cv2.COLOR_RGB2GRAY)
    flags = cv2.CALIB_CB_LARGER | cv2.CALIB_CB_ACCURACY
    found, corners, layout = cv2.findChessboardCornersSBWithMeta(grey, (3, 3), flags)
    if not found:
        return None
    grid = corners.reshape(*layout.shape, 2)
    sides = [np.median(np.linalg.norm(np.diff(grid, axis=axis), axis=2)) for axis in (0, 1)]
    # A board that is turned a little away is shortened along one side only.
    return float(max(sides) * magnification * result.geometry.shape[1] / grey.shape[1])
