"""The stacks in one TIFF: plain pages, or an ImageJ, OME, Micro-Manager, LSM or STK hyperstack."""

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from threading import Lock

import numpy as np
from tifffile import TiffFile, TiffPageSeries

from focusrange.errors import InputError
from focusrange.io.stacks.camera_data import with_camera_data
from focusrange.io.stacks.channels import stack_of_channels
from focusrange.io.stacks.header import (
    as_shown,
    check_alike,
    damaged,
    decoding,
    lacks_planes,
    time_series,
)
from focusrange.io.stacks.limits import MAX_FRAMES, check_size, check_stack
from focusrange.io.stacks.parts import StackInFile
from focusrange.io.stacks.tiff.metadata import Place, TiffMetadata
from focusrange.io.stacks.tiff.page import (
    full_size_pages,
    interpreted,
    page_header,
    page_pixels,
    with_tagged_data,
)
from focusrange.processing.stack import Stack

PlaneReader = Callable[[int], np.ndarray]
_POSITION_AXES = "RPM"  # as tifffile names them: region, position and mosaic tile


def find_parts(path: Path, opened: ExitStack) -> list[StackInFile]:
    """Those with a plane in this file. Sister files may hold further positions or times."""
    return _parts(path, opened.enter_context(TiffFile(path)), with_sisters=False)


def parts_of_set(files: Sequence[Path], opened: ExitStack) -> list[StackInFile]:
    """All that a folder's files hold, if they are one multi-page TIFF and its sisters."""
    tiff = opened.enter_context(TiffFile(files[0]))
    if len(files) > 1:
        if not tiff.pages.is_multipage and [series.axes[:2] for series in tiff.series] == ["ZY"]:
            return []  # a file a frame, which go by their names
        pages = (page for series in tiff.series for page in series if page is not None)
        if {page.parent.filename for page in pages} != {file.name for file in files}:
            return []
    return _parts(files[0], tiff, with_sisters=True)


def _parts(path: Path, tiff: TiffFile, with_sisters: bool) -> list[StackInFile]:
    check_size(path, page_header(tiff.pages.first, path).shape)
    _check_length(path, tiff)
    _check_whole(path, tiff)
    metadata = TiffMetadata(tiff)
    with decoding(f"{path}, or a file that belongs with it," if tiff.is_micromanager else path):
        in_depth = [s for s in tiff.series if "Z" in s.axes and not s.keyframe.is_reduced]
    first = tiff.series[0]
    tiff.filehandle.set_lock(True)
    if not in_depth and (first.kind in ("generic", "uniform") or set(first.axes) <= set("YXS")):
        return [StackInFile(partial(_open_plain, path, metadata))]
    parts, positions = [], 0
    for series in in_depth or [first]:
        table = _plane_table(path, series)
        for time, position in np.ndindex(table.shape[:2]):
            planes = table[time, position]
            if with_sisters or _has_plane_here(series, planes):
                place = Place(series, time, position, planes)
                label = series.name if len(in_depth) > 1 else ""
                opener = partial(_open_place, path, metadata, place)
                parts.append(StackInFile(opener, time, positions + position, label))
        positions += table.shape[1]
    return parts


def _check_length(path: Path, tiff: TiffFile) -> None:
    """Before the pages are parsed, which is slow for very many."""
    if tiff.is_imagej:
        frames = (tiff.imagej_metadata or {}).get("slices", 0)
    elif tiff.is_ome or tiff.is_lsm or tiff.is_micromanager or tiff.is_shaped:
        frames = 0
    else:
        frames = len(tiff.pages)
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


def _plane_table(path: Path, series: TiffPageSeries) -> np.ndarray:
    """The series' page at each time, position, frame and channel, as an array of four axes."""
    depth = len(series.shape) - len(series.keyframe.shape)
    axes, sizes = series.axes[:depth], series.shape[:depth]
    if "T" in axes and "Z" not in axes:
        raise time_series(path)
    unknown = [axis for axis, name in enumerate(axes) if name not in "TZC" + _POSITION_AXES]
    if len(unknown) > 1 and "Z" not in axes:
        raise InputError(
            f"{path} has several axes, and does not say which is Z (axes {series.axes}). "
            "Save it from Fiji as a hyperstack."
        )

    def among(names: str) -> list[int]:
        return [axis for axis, name in enumerate(axes) if name in names]

    positions, focus = among(_POSITION_AXES), among("Z")
    groups = [among("T"), positions + unknown if focus else positions, focus or unknown, among("C")]
    table = np.arange(math.prod(sizes)).reshape(sizes).transpose([a for g in groups for a in g])
    return table.reshape([math.prod(sizes[axis] for axis in group) for group in groups])


def _has_plane_here(series: TiffPageSeries, planes: np.ndarray) -> bool:
    if not series.is_multifile:
        return series.keyframe.parent is series.parent
    pages = (series[int(plane)] for plane in planes.flat)
    return any(page is not None and page.parent is series.parent for page in pages)


def _open_plain(path: Path, metadata: TiffMetadata, source: str) -> Stack:
    pages = full_size_pages(metadata.tiff)
    names = [f"page {page.index + 1}" for page in pages]
    headers = [page_header(page, path) for page in pages]
    check_alike([f"{path}, {name}," for name in names], headers)
    header = with_tagged_data(headers[0], metadata.tiff, path)

    def read_channels(index: int) -> Iterator[np.ndarray]:
        yield as_shown(page_pixels(pages[index], f"{path}, {names[index]},"), header.orientation)

    scale = metadata.scale_of_pages(pages)
    stack = stack_of_channels(source, names, header.shape, read_channels, [None], scale)
    return with_camera_data(stack, [header])


def _open_place(path: Path, metadata: TiffMetadata, place: Place, source: str) -> Stack:
    series, planes = place.series, place.planes
    header = with_tagged_data(page_header(series.keyframe, path), metadata.tiff, path)
    check_stack(source, len(planes), header.shape)
    read_plane = _series_reader(path, series, planes, source)
    # An LSM keeps a frame's channels in one page, as others keep red, green and blue.
    in_one_page = "C" in series.axes[-len(series.keyframe.shape) :]

    def read_channels(index: int) -> Iterator[np.ndarray]:
        for plane in planes[index]:
            pixels = read_plane(int(plane))
            for channel in np.moveaxis(pixels, -1, 0) if in_one_page else [pixels]:
                yield as_shown(channel, header.orientation)

    channels = series.keyframe.samplesperpixel if in_one_page else planes.shape[1]
    stack = stack_of_channels(
        source,
        [f"page {plane + 1}" for plane in planes[:, 0]],
        header.shape,
        read_channels,
        metadata.channel_names(place, channels),
        metadata.scale_at(place),
        colour=header.channels > 1 and not in_one_page,
    )
    return with_camera_data(stack, [header])


def _series_reader(
    path: Path, series: TiffPageSeries, planes: np.ndarray, source: str
) -> PlaneReader:
    key = series.keyframe
    if series.is_truncated and series.dataoffset:  # one page header only: STK, and ImageJ over 4 GB
        stored_type = np.dtype(key.parent.byteorder + series.dtype.char)
        start = series.dataoffset

        def read_in_place(index: int) -> np.ndarray:
            stored = np.fromfile(path, stored_type, key.size, offset=start + index * key.nbytes)
            return interpreted(stored.reshape(key.shape), key)

        return read_in_place
    found = {int(plane): series[int(plane)] for plane in planes.flat if plane < len(series)}
    pages = {plane: page for plane, page in found.items() if page and page.databytecounts[0]}
    if len(pages) < planes.size:
        raise lacks_planes(source)
    one_at_a_time = Lock()

    def read_page(index: int) -> np.ndarray:
        page, name = pages[index], f"{path}, page {index + 1},"
        if page.parent is series.parent:
            return page_pixels(page, name)
        with one_at_a_time, closing(page.parent.filehandle) as sister:
            sister.open()
            return page_pixels(page, name)

    return read_page
