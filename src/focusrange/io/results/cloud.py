"""Measured points as a binary PLY file. As in the mesh, Z points at the camera."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from focusrange.processing.geometry import FARTHEST_MM
from focusrange.processing.imaging.pictures import display_range, even_indices, sample, to_display
from focusrange.processing.result import MEASURED, Result

MOST_POINTS = 1_000_000
BAND_POINTS = 40_000  # a band's temporaries stay in the cache
COUNT_DIGITS = 12
PLY_TYPES = {"<f4": "float", "|u1": "uchar", "<u2": "ushort", "<u4": "uint"}


def write_cloud(path: Path, result: Result) -> None:
    height, width = result.geometry.shape
    measured = height * width * float(np.mean(sample(result.confidence, 200) >= MEASURED))
    kept = min(1.0, (MOST_POINTS / max(measured, 1)) ** 0.5)
    rows, columns = (even_indices(side, max(1, int(side * kept))) for side in (height, width))

    def crossings() -> Iterator[np.ndarray]:
        for band in np.array_split(
            rows, min(len(rows), 1 + rows.size * columns.size // BAND_POINTS)
        ):
            pixels = (band[:, None] * width + columns).ravel()
            yield pixels[result.is_shown(result.segments.take(pixels))]

    write_points(path, result, crossings())


def write_points(
    path: Path,
    result: Result,
    bands: Iterable[np.ndarray],
    levels: tuple[float, float] | None = None,
) -> None:
    """Write the pixels that were measured, short of infinity. Each band holds flat indices.

    `levels` are the picture's black and white.
    """
    layout = np.dtype(
        [
            *((name, "<f4") for name in "xyz"),
            *((name, "u1") for name in ("red", "green", "blue")),
            ("segment", "<u2" if result.segments.itemsize <= 2 else "<u4"),
        ]
    )
    levels, count = levels or display_range(result.all_in_focus), 0
    with path.open("wb") as file:
        file.write(_header(result, layout, 0))
        for pixels in bands:
            points = _points(result, pixels, layout, levels)
            file.write(points.data)
            count += len(points)
        file.seek(0)
        file.write(_header(result, layout, count))


def _points(
    result: Result, pixels: np.ndarray, layout: np.dtype, levels: tuple[float, float]
) -> np.ndarray:
    pixels = pixels[result.confidence.take(pixels) >= MEASURED]
    points = np.empty(len(pixels), layout)
    if not len(pixels):
        return points
    width, picture = result.geometry.shape[1], result.all_in_focus
    row = pixels // width
    x, y, depth = result.geometry.xyz(result.range_class.take(pixels), row, pixels - row * width).T
    colours = to_display(picture.reshape(-1, *picture.shape[2:]).take(pixels, 0)[None], levels)[0]
    values = (x, y, -depth, *colours.T, result.segments.take(pixels))
    for name, value in zip(layout.names or (), values, strict=True):
        points[name] = value
    return points if depth.max() < FARTHEST_MM / 2 else points[depth < FARTHEST_MM / 2]


def _header(result: Result, layout: np.dtype, count: int) -> bytes:
    """Its length does not depend on the count, which is known only at the end."""
    geometry, padding = result.geometry, " " * (COUNT_DIGITS - len(str(count)))
    lines = [
        "ply",
        "format binary_little_endian 1.0",
        f"comment x (right) and y (up) in {geometry.lateral_unit}",
        f"comment z (toward the camera: minus the depth) in {geometry.depth_unit}{padding}",
        f"element vertex {count}",
        *(f"property {PLY_TYPES[layout[name].str]} {name}" for name in layout.names or ()),
        "end_header",
    ]
    return "".join(f"{line}\n" for line in lines).encode()
