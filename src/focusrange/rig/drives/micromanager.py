"""The focus stage of a Micro-Manager configuration, and each axis of its XY stage, in µm."""

from contextlib import ExitStack, suppress

from focusrange.errors import DeviceError
from focusrange.rig.drives.base import BaseDrive, Motion
from focusrange.rig.drives.counting import BookmarkedDrive
from focusrange.rig.drives.settings import MicromanagerFocusSettings
from focusrange.rig.micromanager import Core
from focusrange.rig.protocols import Log


class _Axis(BookmarkedDrive):
    """It is never homed from here: Micro-Manager's homing drives at a limit switch."""

    unit = "µm"

    def __init__(
        self, settings: MicromanagerFocusSettings, log: Log, speaker: str, role: str, kind: str
    ) -> None:
        assert settings.config
        self._log, self._speaker = log, speaker
        self._step = settings.resolution_um
        self._tolerance_steps = round(settings.tolerance_um / self._step)
        with ExitStack() as cleanup:
            self._core = Core.acquire(settings.config, settings.adapters)
            cleanup.callback(self._core.release)
            self._label = self._core.device(settings.device, role, kind)
            super().__init__(f"Micro-Manager's {self._label}", settings.move_timeout_s)
            self._follow(self._await_rest())
            self._use_bookmark(f"{speaker}-{self._label}-{settings.config[-60:]}")
            self._absolute = settings.absolute
            if not self._absolute:
                self._recall(stays_put=False)
            self._cleanup = cleanup.pop_all()

    def zero(self, position: float = 0.0) -> None:
        if self._absolute:
            BaseDrive.zero(self, position)  # refuses
        super().zero(position)

    def close(self) -> None:
        super().close()
        self._cleanup.close()

    def _locate(self) -> int:
        return self._read_steps() if self._absolute else super()._locate()

    def _before_move(self, target: int) -> None:
        if not self._absolute:
            super()._before_move(target)

    def _send(self, method: str, *places_um: float) -> Motion:
        self._log(f"{self._speaker} > {method} {', '.join(f'{um:g}' for um in places_um)}")
        # Some adapters return at once, and some only when the move has ended.
        self._core(method, self._label, *places_um, timeout_s=self._move_timeout_s)
        yield from self._await_rest()

    def _halt(self) -> Motion:
        self._log(f"{self._speaker} > stop")
        with suppress(DeviceError):  # not every stage can, and then its move is waited out
            self._core("stop", self._label)
        yield from self._await_rest()

    def _await_rest(self) -> Motion:
        while self._core("deviceBusy", self._label):
            yield


class Drive(_Axis):
    def __init__(self, settings: MicromanagerFocusSettings, log: Log) -> None:
        super().__init__(settings, log, "focus", "Focus", "Stage")
        toward_sample = int(self._core("getFocusDirection", self._label))
        self.near_first = toward_sample > 0 if toward_sample else None
        """An objective that nears the sample focuses on what lies farther from the camera."""

    def _read_steps(self) -> int:
        return round(self._core("getPosition", self._label) / self._step)

    def _move(self, steps: int) -> Motion:
        if self._core("getAutoFocusDevice") and self._core("isContinuousFocusEnabled"):
            raise DeviceError("The microscope's focus lock would undo every move. Switch it off.")
        yield from self._send("setPosition", steps * self._step)


class StageAxis(_Axis):
    def __init__(self, settings: MicromanagerFocusSettings, log: Log, index: int) -> None:
        self._index = index
        super().__init__(settings, log, f"stage {'XY'[index]}", "XYStage", "XYStage")

    def _read_steps(self) -> int:
        return round(self._core("getXYPosition", self._label)[self._index] / self._step)

    def _move(self, steps: int) -> Motion:
        place = list(self._core("getXYPosition", self._label))
        place[self._index] = steps * self._step
        yield from self._send("setXYPosition", *place)
