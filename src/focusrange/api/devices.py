"""The cameras, configurations and serial ports that are connected."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from serial.tools.list_ports import comports

from focusrange.errors import FocusrangeError, InputError


@dataclass(frozen=True)
class Finding:
    topic: str
    details: list[str]
    problem: str | None = None
    """What is missing or wrong, with its remedy."""


@dataclass(frozen=True)
class FoundDevice:
    """Something that was found, and the keys that name it in a rig file."""

    label: str
    table: dict[str, Any]


@dataclass(frozen=True)
class FoundDevices:
    cameras: list[FoundDevice]
    ports: list[FoundDevice]
    configs: list[Path]
    """Micro-Manager's."""


def list_devices() -> list[Finding]:
    """Cameras of every kind, Micro-Manager's configurations, and serial ports. None is opened."""
    return [*(finding for finding, _ in _search()), _serial_ports()]


def find_devices() -> FoundDevices:
    """The same, for a form that writes a rig file."""
    cameras = [choice for _, choices in _search() for choice in choices]
    configs = [Path(one.table["config"]) for one in cameras if "config" in one.table]
    return FoundDevices(cameras, _ports(), configs)


def _search() -> list[tuple[Finding, list[FoundDevice]]]:
    from focusrange.rig import micromanager
    from focusrange.rig.cameras import gphoto2, probe, survey

    def genicam(producer: Path) -> list[FoundDevice]:
        table = {"kind": "genicam", "producer": str(producer)}
        found = probe.cameras_behind(producer)
        return [FoundDevice(label, table | {"serial_number": number}) for label, number in found]

    def usb() -> list[FoundDevice]:
        found = survey.usb_cameras()
        return [
            FoundDevice(f"device = {n}: {name}", {"kind": "opencv", "device": n})
            for n, name in found
        ]

    def photo() -> list[FoundDevice]:
        found = gphoto2.photo_cameras()  # a port changes on replugging, so it is named only at need
        return [
            FoundDevice(
                f"{model} at {port}", {"kind": "gphoto2"} | ({"port": port} if found[1:] else {})
            )
            for model, port in found
        ]

    def configurations() -> list[FoundDevice]:
        found = map(str, micromanager.find_configurations())
        return [FoundDevice(path, {"kind": "micromanager", "config": path}) for path in found]

    def look(
        topic: str, search: Callable[..., list[FoundDevice]], *where: Path
    ) -> tuple[Finding, list]:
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


def _ports() -> list[FoundDevice]:
    return [
        FoundDevice(
            f"{port.device}: {port.description}".removesuffix(": n/a"), {"port": port.device}
        )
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
