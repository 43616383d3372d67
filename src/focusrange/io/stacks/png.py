"""PNG: libpng decodes the pixels, and the header is read here."""

import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np

from focusrange.io.png import HEADER, PALETTE, SAMPLES, SIGNATURE
from focusrange.io.stacks.camera_data import ORIENTATION, read_exif
from focusrange.io.stacks.header import Header, damaged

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
    return imagecodecs.png_decode(path.read_bytes())
