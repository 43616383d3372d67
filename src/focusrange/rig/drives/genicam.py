"""Focus through a camera's own GenICam nodes: a motorized or a liquid lens."""

from math import ceil, floor
from threading import Event

from focusrange.errors import DeviceError, FocusrangeError, InputError
from focusrange.rig.cameras.device import GenicamDevice
from focusrange.rig.cameras.genicam import GenicamCamera
from focusrange.rig.drives.base import BaseDrive, Motion
from focusrange.rig.drives.settings import GenicamFocusSettings
from focusrange.rig.protocols import Camera, Log

# Beside LensOpticalPower, FocusStepper is a step size and not a position, so it comes later.
_UNITS = {
    "FocalPower": "dpt",
    "LensOpticalPower": "dpt",
    "FocusStepper": "steps",
    "ObjectSensorDistance": "mm",
}
_CONTINUOUS_STEP = 0.001
_CONTINUOUS_TOLERANCE = 0.002  # of the node's span: a lens rounds to steps that it does not state


class Drive(BaseDrive):
    _last_failure = "NotInitialized"

    def __init__(self, settings: GenicamFocusSettings, log: Log, camera: Camera | None) -> None:
        super().__init__("The camera's focus", settings.move_timeout_s)
        self._own_device = not isinstance(camera, GenicamCamera)
        self._device = (
            camera.device
            if isinstance(camera, GenicamCamera)
            else GenicamDevice(settings.producer, settings.serial_number, log)
        )
        try:
            self._connect(settings)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self._own_device:
            self._device.close()

    def position_error(self) -> FocusrangeError | None:
        return None if self.referenced else self._not_ready(self._last_failure)

    def home(self, cancel: Event | None = None) -> None:
        super().home(cancel)
        self._read_scale()
        self.referenced = not (cancel and cancel.is_set())

    def _connect(self, settings: GenicamFocusSettings) -> None:
        device = self._device
        if settings.controller:
            device.write("OpticControllerSelector", settings.controller)
        for name in (settings.node, settings.status_node):
            if name and not device.has(name):
                raise InputError(f"The camera has no node {name}. Check [focus].")
        self._status_node = settings.status_node or device.first_of(
            "FocusStatus", "OpticControllerStatus"
        )
        self._wanted_nodes = (settings.node,) if settings.node else tuple(_UNITS)
        self.unit = _UNITS.get(self._wanted_nodes[0], "units")
        self._node: str | None = None
        # Initializing may run the lens to its ends, so it waits to be asked for, like any homing.
        self.referenced = self._status() != "NotInitialized"
        if self.referenced:
            self._follow(self._await_rest())
        if self.referenced or device.first_of(*self._wanted_nodes):
            self._read_scale()

    def _read_scale(self) -> None:
        self._node = self._device.first_of(*self._wanted_nodes)
        if self._node is None:
            raise InputError(
                f"The camera has none of {', '.join(self._wanted_nodes)}. "
                "Check that its lens is connected, or name its focus node in [focus]."
            )
        self.unit = _UNITS.get(self._node, "units")
        low, high, increment = self._device.span(self._node)
        self._step = increment or _CONTINUOUS_STEP
        # A stepped node counts its increments from its lowest value, which need not be a multiple.
        self._phase = low - round(low / increment) * increment if increment else 0
        self._range_steps = (ceil(self._in_steps(low)), floor(self._in_steps(high)))
        if not increment:
            self._tolerance_steps = ceil((high - low) * _CONTINUOUS_TOLERANCE / self._step)

    def _in_steps(self, value: float) -> float:
        return round((value - self._phase) / self._step, 6)

    def _read_steps(self) -> int:
        return round(self._in_steps(self._device.read(self._focus_node())))

    def _move(self, steps: int) -> Motion:
        yield from self._await_rest()
        self._device.write(self._focus_node(), round(steps * self._step + self._phase, 9))
        yield from self._await_rest()

    def _home(self) -> Motion:
        command = self._device.first_of("FocusInitialize", "OpticControllerInitialize")
        if command is None:
            return super()._home()
        self._device.execute(command)
        return self._await_rest()

    def _halt(self) -> Motion:
        if self._device.has("OpticControllerAbort"):
            self._device.execute("OpticControllerAbort")
        while self._status() == "Busy":
            yield

    def _await_rest(self) -> Motion:
        while (status := self._status()) == "Busy":
            yield
        if status not in ("Ready", "NotBusy"):
            self.referenced, self._last_failure = False, status
            raise self._not_ready(status)

    def _status(self) -> str:
        return self._device.read(self._status_node) if self._status_node else "Ready"

    def _focus_node(self) -> str:
        if self._node is None:
            raise self._not_ready("NotInitialized")
        return self._node

    def _not_ready(self, status: str) -> DeviceError:
        return DeviceError(f"{self._name} reports {status}. Check the lens's cable, then home it.")
