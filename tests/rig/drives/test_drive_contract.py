"""What every serial driver promises, checked against the emulated motor's true position."""

import _thread
from threading import Event

import pytest
import serial

from focusrange.errors import DeviceError, InputError
from tests.rig.drives.events import IMPATIENT, during_move, far

KINDS = ["grbl", "marlin", "zaber", "optotune", "birger", "moonlite", "asi", "prior"]
MOTORS = [kind for kind in KINDS if kind != "optotune"]
HOMING = ["grbl", "marlin", "zaber", "birger"]

every_kind = pytest.mark.parametrize("kind", KINDS)
every_motor = pytest.mark.parametrize("kind", MOTORS)


@every_kind
def test_moves_return_at_rest_on_target_even_when_replies_come_in_pieces(kind, emulate, connect):
    device = emulate(kind, real_time=True, byte_by_byte=True)
    device.motor.steps_per_s = 20_000
    drive = connect(device)
    for steps in (1200, 2400, 2406, 600, 600, 0):
        drive.move_to(steps * device.STEP + 0.3 * drive.resolution)
        assert (device.motor.physical, device.motor.moving) == (steps, False)
        assert drive.position() == pytest.approx(steps * device.STEP)


@every_kind
def test_opening_stopping_and_closing_move_nothing(kind, emulate, connect):
    device = emulate(kind)
    device.motor.place(600)
    drive = connect(device)
    drive.stop()
    assert drive.position() == pytest.approx(600 * device.STEP)
    drive.close()
    drive.close()
    assert (device.motor.physical, device.motor.moving) == (600, False)


@every_motor
def test_opening_waits_for_a_move_that_an_earlier_program_left(kind, emulate, connect):
    device = emulate(kind)
    device.motor.steps_per_s = 2000
    device.motor.go(600)
    if kind == "birger":
        device.when_still(lambda: device.say("DONE600,0\r"))
    assert connect(device).position() == pytest.approx(600 * device.STEP)


@every_kind
def test_the_log_holds_both_directions(kind, emulate, connect):
    lines = []
    connect(emulate(kind), lines.append).position()
    assert {line[:8] for line in lines} == {"focus > ", "focus < "}
    assert all(line.isprintable() for line in lines)


@every_kind
def test_a_move_that_is_cancelled_or_no_number_is_never_sent(kind, emulate, connect):
    device, cancel = emulate(kind), Event()
    drive = connect(device)
    cancel.set()
    drive.move_to(600 * device.STEP, cancel)
    with pytest.raises(InputError, match="nan is not a position"):
        drive.move_to(float("nan"))
    assert drive.position() == device.motor.physical == 0


@every_motor
@pytest.mark.parametrize("ctrl_c", [False, True])
def test_cancel_and_ctrl_c_stop_the_motor_and_leave_the_drive_usable(
    kind, ctrl_c, emulate, connect
):
    device, cancel = emulate(kind), Event()
    drive = connect(device)
    during_move(device, _thread.interrupt_main if ctrl_c else cancel.set)
    if ctrl_c:
        with pytest.raises(KeyboardInterrupt):
            drive.move_to(far(device))
    else:
        drive.move_to(far(device), cancel)
    assert not device.motor.moving
    assert 0 < device.motor.physical < 10_000
    assert drive.position() == pytest.approx(device.motor.count * device.STEP)
    device.motor.steps_per_s = 100_000
    drive.move_to(6 * device.STEP)
    assert device.motor.count == 6


@every_motor
def test_a_move_that_takes_too_long_is_stopped(kind, emulate, connect):
    device = emulate(kind)
    drive = connect(device, move_timeout_s=0.7)
    device.motor.steps_per_s = 10
    with pytest.raises(DeviceError, match="move_timeout_s"):
        drive.move_to(far(device))
    assert device.motor.moving == (kind == "birger")


@every_motor
def test_a_move_that_ends_short_is_an_error(kind, emulate, connect):
    device = emulate(kind)
    device.motor.obstacle = 300
    with pytest.raises(DeviceError, match=r"stopped at|stalled"):
        connect(device).move_to(600 * device.STEP)


@every_kind
def test_a_silent_device_is_named_and_its_port_is_released(kind, emulate, connect):
    device = emulate(kind, silent=True)
    with pytest.raises(DeviceError, match=f"{device.port} did not answer.*baud"):
        connect(device, reply_timeout_s=0.05)
    device.silent = False
    connect(device)


@every_motor
def test_a_device_that_falls_silent_while_moving_is_told_to_stop(kind, emulate, connect):
    device = emulate(kind)
    drive = connect(device, move_timeout_s=0.8, **IMPATIENT)
    during_move(device, lambda: setattr(device, "silent", True))
    with pytest.raises(DeviceError, match="power and cable"):
        drive.move_to(far(device))
    assert not device.motor.moving or kind == "birger"


@every_kind
def test_unplugging_is_named(kind, emulate, connect):
    device = emulate(kind)
    drive = connect(device)
    if kind == "optotune":
        device.unplug()
    else:
        during_move(device, device.unplug)
    with pytest.raises(DeviceError, match="unplugged"):
        drive.move_to(1 if kind == "optotune" else far(device))
    with pytest.raises(DeviceError, match="unplugged"):
        drive.position()


@every_kind
def test_a_reply_that_comes_too_late_is_not_taken_for_the_next(kind, emulate, connect):
    device = emulate(kind)
    drive = connect(device, **IMPATIENT)
    device.motor.place(60)
    device.frozen = True
    with pytest.raises(DeviceError):
        drive.position()
    device.frozen = False
    device.take_turn()
    device.motor.place(120)
    assert drive.position() == pytest.approx(120 * device.STEP)


@every_kind
def test_noise_in_place_of_replies_is_a_device_error(kind, emulate, connect):
    device = emulate(kind)
    drive = connect(device, **IMPATIENT)
    say = device.say
    device.say = lambda reply: say("\xf8\x80x\xfe#\r\n" * 2 * bool(reply))
    with pytest.raises(DeviceError, match="baud"):
        drive.position()


@every_kind
def test_homing_finds_the_switch_or_is_refused_without_moving(kind, emulate, connect):
    device = emulate(kind)
    device.motor.place(900)
    device.motor.relabel(60)
    drive = connect(device)
    if kind in HOMING:
        drive.home()
        assert drive.referenced
        assert drive.position() == device.motor.physical == 0
    else:
        with pytest.raises(InputError, match="hom"):
            drive.home()
        assert device.motor.physical == 900


@pytest.mark.parametrize("kind", ["grbl", "zaber"])  # a Birger cannot stop, and a Marlin halts
def test_cancel_stops_homing_too(kind, emulate, connect):
    device, cancel = emulate(kind), Event()
    device.motor.place(9000)
    drive = connect(device)
    device.motor.steps_per_s = 1000
    during_move(device, cancel.set)
    drive.home(cancel)
    assert not device.motor.moving and device.motor.physical > 0


def test_a_port_is_opened_only_once(emulate, connect):
    device = emulate("zaber")
    connect(device)
    with pytest.raises(DeviceError, match="another program"):
        connect(device)


def test_a_port_that_does_not_exist_is_named(emulate, connect, tmp_path):
    device = emulate("zaber")
    with pytest.raises(DeviceError, match=r"no such port.*focusrange devices"):
        connect(device, port=str(tmp_path / "ttyUSB0"))
    with pytest.raises(InputError, match="Check port"):
        connect(device, port="nonsense://")


@pytest.mark.parametrize(
    ("quoted", "hint"),
    [
        (
            "FileNotFoundError(2, 'Das System kann die Datei nicht finden.', None, 2)",
            "no such port",
        ),
        ("PermissionError(13, 'Access is denied.', None, 5)", "another program"),
    ],
)
def test_windows_errors_get_their_hints_too(quoted, hint, emulate, connect, monkeypatch):
    def refuse(port, *_, **__):
        raise serial.SerialException(f"could not open port {port!r}: {quoted}")

    monkeypatch.setattr(serial, "serial_for_url", refuse)
    with pytest.raises(DeviceError, match=hint):
        connect(emulate("zaber"), port="COM3")


def test_a_url_serves_as_the_port(emulate, connect):
    with pytest.raises(DeviceError, match="did not answer"):  # it hears only its own echo
        connect(emulate("zaber"), port="loop://", reply_timeout_s=0.05)
