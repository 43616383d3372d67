"""The calibration file."""

import os
from pathlib import Path

import msgspec

from focusrange.calibration.model import FORMAT_VERSION, Calibration
from focusrange.errors import InputError
from focusrange.processing.export.folder import check_output
from focusrange.processing.reading.text import read_text


def read_calibration(path: Path) -> Calibration:
    """It may be unfinished."""

    class Header(msgspec.Struct):
        format_version: int

    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a calibration file.")
    text = read_text(path)
    try:
        version = msgspec.json.decode(text, type=Header).format_version
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} is in the newer calibration format {version}, and this release reads up "
                f"to {FORMAT_VERSION}. Upgrade focusrange."
            )
        calibration = msgspec.json.decode(text, type=Calibration)
    except msgspec.DecodeError as error:
        raise InputError(
            f"{path} is not a calibration, or is damaged: {error}. Check the path."
        ) from None
    fitted = (
        [residual.distance_mm for residual in calibration.fit.residuals] if calibration.fit else []
    )
    if fitted != [point.distance_mm for point in calibration.points]:  # edited by hand
        return calibration.with_points(calibration.points)
    return calibration


def earlier_calibration(path: Path) -> Calibration | None:
    """What saving to `path` would replace. Any other file there is refused, as is a bad place."""
    check_output(path.parent)
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return None
    return read_calibration(path)


def write_calibration(calibration: Calibration, path: Path) -> None:
    """The earlier file stays whole until the new one is."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    try:
        with draft.open("wb") as file:
            file.write(msgspec.json.format(msgspec.json.encode(calibration)) + b"\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
