"""TIFFs that open in Fiji with their scale."""

from pathlib import Path

import numpy as np
import tifffile


def write_tiff(
    path: Path, image: np.ndarray, pixel_size_um: float | None = None, value_unit: str = ""
) -> None:
    """Write a map or a picture, uncompressed."""
    channels = image.shape[2] if image.ndim == 3 else 1
    # Fiji reads the description of any TIFF, while tifffile's ImageJ mode takes only a few types.
    description = ["ImageJ=1.11a"]
    if channels == 2:
        image = np.moveaxis(image, 2, 0)
        description += ["images=2", "channels=2", "mode=composite"]
    if pixel_size_um:
        description += ["unit=micron"]
    if value_unit:  # a straight line of slope 1 is how ImageJ gives values a unit
        description += ["cf=0", "c0=0.0", "c1=1.0", f"vunit={value_unit}"]
    tifffile.imwrite(
        path,
        image,
        photometric="rgb" if channels > 2 else "minisblack",
        description="\n".join([*description, ""]),
        metadata=None,
        resolution=(1 / (pixel_size_um or 1),) * 2,
        resolutionunit="NONE",
        software="focusrange",
    )


def read_tiff(path: Path) -> np.ndarray:
    """What `write_tiff` wrote."""
    with tifffile.TiffFile(path) as tiff:
        image = tiff.asarray()
        return np.dstack(list(image)) if len(tiff.pages) == 2 else image
