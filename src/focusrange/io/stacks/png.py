"""PNG, with a short cut for the files that OpenCV and focusrange write.

A PNG is a zlib stream of rows, each led by the number of its filter. OpenCV stores every row as
differences from the pixel on the left. libdeflate and a running sum undo that in about half of
libpng's time. Any other file goes to libpng.
"""

import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np

from focusrange.io.png import FROM_LEFT, HEADER, PALETTE, SAMPLES, SIGNATURE
from focusrange.io.stacks.camera_data import ORIENTATION, read_exif
from focusrange.io.stacks.header import Header, damaged

_PEEKED_ROWS = 8
_MOST_NOTE_BYTES = 2**24


def read_header(path: Path) -> Header:
    """Loading Pillow for this would take as long as decoding a frame or two."""
    chunks = _leading_chunks(path)
    columns, rows, bits, colour_type, *_ = HEADER.unpack(chunks[b"IHDR"])
    if colour_type == PALETTE:
        colours = np.frombuffer(chunks[b"PLTE"], np.uint8).reshape(-1, 3)
        channels = 1 if (colours == colours[:, :1]).all() else 3
    else:
        channels = SAMPLES[colour_type] if SAMPLES[colour_type] > 2 else 1
    exif = read_exif(chunks[b"eXIf"]) if b"eXIf" in chunks else None
    return Header(
        (rows, columns),
        channels,
        "uint16" if bits == 16 else "uint8",
        exif.get(ORIENTATION, 1) if exif else 1,
        exif=exif,
        icc_profile=_profile(chunks.get(b"iCCP", b"")),
    )


def _leading_chunks(path: Path) -> dict[bytes, bytes]:
    """Those before the pixels that say how to show them."""
    chunks = {}
    with path.open("rb") as file:
        file.seek(len(SIGNATURE))
        while (lead := struct.unpack(">I4s", file.read(8)))[1] != b"IDAT":
            length, name = lead
            if name not in (b"IHDR", b"PLTE", b"eXIf", b"iCCP") or length > _MOST_NOTE_BYTES:
                file.seek(length + 4, 1)
                continue
            chunks[name] = file.read(length)
            if zlib.crc32(name + chunks[name]) != int.from_bytes(file.read(4)):
                raise damaged(path)
    return chunks


def _profile(chunk: bytes) -> bytes | None:
    """It follows its name and a byte for its compression. A damaged one counts as none."""
    try:
        packed = chunk.partition(b"\0")[2][1:]
        return zlib.decompressobj().decompress(packed, _MOST_NOTE_BYTES) or None
    except zlib.error:
        return None


def decode(path: Path) -> np.ndarray:
    data = path.read_bytes()
    pixels = _from_differences(data)
    return imagecodecs.png_decode(data) if pixels is None else pixels


def _from_differences(data: bytes) -> np.ndarray | None:
    columns, rows, bits, colour_type, _, _, interlaced = HEADER.unpack_from(data, 16)
    if bits < 8 or colour_type not in SAMPLES or interlaced:
        return None
    row_bytes = 1 + columns * SAMPLES[colour_type] * bits // 8
    chunks = _pixel_chunks(data)
    first_rows = zlib.decompressobj().decompress(b"".join(chunks[:8]), _PEEKED_ROWS * row_bytes)
    if set(first_rows[::row_bytes]) != {FROM_LEFT}:
        return None
    stored = np.empty(rows * row_bytes, np.uint8)
    # The stream's checksum is verified here, so damaged pixels raise an error.
    inflated = imagecodecs.deflate_decode(b"".join(chunks), out=stored.data)
    if len(inflated) < stored.size or (stored[::row_bytes] != FROM_LEFT).any():
        return None
    differences = stored.reshape(rows, row_bytes)[:, 1:].reshape(rows, columns, -1)
    return imagecodecs.delta_decode(differences, axis=1).view(f">u{bits // 8}")


def _pixel_chunks(data: bytes) -> list[memoryview]:
    chunks, at, whole = [], 8, memoryview(data)
    while at + 8 <= len(data):
        length, name = struct.unpack_from(">I4s", data, at)
        if name == b"IDAT":
            chunks.append(whole[at + 8 : at + 8 + length])
        at += length + 12
    return chunks
