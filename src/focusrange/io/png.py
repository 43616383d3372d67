"""The PNG container. Each chunk is its length, its name, its content and a checksum."""

import struct
import zlib
from collections.abc import Iterator

import imagecodecs
import numpy as np

SIGNATURE = b"\x89PNG\r\n\x1a\n"
HEADER = struct.Struct(">IIBBBBB")
"""Columns, rows, bits a sample, colour type, compression, filtering and interlacing."""
SAMPLES = {0: 1, 2: 3, 4: 2, 6: 4}  # by colour type
PALETTE = 3
FROM_LEFT = 1
"""The filter that stores a row as differences from the pixel on the left."""
CHUNK_BYTES = 2**20


def encode_png(
    picture: np.ndarray, icc_profile: bytes | None = None, exif: bytes | None = None
) -> Iterator[bytes]:
    """A grey, RGB or RGBA picture of 8 or 16 bits. libdeflate packs twice as fast as libpng."""
    rows, columns = picture.shape[:2]
    samples = picture.size // (rows * columns)
    stored = np.full((rows, 1 + picture[0].nbytes), FROM_LEFT, np.uint8)
    for top in range(0, rows, 64):
        band = np.ascontiguousarray(picture[top : top + 64], picture.dtype.newbyteorder(">"))
        flat, step = band.reshape(len(band), -1).view(np.uint8), samples * picture.itemsize
        stored[top : top + 64, 1 : 1 + step] = flat[:, :step]
        np.subtract(flat[:, step:], flat[:, :-step], out=stored[top : top + 64, 1 + step :])
    notes = {
        b"iCCP": icc_profile and b"ICC profile\0\0" + zlib.compress(icc_profile),
        b"eXIf": exif and exif.removeprefix(b"Exif\0\0"),
    }
    stream = imagecodecs.deflate_encode(stored, 1)  # type: ignore[arg-type]
    return png_file((rows, columns), samples, 8 * picture.itemsize, stream, notes)


def png_file(
    shape: tuple[int, int],
    samples: int,
    bits: int,
    stream: bytes | bytearray,
    notes: dict[bytes, bytes | None] | None = None,
) -> Iterator[bytes]:
    """The pieces of a file around the zlib stream of its filtered rows."""
    colour_type = next(kind for kind, count in SAMPLES.items() if count == samples)
    yield SIGNATURE + _chunk(b"IHDR", HEADER.pack(*shape[::-1], bits, colour_type, 0, 0, 0))
    yield from (_chunk(name, content) for name, content in (notes or {}).items() if content)
    for start in range(0, len(stream), CHUNK_BYTES):
        yield _chunk(b"IDAT", stream[start : start + CHUNK_BYTES])
    yield _chunk(b"IEND", b"")


def _chunk(name: bytes, content: bytes | bytearray) -> bytes:
    checksum = imagecodecs.deflate_crc32(content, zlib.crc32(name))
    return b"".join([struct.pack(">I", len(content)), name, content, struct.pack(">I", checksum)])
