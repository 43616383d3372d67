"""Try a GenTL producer in a child process. It is its maker's code, and may crash on loading."""

import json
import subprocess
import sys
from pathlib import Path

from focusrange.errors import DeviceError, FocusrangeError

TIMEOUT_S = 60
_MARK = "focusrange found: "  # producers print lines of their own
_sound: set[Path] = set()


def cameras_behind(producer: Path) -> list[tuple[str, str]]:
    """Each camera's description and serial number. Raises DeviceError, naming the producer."""
    remedy = "Install it anew, or take its folder out of GENICAM_GENTL64_PATH."
    try:
        child = subprocess.run(
            [sys.executable, "-m", __name__, str(producer)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        raise DeviceError(f"The producer {producer} hangs on loading. {remedy}") from None
    _, marked, report = child.stdout.partition(_MARK)
    if not marked:
        raise DeviceError(
            f"The producer {producer} crashes on loading (status {child.returncode}). {remedy}"
        )
    found = json.loads(report.splitlines()[0])
    if isinstance(found, str):
        raise DeviceError(found)
    _sound.add(producer)
    return [(description, serial_number) for description, serial_number in found]


def require_sound(producer: Path) -> None:
    """Before this process loads it."""
    if producer not in _sound and producer.is_file():
        cameras_behind(producer)


def _list_cameras(producer: Path) -> list[tuple[str, str]] | str:
    from focusrange.rig.cameras.producers import describe, load_producer

    try:
        with load_producer(producer) as harvester:
            cameras = harvester.device_info_list
            return [(describe(one), one.property_dict["serial_number"]) for one in cameras]
    except FocusrangeError as error:
        return str(error)


if __name__ == "__main__":
    print(_MARK + json.dumps(_list_cameras(Path(sys.argv[1]))), flush=True)
