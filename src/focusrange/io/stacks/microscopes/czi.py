"""Zeiss CZI, through the optional pylibCZIrw.

A file holds blocks of pixels, each with its place in a scene. Blocks that overlap are the tiles of
a mosaic, and become a stack each. Blocks that only abut are pieces of one picture.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

from focusrange.io.lengths import mm_per
from focusrange.io.stacks.channels import stack_of_channels
from focusrange.io.stacks.header import lacks_planes, needing_extra, time_series
from focusrange.io.stacks.microscopes.czi_blocks import block_offsets, read_block
from focusrange.io.stacks.parts import StackInFile
from focusrange.io.stacks.scale import MM_PER_UM, Scale
from focusrange.processing.stack import Stack

with needing_extra("Zeiss CZI", "czi"):
    from pylibCZIrw import czi


class _Block(NamedTuple):
    number: int
    axes: dict[str, int]
    tile: int
    box: tuple[int, int, int, int]
    """Left, top, width and height, in pixels."""


def find_parts(path: Path, opened: ExitStack) -> list[StackInFile]:
    file = opened.enter_context(czi.open_czi(str(path)))
    blocks: list[_Block] = []

    def note(number: int, block: Any) -> bool:
        box, tile = block.logicalRect, block.mIndex if block.is_mindex_valid() else 0
        blocks.append(
            _Block(number, block.coordinate.to_dict(), tile, (box.x, box.y, box.w, box.h))
        )
        return True

    file.enumerate_subblocks_subset(note, only_layer0=True)
    if len({block.axes.get("Z") for block in blocks}) < 2:
        if len({block.axes.get("T") for block in blocks}) > 1:
            raise time_series(path)
        return []
    scenes: dict[tuple[tuple[str, int], ...], list[_Block]] = defaultdict(list)
    for block in blocks:
        others = (axis for axis in block.axes.items() if axis[0] not in "ZCT")
        scenes[tuple(sorted(others))].append(block)
    positions = [tile for scene in sorted(scenes) for tile in _tiles(scenes[scene])]
    is_mosaic = len(positions) > len(scenes)
    opener = partial(_open, path, file, block_offsets(path) if is_mosaic else None)
    parts = []
    for position, its_blocks in enumerate(positions):
        times = defaultdict(list)
        for block in its_blocks:
            times[block.axes.get("T", 0)].append(block)
        parts += [StackInFile(partial(opener, times[time]), time, position) for time in times]
    return parts


def _tiles(scene: list[_Block]) -> list[list[_Block]]:
    tiles = defaultdict(list)
    for block in scene:
        tiles[block.tile].append(block)
    boxes = np.array([blocks[0].box for blocks in tiles.values()])
    starts, ends = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    overlaps = sum(
        ((starts < end) & (start < ends)).all(1).sum() - 1
        for start, end in zip(starts, ends, strict=True)
    )
    return [tiles[tile] for tile in sorted(tiles)] if overlaps else [scene]


def _open(
    path: Path, file: "czi.CziReader", offsets: list[int] | None, blocks: list[_Block], source: str
) -> Stack:
    """`offsets` are those of all the file's blocks, where tiles must be read one by one."""
    taken = {(block.axes.get("Z", 0), block.axes.get("C", 0)): block for block in blocks}
    depths = range(min(taken)[0], max(taken)[0] + 1)
    channels = [c for c in sorted({c for _, c in taken}) if all((z, c) in taken for z in depths)]
    if not channels:  # the library would give black frames
        raise lacks_planes(source)
    pixel_type = file.get_channel_pixel_type(channels[0])
    channels = [c for c in channels if file.get_channel_pixel_type(c) == pixel_type]
    boxes = np.array([block.box for block in blocks])
    left, top = map(int, boxes[:, :2].min(0))
    right, bottom = map(int, (boxes[:, :2] + boxes[:, 2:]).max(0))
    box, shape = (left, top, right - left, bottom - top), (bottom - top, right - left)
    one_at_a_time = Lock()

    def read_channels(index: int) -> Iterator[np.ndarray]:
        for channel in channels:
            block = taken[depths[index], channel]
            if offsets and len(taken) == len(blocks):
                pixels = read_block(path, offsets[block.number], shape)
            else:
                with one_at_a_time:
                    pixels = file.read(box, block.axes, block.axes.get("S"), pixel_type=pixel_type)
            yield pixels[..., ::-1]  # colour is stored as blue, green, red

    metadata = ElementTree.fromstring(file.raw_metadata)
    x, y, z = (metadata.findtext(f".//Scaling/Items/Distance[@Id='{a}']/Value") for a in "XYZ")
    scale = Scale.of_voxel(x, y, z, mm_per("m"))
    scale.set_positions(_positions_um(metadata, depths), MM_PER_UM)
    if scale.pixel_size_um:
        scale.set_stage((left + right) / 2, (top + bottom) / 2, scale.pixel_size_um * MM_PER_UM)
    names = [c.get("Name") for c in metadata.iterfind(".//Image/Dimensions/Channels/Channel")]
    for channel in sorted({c for _, c in taken} - set(channels)):
        scale.warnings.append(f"Channel {channel} is not taken like the first, and was left out.")
    return stack_of_channels(
        source,
        len(depths),
        shape,
        read_channels,
        [names[channel] if channel < len(names) else None for channel in channels],
        scale,
        colour=pixel_type.startswith("Bgr"),
    )


def _positions_um(metadata: ElementTree.Element, depths: range) -> list[float]:
    """ZEN lists the planes' positions, or gives the interval between them."""
    path = ".//Image/Dimensions/Z/Positions/"
    listed = metadata.findtext(path + "List/Offsets", "").split()
    if len(listed) > depths[-1] and depths[0] >= 0:
        return [float(listed[depth]) for depth in depths]
    interval = float(metadata.findtext(path + "Interval/Increment") or 0)
    return [interval * depth for depth in depths]
