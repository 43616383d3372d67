"""Nothing moves from outside its limits or from an unknown place. Every other drive may."""

import json

import pytest
from msgspec.structs import replace

from focusrange import autofocus, capture, check_calibration, check_rig, open_rig
from focusrange.errors import DeviceError, InputError, PositionLost
from focusrange.rig.capture.frame_count import suggest_frames
from focusrange.rig.capture.sweep import plan_sweep, sweep
from focusrange.rig.rig import Rig
from focusrange.rig.rig_file import load_rig_file
from focusrange.rig.simulator.camera import SimulatedCamera
from tests.calibration import benches
from tests.rig.capture.rigs import small_rig
from tests.rig.drives.events import during_move

counting = pytest.mark.parametrize("kind", ["grbl", "marlin", "birger", "moonlite", "asi", "prior"])


def table(device, **keys):
    usual = {"settle_ms": 0, "reply_timeout_s": 0.4, "limits": [0, 4000 * device.STEP]}
    return {"kind": type(device).__name__.lower(), "port": device.port} | usual | keys


def rig_on(device, **keys):
    """Its limits are 4,000 steps apart: 10 mm on GRBL."""
    ends = {"start": 420 * device.STEP, "stop": 1140 * device.STEP, "frames": 3}
    return small_rig(focus=table(device, **keys), sweep=ends)


def zero_and_leave_at(device, steps):
    with Rig(rig_on(device)) as rig:
        rig.zero()
        rig.move_to(steps * device.STEP)


def places_of(device):
    """A list that gathers the motor's true places from now on."""
    places = [device.motor.physical]
    device.on_each_turn = lambda: places.append(device.motor.physical)
    return places


@counting
def test_a_drive_that_never_had_a_reference_counts_from_where_it_woke(kind, emulate, tmp_path):
    device = emulate(kind)
    for woke_at in 700, 900:
        device.motor.place(woke_at)
        device.restart()
        places = places_of(device)
        manifest = capture(rig_on(device), tmp_path / str(woke_at)).manifest
        assert manifest.finished and not manifest.referenced
        assert (max(places), places[-1]) == (woke_at + 1140, woke_at)
        warned = any("not referenced" in warning for warning in manifest.warnings)
        assert warned == (kind not in ("asi", "prior"))  # whose travel is depth


@counting
@pytest.mark.parametrize("cause", ["restart", "knob"])
def test_a_lost_reference_stays_lost_until_it_is_set_again(kind, cause, emulate):
    device = emulate(kind)
    zero_and_leave_at(device, 600)
    device.restart() if cause == "restart" else device.motor.place(900)
    stands_at = device.motor.physical
    assert f"last known at {stands_at * device.STEP:g} " in check_rig(rig_on(device))[1].details[1]
    with Rig(rig_on(device)) as rig:
        with pytest.raises(InputError, match="lost its reference"):
            rig.move_to(60 * device.STEP)
        assert device.motor.physical == stands_at
        rig.zero(stands_at * device.STEP)
        rig.move_to(1200 * device.STEP)
    assert device.motor.physical == 1200


@pytest.mark.parametrize("cause", ["lost its reference", "outside its limits", "is locked"])
def test_every_way_to_move_is_refused_but_homing(cause, emulate, tmp_path):
    device = emulate("grbl", locked_at_boot=cause == "is locked")
    if cause == "lost its reference":
        zero_and_leave_at(device, 600)
        device.restart()
    elif cause == "outside its limits":
        device.motor.place(4004)
    device.commands.clear()
    with Rig(rig_on(device)) as rig:
        for action in (
            lambda: rig.move_to(5),
            lambda: next(sweep(rig, [1, 2, 3])),
            lambda: autofocus(rig),
            lambda: suggest_frames(rig, 1, 3),
            lambda: capture(rig, tmp_path / "scan"),
        ):
            with pytest.raises(PositionLost if cause == "is locked" else InputError, match=cause):
                action()
        rig.return_to(5)
        assert not any("G1" in line for line in device.commands)
        assert not (tmp_path / "scan").exists()
        rig.home()
        assert rig.move_to(5) == 5


def test_a_restart_stops_a_drive_without_a_reference_until_it_is_opened_again(emulate):
    device = emulate("grbl")
    with Rig(rig_on(device)) as rig:
        rig.move_to(2)
        device.restart()
        for _ in range(2):
            with pytest.raises(PositionLost, match="restarted"):
                rig.move_to(1)
    with Rig(rig_on(device)) as rig:
        rig.move_to(1)
    assert device.motor.physical == 800 + 400


@pytest.mark.parametrize(("flag", "moves"), [("WR", False), ("WL", False), ("WH", True)])
def test_zaber_says_itself_whether_it_may_move(flag, moves, emulate):
    with Rig(rig_on(emulate("zaber", flag=flag))) as rig:
        assert not rig.referenced and (rig.interlock() is None) == moves


def test_a_fault_while_connecting_does_not_hide_that_there_was_a_reference(emulate):
    device = emulate("grbl")
    zero_and_leave_at(device, 600)
    device.obey = lambda line: device.restart()
    with pytest.raises(DeviceError, match="restarted"):
        Rig(rig_on(device))
    del device.obey
    with Rig(rig_on(device)) as rig:
        assert "last known at 1.5 mm" in rig.interlock()


def test_the_bookmark_of_an_earlier_release_counts_as_a_reference(emulate, state_folder):
    device = emulate("grbl")
    zero_and_leave_at(device, 600)
    (path,) = state_folder.glob("*/*.json")
    path.write_text(json.dumps({"steps": 600, "origin_steps": 200, "referenced": True}))
    device.restart()
    with Rig(rig_on(device)) as rig:
        assert "last known at 1 mm" in rig.interlock()


def test_the_check_gives_a_restarted_drive_its_zero_back_within_its_true_limits(emulate, tmp_path):
    device, path = emulate("grbl"), tmp_path / "lens.json"
    settings = benches.small_rig(focus=table(device))

    def connect():
        """The picture follows the motor, whatever the controller counts."""
        optics = settings.simulated_optics
        camera = SimulatedCamera(settings.camera, optics, lambda: device.motor.physical / 400)
        return Rig(settings, camera)

    with connect() as rig:
        rig.zero()
        benches.calibrated(rig, path, points=4)
        rig.move_to(0.3)
    device.restart()
    with connect() as rig:
        with pytest.raises(InputError, match="lost its zero"):
            check_calibration(rig, path, 550)
        assert check_calibration(rig, path, 550, restore_zero=True).restored
        rig.move_to(8)
        assert device.motor.physical / 400 == pytest.approx(8, abs=0.02)
    device.restart()  # from here, the same sweep would run to 11 mm
    places = places_of(device)
    with connect() as rig, pytest.raises(InputError, match="would leave its limits"):
        check_calibration(rig, path, 550, restore_zero=True)
    assert len(set(places)) == 1


def test_a_search_for_the_zero_that_is_given_up_leaves_it_lost_at_its_new_place(emulate):
    device = emulate("grbl")
    zero_and_leave_at(device, 1600)
    device.restart()
    with Rig(rig_on(device)) as rig:
        with rig.seeking_zero([1, 3]):
            rig.move_to(3)
            with pytest.raises(InputError, match="limits, 0 to 6"):
                rig.move_to(6.1)
        assert rig.limits == (0, 10) and "last known at 7 mm" in rig.interlock()
    with Rig(rig_on(device)) as rig:
        assert "last known at 7 mm" in rig.interlock() and device.motor.physical == 7 * 400


def test_a_drive_that_was_lost_in_mid_move_may_be_anywhere_on_its_way(emulate):
    device = emulate("grbl")
    zero_and_leave_at(device, 400)
    with Rig(rig_on(device)) as rig, pytest.raises(PositionLost):
        during_move(device, device.restart)
        rig.move_to(9)
    refused = pytest.raises(InputError, match="last known at 1 to 9 mm, from where")
    with Rig(rig_on(device)) as rig, refused, rig.seeking_zero([1, 3]):
        pass


def test_a_servo_that_rests_just_past_a_limit_can_leave_it(emulate):
    with open_rig(small_rig(focus=table(emulate("asi", servo_error=8), limits=[0, 10]))) as rig:
        assert rig.move_to(10) == 10.8 and rig.move_to(5) == 5.8


def test_the_shipped_rig_of_a_stand_sweeps_around_wherever_its_knob_has_left_it(emulate):
    device, shipped = emulate("asi"), load_rig_file("asi")
    stand = replace(small_rig(), focus=replace(shipped.focus, port=device.port, settle_ms=0))
    stand = replace(stand, sweep=replace(shipped.sweep, frames=3))
    for steps in 950, 52_300, 52_800:
        device.motor.place(steps)
        reached = places_of(device)
        with open_rig(stand, camera=False) as rig:
            for position in plan_sweep(rig):
                rig.move_to(position)
        assert (min(reached), max(reached)) == (steps - 220, steps + 200)  # with the run-up
