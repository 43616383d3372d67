"""The all-in-focus picture as TIFF, JPEG or PNG, with the frames' colour profile and EXIF."""

import os
from pathlib import Path

import numpy as np

from focusrange.errors import InputError
from focusrange.io.output_folder import check_output
from focusrange.io.results.extras import PICTURE_SUFFIXES, check_jpeg
from focusrange.io.safe_writing import drafted
from focusrange.io.tiff import write_tiff
from focusrange.processing.imaging.pictures import display_range, encode, fit_within, to_display
from focusrange.processing.result import Result

JPEG_QUALITY = 95
THUMBNAIL_PX = 240


def check_picture(path: Path, shape: tuple[int, int]) -> None:
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        raise InputError(f"Cannot write a picture as {path.name}. End it in .tif, .jpg or .png.")
    if path.suffix.lower().startswith(".j"):
        check_jpeg(shape)


def check_new_picture(path: Path, shape: tuple[int, int]) -> None:
    """A lone picture has no manifest, so one of ours cannot be told from one that was edited."""
    check_picture(path, shape)
    check_output(path.parent)
    if os.path.lexists(path):
        raise InputError(f"{path} exists already. Move it, or give the picture another name.")


def save_picture(path: Path, result: Result) -> None:
    """`write_picture`, whole or not at all."""
    check_picture(path, result.geometry.shape)
    with drafted(path) as draft:
        write_picture(draft, result, path.suffix)


def write_picture(path: Path, result: Result, suffix: str = "") -> None:
    """The suffix chooses the format. Only TIFF holds every type of pixel as it is."""
    suffix = (suffix or path.suffix).lower()
    if suffix == ".png":
        _write_png(path, result)
    elif suffix.startswith(".j"):
        _write_jpeg(path, result)
    else:
        write_tiff(
            path,
            result.all_in_focus,
            result.geometry.pixel_size_um,
            composite=bool(result.channel_names),
            icc_profile=result.icc_profile,
            exif=result.exif,
        )


def write_thumbnail(path: Path, result: Result) -> None:
    stride = max(1, max(result.geometry.shape) // (2 * THUMBNAIL_PX))
    small = fit_within(np.ascontiguousarray(result.all_in_focus[::stride, ::stride]), THUMBNAIL_PX)
    path.write_bytes(encode(small, ".jpg"))


def _write_jpeg(path: Path, result: Result) -> None:
    from PIL import Image

    Image.fromarray(_eight_bits(result)).save(
        path,
        "JPEG",
        quality=JPEG_QUALITY,
        subsampling="4:4:4",
        icc_profile=result.icc_profile,
        exif=result.exif or b"",
    )


def _write_png(path: Path, result: Result) -> None:
    from focusrange.io.png import encode_png

    picture = result.all_in_focus
    grey_or_colour = picture.ndim == 2 or (picture.shape[2] in (3, 4) and not result.channel_names)
    if not (grey_or_colour and picture.dtype in (np.uint8, np.uint16)):
        picture = _eight_bits(result)
    with path.open("wb") as file:
        file.writelines(encode_png(picture, result.icc_profile, result.exif))


def _eight_bits(result: Result) -> np.ndarray:
    """A photograph keeps its exposure. Other deep pixels are stretched over the range they use."""
    picture = result.all_in_focus
    if picture.dtype == np.uint8 and picture.shape[2:] in ((), (3,)):
        return picture
    is_photograph = picture.dtype == np.uint16 and (result.icc_profile or result.exif)
    levels = (0, 65535) if is_photograph else display_range(picture)
    shown = np.empty((*picture.shape[:2], 3), np.uint8)
    for top in range(0, len(picture), 256):
        shown[top : top + 256] = to_display(picture[top : top + 256], levels)
    return shown[..., 0] if picture.ndim == 2 else shown
