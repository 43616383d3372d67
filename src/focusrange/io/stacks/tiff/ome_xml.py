"""The scale in OME-XML."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from focusrange.io.lengths import mm_per
from focusrange.io.stacks.scale import MM_PER_UM, Scale, stated_size


def images(xml: str) -> list[Element]:
    return ElementTree.fromstring(xml).findall(".//{*}Image[{*}Pixels]")


def channel_names(image: Element) -> list[str | None]:
    return [channel.get("Name") for channel in image.iterfind("{*}Pixels/{*}Channel")]


def has_planes(image: Element) -> bool:
    return image.find("{*}Pixels/{*}Plane") is not None


def is_from_pymmcore_plus(xml: str) -> bool:
    return 'Namespace="pymmcore_plus"' in xml


def scale_of(
    image: Element, time: int, frames: int, step_mm: float | None, from_pymmcore_plus: bool
) -> Scale:
    """`step_mm` is what the file states elsewhere, for an image that states none.

    pymmcore-plus writes positions in µm without saying so, and 1 µm for a list of planes.
    """
    (pixels,) = image.iterfind("{*}Pixels")
    x, y, z = (
        stated_size(pixels.get(name), mm_per(pixels.get(f"{name}Unit", "µm")))
        for name in ("PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ")
    )
    scale = Scale.of_voxel(x, y, z or step_mm)
    planes = {
        int(plane.get("TheZ", 0)): plane
        for plane in pixels.iterfind("{*}Plane")
        if (int(plane.get("TheT", 0)), int(plane.get("TheC", 0))) == (time, 0)
    }
    unstated = MM_PER_UM if from_pymmcore_plus else None
    if from_pymmcore_plus:
        scale.drop_placeholder()
    if len(planes) == frames:
        ordered = [planes[index] for index in sorted(planes)]
        if _unit_mm(ordered[0], "Z", unstated):
            scale.set_positions([_position_mm(plane, "Z", unstated) for plane in ordered])
        else:
            scale.set_positions([plane.get("PositionZ") for plane in ordered], None)
    if 0 in planes:
        scale.set_stage(
            _position_mm(planes[0], "X", unstated), _position_mm(planes[0], "Y", unstated)
        )
    return scale


def _position_mm(plane: Element, axis: str, unstated: float | None) -> float | None:
    value, unit = plane.get(f"Position{axis}"), _unit_mm(plane, axis, unstated)
    return float(value) * unit if value and unit else None


def _unit_mm(plane: Element, axis: str, unstated: float | None) -> float | None:
    """OME's default, "reference frame", is the stage's own unit, whatever that is."""
    return mm_per(plane.get(f"Position{axis}Unit", "")) or unstated
