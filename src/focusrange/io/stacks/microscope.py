"""The scale in ImageJ, OME and Micro-Manager metadata. Print resolution (dpi) is no scale."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from tifffile import TiffFile

from focusrange.io.lengths import mm_per
from focusrange.io.stacks.header import decoding
from focusrange.io.stacks.scale import Scale


def scale_of(tiff: TiffFile, frames: int) -> Scale:
    """Micro-Manager writes all three kinds, and its OME part is the one to trust."""
    scale = Scale()
    if tiff.is_ome:
        _read_ome(scale, tiff.ome_metadata or "", frames)
    elif tiff.is_imagej:
        _read_imagej(scale, tiff)
    if tiff.is_micromanager:
        summary = (tiff.micromanager_metadata or {}).get("Summary", {})
        scale.step_mm = scale.step_mm or _positive(summary.get("z-step_um"), 1e-3)
        scale.pixel_size_um = scale.pixel_size_um or _positive(summary.get("PixelSize_um"), 1)
    return scale


def scale_of_files(files: Sequence[Path]) -> Scale:
    """For a file a plane. Micro-Manager notes the stage's position in each."""
    with decoding(files[0]), TiffFile(files[0]) as tiff:
        scale, plane = scale_of(tiff, len(files)), _plane_metadata(tiff)
    scale.pixel_size_um = scale.pixel_size_um or _positive(plane.get("PixelSizeUm"), 1)
    if "ZPositionUm" in plane:
        positions_mm = []
        for file in files:
            with decoding(file), TiffFile(file) as tiff:
                positions_mm.append(float(_plane_metadata(tiff).get("ZPositionUm", "nan")) / 1000)
        scale.set_positions(positions_mm)
    return scale


def _plane_metadata(tiff: TiffFile) -> dict[str, Any]:
    metadata = tiff.pages.first.tags.valueof("MicroManagerMetadata")
    return metadata if isinstance(metadata, dict) else {}


def _read_imagej(scale: Scale, tiff: TiffFile) -> None:
    metadata = tiff.imagej_metadata or {}

    def mm_per_unit(key: str) -> float | None:
        unit = str(metadata.get(key, metadata.get("unit", ""))).replace("\\u00B5", "µ")
        return None if unit.startswith("inch") else mm_per(unit)  # inches come from a photo's dpi

    def pixel_um(tag: str, key: str) -> float | None:
        pixels, units = tiff.pages.first.tags.valueof(tag, (0, 1))
        return _positive(1000 * units / pixels if pixels else None, mm_per_unit(key))

    scale.set_pixel_size(pixel_um("XResolution", "unit"), pixel_um("YResolution", "yunit"))
    # ImageJ leaves out a spacing of 1, which is also its value for "not set".
    scale.step_mm = _positive(metadata.get("spacing"), mm_per_unit("zunit"))
    if scale.pixel_size_um and not scale.step_mm:
        scale.warnings.append("The file gives a pixel size but no Z spacing. --step sets one.")


def _read_ome(scale: Scale, xml: str, frames: int) -> None:
    pixels = ElementTree.fromstring(xml).find(".//{*}Pixels")
    if pixels is None:
        return

    def mm_per_unit(element: ElementTree.Element, name: str) -> float | None:
        return mm_per(element.get(f"{name}Unit", "µm"))

    x, y, z = (
        _positive(pixels.get(name), mm_per_unit(pixels, name))
        for name in ("PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ")
    )
    scale.set_pixel_size(x and 1000 * x, y and 1000 * y)
    scale.step_mm = z
    positions_mm = {
        int(plane.get("TheZ", 0)): float(plane.attrib["PositionZ"]) * unit
        for plane in pixels.iterfind("{*}Plane[@PositionZ]")
        # Without a stated unit, a position is in the stage's own.
        if "PositionZUnit" in plane.attrib and (unit := mm_per_unit(plane, "PositionZ"))
    }
    if len(positions_mm) == frames:
        scale.set_positions([positions_mm[index] for index in sorted(positions_mm)])


def _positive(value: Any, factor: float | None) -> float | None:
    """Files write 0, NaN or nothing for a size that nobody set."""
    size = abs(float(value or 0)) * (factor or 0)
    return size if 0 < size < float("inf") else None
