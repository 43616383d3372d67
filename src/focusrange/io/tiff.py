"""TIFFs that open in Fiji with their scale, and in a photo editor with their colours."""

import struct
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import DTypeLike

CLASSIC_BYTES = 2**32 - 2**25  # more pixels than this need a BigTIFF
EXIF_POINTER = 34665
# tifffile refuses to write that tag, so it writes this unused neighbour, which is then renamed.
STAND_IN = EXIF_POINTER - 1
CAMERA_TAGS = (271, 272, 306, 315, 33432)  # make, model, date, artist and copyright


def write_tiff(
    path: Path,
    image: np.ndarray,
    pixel_size_um: float | None = None,
    value_unit: str = "",
    *,
    composite: bool = False,
    icc_profile: bytes | None = None,
    exif: bytes | None = None,
) -> None:
    """Write a map or a picture, uncompressed.

    A `composite`'s channels are no colours, and each gets a page. So do two channels, or over four.
    """
    channels = image.shape[2] if image.ndim == 3 else 1
    composite = channels > 1 and (composite or channels not in (3, 4))
    layout = _layout(pixel_size_um, value_unit, channels if composite else 1)
    if composite:
        pages = (np.ascontiguousarray(image[..., channel]) for channel in range(channels))
        shape, big = (channels, *image.shape[:2]), image.nbytes > CLASSIC_BYTES
        tifffile.imwrite(path, pages, shape=shape, dtype=image.dtype, bigtiff=big, **layout)
        return
    layout |= {"photometric": "rgb" if channels > 1 else "minisblack", "iccprofile": icc_profile}
    if exif and image.nbytes <= CLASSIC_BYTES:
        _write_with_exif(path, image, exif, layout)
    else:
        tifffile.imwrite(path, image, **layout)


def write_tiff_in_bands(
    path: Path,
    bands: Iterable[np.ndarray],
    shape: tuple[int, int],
    dtype: DTypeLike,
    pixel_size_um: float | None = None,
    value_unit: str = "",
) -> None:
    """Write a map that is never whole in memory. The bands of rows come from the top."""
    layout = _layout(pixel_size_um, value_unit, 1)
    big = shape[0] * shape[1] * np.dtype(dtype).itemsize > CLASSIC_BYTES
    room = tifffile.imwrite(
        path, shape=shape, dtype=dtype, bigtiff=big, returnoffset=True, **layout
    )
    assert room
    with path.open("r+b") as file:
        file.seek(room[0])
        for band in bands:
            file.write(np.ascontiguousarray(band, dtype).data)


def read_tiff(path: Path, mapped: bool = False) -> np.ndarray:
    """What `write_tiff` wrote. A `mapped` array is read as it is used, and writes to no file."""
    with tifffile.TiffFile(path) as tiff:
        if len(tiff.pages) > 1:
            return np.dstack([page.asarray() for page in tiff.pages])
        if mapped and (page := tiff.pages.first).is_memmappable and page.dtype:
            dtype = page.dtype.newbyteorder(tiff.byteorder)
            return np.asarray(np.memmap(path, dtype, "c", page.dataoffsets[0], page.shape))
        return tiff.asarray()


def _layout(pixel_size_um: float | None, value_unit: str, pages: int) -> dict[str, Any]:
    # Fiji reads the description of any TIFF, while tifffile's ImageJ mode takes only a few types.
    description = ["ImageJ=1.11a"]
    if pages > 1:
        description += [f"images={pages}", f"channels={pages}", "mode=composite"]
    if pixel_size_um:
        description += ["unit=micron"]
    if value_unit:  # a straight line of slope 1 is how ImageJ gives values a unit
        description += ["cf=0", "c0=0.0", "c1=1.0", f"vunit={value_unit}"]
    return {
        "photometric": "minisblack",
        "description": "\n".join([*description, ""]),
        "metadata": None,
        "resolution": (1 / (pixel_size_um or 1),) * 2,
        "resolutionunit": "NONE",
        "software": "focusrange",
    }


def _write_with_exif(path: Path, image: np.ndarray, exif: bytes, layout: dict[str, Any]) -> None:
    """The exposure data are a directory of their own, which goes after the pixels."""
    from PIL import Image, TiffImagePlugin

    camera = Image.Exif()
    camera.load(exif)
    tags = [
        (code, "s", 0, camera[code].encode(errors="replace"), True)
        for code in CAMERA_TAGS
        if isinstance(camera.get(code), str)
    ]
    tags += [(STAND_IN, "I", 1, 0, True)]
    tifffile.imwrite(path, image, byteorder="<", extratags=tags, **layout)
    exposure = TiffImagePlugin.ImageFileDirectory_v2(prefix=b"II", group=EXIF_POINTER)
    exposure.update(camera.get_ifd(EXIF_POINTER))
    exposure.pop(40965, None)  # it points into the frame's file
    with tifffile.TiffFile(path) as tiff:
        entry = tiff.pages.first.tags[STAND_IN].offset
    with path.open("r+b") as file:
        end = file.seek(0, 2)
        end += file.write(b"\0" * (end % 2))
        file.write(exposure.tobytes(end))
        file.seek(entry)
        file.write(struct.pack("<HHII", EXIF_POINTER, 4, 1, end))
