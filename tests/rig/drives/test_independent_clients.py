"""Other people's clients drive the emulators, so a misreading cannot hide on both sides at once.

Each test is skipped unless its client is installed. docs/adding-a-drive.md says how.
"""

import logging
import shutil
import subprocess
import time
from importlib import import_module

import pytest


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def test_grbl_streamer(emulate):
    client = pytest.importorskip("grbl_streamer").GrblStreamer(lambda *event: None)
    device = emulate("grbl", real_time=True)
    client.cnect(device.port)
    try:
        wait_until(client.is_connected)
        client.poll_start()
        client.send_immediately("G90 G1 Z1.5 F60")
        wait_until(lambda: client.cmpos == (0, 0, 1.5) and client.cmode == "Idle")
    finally:
        client.disconnect()
    assert device.motor.physical == 600


def test_marlin_host(emulate):
    marlin_host = pytest.importorskip("marlin_host")
    device = emulate("marlin", real_time=True)
    transport = marlin_host.SerialTransport(device.port, 115200, reset_on_open=False)
    host = marlin_host.MarlinHost(transport, reliable=True)
    host.connect()
    for command in ("G28 Z", "G1 Z5 F60", "M400"):
        host.send(command)
    assert host.position()["Z"] == device.motor.physical / 400 == 5


def test_zaber_motion(emulate):
    zaber = pytest.importorskip("zaber_motion.ascii")
    device = emulate("zaber", real_time=True, flag="WR")
    with zaber.Connection.open_serial_port(device.port, direct=True) as connection:
        axis = connection.detect_devices(identify_devices=False)[0].get_axis(1)
        axis.home()
        axis.move_absolute(10_000)
        axis.stop()
        assert axis.get_position() == device.motor.physical == 10_000
        with pytest.raises(import_module("zaber_motion").BadDataException):
            axis.move_absolute(999_999)
        device.motor.obstacle = 15_000
        with pytest.raises(import_module("zaber_motion").MovementFailedException):
            axis.move_absolute(20_000)


def test_zaber_serial(emulate):
    zaber = pytest.importorskip("zaber.serial")
    device = emulate("zaber", real_time=True, checksums=True)
    with zaber.AsciiSerial(device.port) as port:
        axis = zaber.AsciiDevice(port, 1).axis(1)
        axis.move_abs(5000)
        assert axis.get_position() == device.motor.physical == 5000


def test_opto(emulate):
    opto = pytest.importorskip("opto")
    device = emulate("optotune", real_time=True)
    lens = opto.Opto(device.port)
    lens.connect()
    lens.mode("current")
    lens.current(50)
    assert lens.current() == pytest.approx(50, abs=0.1)
    assert device.motor.physical == 699
    lens.mode("focal")
    assert lens.focalpower() == 0


def test_pocs_birger(emulate):
    birger = pytest.importorskip("panoptes.pocs.focuser.birger")
    device = emulate("birger", real_time=True)
    # Its constructor wants a running observatory, so only the protocol is set up.
    focuser = birger.Focuser.__new__(birger.Focuser)
    focuser.logger, focuser._max_command_retries = logging.getLogger(), 1
    focuser._serial = import_module("panoptes.utils.rs232").SerialData(device.port, timeout=0.3)
    focuser._send_command("rm1,0")
    focuser._move_zero()
    focuser._zero_encoder()
    focuser._learn_focus_range()
    assert focuser.move_to(1000) == device.motor.physical == 1000


def test_microscope_asi(emulate):
    asi = pytest.importorskip("microscope.controllers.asi")
    device = emulate("asi", real_time=True)
    controller = asi._ASIController(device.port, 9600, 0.3)
    controller.move_to_absolute_position("Z", 1250)
    assert controller.get_absolute_position("Z") == device.motor.physical == 1250


def test_microscope_prior_handshake(emulate):
    prior = pytest.importorskip("microscope.controllers.prior")
    device = emulate("prior", real_time=True)
    connection = prior._ProScanIIIConnection(device.port, 9600, 0.3)
    assert connection.get_description(b"?").startswith(b"PROSCAN INFORMATION\r")
    assert device.commands == ["?", "?"]


@pytest.mark.skipif(not shutil.which("indi_moonlite_focus"), reason="needs Debian's indi-bin")
def test_indi_moonlite(emulate, cleanup, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    device = emulate("moonlite", real_time=True)
    indi = subprocess.Popen(
        "indi_moonlite_focus", stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=0
    )
    cleanup.enter_context(indi)
    cleanup.callback(indi.kill)

    def tell(kind, vector, name, value):
        one = f"<one{kind} name='{name}'>{value}</one{kind}>"
        xml = f"<new{kind}Vector device='MoonLite' name='{vector}'>{one}</new{kind}Vector>"
        indi.stdin.write(xml.encode())

    indi.stdin.write(b"<getProperties version='1.7'/>")
    tell("Switch", "DEVICE_AUTO_SEARCH", "INDI_DISABLED", "On")
    tell("Text", "DEVICE_PORT", "PORT", device.port)
    tell("Switch", "CONNECTION", "CONNECT", "On")
    wait_until(lambda: device.commands.count(":GP") > 2)  # it has begun to poll

    def heard():
        # INDI flushes the port between :SN and :FG, which on a pty mostly throws :SN away.
        tell("Number", "ABS_FOCUS_POSITION", "FOCUS_ABSOLUTE_POSITION", 5000)
        return device.target == 5000

    wait_until(heard)
    wait_until(lambda: device.motor.physical == 5000)
