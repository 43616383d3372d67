"""What stands for the drive of a rig that is focused by hand."""

from threading import Event

from focusrange.errors import InputError
from focusrange.rig.drives.settings import ManualSettings
from focusrange.rig.protocols import Log

NO_DRIVE = "This rig is focused by hand. For a motor, add a [focus] table to its rig file."


class Drive:
    unit = "frames"
    referenced = False
    zero_id: str | None = None
    resolution = 1.0

    def __init__(self, settings: ManualSettings, log: Log) -> None:
        pass

    def position(self) -> float:
        return 0.0

    def move_to(self, position: float, cancel: Event | None = None) -> None:
        raise InputError(NO_DRIVE)

    def home(self, cancel: Event | None = None) -> None:
        raise InputError(NO_DRIVE)

    def zero(self, position: float = 0.0) -> None:
        raise InputError(NO_DRIVE)

    def stop(self) -> None:
        pass

    def close(self) -> None:
        pass
