"""A machined part under a microscope: heights and grain as functions of the place on the part."""

import cmath
import math

import numpy as np

from focusrange.errors import InputError
from focusrange.rig.simulator.description import Part, PartFeature
from focusrange.rig.simulator.optics import SimulatedOptics
from focusrange.rig.simulator.surface import TexturedSurface, painted
from focusrange.rig.simulator.textures import endless_noise


def part_surface(
    part: Part, optics: SimulatedOptics, shape: tuple[int, int], looks_at_mm: tuple[float, float]
) -> TexturedSurface:
    """Places are complex numbers in mm: real to the right, and imaginary up."""
    pixel_mm = optics.pixel_size_mm(part.distance_mm)
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    in_view = (columns - (shape[1] - 1) / 2 + 1j * ((shape[0] - 1) / 2 - rows)) * pixel_mm
    from_origin = in_view + complex(*looks_at_mm) - complex(*part.shift_mm)
    on_part = from_origin * _turning(-part.turn_deg)

    slope_right, slope_up = np.tan(np.radians(part.tilt_deg))
    height = slope_right * from_origin.real + slope_up * from_origin.imag
    grain = endless_noise(on_part, pixel_mm, (optics.settings.seed, part.grain))
    light = painted(0.42 * part.contrast * grain[..., None], part.colour)
    labels, names = np.zeros(shape, np.uint16), []
    for number, feature in enumerate(part.features, 1):
        names.append(feature.name or f"{feature.shape} {number}")
        local = (on_part - complex(*feature.centre_mm)) * _turning(-feature.turn_deg)
        rise, inside_mm = _profile(feature, local, names[-1])
        height = height + np.where(inside_mm > 0, rise, 0)
        labels[inside_mm > 0] = number
        cover = np.clip(0.5 + inside_mm / pixel_mm, 0, 1)
        light *= (1 + (feature.brightness - 1) * cover)[..., None]
    return TexturedSurface(
        "base",
        np.s_[0 : shape[0], 0 : shape[1]],
        light,
        np.ones(shape, np.float32),
        optics.nearness(part.distance_mm - height),
        tuple(names),
        labels,
    )


def _profile(feature: PartFeature, place: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The height at each place, and about how far inside the outline that lies, both in mm."""
    half_width, half_length = feature.width_mm / 2, (feature.length_mm or feature.width_mm) / 2
    top, radius = feature.height_mm, min(half_width, half_length)
    if feature.shape == "block":
        inside = np.minimum(half_width - abs(place.real), half_length - abs(place.imag))
        return np.full(place.shape, top), inside
    outward = np.hypot(place.real / half_width, place.imag / half_length)
    share = np.ones(place.shape)
    if feature.shape == "cone":
        share = 1 - outward
    elif feature.shape == "dome" and top:
        if abs(top) > radius:
            raise InputError(f"The simulated {name} is more than half a sphere. Make it wider.")
        sphere = (radius**2 + top**2) / (2 * abs(top))
        sag = sphere - np.sqrt(sphere**2 - (radius * np.minimum(outward, 1)) ** 2 + 1e-18)
        share = 1 - sag / abs(top)
    return top * share, (1 - outward) * radius


def _turning(degrees: float) -> complex:
    return cmath.rect(1, math.radians(degrees))
