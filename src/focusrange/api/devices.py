"""What is connected, and why a rig does not answer. Nothing here moves or homes a drive."""

import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from serial.tools.list_ports import comports

from focusrange.api.connection import RigSource, settings_of
from focusrange.errors import FocusrangeError, InputError
from focusrange.rig.axis import refusal_to_move
from focusrange.rig.cameras import open_camera
from focusrange.rig.drives import FocusSettings, open_drive
from focusrange.rig.protocols import Camera, FocusDrive
from focusrange.rig.simulator.camera import SimulatedCameraSettings
from focusrange.rig.simulator.drive import SimulatedFocusSettings
from focusrange.rig.stage_opening import open_stage
from focusrange.rig.stages.stage import Stage
from focusrange.rig.traffic import TrafficLog

_TRAFFIC_LINES = 8
_SIMULATED = ["Simulated."]
_UNREFERENCED = "Not referenced. Home it, or set its zero."


@dataclass(frozen=True)
class Finding:
    topic: str
    details: list[str]
    problem: str | None = None
    """What is missing or wrong, with its remedy."""


@dataclass(frozen=True)
class Choice:
    """Something that was found, and the keys that name it in a rig file."""

    label: str
    table: dict[str, Any]


@dataclass(frozen=True)
class Choices:
    cameras: list[Choice]
    ports: list[Choice]
    configs: list[Path]
    """Micro-Manager's."""


def list_devices() -> list[Finding]:
    """Cameras of every kind, Micro-Manager's configurations, and serial ports. None is opened."""
    return [*(finding for finding, _ in _search()), _serial_ports()]


def find_devices() -> Choices:
    """The same, for a form that writes a rig file."""
    cameras = [choice for _, choices in _search() for choice in choices]
    configs = [Path(one.table["config"]) for one in cameras if "config" in one.table]
    return Choices(cameras, _ports(), configs)


def check_rig(rig: RigSource) -> list[Finding]:
    """Take one frame and read the positions. Each device is tried even if another fails."""
    settings, log = settings_of(rig), TrafficLog()
    opened: dict[str, Any] = {}

    def camera() -> list[str]:
        if isinstance(settings.camera, SimulatedCameraSettings):
            return _SIMULATED
        opened["camera"] = devices.enter_context(closing(open_camera(settings.camera, log)))
        return _try_camera(opened["camera"])

    def focus() -> list[str]:
        if isinstance(settings.focus, SimulatedFocusSettings):
            return _SIMULATED
        if settings.by_hand:
            return ["By hand."]
        if "camera" not in opened and settings.focus.kind == settings.camera.kind == "genicam":
            raise FocusrangeError("It is part of the camera, which did not open.")
        drive = open_drive(settings.focus, log, opened.get("camera"))
        opened["focus"] = devices.enter_context(closing(drive))
        return _try_drive(drive, settings.focus)

    def stage() -> list[str]:
        found = open_stage(settings, opened.get("focus"), log)
        return _try_stage(devices.enter_context(closing(found)))

    findings = []
    with ExitStack() as devices:
        for attempt in [camera, focus, stage] if settings.stage else [camera, focus]:
            log.recent.clear()
            try:
                findings.append(Finding(attempt.__name__.capitalize(), attempt()))
            except FocusrangeError as error:
                traffic = [line.partition(" ")[2].rstrip() for line in log.recent]
                topic = attempt.__name__.capitalize()
                findings.append(Finding(topic, traffic[-_TRAFFIC_LINES:], str(error)))
    return findings


def _search() -> list[tuple[Finding, list[Choice]]]:
    from focusrange.rig import micromanager
    from focusrange.rig.cameras import gphoto2, probe, survey

    def genicam(producer: Path) -> list[Choice]:
        table = {"kind": "genicam", "producer": str(producer)}
        found = probe.cameras_behind(producer)
        return [Choice(label, table | {"serial_number": number}) for label, number in found]

    def usb() -> list[Choice]:
        found = survey.usb_cameras()
        return [
            Choice(f"device = {n}: {name}", {"kind": "opencv", "device": n}) for n, name in found
        ]

    def photo() -> list[Choice]:
        found = gphoto2.photo_cameras()  # a port changes on replugging, so it is named only at need
        return [
            Choice(
                f"{model} at {port}", {"kind": "gphoto2"} | ({"port": port} if found[1:] else {})
            )
            for model, port in found
        ]

    def configurations() -> list[Choice]:
        found = map(str, micromanager.find_configurations())
        return [Choice(path, {"kind": "micromanager", "config": path}) for path in found]

    def look(topic: str, search: Callable[..., list[Choice]], *where: Path) -> tuple[Finding, list]:
        try:
            found = search(*where)
        except FocusrangeError as error:
            return Finding(topic, [], str(error)), []
        return _listing(topic, [choice.label for choice in found], "None found."), found

    try:
        from focusrange.rig.cameras.producers import NO_PRODUCER, find_producers

        found, if_none = find_producers(), NO_PRODUCER
    except InputError as error:
        found, if_none = [], str(error)
    behind = [look(f"GenICam producer {one}", genicam, one) for one in found]
    return [
        *(behind or [(Finding("GenICam producers", [], if_none), [])]),
        look("USB cameras", usb),
        look("Photo cameras", photo),
        look("Micro-Manager configurations", configurations),
    ]


def _listing(topic: str, found: list[str], if_none: str) -> Finding:
    return Finding(topic, found, None if found else if_none)


def _ports() -> list[Choice]:
    return [
        Choice(f"{port.device}: {port.description}".removesuffix(": n/a"), {"port": port.device})
        for port in sorted(comports())
    ]


def _serial_ports() -> Finding:
    ports = _ports()
    lines, names = [port.label for port in ports], [port.table["port"] for port in ports]
    closed = [n for n in names if Path(n).is_absolute() and not os.access(n, os.R_OK | os.W_OK)]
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
    if pixel_size_um := camera.view.pixel_size_um:
        lines.append(f"Pixels of {pixel_size_um:g} µm on the sample")
    if (exposure_ms := camera.exposure_ms) is not None:
        lines.append(f"Exposure {exposure_ms:g} ms")
    if (gain_db := camera.gain_db) is not None:
        lines.append(f"Gain {gain_db:g} dB")
    return lines


def _try_stage(stage: Stage) -> list[str]:
    x, y = stage.position()
    state = stage.interlock() or ("Referenced." if stage.referenced else _UNREFERENCED)
    return [f"At {x:g}, {y:g} {stage.unit}", state]


def _try_drive(drive: FocusDrive, settings: FocusSettings) -> list[str]:
    place = f"At {drive.position():g} {drive.unit}; the smallest move is {drive.resolution:g}"
    refusal = refusal_to_move(drive, settings.limits, "focus")
    if drive.referenced and not refusal:
        return [place, "Referenced."]
    if settings.home_on_connect:
        return [place, "It is homed whenever the rig is opened for work."]
    if settings.zero_on_connect:
        return [place, "This place becomes 0 when the rig is opened for work."]
    if not refusal and getattr(drive, "restarts_on_open", False):
        return [
            place,
            "Not referenced: it restarts whenever its port opens. "
            "Set home_on_connect, or set stays_put and then its zero.",
        ]
    return [place, str(refusal or _UNREFERENCED)]
