"""One picture in one file."""

from pathlib import Path
from types import ModuleType

import numpy as np

from focusrange.errors import InputError
from focusrange.io.stacks.header import Header, as_shown, decoding
from focusrange.io.stacks.limits import check_size
from focusrange.io.stacks.values import usable

TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".tf8", ".lsm", ".stk")
PHOTO_SUFFIXES = (".png", ".bmp", ".pgm", ".ppm", ".pnm", ".jp2", ".webp", ".gif", ".jpg", ".jpeg")
HEIC_SUFFIXES = (".heic", ".heif", ".hif")
RAW_SUFFIXES = (
    *(".dng", ".cr2", ".cr3", ".nef", ".nrw", ".arw", ".orf"),
    *(".rw2", ".raf", ".pef", ".srw", ".rwl", ".3fr", ".iiq"),
)
IMAGE_SUFFIXES = (*TIFF_SUFFIXES, *PHOTO_SUFFIXES, *HEIC_SUFFIXES, *RAW_SUFFIXES)
"""In order of preference, where a folder holds the same frames in several formats."""
SLOW_SUFFIXES = (*HEIC_SUFFIXES, *RAW_SUFFIXES, ".jp2")
"""Of frames that take many times longer to decode than to read back from a disk."""
_HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypmif1", b"ftypmsf1")


def read_image(path: str | Path) -> np.ndarray:
    """A grey, RGB or RGBA picture, upright and at its own bit depth. Of a TIFF, the first page."""
    return decode(Path(path), read_header(Path(path)))


def read_header(path: Path) -> Header:
    with decoding(path):
        header = _reader(path).read_header(path)
    check_size(path, header.shape)
    return header


def decode(path: Path, header: Header) -> np.ndarray:
    with decoding(path):
        pixels = as_shown(_reader(path).decode(path), header.orientation)
    if pixels.shape[:2] != header.shape:
        raise InputError(f"{path} is not of the size that its header gave. Save it again.")
    if pixels.ndim == 3 and header.channels < pixels.shape[2]:  # a grey palette, or unused alpha
        pixels = as_shown(pixels[..., : header.channels])
    return usable(path, pixels)


def is_tiff(path: Path) -> bool:
    return _first_bytes(path, 2) in (b"II", b"MM") and path.suffix.lower() not in RAW_SUFFIXES


def _first_bytes(path: Path, count: int) -> bytes:
    with decoding(path), path.open("rb") as file:
        return file.read(count)


def _reader(path: Path) -> ModuleType:
    """Each reader imports its own libraries, so a stack pays only for its format."""
    if path.suffix.lower() in RAW_SUFFIXES:
        from focusrange.io.stacks import raw

        return raw
    start = _first_bytes(path, 12)
    if start.startswith(b"\x89PNG\r\n"):
        from focusrange.io.stacks import png

        return png
    if start[4:] in _HEIC_BRANDS:
        from focusrange.io.stacks import heic

        return heic
    if is_tiff(path):
        from focusrange.io.stacks.tiff import page

        return page
    from focusrange.io.stacks import photo

    return photo
