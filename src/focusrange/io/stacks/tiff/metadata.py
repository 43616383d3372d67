"""The scale and the channels' names in a TIFF's metadata. Print resolution (dpi) is no scale."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from tifffile import TiffFile, TiffPage, TiffPageSeries

from focusrange.io.lengths import mm_per
from focusrange.io.stacks.header import decoding
from focusrange.io.stacks.scale import MM_PER_UM, Scale, stated_size
from focusrange.io.stacks.tiff import ome_xml
from focusrange.io.stacks.tiff.plane_notes import add_notes, note_of
from focusrange.io.stacks.tiff.plate_index import plate_notes


class Place(NamedTuple):
    """One stack of a hyperstack."""

    series: TiffPageSeries
    time: int
    position: int
    planes: np.ndarray
    """The series' page at each frame (row) and channel (column)."""


@dataclass
class TiffMetadata:
    tiff: TiffFile

    def scale_at(self, place: Place) -> Scale:
        image, home = self._ome_image(place), place.series.keyframe.parent
        if image is not None and home is not self.tiff and not ome_xml.has_planes(image):
            # pymmcore-plus lists each image's planes only in the file that holds them.
            with decoding(home.filehandle.path), TiffFile(home.filehandle.path) as sister:
                own = {one.get("ID"): one for one in TiffMetadata(sister)._ome_images}
            image = own.get(image.get("ID"), image)
        scale = self._stated(image, place.time, len(place.planes))
        if self.tiff.is_lsm:
            _set_lsm_stage(scale, self.tiff.lsm_metadata or {}, place.position)
        if self.tiff.is_micromanager and not scale.recorded:
            pages = [place.series[int(plane)] for plane in place.planes[:, 0]]
            add_notes(scale, [note_of(page) for page in pages if page is not None])
        return scale

    def scale_of_pages(self, pages: Sequence[TiffPage]) -> Scale:
        scale = self.scale_of_whole(len(pages))
        add_notes(scale, [note_of(page) for page in pages])
        return scale

    def scale_of_whole(self, frames: int) -> Scale:
        return self._stated(next(iter(self._ome_images), None), 0, frames)

    def channel_names(self, place: Place, count: int) -> list[str | None]:
        names: list[str | None] | None = None
        if (image := self._ome_image(place)) is not None:
            names = ome_xml.channel_names(image)
        elif self.tiff.is_lsm:
            names = ((self.tiff.lsm_metadata or {}).get("ChannelColors") or {}).get("ColorNames")
        elif self.tiff.is_micromanager:
            names = self._summary.get("ChNames", [])
        return names if names and len(names) == count else [None] * count

    @cached_property
    def _ome_images(self) -> list[ElementTree.Element]:
        return ome_xml.images(self.tiff.ome_metadata) if self.tiff.ome_metadata else []

    @cached_property
    def _summary(self) -> dict[str, Any]:
        return (self.tiff.micromanager_metadata or {}).get("Summary", {})

    def _ome_image(self, place: Place) -> ElementTree.Element | None:
        """Each has a scale of its own. None where it cannot be told which one this is."""
        images, all_series = self._ome_images, self.tiff.series
        if place.series.kind == "mmstack":  # one series, but an image for each position
            whole = len(images) == place.series.sizes.get("region", 1)
            return images[place.position] if whole else None
        if len(images) == len(all_series):
            return next(i for i, s in zip(images, all_series, strict=True) if s is place.series)
        named = [image for image in images if image.get("Name") == place.series.name]
        return named[0] if len(named) == 1 else None

    def _stated(self, image: ElementTree.Element | None, time: int, frames: int) -> Scale:
        """Micro-Manager writes OME's, ImageJ's and its own, and the first is the one to trust."""
        tiff, scale = self.tiff, Scale()
        pixel, step = self._summary.get("PixelSize_um"), self._summary.get("z-step_um")
        own = Scale.of_voxel(pixel, pixel, step, MM_PER_UM)
        if image is not None:
            from_pymmcore_plus = ome_xml.is_from_pymmcore_plus(tiff.ome_metadata or "")
            scale = ome_xml.scale_of(image, time, frames, own.step_mm, from_pymmcore_plus)
        elif tiff.is_lsm:
            x, y, z = ((tiff.lsm_metadata or {}).get(f"VoxelSize{axis}") for axis in "XYZ")
            scale = Scale.of_voxel(x, y, z, mm_per("m"))
        elif tiff.is_stk:
            scale = _of_stk(tiff.stk_metadata or {})
        elif tiff.is_imagej:
            scale = _of_imagej(tiff)
        if not scale.conflict:
            scale.step_mm = scale.step_mm or own.step_mm
        scale.pixel_size_um = scale.pixel_size_um or own.pixel_size_um
        return scale


def scale_of_files(files: Sequence[Path], stride: float) -> Scale:
    """For a file a plane. Their numbers lie `stride` apart."""
    with decoding(files[0]), TiffFile(files[0]) as tiff:
        scale = TiffMetadata(tiff).scale_of_whole(len(files))
        notes = [note_of(tiff.pages.first)]
    for file in files[1:] if notes[0] else ():
        with decoding(file), TiffFile(file) as tiff:
            notes.append(note_of(tiff.pages.first))
    scale.stride = stride
    add_notes(scale, notes if notes[0] else plate_notes(files))
    return scale


def _of_imagej(tiff: TiffFile) -> Scale:
    metadata = tiff.imagej_metadata or {}
    unknown = set()

    def in_mm(value: Any, unit_key: str) -> float | None:
        escaped = str(metadata.get(unit_key, metadata.get("unit", "")))  # µ is stored as \u00B5
        unit = re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), escaped).strip()
        if unit.lower() in ("", "pixel", "pixels", "inch", "inches"):  # inches come from dpi
            return None
        if not mm_per(unit):
            unknown.add(unit)
        return stated_size(value, mm_per(unit))

    def pixel(tag: str) -> float | None:
        pixels, units = tiff.pages.first.tags.valueof(tag, (0, 1))
        return units / pixels if pixels else None

    # ImageJ leaves out a spacing of 1, which is also its value for "not set".
    scale = Scale.of_voxel(
        in_mm(pixel("XResolution"), "unit"),
        in_mm(pixel("YResolution"), "yunit"),
        in_mm(metadata.get("spacing"), "zunit"),
    )
    for unit in sorted(unknown):
        scale.warnings.append(f"The file's unit {unit!r} is no known length, so it gives no scale.")
    return scale


def _of_stk(metadata: dict[str, Any]) -> Scale:
    """MetaMorph's Z is in µm. Its X and Y are too, unless it names another unit."""
    unit = (
        mm_per(metadata.get("CalibrationUnits") or "µm")
        if metadata.get("SpatialCalibration")
        else 0
    )
    x, y = (stated_size(_ratio(metadata.get(f"{axis}Calibration")), unit) for axis in "XY")
    steps = np.atleast_1d(metadata.get("ZDistance", 0))
    scale = Scale.of_voxel(x, y, stated_size(np.median(steps), MM_PER_UM))
    if "AbsoluteZ" in metadata and np.all(metadata.get("AbsoluteZValid", True)):
        scale.set_positions(metadata["AbsoluteZ"], MM_PER_UM)
    return scale


def _ratio(value: Any) -> float | None:
    """tifffile gives a fraction as a number, or as its two parts."""
    return value[0] / value[1] if isinstance(value, tuple) and value[1] else value


def _set_lsm_stage(scale: Scale, metadata: dict[str, Any], position: int) -> None:
    """Tiles lie around each position, and tifffile counts through the positions first."""
    positions, tiles = (metadata.get(key) for key in ("Positions", "TilePositions"))
    if positions is not None and tiles is not None and len(positions) * len(tiles) > 1:
        tile, centre = divmod(position, len(positions))
        if tile < len(tiles):
            x, y, _ = positions[centre] + tiles[tile]
            scale.set_stage(x, y, mm_per("m"))
