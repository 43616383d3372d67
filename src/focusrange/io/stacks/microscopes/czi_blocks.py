"""One block of a CZI file, alone.

Zeiss's library paints all the blocks in a region over each other, so it cannot give a tile
without its neighbours' edges. Those were taken from another place, and often at another Z.
"""

import struct
from pathlib import Path

import imagecodecs
import numpy as np

_SEGMENT_HEADER = 32
_DIRECTORY_POINTER = _SEGMENT_HEADER + 52
_PLAIN, _JPEG_XR, _ZSTD, _ZSTD_WITH_HEADER = 0, 4, 5, 6
_TYPES = {0: "u1", 1: "<u2", 2: "<f4", 3: "u1", 4: "<u2", 8: "<f4"}  # grey, then blue, green, red
_ENTRY = struct.Struct("<2xiq4xi6xi")  # pixel type, offset, compression and the count of its axes
_AXIS_BYTES = 20


def block_offsets(path: Path) -> list[int]:
    """Where each block lies in the file, in the order in which the library counts them."""
    offsets = []
    with path.open("rb") as file:
        file.seek(_DIRECTORY_POINTER)
        file.seek(int.from_bytes(file.read(8), "little") + _SEGMENT_HEADER)
        for _ in range(int.from_bytes(file.read(128)[:4], "little")):
            _, offset, _, axes = _ENTRY.unpack(file.read(_ENTRY.size))
            file.read(axes * _AXIS_BYTES)
            offsets.append(offset)
    return offsets


def read_block(path: Path, offset: int, shape: tuple[int, int]) -> np.ndarray:
    """Rows, columns, and one grey sample or blue, green and red."""
    with path.open("rb") as file:
        file.seek(offset + _SEGMENT_HEADER)
        metadata_bytes, _, pixel_bytes = struct.unpack("<iiq", file.read(16))
        pixel_type, _, compression, axes = _ENTRY.unpack(file.read(_ENTRY.size))
        header_bytes = max(16 + _ENTRY.size + axes * _AXIS_BYTES, 256)
        file.seek(offset + _SEGMENT_HEADER + header_bytes + metadata_bytes)
        data: bytes | bytearray = file.read(pixel_bytes)
    if compression == _JPEG_XR:
        return imagecodecs.jpegxr_decode(data).reshape(*shape, -1)[..., ::-1]
    if compression == _ZSTD_WITH_HEADER:
        header, data = data[: data[0]], imagecodecs.zstd_decode(data[data[0] :])
        if header[1:] == b"\1\1":  # all the low bytes come first, then all the high ones
            data = np.stack(np.split(np.frombuffer(data, np.uint8), 2), -1).tobytes()
    elif compression == _ZSTD:
        data = imagecodecs.zstd_decode(data)
    elif compression != _PLAIN:
        raise ValueError(f"Unknown compression {compression}")
    return np.frombuffer(data, _TYPES[pixel_type]).reshape(*shape, -1).copy()
