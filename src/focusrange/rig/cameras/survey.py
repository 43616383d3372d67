"""The USB cameras that this computer can see."""

import sys
from pathlib import Path

from focusrange.rig.cameras.opencv import open_capture

_LINUX_CAMERAS = Path("/sys/class/video4linux")
_NUMBERS_TO_TRY = range(4)


def usb_cameras() -> list[tuple[int, str]]:
    """Each one's number and name."""
    if sys.platform == "linux":
        return [
            (int(node.name.removeprefix("video")), (node / "name").read_text().strip())
            for node in sorted(_LINUX_CAMERAS.glob("video*"))
            if (node / "index").read_text().strip() == "0"  # a camera's other nodes carry metadata
        ]
    return [(number, f"USB camera {number}") for number in _NUMBERS_TO_TRY if _opens(number)]


def _opens(number: int) -> bool:
    capture = open_capture(number)
    try:
        return capture.isOpened()
    finally:
        capture.release()
