"""The scale of a plate imager's planes, from the index that lies beside their files.

Harmony (Opera and Operetta) and Yokogawa's CellVoyager both count X and Y from a well's centre.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element, iterparse

from focusrange.io.lengths import mm_per
from focusrange.io.stacks.header import decoding
from focusrange.io.stacks.name_axes import plate_name
from focusrange.io.stacks.scale import MM_PER_UM
from focusrange.io.stacks.tiff.plane_notes import Note

_BTS = "{http://www.yokogawa.co.jp/BTS/BTSSchema/1.0}"
_Notes = dict[str, Note]
"""By a file's name."""


def plate_notes(files: Sequence[Path]) -> list[Note | None]:
    """None for a file that no index lists."""
    folder = files[0].absolute().parent
    for name, read in _INDEXES.items() if plate_name(files[0].stem) else ():
        # Harmony may keep each well's images in a folder of its own, below the index.
        for index in (folder / name, folder.parent / name):
            if index.is_file() and files[0].name in (
                notes := _read(read, index, index.stat().st_mtime_ns)
            ):
                return [notes.get(file.name) for file in files]
    return [None] * len(files)


@lru_cache(2)
def _read(read: Callable[[Path], _Notes], index: Path, changed_ns: int) -> _Notes:
    """Once for all the stacks of a plate."""
    with decoding(index):
        return read(index)


def _of_yokogawa(index: Path) -> _Notes:
    """All lengths are in µm."""

    def numbers(element: Element, *names: str) -> list[float | None]:
        return [float(text) if (text := element.get(_BTS + name)) else None for name in names]

    details, sizes = index.with_name("MeasurementDetail.mrf"), {}
    for one in _elements(details, "MeasurementChannel") if details.is_file() else ():
        sizes[one.get(_BTS + "Ch")] = numbers(
            one, "HorizontalPixelDimension", "VerticalPixelDimension"
        )
    return {
        _file_name(record.text): Note._make(
            numbers(record, "X", "Y", "Z") + sizes.get(record.get(_BTS + "Ch"), [None, None])
        )
        for record in _elements(index, "MeasurementRecord")
        if record.get(_BTS + "Type") == "IMG"
    }


def _of_harmony(index: Path) -> _Notes:
    """The pixel size stands with each image or, in later versions, once for each channel."""

    def in_um(element: Element, tag: str) -> float | None:
        found = element.find("{*}" + tag)
        unit = None if found is None else mm_per(found.get("Unit", "m"))
        return (
            float(found.text) * unit / MM_PER_UM
            if unit and found is not None and found.text
            else None
        )

    images, sizes = {}, {}
    for element in _elements(index, "Image", "Entry"):
        channel = element.get("ChannelID") or element.findtext("{*}ChannelID")
        if width := in_um(element, "ImageResolutionX"):
            sizes[channel] = [width, in_um(element, "ImageResolutionY")]
        if url := element.findtext("{*}URL"):
            images[_file_name(url)] = channel, [in_um(element, f"Position{axis}") for axis in "XYZ"]
    return {
        name: Note._make(place + sizes.get(channel, [None, None]))
        for name, (channel, place) in images.items()
    }


def _elements(path: Path, *tags: str) -> Iterator[Element]:
    """One at a time, since a plate's index may take hundreds of megabytes."""
    with path.open("rb") as file:
        for _, element in iterparse(file):
            if element.tag.rpartition("}")[2] in tags:
                yield element
                element.clear()


def _file_name(text: str | None) -> str:
    return PureWindowsPath((text or "").strip()).name  # it parts at either slash


_INDEXES = {
    "MeasurementData.mlf": _of_yokogawa,
    "Index.idx.xml": _of_harmony,
    "Index.xml": _of_harmony,
}
