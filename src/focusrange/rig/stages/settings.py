"""The [stage] table of a rig file: a struct for each kind of XY stage."""

from typing import Annotated, Literal

import msgspec

from focusrange.rig.drives.settings import NotNegative, Positive, require_limits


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


StageSettings = SimulatedStageSettings
