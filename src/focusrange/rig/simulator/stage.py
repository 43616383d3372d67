"""An XY stage that misses its mark, and whose axes need not be the picture's."""

import cmath
import math

import numpy as np

from focusrange.rig.protocols import Log
from focusrange.rig.simulator.drive import SimulatedDrive, SimulatedFocusSettings
from focusrange.rig.stages.settings import SimulatedStageSettings
from focusrange.rig.stages.stage import Stage


class SimulatedStage(Stage):
    """It wakes up at (0, 0), or as near as its limits allow."""

    def __init__(self, settings: SimulatedStageSettings, log: Log) -> None:
        shared = ("settle_ms", "backlash", "resolution", "speed", "slack", "forgets", "fault_after")
        keys = {name: getattr(settings, name) for name in shared}
        rules = [
            SimulatedFocusSettings(limits=settings.x_limits, fault=settings.fault, **keys),
            SimulatedFocusSettings(limits=settings.y_limits, **keys),
        ]
        self._settings = settings
        self._drives = [
            SimulatedDrive(rule, log, f"stage {name}", float(np.clip(0, *rule.limits)))
            for name, rule in zip("XY", rules, strict=True)
        ]
        super().__init__(self._drives, rules)

    def looks_at_mm(self) -> tuple[float, float]:
        """The truth: the place on the sample at the picture's centre, to the right and up."""
        settings = self._settings
        x, y = (drive.lens_position() for drive in self._drives)
        # The miss depends on the place alone, as a lead screw's does, so a stage at rest is still.
        rng = np.random.default_rng([round(1e4 * mm) % 2**32 for mm in (x, y)])
        x, y = np.array([x, y]) + rng.normal(0, settings.error_um / 1000, 2)
        turn = cmath.rect(1, math.radians(settings.turn_deg))
        place = complex(-x if settings.mirrored else x, y) * turn
        return place.real, place.imag
