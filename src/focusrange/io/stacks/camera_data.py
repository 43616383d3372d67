"""What a camera writes beside the pixels: EXIF, the time of the shot and the colour profile.

None of it is needed for measuring, so damaged EXIF counts as none and never refuses a frame.
"""

import struct
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from focusrange.io.stacks.header import Header
from focusrange.processing.stack import Stack

if TYPE_CHECKING:
    from PIL.Image import Exif

_DAMAGE = (SyntaxError, OSError, ValueError, TypeError, AttributeError, struct.error)
ORIENTATION = 0x0112
_EXIF_DIRECTORY, _TAKEN, _TAKEN_FRACTION = 0x8769, 0x9003, 0x9291
_KEPT = (271, 272, 306, 315, 33432)  # make, model, date, artist and copyright
# The maker's note, which may repeat the GPS position; a pointer; and what describes stored pixels.
_DROPPED = (0x927C, 0xA005, 0xA002, 0xA003, 0x9101, 0x9102, 0x9214, 0xA214, 0xA302)


def read_exif(block: bytes | None) -> "Exif | None":
    from PIL.Image import Exif

    with suppress(*_DAMAGE):
        exif = Exif()
        exif.load(block or b"")
        exif.get_ifd(_EXIF_DIRECTORY)
        return exif or None
    return None


def read_tiff_exif(path: Path) -> "Exif | None":
    """Of a TIFF, or of a RAW file that is a TIFF inside."""
    from PIL.Image import Exif

    with suppress(*_DAMAGE), path.open("rb") as file:
        exif = Exif()
        exif.load_from_fp(file)
        return _for_picture(exif)  # while the file is open
    return None


def with_camera_data(stack: Stack, headers: Sequence[Header]) -> Stack:
    """The middle frame speaks for the stack."""
    middle = headers[len(headers) // 2]
    times = [_taken_s(header.exif) for header in headers if header.exif]
    known = [time for time in times if time is not None]
    earliest = min(known, default=0.0)
    exif = None
    with suppress(*_DAMAGE):
        exif = kept.tobytes() if middle.exif and (kept := _for_picture(middle.exif)) else None
    # A CMYK JPEG is decoded to RGB, and its profile then describes other pixels.
    colour_space = b"GRAY" if middle.channels == 1 else b"RGB "
    fits = (middle.icc_profile or b"")[16:20] == colour_space and not stack.channel_names
    return replace(
        stack,
        times_s=[time - earliest for time in known] if len(known) == len(stack) else None,
        icc_profile=middle.icc_profile if fits else None,
        exif=exif,
    )


def _for_picture(exif: "Exif") -> "Exif":
    """What still holds for the fused picture. The GPS position would give away the place."""
    kept = type(exif)()
    kept.update({tag: exif[tag] for tag in _KEPT if tag in exif})
    settings = exif.get_ifd(_EXIF_DIRECTORY)
    if settings := {tag: value for tag, value in settings.items() if tag not in _DROPPED}:
        kept.get_ifd(_EXIF_DIRECTORY).update(settings)
        kept[_EXIF_DIRECTORY] = kept.get_ifd(_EXIF_DIRECTORY)
    return kept


def _taken_s(exif: "Exif") -> float | None:
    settings = exif.get_ifd(_EXIF_DIRECTORY)
    fraction = str(settings.get(_TAKEN_FRACTION, "")).strip(" \0")
    with suppress(ValueError):
        text = str(settings.get(_TAKEN)).strip(" \0").replace(":", "-", 2)
        whole = datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()
        return whole + (float(f"0.{fraction}") if fraction.isdecimal() else 0)
    return None
