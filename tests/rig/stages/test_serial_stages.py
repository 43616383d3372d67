"""X and Y on the focus drive's own controller, against the emulated motors' true positions."""

from threading import Event

import pytest

from focusrange.errors import DeviceError, InputError
from focusrange.rig.rig import Rig
from focusrange.rig.rig_file import load_rig_file
from tests.rig.capture.rigs import rig_file, small_rig

STEP = {"grbl": 1 / 250, "marlin": 1 / 80, "zaber": 0.001, "asi": 0.1, "prior": 1}

every_kind = pytest.mark.parametrize("kind", STEP)


def tables(kind, port, /, **stage_keys):
    focus = {"kind": kind, "port": port, "settle_ms": 0, "limits": [0, 100], "backlash": 0}
    span = [0, 60_000 * STEP[kind]]
    stage = {"kind": kind, "x_limits": span, "y_limits": span, "settle_ms": 0}
    if kind == "zaber":
        stage |= {"devices": [2, 3], "microstep_um": 1.0}
    return {"focus": focus, "stage": stage | stage_keys}


@pytest.fixture
def rig_on(emulate, cleanup):
    def connect(kind, device=None, **options):
        device = device or emulate(kind, **({"chained": True} if kind == "zaber" else options))
        return device, cleanup.enter_context(Rig(small_rig(**tables(kind, device.port))))

    return connect


def counts(device):
    return [motor.physical for motor in device.motors.values()]


@every_kind
def test_each_axis_moves_its_own_motor_over_the_one_port(kind, rig_on):
    device, rig = rig_on(kind)
    for motor in device.motors.values():
        motor.steps_per_s = 10_000
    rig.move_to(60 * device.STEP)
    for x, y in (1200, 2400), (1800, 900):
        reached = rig.stage.move_to(x * STEP[kind], y * STEP[kind])
        assert counts(device) == [x, y, 60] and not device.moving
        assert reached == pytest.approx((x * STEP[kind], y * STEP[kind]))
    assert rig.stage.position_mm()[0] == pytest.approx(
        1800 * STEP[kind] / (1000 if kind in ("asi", "prior") else 1)
    )
    with pytest.raises(InputError, match="stage's Y limits"):
        rig.stage.move_to(0, -1)
    assert counts(device) == [1800, 900, 60]


@every_kind
def test_cancelling_stops_the_stage_and_starts_no_other_axis(kind, rig_on):
    (device, rig), cancel = rig_on(kind), Event()
    device.stage["X"].steps_per_s = 400
    device.on_each_turn = lambda: device.stage["X"].physical > 20 and cancel.set()
    rig.stage.move_to(30_000 * STEP[kind], 30_000 * STEP[kind], cancel)
    x, y, _ = counts(device)
    assert not device.moving and 0 < x < 10_000 and y == 0


@pytest.mark.parametrize("kind", ["grbl", "marlin", "asi", "prior"])
def test_a_zero_lasts_and_a_restart_ends_that_of_every_axis(kind, rig_on):
    device, rig = rig_on(kind)
    device.stage["X"].place(300)
    rig.zero()
    rig.stage.zero()
    rig.close()
    _, rig = rig_on(kind, device)
    rig.stage.move_to(60 * STEP[kind], 0)
    assert rig.stage.referenced and counts(device) == [360, 0, 0]
    device.restart()
    with pytest.raises(DeviceError, match="restarted"):
        rig.stage.position()
    with pytest.raises(DeviceError, match="position is lost"):
        rig.move_to(60 * device.STEP)
    assert not (rig.referenced or rig.stage.y.referenced) and counts(device) == [360, 0, 0]


def test_grbl_homes_every_axis_at_once_and_all_of_them_know(rig_on):
    device, rig = rig_on("grbl")
    device.stage["X"].place(500)
    rig.stage.zero()
    rig.home()
    assert rig.stage.position() == (0, 0) and rig.stage.zero_id == "home"


@every_kind
@pytest.mark.parametrize("axis", "XYZ")
def test_nothing_moves_from_outside_its_limits(kind, axis, rig_on):
    device, rig = rig_on(kind)
    device.motors[axis].place(90_000)
    before = counts(device)
    with pytest.raises(InputError, match="outside its limits"):
        rig.move_to(60 * device.STEP) if axis == "Z" else rig.stage.move_to(*[60 * STEP[kind]] * 2)
    assert counts(device) == before and not device.moving


@pytest.mark.parametrize("kind", ["grbl", "marlin", "asi", "prior"])
def test_neither_axis_moves_while_one_has_lost_its_zero(kind, rig_on):
    device, rig = rig_on(kind)
    rig.stage.zero()
    rig.close()
    device.stage["Y"].place(60)
    _, rig = rig_on(kind, device)
    with pytest.raises(InputError, match=r"stage's Y may not move.*lost its reference"):
        rig.stage.move_to(*[120 * STEP[kind]] * 2)
    assert counts(device) == [0, 60, 0]


def test_marlin_homes_its_stage_without_moving_the_focus_then_or_later(rig_on):
    device, rig = rig_on("marlin", has_mesh=True)
    rig.zero()
    rig.stage.move_to(3, 3)
    rig.stage.home()
    rig.stage.move_to(6, 6)
    assert counts(device) == [480, 480, 0] and rig.referenced


def test_marlin_with_a_probe_does_not_home_its_focus_beside_a_stage(rig_on):
    device, rig = rig_on("marlin", has_probe=True, safe_homing=True)
    rig.zero()
    with pytest.raises(InputError, match="Z probe"):
        rig.home()
    assert counts(device) == [0, 0, 0] and rig.referenced


def test_a_stage_that_marlin_moves_in_homing_the_focus_loses_its_zero(rig_on):
    _, rig = rig_on("marlin", safe_homing=True)
    rig.stage.zero()
    rig.home()
    assert rig.referenced and not (rig.stage.x.referenced or rig.stage.y.referenced)
    rig.stage.home()
    assert rig.stage.move_to(3, 3) == (3, 3)


def test_a_stage_may_have_a_controller_of_its_own(emulate):
    device = emulate("asi")
    stage = tables("asi", device.port)["stage"] | {"port": device.port}
    with Rig(small_rig(stage=stage)) as rig:
        rig.stage.move_to(30, 40)
    assert counts(device) == [300, 400, 0]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"axes": ["X", "Z"]}, "same motor"),
        ({"kind": "marlin"}, "port of its own"),
        ({"y_limits": [5, 1]}, "lower one first"),
    ],
)
def test_a_stage_that_cannot_work_is_refused_in_the_rig_file(keys, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        load_rig_file(rig_file(tmp_path, **tables("grbl", "COM3", **keys)))
