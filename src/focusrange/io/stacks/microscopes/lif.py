"""Leica LIF, through the optional liffile. A file is a project of any number of images."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from threading import Lock

import numpy as np

from focusrange.io.lengths import mm_per
from focusrange.io.stacks.channels import stack_of_channels
from focusrange.io.stacks.header import needing_extra
from focusrange.io.stacks.parts import StackInFile
from focusrange.io.stacks.scale import Scale
from focusrange.processing.stack import Stack

with needing_extra("Leica LIF", "lif"):
    import liffile


def find_parts(path: Path, opened: ExitStack) -> list[StackInFile]:
    file, parts, position = opened.enter_context(liffile.LifFile(path)), [], 0
    for image in file.images:
        if not isinstance(image, liffile.LifImage) or not {*"XYZ"} <= image.sizes.keys():
            continue  # a snapshot, a line scan or a table of lifetimes
        others = {axis: size for axis, size in image.sizes.items() if axis not in {*"XYZCST"}}
        for indices in np.ndindex(*others.values()):
            place = dict(zip(others, indices, strict=True))
            for time in range(image.sizes.get("T", 1)):
                opener = partial(_open, image, place | {"T": time})
                parts.append(StackInFile(opener, time, position, image.name))
            position += 1
    return parts


def _open(image: "liffile.LifImage", place: dict[str, int], source: str) -> Stack:
    sizes, one_at_a_time = image.sizes, Lock()
    whole = cache(partial(image.asarray, out="memmap"))  # it holds every time and tile

    def read_channels(index: int) -> Iterator[np.ndarray]:
        for channel in range(sizes.get("C", 1)):
            at = place | {"Z": index, "C": channel}
            with one_at_a_time:
                if "".join(sizes).endswith(("YX", "YXS")):
                    pixels = image.frame(
                        out=None, **{axis: at[axis] for axis in at if axis in sizes}
                    )
                else:  # scanned as vertical sections, so each of those holds a row of every plane
                    plane = tuple(at.get(axis, slice(None)) for axis in sizes)
                    pixels = np.array(whole()[plane])
            yield pixels

    def voxel(axis: str) -> float | None:
        along = image.coords.get(axis)
        return None if along is None else (along[-1] - along[0]) / (len(along) - 1)

    described = image.xml_element.iterfind("./Data/Image/ImageDescription//DimensionDescription")
    units = {axis.get("DimID"): mm_per(axis.get("Unit", "")) for axis in described}
    x, y, z = ((voxel(axis) or 0) * (units.get(number) or 0) for axis, number in ("X1", "Y2", "Z3"))
    scale = Scale.of_voxel(x, y, z)
    if image.tilescan and place.get("M", 0) < len(image.tilescan.tiles):
        tile = image.tilescan.tiles[place.get("M", 0)]
        scale.set_stage(tile["pos_x"], tile["pos_y"], mm_per("m"))
    return stack_of_channels(
        source,
        sizes["Z"],
        (sizes["Y"], sizes["X"]),
        read_channels,
        [None] * sizes.get("C", 1),
        scale,
        colour=sizes.get("S", 1) >= 3,
    )
