"""The surface as X3P (ISO 25178-72): heights in metres on a regular grid."""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import x3pio

from focusrange import __version__
from focusrange.processing.geometry import FARTHEST_MM
from focusrange.processing.result import Result


def write(path: Path, result: Result) -> None:
    """Height grows toward the camera. NaN marks what was not measured, or not calibrated."""
    geometry, depth = result.geometry, result.depth
    assert depth is not None
    trusted = result.measured & geometry.in_range(result.range_class) & (depth < FARTHEST_MM / 2)
    if geometry.pixel_size_um:
        spacing_mm, depth = geometry.pixel_size_um / 1000, np.where(trusted, depth, np.nan)
    else:
        spacing_mm, depth = _without_perspective(result, depth, trusted)
    metadata = x3pio.Metadata(
        date=datetime.now(UTC),
        instrument=x3pio.Instrument("focusrange", "depth from focus", "none", __version__),
        probing_system=x3pio.ProbingSystem(x3pio.ProbingType.NON_CONTACTING, "focus variation"),
        comment="Height is minus the depth. Unmeasured points are NaN.",
    )
    x3pio.write(
        path,
        depth[::-1].astype(np.float64) / -1000,  # Y grows upward
        x_scale=spacing_mm / 1000,
        y_scale=spacing_mm / 1000,
        metadata=metadata,
        revision=x3pio.Revision.ISO5436_2000,  # the one that every reader accepts
    )


def _without_perspective(
    result: Result, depth: np.ndarray, trusted: np.ndarray
) -> tuple[float, np.ndarray]:
    """Drop each point into the cell under it, where the nearest stays.

    A cell is as wide as a pixel on the farthest surface, which so is covered without holes.
    """
    height, width = depth.shape
    far = np.percentile(depth[trusted] if trusted.any() else depth, 99)
    spacing_mm = float(result.geometry.pixel_size(far))
    row, column = np.nonzero(trusted)
    x, y, z = result.geometry.xyz(result.range_class[trusted], row, column).T
    row = np.rint((height - 1) / 2 - y / spacing_mm).astype(int)
    column = np.rint((width - 1) / 2 + x / spacing_mm).astype(int)
    inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
    nearest = np.full(depth.size, np.inf)
    np.minimum.at(nearest, (row * width + column)[inside], z[inside])
    return spacing_mm, np.where(nearest < np.inf, nearest, np.nan).reshape(depth.shape)
