"""Where a counting drive was left, kept on disk from one command to the next."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Literal
from urllib.parse import quote

import msgspec
import platformdirs

from focusrange.io.safe_writing import write_safely

LONGEST_NAME = 150
"""A file's name ends at 255 characters, and on Windows its whole path does at 260."""


class Bookmark(msgspec.Struct):
    steps: int | None = None
    """The controller's count. While it moves, the count at which it will stop."""
    origin_steps: int = 0
    """The count at position 0."""
    referenced: bool = False
    parked: bool = False
    """The connection ended in good order, with the motor at rest."""
    zero_id: str | None = None
    last_known_steps: tuple[int, ...] = ()
    """From its zero: where it last stood while referenced, or the ends of the move that it was
    making. It outlasts the reference, and so tells a drive that lost one from one that had none."""
    format_version: Literal[1] = 1


def bookmark_path(drive_name: str) -> Path:
    name = quote(os.fsencode(drive_name), safe="")
    if len(name) > LONGEST_NAME:  # a letter beyond ASCII takes six characters or more
        name = f"{name[:40]}-{sha256(name.encode()).hexdigest()[:32]}"
    return platformdirs.user_state_path("focusrange") / f"{name}.json"


def load_bookmark(path: Path) -> Bookmark:
    """A bookmark that is missing or unreadable vouches for nothing."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=Bookmark)
    except (OSError, msgspec.DecodeError):
        return Bookmark()


def save_bookmark(bookmark: Bookmark, path: Path) -> None:
    """Raises OSError, and then leaves no stale bookmark behind."""
    try:
        write_safely(path, msgspec.json.encode(bookmark), durable=False)
    except OSError:
        with suppress(OSError):
            path.unlink()
        raise
