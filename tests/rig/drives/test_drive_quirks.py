"""The traps that are one protocol's own."""

import _thread
from threading import Event

import pytest

from focusrange.errors import DeviceError, InputError
from focusrange.rig.drives.optotune import crc
from tests.rig.drives.events import IMPATIENT, during_move, far

GRBLHAL = "\r\nGrblHAL 1.1f ['$' or '$HELP' for help]\r\n"


@pytest.mark.parametrize(
    ("kind", "options", "keys"),
    [
        ("grbl", {"work_offset_mm": 7.5}, {}),
        ("grbl", {"work_offset_mm": 7.5, "reports_work_position": True}, {}),
        ("grbl", {"reports_inches": True}, {}),
        ("grbl", {"axes": "XYZA", "focus_axis": "Y"}, {"axis": "Y"}),
        ("grbl", {"reports_inches": True, "lists_inches": False}, {}),
        ("zaber", {"flag": "WT"}, {}),
        ("marlin", {"shift_mm": -4.0}, {}),
        ("zaber", {"checksums": True, "alerts": True}, {}),
        ("optotune", {"mode": 5}, {}),
        ("birger", {"line_end": "\r\n"}, {}),
        ("moonlite", {"clone": True}, {}),
        ("asi", {"binary_mode": True}, IMPATIENT),
        ("prior", {"answers_at_once": True}, {}),
        ("prior", {"resolution": "-0.1"}, {}),
    ],
    ids=str,
)
def test_a_variant_of_the_firmware_reaches_the_same_place(kind, options, keys, emulate, connect):
    device = emulate(kind, **options)
    device.motor.steps_per_s = 10_000
    drive = connect(device, **keys)
    drive.move_to(1200 * device.STEP)
    assert (device.motor.physical, device.motor.moving) == (1200, False)
    assert drive.position() == pytest.approx(1200 * device.STEP)


@pytest.mark.parametrize(
    ("kind", "options", "keys", "message"),
    [
        ("grbl", {"locked_at_boot": True}, {}, "error:9.*Home it"),
        ("grbl", {"soft_limit_mm": 1}, {}, "ALARM:2.*soft limit"),
        ("grbl", {"reports_work_position": True, "reports_work_offset": False}, {}, r"\$10=1"),
        ("marlin", {"soft_limit_mm": 1}, {}, "stopped at 1 mm, not at 3"),
        ("marlin", {"lacks": ["M92"]}, {}, "Unknown command"),
        ("zaber", {"limit": 1000}, {}, "BADDATA.*limits"),
        ("zaber", {}, {"axis": 2}, "no such axis"),
        ("zaber", {"checksums": True, "corrupts": True}, {}, "unexpected reply"),
        ("optotune", {"refuses_writes": True}, {}, "refused"),
        ("birger", {"manual_focus": True}, {}, "Switch it to AF"),
        ("birger", {"has_lens": False}, {}, "no lens"),
        ("moonlite", {"mishears": True}, {}, "heard the target 1200 as 0"),
        ("asi", {}, {"axis": "F"}, "no such axis"),
        ("asi", {"servo_error": 30}, {}, "stopped at 123 µm"),
        ("prior", {"resolution": "0"}, {}, "resolution of 0"),
        ("prior", {"resolution": "E,7"}, {}, "no focus drive"),
    ],
    ids=str,
)
def test_a_refusal_names_its_cause(kind, options, keys, message, emulate, connect):
    device = emulate(kind, **options)
    with pytest.raises(DeviceError, match=message):
        connect(device, **keys).move_to(1200 * device.STEP)


@pytest.mark.parametrize(
    ("kind", "keys", "position"),
    [
        ("moonlite", {}, -1),
        ("moonlite", {}, 65536),
        ("optotune", {}, 293),
        ("optotune", {"mode": "focal-power"}, 3.1),
    ],
)
def test_a_target_that_would_wrap_is_never_sent(kind, keys, position, emulate, connect):
    device = emulate(kind)
    drive = connect(device, **keys)
    with pytest.raises(InputError, match="cannot reach"):
        drive.move_to(position)
    assert drive.position() == 0


def test_grbl_skips_the_chatter_of_a_blank_eeprom(emulate, connect):
    device = emulate("grbl")
    device.BANNER = f"error:7\r\n$0=10\r\n$1=25\r\n{device.BANNER}>G54:ok\r\n"
    device.restart_on_next_open()
    assert connect(device).position() == 0


def test_grbl_never_unlocks_or_homes_unasked(emulate, connect):
    device = emulate("grbl", locked_at_boot=True, homing=False)
    drive = connect(device)
    assert device.commands == ["$$"]
    with pytest.raises(DeviceError, match="homing is off"):
        drive.home()
    drive.zero()
    drive.move_to(1)
    assert device.motor.physical == 400


def test_grblhal_names_the_setting_that_lets_one_axis_home(emulate, connect):
    drive = connect(emulate("grbl", homes_single_axes=False), home_one_axis=True)
    with pytest.raises(DeviceError, match=r"\$22=3 for home_one_axis"):
        drive.home()


def test_grbl_does_not_believe_the_ok_after_a_failed_homing(emulate, connect):
    drive = connect(emulate("grbl", homing_fails=True))
    with pytest.raises(DeviceError, match="homing failed"):
        drive.home()
    assert not drive.referenced


def test_grbl_does_not_believe_the_ok_before_a_banner(emulate, connect):
    device = emulate("grbl")
    drive = connect(device)
    device.BANNER = f"ok\r\n{device.BANNER}"
    during_move(device, device.restart)
    with pytest.raises(DeviceError, match="restarted"):
        drive.move_to(far(device))


def test_grbl_can_be_homed_after_a_hard_limit(emulate, connect):
    device = emulate("grbl")
    drive = connect(device, home_one_axis=True)
    drive.zero()
    during_move(device, lambda: device.trip(1))
    with pytest.raises(DeviceError, match="hard limit"):
        drive.move_to(far(device))
    assert not drive.referenced
    drive.home()
    assert "$HZ" in device.commands
    assert drive.referenced


@pytest.mark.parametrize("left_in", ["hold", "alarm"])
def test_grbl_connects_to_a_controller_that_was_left_stuck(left_in, emulate, connect):
    device = emulate("grbl")
    device.motor.place(400)
    device.trip(2) if left_in == "alarm" else device.intercept(b"!")
    assert connect(device, **IMPATIENT).position() == 1


def test_grbl_is_reset_only_once_it_asks_after_a_soft_limit(emulate, connect):
    device = emulate("grbl", soft_limit_mm=1)
    drive = connect(device, **IMPATIENT)
    with pytest.raises(DeviceError, match="soft limit"):
        drive.move_to(2)
    assert not (device.deaf or device.dropped_resets) and drive.position() == 0


def test_grblhal_keeps_its_reference_through_a_stop_and_loses_it_in_a_reboot(emulate, connect):
    device, cancel = emulate("grbl", BANNER=GRBLHAL), Event()
    drive = connect(device)
    drive.zero()
    during_move(device, cancel.set)
    drive.move_to(far(device), cancel)
    drive.close()
    obey = device.intercept

    def greet_the_connection(byte):
        device.intercept = obey
        device.say(GRBLHAL)  # as a native USB board does, without restarting
        return obey(byte)

    device.intercept = greet_the_connection
    drive = connect(device)
    assert drive.referenced
    device.motor.place(0)  # so that only the banner can tell
    drive.zero()
    device.restart()
    with pytest.raises(DeviceError, match="restarted"):
        drive.position()


def test_grbl_names_an_axis_that_it_lacks(emulate, connect):
    with pytest.raises(InputError, match="no axis A"):
        connect(emulate("grbl"), axis="A")


def test_marlin_never_asks_for_a_move_that_the_firmware_would_drop(emulate, connect):
    device = emulate("marlin")
    drive = connect(device)
    assert drive.resolution == pytest.approx(0.015)
    drive.move_to(0.010)
    assert drive.position() == device.motor.physical / 400 == 0.015


def test_marlin_sees_a_dropped_move_in_the_count(emulate, connect):
    with pytest.raises(DeviceError, match=r"stopped at 0 mm, not at 0\.01"):
        connect(emulate("marlin"), min_steps=1).move_to(0.010)


def test_marlin_reports_a_halt(emulate, connect):
    device = emulate("marlin")
    drive = connect(device)
    during_move(device, lambda: device.say("Error:Printer halted. kill() called!\n"))
    with pytest.raises(DeviceError, match=r"has halted.*reset button"):
        drive.move_to(1)


@pytest.mark.parametrize("ctrl_c", [False, True])
def test_marlin_says_that_stopping_its_homing_needs_a_reset(ctrl_c, emulate, connect):
    device, cancel = emulate("marlin"), Event()
    device.motor.place(9000)
    drive = connect(device)
    during_move(device, _thread.interrupt_main if ctrl_c else cancel.set)
    with pytest.raises(KeyboardInterrupt if ctrl_c else DeviceError, match="reset button"):
        drive.home(cancel)
    assert not device.motor.moving and not drive.referenced
    with pytest.raises(DeviceError, match="reset button"):
        drive.position()
    drive.close()
    with pytest.raises(DeviceError, match="needs a reset"):
        connect(device, **IMPATIENT)


@pytest.mark.parametrize(
    ("flag", "hidden", "referenced"),
    [("WT", [], True), ("WV", ["WT"], True), ("WT", ["WR"], False), ("WH", [], False)],
)
def test_zaber_s_temperature_and_voltage_say_nothing_of_its_position(
    flag, hidden, referenced, emulate, connect
):
    assert connect(emulate("zaber", flag=flag, hidden_flags=hidden)).referenced == referenced


def test_zaber_scales_microsteps_to_millimetres(emulate, connect):
    device = emulate("zaber")
    drive = connect(device, microstep_um=0.15625)
    drive.move_to(1.5625)
    assert (drive.unit, device.motor.physical) == ("mm", 10_000)


def test_optotune_frames_match_the_published_ones(emulate, connect):
    assert crc(b"123456789") == bytes.fromhex("3dbb")
    assert crc(bytes.fromhex("5077444107d00000")) == bytes.fromhex("31fd")
    device = emulate("optotune")
    connect(device).move_to(-50)
    assert device.commands[-2:] == [bytes.fromhex("4177fd452545"), bytes.fromhex("41720000b427")]


def test_optotune_reads_a_reply_that_spells_a_line_end(emulate, connect):
    device = emulate("optotune")
    device.motor.place(0x0D0A)
    assert connect(device).position() == pytest.approx(0x0D0A * device.STEP)


@pytest.mark.parametrize(("firmware_type", "code"), [(b"A", 700), (b"F", -300)])
def test_optotune_codes_focal_power_by_firmware_type(firmware_type, code, emulate, connect):
    device = emulate("optotune", firmware_type=firmware_type)
    drive = connect(device, mode="focal-power")
    drive.move_to(-1.5)
    assert (device.focal_code, drive.position(), drive.unit) == (code, -1.5, "dpt")


def test_birger_skips_status_lines_and_notices_a_lens_change(emulate, connect):
    device = emulate("birger")
    drive = connect(device)
    drive.zero()
    device.say("%:1F40\r@:0\r")
    drive.move_to(-200)
    assert drive.position() == -200
    device.say("Lens Disconnected.\rLens Connected.\r")
    with pytest.raises(DeviceError, match="lens"):
        drive.position()
    assert not drive.referenced


def test_moonlite_switches_temperature_compensation_off(emulate, connect):
    device = emulate("moonlite")
    connect(device)
    assert ":-" in device.commands


def test_asi_accepts_a_servo_that_rests_near_its_target(emulate, connect):
    drive = connect(emulate("asi", servo_error=4))
    drive.move_to(125)
    assert drive.position() == 125.4
