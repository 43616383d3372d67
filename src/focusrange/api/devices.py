"""What is connected, and why a rig does not answer. Nothing here moves or homes a drive."""

import os
from collections import deque
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from serial.tools.list_ports import comports

from focusrange.errors import FocusrangeError
from focusrange.rig.cameras import open_camera
from focusrange.rig.drives import FocusSettings, open_drive
from focusrange.rig.protocols import Camera, FocusDrive
from focusrange.rig.rig_file import load_rig_file
from focusrange.rig.simulator.camera import SimulatedCameraSettings
from focusrange.rig.simulator.drive import SimulatedFocusSettings

_TRAFFIC_LINES = 8
_SIMULATED = ["Simulated."]


@dataclass(frozen=True)
class Finding:
    topic: str
    details: list[str]
    problem: str | None = None
    """What is missing or wrong, with its remedy."""


def list_devices() -> list[Finding]:
    """Producers with their cameras, USB cameras and serial ports. No port is opened."""
    from focusrange.rig.cameras import producers, survey

    findings = []
    for producer in producers.find_producers():
        topic = f"GenICam producer {producer}"
        try:
            cameras = survey.genicam_cameras(producer)
            findings.append(_listing(topic, cameras, "No camera. Check its power and cable."))
        except FocusrangeError as error:
            findings.append(Finding(topic, [], str(error)))
    return [
        *(findings or [Finding("GenICam producers", [], producers.NO_PRODUCER)]),
        _listing("USB cameras", survey.usb_cameras(), "None found."),
        _serial_ports(),
    ]


def check_rig(rig: str | os.PathLike[str]) -> list[Finding]:
    """Take one frame and read the position. One device is tried even if the other fails."""
    settings = load_rig_file(rig)
    traffic: deque[str] = deque(maxlen=_TRAFFIC_LINES)
    camera, of_camera, of_drive = None, Finding("Camera", _SIMULATED), Finding("Focus", _SIMULATED)
    with ExitStack() as devices:
        if not isinstance(settings.camera, SimulatedCameraSettings):
            try:
                camera = open_camera(settings.camera, traffic.append)
                devices.enter_context(closing(camera))
                of_camera = Finding("Camera", _try_camera(camera))
            except FocusrangeError as error:
                of_camera = Finding("Camera", list(traffic), str(error))
        traffic.clear()
        if camera is None and settings.focus.kind == settings.camera.kind == "genicam":
            of_drive = Finding("Focus", [], "It is part of the camera, which did not open.")
        elif not isinstance(settings.focus, SimulatedFocusSettings):
            try:
                with closing(open_drive(settings.focus, traffic.append, camera)) as drive:
                    of_drive = Finding("Focus", _try_drive(drive, settings.focus))
            except FocusrangeError as error:
                of_drive = Finding("Focus", list(traffic), str(error))
    return [of_camera, of_drive]


def _listing(topic: str, found: list[str], if_none: str) -> Finding:
    return Finding(topic, found, None if found else if_none)


def _serial_ports() -> Finding:
    ports = sorted(comports())
    lines = [f"{port.device}: {port.description}".removesuffix(": n/a") for port in ports]
    closed = [
        port.device
        for port in ports
        if Path(port.device).is_absolute() and not os.access(port.device, os.R_OK | os.W_OK)
    ]
    if closed:
        remedy = f"No permission for {', '.join(closed)}. Join the dialout group and log in again."
        return Finding("Serial ports", lines, remedy)
    return _listing("Serial ports", lines, "None found. Check the drive's cable and USB driver.")


def _try_camera(camera: Camera) -> list[str]:
    camera.expose()
    frame = camera.read_out()
    white = 2**camera.bit_depth - 1
    lines = [
        camera.identity,
        f"{frame.shape[1]} × {frame.shape[0]}, {'colour' if frame.ndim == 3 else 'grey'}, "
        f"{camera.bit_depth} bits; mean {frame.mean() / white:.0%} of white, "
        f"{(frame >= white).mean():.1%} clipped",
    ]
    if (exposure_ms := camera.exposure_ms) is not None:
        lines.append(f"Exposure {exposure_ms:g} ms")
    if (gain_db := camera.gain_db) is not None:
        lines.append(f"Gain {gain_db:g} dB")
    return lines


def _try_drive(drive: FocusDrive, settings: FocusSettings) -> list[str]:
    position, (low, high) = drive.position(), settings.limits
    lines = [f"At {position:g} {drive.unit}; the smallest move is {drive.resolution:g}"]
    if not low <= position <= high:
        lines.append(f"That is outside the limits, {low:g} to {high:g}.")
    if drive.referenced:
        lines.append("Referenced.")
    elif settings.home_on_connect:
        lines.append("Not referenced yet: it is homed whenever the rig is opened for work.")
    elif getattr(drive, "restarts_on_open", False):
        lines.append(
            "Not referenced: it restarts whenever its port opens. "
            "Set home_on_connect, or set stays_put and then its zero."
        )
    else:
        lines.append("Not referenced. Home it, or set its zero.")
    return lines
