"""What `defocus` and `rank` share: reading and checking one image, and scoring it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

import cv2
import numpy as np

from focusrange.api.jobs import PathLike
from focusrange.errors import FocusrangeError, InputError
from focusrange.io.stacks.image import decode, read_header
from focusrange.processing.defocus import contrast, live
from focusrange.processing.defocus.bands import SMALLEST_SIDE_PX
from focusrange.processing.settings import MethodName

Image = PathLike | np.ndarray
"""A file, or a grey, RGB or RGBA array."""


def sharpness_measure(method: MethodName) -> Callable[[np.ndarray], float | None]:
    if method not in get_args(MethodName):
        raise InputError(f"There is no method {method!r}. Use 'default' or 'paper'.")
    return contrast.edge_contrast if method == "paper" else live.sharpness


@contextmanager
def memory_for(image: Image) -> Iterator[None]:
    """Turn a lack of memory, which OpenCV reports in its own way, into a message."""
    try:
        yield
    except (MemoryError, cv2.error) as error:
        if isinstance(error, cv2.error) and error.code != cv2.Error.StsNoMem:
            raise
        raise FocusrangeError(
            f"{_name(image)} needs more memory than is free. "
            "Close other programs, or crop the image or scale it down."
        ) from error


def load_image(image: Image, most_pixels: float = np.inf) -> tuple[str, np.ndarray]:
    """The image's name in messages, and its pixels."""
    source = _name(image)
    pixels = image if isinstance(image, np.ndarray) else _read(Path(image), most_pixels)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    is_picture = pixels.ndim == 2 or (pixels.ndim == 3 and 2 <= pixels.shape[2] <= 4)
    if not is_picture or pixels.dtype.kind not in "iuf":
        raise InputError(
            f"{source} holds {pixels.dtype} in the shape {pixels.shape}. "
            "Give numbers in rows, columns and at most 4 channels."
        )
    if min(pixels.shape[:2]) < SMALLEST_SIDE_PX:
        raise InputError(
            f"{source} is only {pixels.shape[1]} × {pixels.shape[0]} pixels. "
            f"Measuring blur needs at least {SMALLEST_SIDE_PX} a side."
        )
    _check_size(source, pixels.shape, most_pixels)
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise InputError(f"{source} holds NaN or infinite pixels. Replace them with numbers.")
    return source, pixels


def _name(image: Image) -> str:
    return "The array" if isinstance(image, np.ndarray) else str(image)


def _check_size(source: object, shape: tuple[int, ...], most_pixels: float) -> None:
    if shape[0] * shape[1] > most_pixels:
        raise InputError(
            f"{source} is {shape[1]} × {shape[0]} pixels, and mapping blur takes at most "
            f"{most_pixels / 1e6:g} megapixels. Crop it or scale it down."
        )


def _read(path: Path, most_pixels: float) -> np.ndarray:
    header = read_header(path)
    if header.pages > 1:
        raise InputError(
            f"{path} holds {header.pages} images. "
            "Save one of them alone, or give the stack to `focusrange process`."
        )
    _check_size(path, header.shape, most_pixels)
    return decode(path, header)
