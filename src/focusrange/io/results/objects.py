"""A mask and a point cloud for each segment."""

from pathlib import Path

import cv2
import numpy as np

from focusrange.io.results.cloud import measured_points, write_points
from focusrange.processing.imaging.pictures import encode
from focusrange.processing.result import Result


def write(path: Path, result: Result) -> None:
    """Each cloud holds every measured pixel of its segment."""
    path.mkdir()
    for segment in result.objects:
        mask = (result.segments == segment.label).view(np.uint8) * np.uint8(255)
        (path / f"segment_{segment.label:03}.png").write_bytes(encode(mask, ".png"))
        left, top, width, height = cv2.boundingRect(mask)
        points = measured_points(
            result, np.arange(top, top + height), np.arange(left, left + width)
        )
        own = points[points["segment"] == segment.label]
        write_points(path / f"segment_{segment.label:03}.ply", result, own)
