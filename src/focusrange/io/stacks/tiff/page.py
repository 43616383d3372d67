"""One page of a TIFF."""

import mmap
from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFrame, TiffPage

from focusrange.errors import InputError
from focusrange.io.stacks.header import Header, as_shown, damaged


def read_header(path: Path) -> Header:
    with tifffile.TiffFile(path) as tiff:
        pages = len(full_size_pages(tiff)) if tiff.pages.is_multipage else 1
        return with_tagged_data(page_header(tiff.pages.first, path, pages), tiff, path)


def decode(path: Path) -> np.ndarray:
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        plain = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.MINISBLACK)
        if plain and page.compression in _LOSSLESS and page.bitspersample in (8, 16):
            # libtiff is twice as fast on the many short strips that photo editors write.
            return interpreted(imagecodecs.tiff_decode(path.read_bytes()), page)
        return page_pixels(page, path)


def full_size_pages(tiff: tifffile.TiffFile) -> list[TiffPage]:
    """Without the thumbnails that cameras and editors add. Keyence does not mark its own."""
    pages = [page.aspage() for page in tiff.pages]
    pages = [page for page in pages if not page.is_reduced and not page.is_mask] or pages[:1]
    rows, columns = pages[0].imagelength, pages[0].imagewidth
    while 2 * pages[-1].imagelength <= rows and 2 * pages[-1].imagewidth <= columns:
        pages.pop()
    return pages


def with_tagged_data(header: Header, tiff: tifffile.TiffFile, path: Path) -> Header:
    tags = tiff.pages.first.tags
    if any(name in tags for name in ("Make", "Model", "ExifTag", "Artist", "Copyright")):
        from focusrange.io.stacks.camera_data import read_tiff_exif

        header = replace(header, exif=read_tiff_exif(path))
    return replace(header, icc_profile=tags.valueof("InterColorProfile"))


def page_header(page: TiffPage, source: object, pages: int = 1) -> Header:
    if page.dtype is None or page.dtype.kind == "c" or page.photometric not in _READABLE:
        raise InputError(f"{source} is neither grey nor RGB. Save it as one of the two.")
    channels = 1 if page.samplesperpixel < 3 else min(page.samplesperpixel, 4)
    pixel_type = "uint8" if page.dtype.kind == "b" else page.dtype.name
    if (palette := _palette(page)) is not None:
        channels, pixel_type = 1 if palette.ndim == 1 else 3, "uint8"
    orientation = int(page.tags.valueof("Orientation", 1))
    return Header((page.imagelength, page.imagewidth), channels, pixel_type, orientation, pages)


def page_pixels(page: TiffPage | TiffFrame, source: object) -> np.ndarray:
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
    if max(ends) > page.parent.filehandle.size:
        raise damaged(source)
    key = page.keyframe or page.aspage()
    # JPEG's decoder turns luminance and chrominance into RGB, if they are stored together.
    through_jpeg = key.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG) and key.axes == "YXS"
    if key.photometric == PHOTOMETRIC.YCBCR and not through_jpeg:
        return _rgb_from_libtiff(page.parent.filehandle.path, page.index, key)
    return interpreted(page.asarray(maxworkers=1), key)


def _rgb_from_libtiff(path: str, index: int, key: TiffPage) -> np.ndarray:
    """libtiff knows YCbCr's coefficients and subsampling. It also flips the page, as tagged."""
    with (
        Path(path).open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        flipped = imagecodecs.tiff_decode(data, index, asrgb=True)[..., :3]
    return as_shown(flipped, (int(key.tags.valueof("Orientation", 1)) - 1) % 4 + 1)


def interpreted(stored: np.ndarray, page: TiffPage) -> np.ndarray:
    """Brightness or colour, with channels last, from the numbers that a page stores."""
    if page.axes.startswith("S"):
        stored = np.moveaxis(stored, 0, -1)
    if (palette := _palette(page)) is not None:
        return palette.take(stored, 0)
    # ImageJ marks an inverting look-up table in this way, and leaves the intensities alone.
    if page.photometric == PHOTOMETRIC.MINISWHITE and not page.parent.is_imagej:
        return -stored if stored.dtype.kind == "f" else ~stored
    return stored


def _palette(page: TiffPage) -> np.ndarray | None:
    """None also for microscope files: their palette only tints the intensities on the screen."""
    tiff = page.parent
    if page.photometric != PHOTOMETRIC.PALETTE or page.colormap is None:
        return None
    if tiff.is_imagej or tiff.is_ome or tiff.is_lsm:
        return None
    colours = (page.colormap.T >> (8 if page.colormap.max() > 255 else 0)).astype(np.uint8)
    return colours[:, 0] if (colours == colours[:, :1]).all() else colours


_LOSSLESS = (COMPRESSION.LZW, COMPRESSION.ADOBE_DEFLATE, COMPRESSION.PACKBITS)
_READABLE = (
    PHOTOMETRIC.MINISWHITE,
    PHOTOMETRIC.MINISBLACK,
    PHOTOMETRIC.RGB,
    PHOTOMETRIC.PALETTE,
    PHOTOMETRIC.YCBCR,
)
