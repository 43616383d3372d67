"""Microscopes' files for which no library has a writer, made from their published layouts."""

import json
import struct

import numpy as np
import tifffile


def write_lsm(path, planes):
    """Frames, channels, rows, columns; 0.5 µm a pixel and 2 µm a step."""
    frames, channels, rows, columns = planes.shape
    sizes = (columns, rows, frames, channels, 1, 1, columns // 4, rows // 4)
    info = struct.pack("<Ii8i3d", 0x0400494C, 464, *sizes, 0.5e-6, 0.5e-6, 2e-6).ljust(464, b"\0")
    plain = {"metadata": None, "contiguous": False}
    layout = {"photometric": "minisblack", "planarconfig": "separate" if channels > 1 else None}
    with tifffile.TiffWriter(path) as tiff:
        for index, frame in enumerate(planes):
            tags = [(34412, "B", 464, info, False)] * (index == 0)
            tiff.write(frame.squeeze(), extratags=tags, **layout, **plain)
            thumbnail = np.array([frame[0, ::4, ::4]] * 3)
            tiff.write(thumbnail, subfiletype=1, photometric="rgb", planarconfig=2, **plain)
    if channels == 2:  # Zeiss points to the two bit depths, where TIFF puts them in the tag itself
        data, tag = path.read_bytes(), struct.pack("<HHI", 258, 3, 2)
        depths = struct.pack("<HH", 16, 16)
        path.write_bytes(data.replace(tag + depths, tag + struct.pack("<I", len(data))) + depths)
    return path


def write_stk(path, frames):
    """0.5 µm a pixel and 2 µm a step. One page header serves all the planes."""
    count, rows, columns = frames.shape
    pixels = frames.astype("<u2").tobytes()
    records = b"".join(struct.pack("<6I", 2, 1, 2460000, k, 2460000, k) for k in range(count))
    half = 8 + len(pixels) + len(records)
    body = pixels + records + struct.pack("<8I", 1, 2, 3, 1, 4, half, 5, half)
    own = [(33628, 4, 3, half + 8), (33629, 5, count, 8 + len(pixels))]
    page = _page(rows, columns, 8, own, following=0)
    path.write_bytes(b"II*\0" + struct.pack("<I", 8 + len(body)) + body + page)
    return path


def write_micro_manager(folder, stacks):
    """A file a position, 0.5 µm a pixel and 2 µm a step. Position n lies at X = n mm."""
    facts = {"MicroManagerVersion": "2.0.0", "Prefix": "run", "Frames": 1, "Channels": 1}
    facts |= {"Slices": len(stacks[0]), "Positions": len(stacks), "z-step_um": 2}
    summary = json.dumps(facts | {"PixelSize_um": 0.5}).encode().ljust(256)
    for position, frames in enumerate(stacks):
        note = json.dumps({"XPositionUm": 1000 * position, "YPositionUm": 0}).encode().ljust(63)
        start, body, index = 40 + len(summary), b"", b""
        for z, frame in enumerate(frames):
            at = start + len(body)
            end = at + 162 + frame.nbytes
            own = [(282, 5, 1, end), (283, 5, 1, end), (296, 3, 1, 3), (51123, 2, 64, end + 8)]
            body += _page(*frame.shape, at + 162, own, (end + 72) * (z < len(frames) - 1))
            body += frame.astype("<u2").tobytes() + struct.pack("<2I", 1, 1) + note + b"\0"
            index += struct.pack("<5I", 0, z, 0, position, at)
        head = struct.pack("<9I", start, 54773648, start + len(body), 0, 0, 0, 0, 2355492, 256)
        index = struct.pack("<2I", 3453623, len(frames)) + index
        file = folder / f"run_MMStack_Pos{position}.ome.tif"
        file.write_bytes(b"II*\0" + head + summary + body + index)


def _page(rows, columns, pixels_at, further_tags, following):
    shorts = {258: 16, 259: 1, 262: 1, 277: 1}
    longs = {256: columns, 257: rows, 273: pixels_at, 278: rows, 279: 2 * rows * columns}
    tags = [(tag, 3 + (tag in longs), 1, value) for tag, value in (shorts | longs).items()]
    entries = b"".join(struct.pack("<HHII", *tag) for tag in sorted(tags + further_tags))
    return struct.pack("<H", len(entries) // 12) + entries + struct.pack("<I", following)


def write_lif(path, images):
    """Each image has tiles, times, frames, channels, rows and columns, as uint16.

    They have 0.5 µm a pixel and 2 µm a step, and tile n lies at X = n mm.
    """
    elements, blocks = "", b""
    for number, (name, pixels) in enumerate(images.items()):
        pixels = np.ascontiguousarray(pixels, "<u2")
        channels = "".join(
            f'<ChannelDescription DataType="0" ChannelTag="0" Resolution="16" Min="0" Max="65535" '
            f'Unit="" LUTName="Gray" IsLUTInverted="0" NameOfMeasuredQuantity="" BitInc="0" '
            f'BytesInc="{channel * pixels.strides[3]}"/>'
            for channel in range(pixels.shape[3])
        )
        axes = {1: (5, 0.5e-6), 2: (4, 0.5e-6), 3: (2, 2e-6), 4: (1, 1), 10: (0, 1)}
        dimensions = "".join(
            f'<DimensionDescription DimID="{code}" NumberOfElements="{pixels.shape[axis]}" '
            f'Origin="0" Length="{step * (pixels.shape[axis] - 1)}" Unit="{"m" * (code < 4)}" '
            f'BitInc="0" BytesInc="{pixels.strides[axis]}"/>'
            for code, (axis, step) in axes.items()
            if pixels.shape[axis] > 1
        )
        tiles = "".join(f'<Tile PosX="{n / 1000}" PosY="0"/>' for n in range(len(pixels)))
        elements += (
            f'<Element Name="{name}"><Data><Image><ImageDescription><Channels>{channels}</Channels>'
            f"<Dimensions>{dimensions}</Dimensions></ImageDescription>"
            f'<Attachment Name="TileScanInfo">{tiles}</Attachment></Image></Data>'
            f'<Memory Size="{pixels.nbytes}" MemoryBlockID="MemBlock_{number}"/></Element>'
        )
        blocks += _lif_block(f"MemBlock_{number}", struct.pack("<BQ", 42, pixels.nbytes))
        blocks += pixels.tobytes()
    project = f'<Element Name="project"><Children>{elements}</Children></Element>'
    xml = f'<LMSDataContainerHeader Version="2">{project}</LMSDataContainerHeader>'
    path.write_bytes(_lif_block(xml) + blocks)
    return path


def _lif_block(text, size=b""):
    content = size + struct.pack("<BI", 42, len(text)) + text.encode("utf-16-le")
    return struct.pack("<II", 0x70, len(content)) + content
