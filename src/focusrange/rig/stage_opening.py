"""Connect to the stage that a rig file names, without moving it."""

from contextlib import ExitStack
from importlib import import_module

from focusrange.rig.drives.base import SerialDrive
from focusrange.rig.protocols import FocusDrive, Log
from focusrange.rig.settings import RigSettings
from focusrange.rig.simulator.stage import SimulatedStage
from focusrange.rig.stages.settings import SimulatedStageSettings, axis_settings
from focusrange.rig.stages.stage import Stage


def open_stage(settings: RigSettings, focus: FocusDrive | None, log: Log) -> Stage:
    """A stage on the focus drive's own controller shares that drive's line, if it is open."""
    assert settings.stage
    if isinstance(settings.stage, SimulatedStageSettings):
        return SimulatedStage(settings.stage, log)
    rules = axis_settings(settings.stage, settings.focus)
    module = import_module(f"focusrange.rig.drives.{settings.stage.kind}")
    port = getattr(rules[0], "port", None)
    beside = focus if isinstance(focus, SerialDrive) and focus.settings.port == port else None
    drives = []
    with ExitStack() as on_failure:
        for index, rule in enumerate(rules):
            if port:
                drive = module.Drive(rule, log, beside, f"stage {'XY'[index]}")
                beside = beside or drive
            else:
                drive = module.StageAxis(rule, log, index)
            on_failure.callback(drive.close)
            drives.append(drive)
        on_failure.pop_all()
    return Stage(drives, rules)
