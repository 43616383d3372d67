"""The simulated lens: where it focuses, how much it blurs, and how it breathes.

Everything is reckoned in nearness, along which blur grows evenly: 1/distance from the lens for a
lens that refocuses, and minus the distance for a stage.
"""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from focusrange.errors import InputError
from focusrange.processing.allowances import DEPTH_OF_FIELD_PX, NONE, Allowances
from focusrange.processing.geometry import FARTHEST_MM, field_terms
from focusrange.rig.lens import Lens
from focusrange.rig.simulator.description import SimulatorSettings

FOCAL_LENGTH_MM, F_NUMBER, PIXEL_PITCH_UM = 16.0, 2.0, 7.5  # where [lens] is silent
CLOSEST_FOCUS_MM = 100.0
ROOM = 1.3  # a stack shows its depth of field only roughly


@dataclass(frozen=True)
class SimulatedOptics:
    settings: SimulatorSettings
    focal_length_mm: float
    f_number: float
    pixel_pitch_um: float
    positions: tuple[float, float]
    distances_mm: tuple[float, float]

    @classmethod
    def of(
        cls, settings: SimulatorSettings, lens: Lens, limits: tuple[float, float]
    ) -> "SimulatedOptics":
        """Unless the settings say otherwise, a lens focuses from infinity to its closest between
        the drive's limits, and a stage moves a millimetre nearer with each unit."""
        focal_length_mm = lens.focal_length_mm or FOCAL_LENGTH_MM
        low, high = settings.positions or limits
        if settings.stage_pixel_um and lens.pixel_size_um:  # that of the objective in place
            settings = replace(settings, stage_pixel_um=lens.pixel_size_um)
        if settings.stage_pixel_um:
            distances = (CLOSEST_FOCUS_MM + high - low, CLOSEST_FOCUS_MM)
        else:
            distances = (np.inf, max(CLOSEST_FOCUS_MM, 2 * focal_length_mm))
        distances = settings.distances_mm or distances
        if low == high or distances[0] == distances[1]:
            raise InputError(
                "[simulator] needs two different positions and two different distances_mm."
            )
        return cls(
            settings,
            focal_length_mm,
            0.5 / lens.numerical_aperture if lens.numerical_aperture else lens.f_number or F_NUMBER,
            lens.pixel_pitch_um or PIXEL_PITCH_UM,
            (low, high),
            distances,
        )

    def nearness(self, distance_mm: ArrayLike) -> np.ndarray:
        """Of distances on the tape."""
        from_lens = np.asarray(distance_mm, float) - self.settings.tape_offset_mm
        if self.settings.stage_pixel_um:
            return -from_lens
        if np.min(from_lens) <= self.focal_length_mm:
            raise InputError(
                f"The simulated scene comes within {np.min(from_lens):g} mm of the lens, which "
                f"cannot focus inside its {self.focal_length_mm:g} mm focal length. Move it back."
            )
        return 1 / from_lens

    def distance_mm(self, nearness: ArrayLike) -> np.ndarray:
        """On the tape. The inverse of `nearness`."""
        nearness = np.asarray(nearness)
        if self.settings.stage_pixel_um:
            return self.settings.tape_offset_mm - nearness
        return self.settings.tape_offset_mm + 1 / np.maximum(nearness, 1 / FARTHEST_MM)

    def focus_at(self, position: float) -> float:
        """The nearness that is sharp in the picture's centre, at a true position of the lens."""
        travel = (position - self.positions[0]) / (self.positions[1] - self.positions[0])
        # The sine's slope stays within ±1, so the law is monotone everywhere.
        travel += self.settings.nonlinearity * np.sin(np.pi * travel) / np.pi
        first, second = self.nearness(np.add(self.distances_mm, self.settings.tape_offset_mm))
        return float(first + travel * (second - first))

    @property
    def blur_px(self) -> float:
        """The blur circle's radius for each unit of nearness, before breathing."""
        if self.settings.stage_pixel_um:
            return 1000 / (2 * self.f_number * self.settings.stage_pixel_um)
        return 1000 * self.focal_length_mm**2 / (2 * self.f_number * self.pixel_pitch_um)

    def magnification(self, focus: float) -> float:
        """Against the picture at infinity focus."""
        if self.settings.stage_pixel_um:
            return 1.0
        # A real barrel runs out of travel long before the thin-lens formula's pole.
        extension = min(focus * self.focal_length_mm, 0.75)
        return float((1 - extension) ** -self.settings.breathing)

    def pixel_size_mm(self, distance_mm: float) -> float:
        """What one pixel covers at a distance, before breathing."""
        if self.settings.stage_pixel_um:
            return self.settings.stage_pixel_um / 1000
        return self.pixel_pitch_um / 1000 / self.focal_length_mm / float(self.nearness(distance_mm))

    @property
    def allowances(self) -> Allowances:
        """Its faults, with some room. It has no others."""
        settings = self.settings
        depths = ROOM * (1 if settings.stage_pixel_um else 1e-3) * self.blur_px / DEPTH_OF_FIELD_PX
        return replace(
            NONE,
            step_percent=min(ROOM * 100 * abs(settings.nonlinearity), 50),
            field_curvature=min(depths * abs(settings.field_curvature), 50),
            field_tilt=min(depths * 2 * max(map(abs, settings.field_tilt)), 50),
        )

    def field(self, shape: tuple[int, int], row: ArrayLike, column: ArrayLike) -> np.ndarray:
        """How much nearer than in the centre the lens focuses at each pixel."""
        weights = (*self.settings.field_tilt, self.settings.field_curvature)
        unit = 1 if self.settings.stage_pixel_um else 1e-3
        right, down, outward = field_terms(shape, row, column)
        return unit * (weights[0] * right + weights[1] * down + weights[2] * outward)
