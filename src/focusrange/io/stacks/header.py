"""What a file says about its picture, and what every reader does to decoded pixels."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from focusrange.errors import FocusrangeError, InputError


@dataclass(frozen=True)
class Header:
    stored_shape: tuple[int, int]
    channels: int
    """1 for grey, 3 for RGB or 4 for RGBA."""
    pixel_type: str
    orientation: int = 1
    """The EXIF code, 1 to 8."""
    pages: int = 1

    @property
    def shape(self) -> tuple[int, int]:
        """As shown."""
        rows, columns = self.stored_shape
        return (columns, rows) if 5 <= self.orientation <= 8 else (rows, columns)

    @property
    def description(self) -> str:
        """Equal for frames that may share a stack."""
        colour = "grey" if self.channels == 1 else "colour"
        return f"{self.shape[1]} × {self.shape[0]} pixels, {colour}, {self.pixel_type}"


def as_shown(pixels: np.ndarray, orientation: int = 1) -> np.ndarray:
    """Upright, contiguous and finite, with two axes if grey."""
    if pixels.ndim == 3:
        pixels = pixels[..., 0] if pixels.shape[2] < 3 else pixels[..., :4]
    if 5 <= orientation <= 8:
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    if pixels.dtype == bool:
        pixels = pixels * np.uint8(255)
    if pixels.dtype.kind == "f" and not (finite := np.isfinite(pixels)).all():
        pixels = np.where(finite, pixels, np.median(pixels[finite]) if finite.any() else 0)
    return np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("="))


@contextmanager
def decoding(source: object) -> Iterator[None]:
    """Name the file when a decoder fails. Decoders raise errors of every class on damaged data."""
    try:
        yield
    except (FocusrangeError, MemoryError):
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"Cannot read {source}: {error.strerror}. Check the path.") from None
    except Exception as error:
        raise damaged(source) from error


def damaged(source: object) -> InputError:
    return InputError(f"{source} is cut short, damaged or not an image. Copy or save it again.")
