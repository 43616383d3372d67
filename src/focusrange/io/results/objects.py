"""A mask and a point cloud for each segment."""

import struct
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from focusrange.io.results.cloud import write_points
from focusrange.processing.imaging.pictures import display_range
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.labels import Box, bounding_boxes
from focusrange.processing.result import Result

BAND_ROWS = 16
ADLER_MODULUS = 65521


def write(path: Path, result: Result) -> None:
    """Each cloud holds every measured pixel of its segment. The work stays within its box."""
    path.mkdir()
    boxes, levels = bounding_boxes(result.segments), display_range(result.all_in_focus)
    width = result.geometry.shape[1]

    def pixels_of(label: int) -> Iterator[np.ndarray]:
        rows, columns = boxes[label]
        step = max(1, 50_000 // (columns.stop - columns.start))
        for top in range(rows.start, rows.stop, step):
            row, column = np.nonzero(result.segments[top : top + step, columns] == label)
            yield (row + top) * width + (column + columns.start)

    def write_one(label: int) -> None:
        name = path / f"segment_{label:03}"
        name.with_suffix(".png").write_bytes(_mask(result.segments, label, boxes[label]))
        write_points(name.with_suffix(".ply"), result, pixels_of(label), levels)

    list(threaded(write_one, [one.label for one in result.shown if one.label in boxes]))


def _mask(segments: np.ndarray, label: int, box: Box) -> bytes:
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
            checksum = zlib.adler32(band.data, checksum)
        else:  # over zeros, Adler's first sum stands still and the second grows by it
            blocks.append(_deflated_zeros(shape[0] * shape[1]))
            second, first = divmod(checksum, 2**16)
            checksum = (second + shape[0] * shape[1] * first) % ADLER_MODULUS * 2**16 + first
    pixels = b"".join([*blocks, b"\x03\x00", struct.pack(">I", checksum)])  # an empty last block
    header = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (b"IHDR" + header, b"IDAT" + pixels, b"IEND")
    )


def _deflated(content: memoryview | bytes) -> bytes:
    """Blocks that refer to nothing before them, and so can follow any others."""
    deflater = zlib.compressobj(1, wbits=-15, strategy=zlib.Z_RLE)
    return deflater.compress(content) + deflater.flush(zlib.Z_FULL_FLUSH)


@cache
def _deflated_zeros(count: int) -> bytes:
    return _deflated(bytes(count))
