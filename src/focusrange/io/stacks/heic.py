"""HEIC photographs, through the optional pi-heif."""

from pathlib import Path

import numpy as np
from PIL import ExifTags

from focusrange.io.stacks.camera_data import read_exif
from focusrange.io.stacks.header import Header, as_shown, needing_extra

with needing_extra("HEIC", "heic"):
    import pi_heif


def read_header(path: Path) -> Header:
    return _header(pi_heif.open_heif(path, convert_hdr_to_8bit=False))


def decode(path: Path) -> np.ndarray:
    """As the sensor saw it. libheif turns it upright, which a stack may have to overrule."""
    image = pi_heif.open_heif(path, convert_hdr_to_8bit=False)
    orientation = _header(image).orientation
    pixels = np.array(image)  # a view would point into memory that is freed with `image`
    return as_shown(pixels, {6: 8, 8: 6}.get(orientation, orientation))


def _header(image: "pi_heif.HeifFile") -> Header:
    exif = read_exif(image.info.get("exif"))
    orientation = exif.get(ExifTags.Base.Orientation, 1) if exif else 1
    columns, rows = image.size
    return Header(
        (columns, rows) if 5 <= orientation <= 8 else (rows, columns),
        4 if image.mode.startswith("RGBA") else 3 if image.mode.startswith("RGB") else 1,
        "uint16" if ";" in image.mode else "uint8",
        orientation,
        exif=exif,
        icc_profile=image.info.get("icc_profile"),
    )
