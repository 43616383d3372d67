"""OME-Zarr 0.1 to 0.5, through the optional zarr: an image, a series of them, or a plate."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import Any, cast

import numpy as np

from focusrange.io.lengths import mm_per
from focusrange.io.stacks.channels import stack_of_channels
from focusrange.io.stacks.header import needing_extra, time_series
from focusrange.io.stacks.name_axes import natural
from focusrange.io.stacks.parts import StackInFile
from focusrange.io.stacks.scale import MM_PER_UM, Scale
from focusrange.processing.stack import Stack

with needing_extra("OME-Zarr", "zarr"):
    import zarr

SLAB_BYTES = 256 * 2**20


class _Image:
    """The finest level of a pyramid."""

    def __init__(self, group: "zarr.Group") -> None:
        self.label, self.metadata = group.path, _metadata(group)
        written = cast("dict[str, Any]", group.attrs.get("ome_writers", {}))
        self.frame_notes: list[dict[str, Any]] = written.get("frame_metadata", [])
        self.from_pymmcore_plus = "pymmcore_plus" in group.attrs
        pyramid = self.metadata["multiscales"][0]
        level = pyramid["datasets"][0]
        self.array = cast("zarr.Array[Any]", group[level["path"]])
        axes = [a if isinstance(a, dict) else {"name": a} for a in pyramid.get("axes", "tczyx")]
        letters = {"time": "t", "channel": "c"}
        names = [letters.get(axis.get("type", ""), axis["name"].lower()) for axis in axes]
        self.sizes = dict(zip(names, self.array.shape, strict=True))
        voxel, origin = np.ones(len(names)), np.zeros(len(names))
        for owner in (level, pyramid):
            for transform in owner.get("coordinateTransformations") or []:
                factor = np.array(transform.get("scale", 1))
                voxel, origin = voxel * factor, origin * factor + transform.get("translation", 0)
        units = np.array([mm_per(axis.get("unit") or "") or np.nan for axis in axes])
        self.voxel_mm = dict(zip(names, voxel * units, strict=True))
        self.origin_mm = dict(zip(names, origin * units, strict=True))


def find_parts(folder: Path, opened: ExitStack) -> list[StackInFile]:
    root = zarr.open(folder, mode="r")
    images = list(_images(root)) if isinstance(root, zarr.Group) else []
    in_depth = [image for image in images if image.sizes.get("z", 1) > 1]
    if not in_depth and any(image.sizes.get("t", 1) > 1 for image in images):
        raise time_series(folder)
    return [
        StackInFile(partial(_open, image, time), time, position, image.label)
        for position, image in enumerate(in_depth)
        for time in range(image.sizes.get("t", 1))
    ]


def _metadata(group: "zarr.Group") -> dict[str, Any]:
    attributes: dict[str, Any] = dict(group.attrs)
    return attributes.get("ome", attributes)


def _images(group: "zarr.Group") -> Iterator[_Image]:
    if "multiscales" in _metadata(group):
        yield _Image(group)
        return
    for name, inner in sorted(group.groups(), key=lambda item: natural(item[0])):
        if name != "labels":
            yield from _images(inner)


def _open(image: _Image, time: int, source: str) -> Stack:
    sizes, array, one_at_a_time = image.sizes, image.array, Lock()
    count = sizes.get("c", 1)
    # A chunk spans several planes, and decoding it again for each would multiply the time.
    plane_bytes = count * sizes["y"] * sizes["x"] * array.dtype.itemsize
    chunk_depth = dict(zip(sizes, array.chunks, strict=True))["z"]
    depth = max(min(chunk_depth, SLAB_BYTES // plane_bytes), 1)

    @lru_cache(2)
    def slab(first: int) -> np.ndarray:
        """Planes, channels, rows and columns."""
        wanted: dict[str, Any] = dict.fromkeys("cyx", slice(None))
        wanted |= {"t": time, "z": slice(first, first + depth)}
        pixels = np.asarray(array[tuple(wanted.get(axis, 0) for axis in sizes)])
        kept = [axis for axis in sizes if axis in ("z", "c", "y", "x")]
        pixels = pixels.transpose([kept.index(axis) for axis in "zcyx" if axis in kept])
        return pixels.reshape(len(pixels), count, sizes["y"], sizes["x"])

    def read_channels(index: int) -> np.ndarray:
        with one_at_a_time:
            return slab(index - index % depth)[index % depth].copy()

    scale = Scale.of_voxel(image.voxel_mm["x"], image.voxel_mm["y"], image.voxel_mm["z"])
    scale.set_stage(image.origin_mm["x"], image.origin_mm["y"])
    _add_frame_notes(scale, image, time)
    names = [c.get("label") for c in (image.metadata.get("omero") or {}).get("channels", [])]
    channels = names if len(names) == count else [None] * count
    shape = sizes["y"], sizes["x"]
    return stack_of_channels(source, sizes["z"], shape, read_channels, channels, scale)


def _add_frame_notes(scale: Scale, image: _Image, time: int) -> None:
    """ome-writers notes each plane's position. pymmcore-plus gives it in µm, and a step of 1 µm
    for a list of planes."""
    planes = {}
    for note in image.frame_notes:
        index = dict(zip(image.sizes, note.get("storage_index", ()), strict=False))
        if (index.get("t", 0), index.get("c", 0)) == (time, 0):
            planes[index.get("z")] = note
    unit, notes = None, [planes.get(z, {}) for z in range(image.sizes["z"])]
    if image.from_pymmcore_plus:
        unit = MM_PER_UM
        scale.drop_placeholder()
    scale.set_positions([note.get("position_z") for note in notes], unit)
    scale.set_stage(notes[0].get("position_x"), notes[0].get("position_y"), unit)
