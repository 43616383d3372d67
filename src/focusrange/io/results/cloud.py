"""Measured points as a binary PLY file. As in the mesh, Z points at the camera."""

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
    share = min(1.0, (MOST_POINTS / max(measured, 1)) ** 0.5)
    rows, columns = (even_indices(side, max(1, int(side * share))) for side in (height, width))
    cloud, count, step = Cloud(result), 0, max(1, BAND_POINTS // len(columns))
    with path.open("wb") as file:
        file.write(cloud.header(0))
        for first in range(0, len(rows), step):
            points, kept = cloud.grid(rows[first : first + step], columns if share < 1 else None)
            count += file.write(points[kept].data) // points.itemsize
        file.seek(0)
        file.write(cloud.header(count))


class Cloud:
    """A result's pixels as the records of a PLY file."""

    def __init__(self, result: Result) -> None:
        self.result, self.levels = result, display_range(result.all_in_focus)
        self.layout = np.dtype(
            [
                *((name, "<f4") for name in "xyz"),
                *((name, "u1") for name in ("red", "green", "blue")),
                ("segment", "<u2" if result.segments.itemsize <= 2 else "<u4"),
            ]
        )

    def grid(
        self, rows: np.ndarray, columns: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The records where rows and columns cross, by default all columns, and which to keep.

        Those are the ones that were measured, short of infinity, and are not hidden. The records
        are plain bytes, which NumPy copies several times faster than fields.
        """
        result = self.result

        def crossings(image: np.ndarray) -> np.ndarray:
            return image[rows] if columns is None else image[rows].take(columns, 1)

        across = np.arange(result.geometry.shape[1]) if columns is None else columns
        x, y, depth = result.geometry.coordinates(
            crossings(result.range_class), rows[:, None], across
        )
        colours = to_display(crossings(result.all_in_focus), self.levels).transpose(2, 0, 1)
        labels = crossings(result.segments)
        points = np.empty(labels.shape, self.layout)
        for name, value in zip(
            self.layout.names or (), (x, y, -depth, *colours, labels), strict=True
        ):
            points[name] = value
        kept = (crossings(result.confidence) >= MEASURED) & (depth < FARTHEST_MM / 2)
        return points.view(f"V{points.itemsize}").ravel(), (kept & result.is_shown(labels)).ravel()

    def header(self, count: int) -> bytes:
        """Its length does not depend on the count, which is known only at the end."""
        geometry, layout = self.result.geometry, self.layout
        padding = " " * (COUNT_DIGITS - len(str(count)))
        lines = [
            "ply",
            "format binary_little_endian 1.0",
            f"comment x (right) and y (up) in {geometry.lateral_unit}",
            f"comment z (toward the camera: minus the depth) in {geometry.depth_unit}{padding}",
            *(f"comment in doubt: {one.name}" for one in self.result.doubts if one.affects),
            f"element vertex {count}",
            *(f"property {PLY_TYPES[layout[name].str]} {name}" for name in layout.names or ()),
            "end_header",
        ]
        return "".join(f"{line}\n" for line in lines).encode()
