"""What Micro-Manager, MetaMorph (ImageXpress too) and Keyence note beside each single plane."""

import re
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

import tifffile
from tifffile import TiffFrame, TiffPage

from focusrange.io.lengths import mm_per
from focusrange.io.stacks.scale import MM_PER_UM, Scale, stated_size

_KEYENCE_XML_BYTES = 32_768  # it ends the file, and takes about 9,000


class Note(NamedTuple):
    """All in µm."""

    x: float | None
    y: float | None
    z: float | None
    pixel_width: float | None
    pixel_height: float | None


def note_of(page: TiffPage | TiffFrame) -> Note | None:
    with ExitStack() as opened:
        if page.parent.filehandle.closed:  # a sister file
            opened.enter_context(closing(page.parent.filehandle)).open()
        if isinstance(page, TiffFrame):
            page.parent.filehandle.seek(page.offset)
            page = TiffPage(page.parent, page.index)
        if isinstance(metadata := page.tags.valueof("MicroManagerMetadata"), dict):
            return micro_manager_note(metadata)
        if page.description.startswith("<MetaData>"):
            return _metamorph_note(page.description)
        exif = page.tags.valueof("ExifTag")
        if isinstance(exif, dict) and exif.get("MakerNote", b"")[:7] == b"KmsFile":
            return _keyence_note(page)
    return None


def micro_manager_note(metadata: dict[str, Any]) -> Note:
    """Pycro-Manager notes only where it sent the stage."""
    x, y, z = (
        metadata.get(f"{axis}PositionUm", metadata.get(f"{axis}Position_um_Intended"))
        for axis in "XYZ"
    )
    pixel = metadata.get("PixelSizeUm", metadata.get("PixelSize_um"))
    return Note(x, y, z, pixel, pixel)


def add_notes(scale: Scale, notes: Sequence[Note | None]) -> None:
    """Fill in a stack's scale from the note of each frame."""
    known = [note for note in notes if note]
    if not known or len(known) < len(notes):
        return
    first = known[0]
    if not scale.pixel_size_um:
        own = Scale.of_voxel(first.pixel_width, first.pixel_height, None, MM_PER_UM)
        scale.pixel_size_um = own.pixel_size_um
        scale.warnings += own.warnings
    scale.set_positions([note.z for note in known], MM_PER_UM)
    scale.set_stage(first.x, first.y, MM_PER_UM)
    same_z = first.z is not None and len({note.z for note in known}) == 1
    if same_z and len({(note.x, note.y) for note in known}) == len(known) > 1:
        scale.warnings.append(
            "The frames state one Z and different places of the stage: they look like the tiles "
            "of one plane, and not like a focal stack."
        )


def _metamorph_note(description: str) -> Note:
    plane = tifffile.tifffile.metaseries_description_metadata(description).get("PlaneInfo", {})
    calibrated = plane.get("spatial-calibration-state")
    unit = mm_per(plane.get("spatial-calibration-units", "")) if calibrated else None
    width, height = (stated_size(plane.get(f"spatial-calibration-{axis}"), unit) for axis in "xy")
    x, y, z = (plane.get(key) for key in ("stage-position-x", "stage-position-y", "z-position"))
    return Note(x, y, z, width and width / MM_PER_UM, height and height / MM_PER_UM)


def _keyence_note(page: TiffPage) -> Note | None:
    """A BZ microscope states the stage's place and the size of the view, in nm."""
    file = page.parent.filehandle
    file.seek(max(file.size - _KEYENCE_XML_BYTES, 0))
    xml = file.read().decode("latin-1")

    def um(tag: str, text: str = xml) -> float | None:
        found = re.search(rf"<{tag}\b[^>]*>(-?\d+)<", text)
        return int(found[1]) / 1000 if found else None

    view = xml.partition("<XyStageRegion")[2]
    width, height = um("Width", view), um("Height", view)
    x, y, z = (um(f"StageLocation{axis}") for axis in "XYZ")
    return Note(x, y, z, width and width / page.imagewidth, height and height / page.imagelength)
