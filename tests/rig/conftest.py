import sys
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec
import pytest

from focusrange.rig.cameras import open_camera
from focusrange.rig.cameras.settings import GenicamSettings
from focusrange.rig.drives import DriveSettings, open_drive
from focusrange.rig.protocols import no_log
from tests.rig.drives.clock import Clock


@pytest.fixture(autouse=True)
def state_folder(tmp_path, monkeypatch):
    """Keeps the drives' bookmarks out of the real home folder."""
    monkeypatch.setattr("platformdirs.user_state_path", lambda name: tmp_path / "state" / name)
    return tmp_path / "state"


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def emulate(cleanup, monkeypatch):
    """`emulate("grbl", homing=False)` starts a controller, on the test's clock or in real time."""
    if sys.platform == "win32":
        pytest.skip("the emulators need a pseudo-terminal")
    from tests.rig.drives.emulators import EMULATORS

    clock = Clock()

    def start(kind, real_time=False, **options):
        if not real_time:
            clock.rule_the_drivers(monkeypatch)
        return cleanup.enter_context(EMULATORS[kind](None if real_time else clock, **options))

    return start


@pytest.fixture
def connect(cleanup):
    """`connect(device, axis="X")` opens the real driver on an emulated controller."""

    def open_driver(device, log=no_log, **keys):
        table = {"kind": type(device).__name__.lower(), "port": device.port, "limits": [-1e6, 1e6]}
        drive = open_drive(msgspec.convert(table | keys, DriveSettings), log)
        return cleanup.enter_context(closing(drive))

    return open_driver


@pytest.fixture
def open_genicam(cleanup):
    """`open_genicam(serial_number="1")` opens the real driver. The producer is Viky by default."""
    import genicam

    def open_driver(log=no_log, **keys):
        viky = str(Path(genicam.__file__).with_name("viky.cti"))
        camera = open_camera(GenicamSettings(**{"producer": viky} | keys), log)
        return cleanup.enter_context(closing(camera))

    return open_driver


@pytest.fixture
def fake_camera(monkeypatch):
    """`fake_camera(without=["Gain"])` puts a fake behind every producer."""
    from tests.rig.cameras.fake_genicam import FakeCamera

    def plug_in(**options):
        fake = FakeCamera(**options)
        monkeypatch.setattr("focusrange.rig.cameras.producers.load_producer", lambda file: fake)
        return fake

    return plug_in
