"""What a file says about its picture, and what every reader does to decoded pixels."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from focusrange.errors import FocusrangeError, InputError

if TYPE_CHECKING:
    from PIL.Image import Exif

# These libraries log what they make of a flawed file, where we raise an error of our own.
# The filter leaves their use by the rest of the program alone.
_decoding = ContextVar("decoding", default=False)
for _library in ("tifffile", "imagecodecs", "liffile"):
    logging.getLogger(_library).addFilter(lambda _: not _decoding.get())


@dataclass(frozen=True)
class Header:
    stored_shape: tuple[int, int]
    channels: int
    """1 for grey, 3 for RGB or 4 for RGBA."""
    pixel_type: str
    orientation: int = 1
    """The EXIF code, 1 to 8."""
    pages: int = 1
    exif: "Exif | None" = None
    icc_profile: bytes | None = None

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


def check_alike(names: Sequence[object], headers: Sequence[Header]) -> None:
    """Refuse the first frame that differs from most."""
    usual = Counter(header.description for header in headers).most_common(1)[0][0]
    for name, header in zip(names, headers, strict=True):
        if header.description != usual:
            raise InputError(
                f"{name} is {header.description}, but the other frames are {usual}. "
                "Save it like them, or take it out."
            )


def as_shown(pixels: np.ndarray, orientation: int = 1) -> np.ndarray:
    """Upright and contiguous, with two axes if grey."""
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
    return np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("="))


@contextmanager
def decoding(source: object) -> Iterator[None]:
    """Name the file when a decoder fails. Decoders raise errors of every class on damaged data."""
    outside = _decoding.set(True)
    try:
        yield
    except (FocusrangeError, MemoryError):
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"Cannot read {source}: {error.strerror}. Check the path.") from None
    except Exception as error:
        raise damaged(source) from error
    finally:
        _decoding.reset(outside)


@contextmanager
def needing_extra(format_name: str, extra: str) -> Iterator[None]:
    """Around the import of a reader that the base install lacks."""
    try:
        yield
    except ModuleNotFoundError:
        raise InputError(
            f'{format_name} files need an extra. Run: pip install "focusrange[{extra}]"'
        ) from None
    except ImportError as error:
        raise InputError(
            f"The reader of {format_name} files is installed, but does not load: {error}"
        ) from None


def damaged(source: object) -> InputError:
    return InputError(f"{source} is cut short, damaged or not an image. Copy or save it again.")


def lacks_planes(source: object) -> InputError:
    return InputError(
        f"{source} lacks some of its planes. Copy it again, with any files that belong to it, "
        "or record it again if the acquisition was stopped."
    )


def time_series(source: object) -> InputError:
    return InputError(
        f"{source} is a time series, not a focal stack: it has no Z axis. If its frames are "
        "focus planes, save them as slices from Fiji (Image > Properties)."
    )
