"""The simulated camera's own lamps."""

from focusrange.rig.lights.settings import SimulatedLightSettings
from focusrange.rig.protocols import Camera, Log
from focusrange.rig.simulator.camera import SimulatedCamera
from focusrange.rig.simulator.lamps import Lamp


class SimulatorLamps:
    def __init__(self, settings: SimulatedLightSettings, log: Log, camera: Camera | None) -> None:
        assert isinstance(camera, SimulatedCamera)
        self._camera, self._found = camera, camera.lamps

    def switch(self, lamps: tuple[Lamp, ...]) -> None:
        self._camera.lamps = lamps

    def restore(self) -> None:
        self._camera.lamps = self._found

    def close(self) -> None:
        pass
