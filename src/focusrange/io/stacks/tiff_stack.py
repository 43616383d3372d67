"""A stack in one TIFF: plain pages, or an ImageJ, OME or Micro-Manager hyperstack."""

import math
import struct
import weakref
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from threading import Lock

import numpy as np
from tifffile import TiffFile, TiffPageSeries

from focusrange.errors import InputError
from focusrange.io.stacks.file_stack import FileStack, check_alike
from focusrange.io.stacks.header import as_shown, damaged, decoding
from focusrange.io.stacks.limits import MAX_FRAMES, check_size, check_stack
from focusrange.io.stacks.microscope import scale_of
from focusrange.io.stacks.tiff_page import (
    full_size_pages,
    interpreted,
    page_header,
    page_pixels,
)

PlaneReader = Callable[[int], np.ndarray]


def open_tiff(path: Path) -> FileStack:
    with decoding(path), ExitStack() as on_failure:
        tiff = on_failure.enter_context(TiffFile(path))
        stack = _open(path, tiff)
        weakref.finalize(stack.read, on_failure.pop_all().close)
    return stack


def _open(path: Path, tiff: TiffFile) -> FileStack:
    header = page_header(tiff.pages.first, path)
    check_size(path, header.shape)
    _check_length(path, tiff)
    _check_whole(path, tiff)
    series = tiff.series[0]
    if series.kind in ("generic", "uniform") or set(series.axes) <= set("YXS"):
        planes, read_plane = _plain_pages(path, tiff)
    else:
        planes, read_plane = _plane_table(path, tiff), _series_reader(path, series)
    frames, channels = planes.shape
    check_stack(path, frames, header.shape)
    scale = scale_of(tiff, frames)
    used = 1 if header.channels > 1 else min(channels, 3)
    if used < channels:
        scale.warnings.append(f"Only the first {used} of the {channels} channels were used.")
    tiff.filehandle.set_lock(True)

    def read(index: int) -> np.ndarray:
        with decoding(f"{path}, frame {index},"):
            layers = [read_plane(int(plane)) for plane in planes[index, :used]]
        if used == 2:
            layers.append(np.zeros_like(layers[0]))
        return as_shown(np.dstack(layers) if used > 1 else layers[0], header.orientation)

    return FileStack(
        source=str(path),
        names=[f"page {plane + 1}" for plane in planes[:, 0]],
        shape=header.shape,
        read=read,
        step_mm=scale.step_mm,
        pixel_size_um=scale.pixel_size_um,
        warnings=scale.warnings,
        planes=scale.planes,
        two_channels=used == 2,
    )


def _check_length(path: Path, tiff: TiffFile) -> None:
    """Before the pages are parsed, which is slow for very many."""
    if tiff.is_imagej:
        frames = (tiff.imagej_metadata or {}).get("slices", 0)
    else:
        frames = 0 if tiff.is_ome or tiff.is_lsm else len(tiff.pages)
    if frames > MAX_FRAMES:
        check_stack(path, frames)


def _check_whole(path: Path, tiff: TiffFile) -> None:
    """tifffile reads what is left of a file that is cut short, as if it were a shorter stack."""
    if tiff.is_micromanager:  # these find their pages by an index, which _series_reader checks
        return
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    (next_page,) = struct.unpack(tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize))
    stated = (tiff.imagej_metadata or {}).get("images", 1)
    if next_page or stated * tiff.pages.first.size > sum(series.size for series in tiff.series):
        raise damaged(path)


def _plain_pages(path: Path, tiff: TiffFile) -> tuple[np.ndarray, PlaneReader]:
    pages = full_size_pages(tiff)
    names = [f"{path}, page {page.index + 1}," for page in pages]
    check_alike(names, [page_header(page, path) for page in pages])
    return np.arange(len(pages))[:, None], lambda index: page_pixels(pages[index], names[index])


def _plane_table(path: Path, tiff: TiffFile) -> np.ndarray:
    """The plane of the series at each frame (row) and channel (column)."""
    series = tiff.series[0]
    depth = len(series.shape) - len(series.keyframe.shape)
    axes, sizes = series.axes[:depth], series.shape[:depth]
    if "T" in axes and "Z" not in axes:
        raise InputError(
            f"{path} is a time series, not a focal stack: it has no Z axis. If its frames are "
            "focus planes, make them slices in Fiji (Image > Properties)."
        )
    focus = [axis for axis, name in enumerate(axes) if name != "C"]
    if len(focus) > 1 or sum("Z" in other.axes for other in tiff.series) > 1:
        raise InputError(
            f"{path} holds several stacks, such as times or positions (axes {series.axes}). "
            "Save each as a file of its own."
        )
    planes = np.arange(math.prod(sizes)).reshape(sizes)
    return np.moveaxis(planes, focus[0], 0).reshape(sizes[focus[0]], -1) if focus else planes[None]


def _series_reader(path: Path, series: TiffPageSeries) -> PlaneReader:
    key = series.keyframe
    if series.is_truncated and series.dataoffset:  # over 4 GB, ImageJ writes one page header only
        stored_type = np.dtype(key.parent.byteorder + series.dtype.char)
        start = series.dataoffset

        def read_in_place(index: int) -> np.ndarray:
            stored = np.fromfile(path, stored_type, key.size, offset=start + index * key.nbytes)
            return interpreted(stored.reshape(key.shape), key)

        return read_in_place
    pages = [page for page in series if page is not None]
    if len(pages) * key.size < series.size:
        raise InputError(
            f"{path} lacks some of its planes. Copy it again, with any files that belong to it."
        )
    one_at_a_time = Lock()

    def read_page(index: int) -> np.ndarray:
        page, name = pages[index], f"{path}, page {index + 1},"
        if page.parent is series.parent:
            return page_pixels(page, name)
        with one_at_a_time, closing(page.parent.filehandle) as other_file:  # of a multi-file OME
            other_file.open()
            return page_pixels(page, name)

    return read_page
