"""The [focus] table of a rig file: a struct for each kind of drive."""

from math import inf
from typing import Annotated, ClassVar, Literal

import msgspec

from focusrange.rig.bounds import NotNegative, Positive

Baud = Annotated[int, msgspec.Meta(gt=0, le=100_000_000)]


def require_limits(limits: tuple[float, float]) -> None:
    if not -inf < limits[0] < limits[1] < inf:
        raise ValueError("limits must be two finite numbers, the lower one first")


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
    zero_on_connect: bool = False
    """If the drive is found with no reference, or outside its limits, call that place 0."""
    moves_optic: bool = False
    """The drive moves the whole optic, or the sample, as a stage or a rail does. Its travel is
    then depth, with no calibration."""
    um_per_unit: Positive | None = None
    """That travel for one unit of position, where the drive's unit is not its true length."""
    direction: Literal["near-to-far", "far-to-near"] | None = None
    """The way that the focus runs as the position rises. None leaves it to the pictures."""

    MM_PER_UNIT: ClassVar[float | None] = None
    """Where the driver's unit is a length."""

    def __post_init__(self) -> None:
        require_limits(self.limits)
        if self.home_on_connect and self.zero_on_connect:
            raise ValueError("home_on_connect and zero_on_connect exclude each other. Keep one")
        if self.um_per_unit and not self.moves_optic:
            raise ValueError("um_per_unit goes with moves_optic = true")
        if self.moves_optic and not self.mm_per_unit:
            raise ValueError("this drive counts in no length, so moves_optic needs um_per_unit")

    @property
    def mm_per_unit(self) -> float | None:
        return self.um_per_unit / 1000 if self.um_per_unit else self.MM_PER_UNIT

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
    MM_PER_UNIT = 1.0
    axis: Literal["X", "Y", "Z", "A"] = "Z"
    feed_mm_per_min: Positive = 120.0
    home_one_axis: bool = False
    """Home with $HZ or its like, which not every build has. Plain $H homes every axis."""


class MarlinSettings(CountingSettings, frozen=True, kw_only=True, tag="marlin"):
    MM_PER_UNIT = 1.0
    axis: Literal["X", "Y", "Z"] = "Z"
    feed_mm_per_min: Positive = 120.0
    min_steps: Annotated[int, msgspec.Meta(ge=1)] = 6
    """The firmware's MIN_STEPS_PER_SEGMENT. It drops any shorter move."""


class ZaberSettings(SerialSettings, frozen=True, kw_only=True, tag="zaber"):
    device: Annotated[int, msgspec.Meta(ge=1, le=99)] = 1
    axis: Annotated[int, msgspec.Meta(ge=1, le=9)] = 1
    microstep_um: Positive | None = None
    """With it positions are in mm, and without it in microsteps."""

    @property
    def mm_per_unit(self) -> float | None:
        return super().mm_per_unit or (1.0 if self.microstep_um else None)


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
    MM_PER_UNIT = 0.001
    moves_optic: bool = True
    baud: Baud = 9600
    axis: Literal["Z", "F", "P", "X", "Y"] = "Z"
    tolerance_um: Positive = 1.0
    """How far from its target the servo may come to rest."""


class PriorSettings(CountingSettings, frozen=True, kw_only=True, tag="prior"):
    MM_PER_UNIT = 0.001
    moves_optic: bool = True
    baud: Baud = 9600
    axis: Literal["Z", "X", "Y"] = "Z"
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


class MicromanagerFocusSettings(FocusSettings, frozen=True, kw_only=True, tag="micromanager"):
    MM_PER_UNIT = 0.001
    moves_optic: bool = True
    config: str | None = None
    adapters: str | None = None
    """As for the camera. None takes those of the rig's other Micro-Manager devices."""
    device: str | None = None
    """Its label in the configuration. None takes the default focus stage."""
    absolute: bool = False
    """Its positions mean the same after a power cut, as those of a piezo or an encoder do."""
    resolution_um: Positive = 0.01
    tolerance_um: Positive = 1.0
    """How far from its target it may come to rest."""
    move_timeout_s: Positive = 60.0


class ManualSettings(FocusSettings, frozen=True, kw_only=True, tag="manual"):
    """No drive: the operator focuses by hand. It stands where a rig file has no [focus]."""

    limits: tuple[float, float] = (0.0, 1.0)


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
    | MicromanagerFocusSettings
    | ManualSettings
)
