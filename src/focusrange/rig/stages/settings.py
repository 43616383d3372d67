"""The [stage] table of a rig file: a struct for each kind of XY stage."""

from typing import Annotated, Any, Literal

import msgspec

from focusrange.rig.bounds import NotNegative, Positive
from focusrange.rig.drives.settings import (
    Baud,
    DriveSettings,
    FocusSettings,
    SerialSettings,
    require_limits,
)


class BaseStageSettings(
    msgspec.Struct, frozen=True, kw_only=True, tag_field="kind", forbid_unknown_fields=True
):
    """What every stage has. Keys that [focus] has too mean the same, for each axis."""

    x_limits: tuple[float, float]
    y_limits: tuple[float, float]
    settle_ms: NotNegative = 100.0
    backlash: NotNegative | None = None
    home_on_connect: bool = False

    def __post_init__(self) -> None:
        require_limits(self.x_limits)
        require_limits(self.y_limits)

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class SimulatedStageSettings(BaseStageSettings, frozen=True, kw_only=True, tag="simulator"):
    x_limits: tuple[float, float] = (-50.0, 50.0)
    y_limits: tuple[float, float] = (-50.0, 50.0)
    settle_ms: NotNegative = 0.0
    resolution: Positive = 0.0001
    speed: Positive | None = None
    slack: NotNegative = 0.0
    forgets: bool = False
    fault: Literal["alarm", "reset", "silent", "unplugged"] | None = None
    fault_after: Annotated[int, msgspec.Meta(ge=0)] = 0
    """These are as for the simulated focus. Only X has the fault."""
    error_um: NotNegative = 0.0
    """How far each axis comes to rest from where it says it is, as a standard deviation."""
    turn_deg: Annotated[float, msgspec.Meta(ge=-360, le=360)] = 0.0
    """Of the stage's axes in the picture, anticlockwise."""
    mirrored: bool = False
    """Rising X shows what lies further left."""


class MicromanagerStageSettings(BaseStageSettings, frozen=True, kw_only=True, tag="micromanager"):
    config: str | None = None
    adapters: str | None = None
    device: str | None = None
    absolute: bool = False
    resolution_um: Positive = 0.1
    tolerance_um: Positive = 5.0
    move_timeout_s: Positive = 120.0


class SerialStageSettings(BaseStageSettings, frozen=True, kw_only=True):
    port: str | None = None
    """None is the focus drive's own controller."""
    baud: Baud | None = None
    move_timeout_s: Positive = 120.0


class GrblStageSettings(SerialStageSettings, frozen=True, kw_only=True, tag="grbl"):
    axes: tuple[Literal["X", "Y", "Z", "A"], Literal["X", "Y", "Z", "A"]] = ("X", "Y")
    feed_mm_per_min: Positive = 600.0
    home_one_axis: bool = False
    stays_put: bool = False


class MarlinStageSettings(SerialStageSettings, frozen=True, kw_only=True, tag="marlin"):
    axes: tuple[Literal["X", "Y", "Z"], Literal["X", "Y", "Z"]] = ("X", "Y")
    feed_mm_per_min: Positive = 600.0
    min_steps: Annotated[int, msgspec.Meta(ge=1)] = 6
    stays_put: bool = False


class ZaberStageSettings(SerialStageSettings, frozen=True, kw_only=True, tag="zaber"):
    microstep_um: Positive
    devices: tuple[int, int]
    axes: tuple[int, int] = (1, 1)
    """The addresses of X and Y on the chain."""


class AsiStageSettings(SerialStageSettings, frozen=True, kw_only=True, tag="asi"):
    tolerance_um: Positive = 2.0
    stays_put: bool = False


class PriorStageSettings(SerialStageSettings, frozen=True, kw_only=True, tag="prior"):
    stays_put: bool = False


StageSettings = (
    MicromanagerStageSettings
    | GrblStageSettings
    | MarlinStageSettings
    | ZaberStageSettings
    | AsiStageSettings
    | PriorStageSettings
    | SimulatedStageSettings
)


def axis_settings(stage: BaseStageSettings, focus: FocusSettings) -> list[Any]:
    """X and Y of a real stage, each described as a drive of that kind is. Raises ValueError."""
    keys = {key: value for key, value in msgspec.to_builtins(stage).items() if value is not None}
    limits = keys.pop("x_limits"), keys.pop("y_limits")
    if not isinstance(stage, SerialStageSettings):
        return [msgspec.convert(keys | {"limits": span}, DriveSettings) for span in limits]
    own = zip(limits, keys.pop("axes", "XY"), keys.pop("devices", (None, None)), strict=True)
    shared = isinstance(focus, SerialSettings) and stage.port in (None, focus.port)
    if shared and focus.kind == stage.kind:
        keys |= {key: getattr(focus, key) for key in ("port", "baud", "reply_timeout_s")}
    elif shared or not stage.port:
        raise ValueError(f"[stage] needs a port of its own, since the focus is no {stage.kind}.")
    axes = []
    for span, axis, device in own:
        address = {"axis": axis} if device is None else {"axis": axis, "device": device}
        axes.append(msgspec.convert(keys | address | {"limits": span}, DriveSettings))
    motors = [*axes, focus] if shared else axes
    addresses = {(getattr(one, "device", 0), getattr(one, "axis", 0)) for one in motors}
    if len(addresses) < len(motors):
        raise ValueError("Two of X, Y and the focus are the same motor. Check axes in [stage].")
    return axes
