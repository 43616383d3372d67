"""The simulated camera on real drivers, which talk to emulated controllers."""

import sys

import pytest

from focusrange import capture, open_rig
from focusrange.errors import DeviceError, InputError
from focusrange.rig.scan import open_scan
from tests.rig.capture.rigs import small_rig

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")


@pytest.fixture
def grbl(tmp_path, monkeypatch):
    from tests.rig.drives.emulators import Grbl

    monkeypatch.setattr("platformdirs.user_state_path", lambda name: tmp_path / "state" / name)
    with Grbl() as controller:
        yield controller


def rig_on(controller, **keys):
    table = {"kind": "grbl", "port": controller.port, "settle_ms": 0, "reply_timeout_s": 0.3}
    return small_rig(focus=table | keys)


def fail_at_third_frame(settings, folder, mishap):
    with pytest.raises((DeviceError, KeyboardInterrupt)) as raised:
        capture(settings, folder, on_frame=lambda shot: shot.asked == 1.8 and mishap())
    return raised.value


def interrupt():
    raise KeyboardInterrupt


def test_an_interrupted_sweep_resumes_over_a_new_connection(grbl, tmp_path):
    fail_at_third_frame(rig_on(grbl), tmp_path / "scan", interrupt)
    scan = capture(rig_on(grbl), tmp_path / "scan", resume=True)
    assert scan.stack().positions == pytest.approx([1, 1.4, 1.8, 2.2, 2.6, 3], abs=0.005)
    assert "G4" in (tmp_path / "scan" / "traffic.log").read_text()


@pytest.mark.parametrize("zeroed", [False, True])
def test_a_controller_that_restarts_ends_the_scan_for_good(grbl, tmp_path, zeroed):
    if zeroed:
        with open_rig(rig_on(grbl)) as rig:
            rig.zero()
    error = fail_at_third_frame(rig_on(grbl), tmp_path / "scan", grbl.restart)
    assert (
        "frames are kept" in error.__notes__[0] and len(open_scan(tmp_path / "scan").stack()) >= 3
    )
    with pytest.raises(InputError, match="lost the position"):
        capture(rig_on(grbl), tmp_path / "scan", resume=True)


def test_a_restart_that_lets_the_next_move_through_cannot_be_resumed(grbl, tmp_path):
    obey = grbl.obey

    def restart_as_the_move_arrives(line):
        if "Z2.2" in line:
            grbl.restart()
        return obey(line)

    grbl.obey = restart_as_the_move_arrives
    with pytest.raises(DeviceError, match="restarted"):
        capture(rig_on(grbl), tmp_path / "scan")
    with pytest.raises(InputError, match="lost the position"):
        capture(rig_on(grbl), tmp_path / "scan", resume=True)


def test_a_sweep_beyond_the_limits_is_refused_before_the_port_is_opened(grbl, tmp_path):
    with pytest.raises(InputError, match="limits"):
        capture(rig_on(grbl, home_on_connect=True), tmp_path / "scan", stop=12)
    assert not grbl.heard
