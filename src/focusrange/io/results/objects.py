"""A mask and a point cloud for each segment."""

import struct
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from imagecodecs import deflate_adler32

from focusrange.io.png import png_file
from focusrange.io.results.cloud import BAND_POINTS, Cloud
from focusrange.processing.imaging.labels import Slices, bounding_boxes
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.result import Result

BAND_ROWS = 16
ADLER_MODULUS = 65521
HELD_POINTS = 1_000_000  # before they are added to their files


def write(path: Path, result: Result) -> None:
    """Each cloud holds every measured pixel of its segment."""
    path.mkdir()
    boxes = bounding_boxes(result.segments)
    names = {one.label: path / f"segment_{one.label:03}" for one in result.shown}
    names = {label: name for label, name in names.items() if label in boxes}

    def write_mask(label: int) -> None:
        mask = _mask(result.segments, label, boxes[label])
        names[label].with_suffix(".png").write_bytes(mask)

    list(threaded(write_mask, names))
    _write_clouds({label: name.with_suffix(".ply") for label, name in names.items()}, result)


def _write_clouds(files: dict[int, Path], result: Result) -> None:
    """One pass over the picture serves all segments, however their boxes overlap."""
    cloud, counts = Cloud(result), dict.fromkeys(files, 0)
    for file in files.values():
        file.write_bytes(cloud.header(0))
    for held in _points_by_segment(cloud, result.geometry.shape):
        for label in held.keys() & files.keys():
            with files[label].open("ab") as opened:
                opened.writelines(points.data for points in held[label])
            counts[label] += sum(map(len, held[label]))
    for label, file in files.items():
        with file.open("r+b") as opened:
            opened.write(cloud.header(counts[label]))


def _points_by_segment(
    cloud: Cloud, shape: tuple[int, int]
) -> Iterator[dict[int, list[np.ndarray]]]:
    step = max(1, BAND_POINTS // shape[1])

    def sorted_points(top: int) -> dict[int, list[np.ndarray]]:
        found: dict[int, list[np.ndarray]] = {}
        for first in range(top, min(top + rows_held, shape[0]), step):
            points, kept = cloud.grid(np.arange(first, min(first + step, shape[0])))
            pixels = np.flatnonzero(kept)
            labels = cloud.result.segments[first : first + step].take(pixels)
            order = labels.argsort(kind="stable")
            points, labels = points.take(pixels.take(order)), labels.take(order)
            starts = np.flatnonzero(np.r_[len(labels) > 0, labels[1:] != labels[:-1]])
            for label, run in zip(
                labels[starts].tolist(), np.split(points, starts)[1:], strict=True
            ):
                found.setdefault(label, []).append(run)
        return found

    rows_held = step * (HELD_POINTS // BAND_POINTS)
    return threaded(sorted_points, range(0, shape[0], rows_held))


def _mask(segments: np.ndarray, label: int, box: Slices) -> bytes:
    """A grey PNG of the whole grid, 255 on the segment.

    An encoder would take as long over a speck as over the whole picture. Here a band of empty rows
    is compressed once, and repeated.
    """
    (height, width), (rows, columns) = segments.shape, box
    blocks, checksum = [b"\x78\x01"], 1
    for top in range(0, height, BAND_ROWS):
        shape = min(BAND_ROWS, height - top), 1 + width  # a row starts with its filter, 0 for none
        if rows.start < top + BAND_ROWS and top < rows.stop:
            band = np.zeros(shape, np.uint8)
            inside = segments[top : top + BAND_ROWS, columns] == label
            band[:, 1:][:, columns] = inside.view(np.uint8) * np.uint8(255)
            blocks.append(_deflated(band.data))
            checksum = deflate_adler32(band.tobytes(), checksum)
        else:  # over zeros, Adler's first sum stands still and the second grows by it
            blocks.append(_deflated_zeros(shape[0] * shape[1]))
            second, first = divmod(checksum, 2**16)
            checksum = (second + shape[0] * shape[1] * first) % ADLER_MODULUS * 2**16 + first
    pixels = b"".join([*blocks, b"\x03\x00", struct.pack(">I", checksum)])  # an empty last block
    return b"".join(png_file((height, width), 1, 8, pixels))


def _deflated(content: memoryview | bytes) -> bytes:
    """Blocks that refer to nothing before them, and so can follow any others."""
    deflater = zlib.compressobj(1, wbits=-15, strategy=zlib.Z_RLE)
    return deflater.compress(content) + deflater.flush(zlib.Z_FULL_FLUSH)


@cache
def _deflated_zeros(count: int) -> bytes:
    return _deflated(bytes(count))
