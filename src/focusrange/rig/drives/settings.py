"""The [focus] table of a rig file: a struct for each kind of drive."""

from math import inf
from typing import Annotated, Literal

import msgspec

Positive = Annotated[float, msgspec.Meta(gt=0, le=1e9)]
NotNegative = Annotated[float, msgspec.Meta(ge=0, le=1e9)]
Baud = Annotated[int, msgspec.Meta(gt=0, le=100_000_000)]


class FocusSettings(
    msgspec.Struct, frozen=True, kw_only=True, tag_field="kind", forbid_unknown_fields=True
):
    """What every drive has. The rig, not the driver, acts on these."""

    limits: tuple[float, float]
    """The lowest and the highest position that a move may reach, in the drive's unit."""
    settle_ms: NotNegative = 100.0
    """The wait between the end of a move and the exposure."""
    backlash: NotNegative | None = None
    """How far a move overshoots in order to arrive from the usual side. None lets the rig pick."""
    home_on_connect: bool = False

    def __post_init__(self) -> None:
        if not -inf < self.limits[0] < self.limits[1] < inf:
            raise ValueError("limits must be two finite numbers, the lower one first")

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class SerialSettings(FocusSettings, frozen=True, kw_only=True):
    port: Annotated[str, msgspec.Meta(min_length=1)]
    """A device name, or any URL that pyserial takes."""
    baud: Baud = 115200
    reply_timeout_s: Positive = 2.0
    move_timeout_s: Positive = 120.0


class CountingSettings(SerialSettings, frozen=True, kw_only=True):
    """For a controller that counts from wherever it was switched on."""

    stays_put: bool = False
    """Nothing but focusrange moves the drive, so a restarted controller is where it was left."""


class GrblSettings(CountingSettings, frozen=True, kw_only=True, tag="grbl"):
    axis: Literal["X", "Y", "Z", "A"] = "Z"
    feed_mm_per_min: Positive = 120.0
    home_one_axis: bool = False
    """Home with $HZ or its like, which not every build has. Plain $H homes every axis."""


class MarlinSettings(CountingSettings, frozen=True, kw_only=True, tag="marlin"):
    axis: Literal["X", "Y", "Z"] = "Z"
    feed_mm_per_min: Positive = 120.0
    min_steps: Annotated[int, msgspec.Meta(ge=1)] = 6
    """The firmware's MIN_STEPS_PER_SEGMENT. It drops any shorter move."""


class ZaberSettings(SerialSettings, frozen=True, kw_only=True, tag="zaber"):
    device: Annotated[int, msgspec.Meta(ge=1, le=99)] = 1
    axis: Annotated[int, msgspec.Meta(ge=1, le=9)] = 1
    microstep_um: Positive | None = None
    """With it positions are in mm, and without it in microsteps."""


class OptotuneSettings(SerialSettings, frozen=True, kw_only=True, tag="optotune"):
    mode: Literal["current", "focal-power"] = "current"
    """Positions are in mA or in dioptres."""
    backlash: NotNegative | None = 0.0


class BirgerSettings(CountingSettings, frozen=True, kw_only=True, tag="birger"):
    reply_timeout_s: Positive = 5.0  # these adapters are slow to echo
    move_timeout_s: Positive = 60.0
    tolerance_counts: Annotated[int, msgspec.Meta(ge=0)] = 3
    """How far from its target the lens may come to rest."""


class MoonliteSettings(CountingSettings, frozen=True, kw_only=True, tag="moonlite"):
    baud: Baud = 9600


class AsiSettings(CountingSettings, frozen=True, kw_only=True, tag="asi"):
    baud: Baud = 9600
    axis: Literal["Z", "F", "P"] = "Z"
    tolerance_um: Positive = 1.0
    """How far from its target the servo may come to rest."""


class PriorSettings(CountingSettings, frozen=True, kw_only=True, tag="prior"):
    baud: Baud = 9600
    axis: Literal["Z"] = "Z"
    move_timeout_s: Positive = 60.0


class GenicamFocusSettings(FocusSettings, frozen=True, kw_only=True, tag="genicam"):
    node: str | None = None
    """The camera's focus node. None takes the first standard one that the camera has."""
    status_node: str | None = None
    """The node that says Busy during a move. None takes a standard one, if there is one."""
    controller: str | None = None
    """The value for OpticControllerSelector, on a camera with several controllers."""
    move_timeout_s: Positive = 30.0
    producer: str | None = None
    serial_number: str | None = None
    """These two find the device when the rig's camera is not a GenICam one."""


DriveSettings = (
    GrblSettings
    | MarlinSettings
    | ZaberSettings
    | OptotuneSettings
    | BirgerSettings
    | MoonliteSettings
    | AsiSettings
    | PriorSettings
    | GenicamFocusSettings
)
