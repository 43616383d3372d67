"""The [camera] table of a rig file: a struct for each kind of camera."""

from typing import Annotated

import msgspec

from focusrange.rig.bounds import Positive

Offset = Annotated[int, msgspec.Meta(ge=0)]
Extent = Annotated[int, msgspec.Meta(gt=0)]


class BaseCameraSettings(
    msgspec.Struct, frozen=True, kw_only=True, tag_field="kind", forbid_unknown_fields=True
):
    """What every camera has. None holds the value that the camera has when it is opened."""

    exposure_ms: Positive | None = None

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class GenicamSettings(BaseCameraSettings, frozen=True, kw_only=True, tag="genicam"):
    producer: str | None = None
    """A .cti file. None searches the folders in GENICAM_GENTL64_PATH."""
    serial_number: str | None = None
    gain_db: Annotated[float, msgspec.Meta(ge=-100, le=100)] | None = None
    exposure_raw: Offset | None = None
    gain_raw: Offset | None = None
    """For older cameras, which count exposure and gain in units of their own."""
    white_balance: tuple[Positive, Positive, Positive] | None = None
    """The ratios of red, green and blue."""
    region: tuple[Offset, Offset, Extent, Extent] | None = None
    """Left, top, width and height, in pixels."""
    pixel_format: str | None = None
    timeout_s: Positive = 5.0
    """How long a frame may take, beyond its exposure."""


class OpencvSettings(BaseCameraSettings, frozen=True, kw_only=True, tag="opencv"):
    device: Offset | str = 0
    """The camera's number, or a path such as /dev/v4l/by-id/..."""
    size: tuple[Extent, Extent] | None = None
    """Width and height, in pixels."""
    pixel_format: Annotated[str, msgspec.Meta(min_length=4, max_length=4)] | None = None
    """A four-character code, such as YUYV or MJPG."""
    stale_frames: Offset = 5
    """How many frames the camera and its driver may hold. They are dropped before each exposure."""
    timeout_s: Positive = 10.0


class MicromanagerSettings(BaseCameraSettings, frozen=True, kw_only=True, tag="micromanager"):
    config: str | None = None
    """A Micro-Manager configuration file. None takes that of the rig's focus or stage."""
    adapters: str | None = None
    """The folder of Micro-Manager. None is that of `config`, or what pymmcore-plus finds."""
    device: str | None = None
    """Its label in the configuration. None takes the default camera."""
    groups: dict[str, str] = {}
    """Presets of the configuration's groups to apply, such as a channel."""
    timeout_s: Positive = 10.0


class Gphoto2Settings(BaseCameraSettings, frozen=True, kw_only=True, tag="gphoto2"):
    port: str | None = None
    """Such as usb:001,004. None is the only camera."""
    iso: Extent | None = None
    f_number: Positive | None = None
    timeout_s: Positive = 30.0


CameraSettings = GenicamSettings | OpencvSettings | MicromanagerSettings | Gphoto2Settings
