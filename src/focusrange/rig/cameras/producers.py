"""Finding GenTL producers, and the cameras behind them."""

import logging
import os
import warnings
from collections.abc import Sequence
from pathlib import Path

from focusrange.errors import DeviceError, InputError

try:
    from genicam import genapi, gentl
except ImportError as error:
    raise InputError(
        f"GenICam's library does not load: {error}. Run: pip install harvesters. "
        "It has no build for Intel Macs."
    ) from error

with warnings.catch_warnings():  # the import changes the process's warning filter
    from harvesters.core import Callback, DeviceInfo, Harvester
    from harvesters.util.pfnc import dict_by_ints

logging.getLogger("harvesters.core").disabled = True  # it prints a traceback, then raises as well

PIXEL_FORMATS: dict[int, str] = dict_by_ints
SEARCH_PATH = "GENICAM_GENTL64_PATH"
GENICAM_ERRORS = (gentl.GenericException, genapi.GenericException)  # they share no base
NO_PRODUCER = (
    f"No GenTL producer (.cti) was found in {SEARCH_PATH}. "
    "Install the camera maker's, or name it as producer in the rig file."
)


class Counter(Callback):
    """Counts one of harvesters' events."""

    count = 0

    def emit(self, context: object = None) -> None:
        self.count += 1


def find_producers() -> list[Path]:
    """harvesters does not search the standard variable itself."""
    folders = [Path(name) for name in os.environ.get(SEARCH_PATH, "").split(os.pathsep) if name]
    files = (file.resolve() for folder in folders for file in sorted(folder.glob("*.cti")))
    return list(dict.fromkeys(files))


def load_producer(producer: Path) -> Harvester:
    """A new Harvester, which its caller must reset. None survives a reset or a second update."""
    if not producer.is_file():
        raise InputError(f"The producer {producer} does not exist. Check producer in the rig file.")
    harvester = Harvester()
    try:
        harvester.add_file(str(producer.resolve()), check_validity=True)
    except OSError as error:
        raise DeviceError(
            f"The producer {producer} does not load ({error}). Install its 64-bit version."
        ) from error
    harvester.update()
    return harvester


def describe(camera: DeviceInfo) -> str:
    facts = camera.property_dict
    return f"{facts['vendor']} {facts['model']}, serial number {facts['serial_number']}"


def choose_camera(
    harvesters: Sequence[Harvester], serial_number: str | None
) -> tuple[Harvester, DeviceInfo]:
    """The one camera that is meant. If several producers reach it, the first one wins."""
    found: dict[str, tuple[Harvester, DeviceInfo]] = {}
    for harvester in harvesters:
        for camera in harvester.device_info_list:
            found.setdefault(describe(camera), (harvester, camera))
    meant = [
        (harvester, camera)
        for harvester, camera in found.values()
        if serial_number in (None, camera.property_dict["serial_number"])
    ]
    if len(meant) == 1:
        return meant[0]
    if not found:
        raise DeviceError(
            "No GenICam camera was found. Check its power and cable, and that the producer is its "
            "maker's and is not already open in this program."
        )
    listing = "; ".join(found)
    if meant:
        raise InputError(f"Set serial_number in the rig file to choose among: {listing}.")
    raise DeviceError(f"No camera has the serial number {serial_number}. Found: {listing}.")


def explain(error: Exception) -> str:
    """GenICam's message, less the source file that it cites."""
    return str(error).split(" : ")[0].split(" (file ")[0].rstrip(". ") or type(error).__name__
