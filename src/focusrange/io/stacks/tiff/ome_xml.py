"""The scale in OME-XML."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from focusrange.io.lengths import mm_per
from focusrange.io.stacks.scale import Scale, stated_size


def images(xml: str) -> list[Element]:
    return ElementTree.fromstring(xml).findall(".//{*}Image[{*}Pixels]")


def channel_names(image: Element) -> list[str | None]:
    return [channel.get("Name") for channel in image.iterfind("{*}Pixels/{*}Channel")]


def scale_of(image: Element, time: int, frames: int) -> Scale:
    (pixels,) = image.iterfind("{*}Pixels")
    x, y, z = (
        stated_size(pixels.get(name), mm_per(pixels.get(f"{name}Unit", "µm")))
        for name in ("PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ")
    )
    scale = Scale.of_voxel(x, y, z)
    planes = {
        int(plane.get("TheZ", 0)): plane
        for plane in pixels.iterfind("{*}Plane")
        if (int(plane.get("TheT", 0)), int(plane.get("TheC", 0))) == (time, 0)
    }
    if len(planes) == frames:
        scale.set_positions([_position_mm(planes[index], "Z") for index in sorted(planes)])
    if 0 in planes:
        scale.set_stage(_position_mm(planes[0], "X"), _position_mm(planes[0], "Y"))
    return scale


def _position_mm(plane: Element, axis: str) -> float | None:
    """Without a stated unit, a position is in the stage's own, and so of no use."""
    value, unit = plane.get(f"Position{axis}"), mm_per(plane.get(f"Position{axis}Unit", ""))
    return float(value) * unit if value and unit else None
