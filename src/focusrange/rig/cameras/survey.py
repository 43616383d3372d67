"""The cameras that this computer can see."""

import sys
from pathlib import Path

from focusrange.rig.cameras.opencv import open_capture
from focusrange.rig.cameras.producers import describe, load_producer

_LINUX_CAMERAS = Path("/sys/class/video4linux")
_NUMBERS_TO_TRY = range(4)


def genicam_cameras(producer: Path) -> list[str]:
    with load_producer(producer) as harvester:
        return [describe(camera) for camera in harvester.device_info_list]


def usb_cameras() -> list[str]:
    if sys.platform == "linux":
        return [
            f"device = {node.name.removeprefix('video')}: {(node / 'name').read_text().strip()}"
            for node in sorted(_LINUX_CAMERAS.glob("video*"))
            if (node / "index").read_text().strip() == "0"  # a camera's other nodes carry metadata
        ]
    return [f"device = {number}" for number in _NUMBERS_TO_TRY if _opens(number)]


def _opens(number: int) -> bool:
    capture = open_capture(number)
    try:
        return capture.isOpened()
    finally:
        capture.release()
