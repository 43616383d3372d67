"""The [lens] table of a rig file."""

import msgspec

from focusrange.rig.drives.settings import Positive

GREEN_LIGHT_MM = 0.00055


class Lens(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    focal_length_mm: Positive | None = None
    f_number: Positive | None = None
    pixel_pitch_um: Positive | None = None

    @property
    def depth_of_field(self) -> float | None:
        """Its whole span in 1/mm, which is the same at every distance. None without the data.

        A place counts as sharp while its blur circle is within two pixels or the Airy disc.
        """
        if not (self.focal_length_mm and self.f_number and self.pixel_pitch_um):
            return None
        circle_mm = max(2 * self.pixel_pitch_um / 1000, 2.44 * GREEN_LIGHT_MM * self.f_number)
        return 2 * circle_mm * self.f_number / self.focal_length_mm**2
