"""PNG, with a short cut for the files that OpenCV writes.

A PNG is a zlib stream of rows, each led by the number of its filter. OpenCV stores every row as
differences from the pixel on the left. libdeflate and a running sum undo that in about half of
libpng's time. Any other file goes to libpng.
"""

import struct
import zlib

import imagecodecs
import numpy as np

_SAMPLES = {0: 1, 2: 3, 4: 2, 6: 4}  # by colour type; a palette's is 3
_FROM_LEFT = 1
_PEEKED_ROWS = 8


def decode_png(data: bytes) -> np.ndarray:
    pixels = _from_differences(data)
    return imagecodecs.png_decode(data) if pixels is None else pixels


def _from_differences(data: bytes) -> np.ndarray | None:
    columns, rows, bits, colour_type, _, _, interlaced = struct.unpack_from(">IIBBBBB", data, 16)
    if bits < 8 or colour_type not in _SAMPLES or interlaced:
        return None
    row_bytes = 1 + columns * _SAMPLES[colour_type] * bits // 8
    chunks = _pixel_chunks(data)
    first_rows = zlib.decompressobj().decompress(b"".join(chunks[:8]), _PEEKED_ROWS * row_bytes)
    if set(first_rows[::row_bytes]) != {_FROM_LEFT}:
        return None
    stored = np.empty(rows * row_bytes, np.uint8)
    # The stream's checksum is verified here, so damaged pixels raise an error.
    inflated = imagecodecs.deflate_decode(b"".join(chunks), out=stored.data)
    if len(inflated) < stored.size or (stored[::row_bytes] != _FROM_LEFT).any():
        return None
    differences = stored.reshape(rows, row_bytes)[:, 1:].reshape(rows, columns, -1)
    return imagecodecs.delta_decode(differences, axis=1).view(f">u{bits // 8}")


def _pixel_chunks(data: bytes) -> list[memoryview]:
    """A chunk is its length, its name, its content and a checksum."""
    chunks, at, whole = [], 8, memoryview(data)
    while at + 8 <= len(data):
        length, name = struct.unpack_from(">I4s", data, at)
        if name == b"IDAT":
            chunks.append(whole[at + 8 : at + 8 + length])
        at += length + 12
    return chunks
