"""`referenced` is true only while position 0 is the place that was homed or zeroed."""

from threading import Event

import pytest

from focusrange.errors import DeviceError, InputError
from focusrange.rig.drives.bookmark import Bookmark, bookmark_path, load_bookmark, save_bookmark
from tests.rig.drives.events import IMPATIENT, during_move, far

MARK = 900

counting = pytest.mark.parametrize("kind", ["grbl", "marlin", "birger", "moonlite", "asi", "prior"])
rebooting = pytest.mark.parametrize("kind", ["grbl", "marlin", "moonlite"])


@pytest.fixture
def zeroed(emulate, connect):
    """A device and its drive, zeroed at MARK and then moved on by some steps."""

    def make(kind, steps=600, count_at_mark=120, **keys):
        device = emulate(kind)
        device.motor.place(MARK)
        device.motor.relabel(count_at_mark)
        drive = connect(device, **keys)
        assert not drive.referenced
        drive.zero()
        assert drive.referenced
        assert drive.position() == 0
        drive.move_to(steps * device.STEP)
        return device, drive

    return make


@counting
@pytest.mark.parametrize(("steps", "count_at_mark"), [(0, 0), (600, 120)])
def test_a_zero_lasts_while_the_controller_keeps_count(kind, steps, count_at_mark, zeroed, connect):
    device, drive = zeroed(kind, steps, count_at_mark)
    drive.close()
    drive = connect(device)
    assert drive.referenced
    drive.move_to(60 * device.STEP)
    assert device.motor.physical == MARK + 60


@pytest.mark.parametrize("kind", ["grbl", "marlin", "birger"])
def test_homing_replaces_a_zero_and_lasts(kind, zeroed, connect):
    device, drive = zeroed(kind)
    drive.home()
    drive.close()
    drive = connect(device)
    assert drive.referenced
    assert drive.position() == device.motor.physical == 0


@counting
def test_a_power_cycle_between_commands_ends_the_reference_for_good(kind, zeroed, connect):
    device, drive = zeroed(kind)
    drive.close()
    device.restart()
    for _ in range(2):
        drive = connect(device)
        assert not drive.referenced
        drive.close()


@rebooting
def test_a_reboot_on_opening_ends_the_reference_even_at_count_0(kind, zeroed, connect):
    device, drive = zeroed(kind, 0, 0)
    drive.close()
    device.restart_on_next_open()
    drive = connect(device, **IMPATIENT)
    assert drive.restarts_on_open
    assert not drive.referenced


@rebooting
def test_a_drive_that_stays_put_keeps_its_zero_through_reboots(kind, zeroed, connect):
    device, drive = zeroed(kind, stays_put=True)
    for steps in (660, 720):
        drive.close()
        device.restart_on_next_open()
        drive = connect(device, stays_put=True, **IMPATIENT)
        assert drive.referenced
        drive.move_to(steps * device.STEP)
        assert device.motor.physical == MARK + steps


@pytest.mark.parametrize("reboots", [False, True])
def test_after_a_kill_in_mid_move_only_a_kept_count_is_trusted(
    reboots, zeroed, connect, state_folder
):
    device, drive = zeroed("grbl", stays_put=True)
    (bookmark,) = state_folder.glob("*/*.json")
    on_disk = []
    during_move(device, lambda: on_disk.append(bookmark.read_bytes()))
    drive.move_to(900 * device.STEP)
    drive.close()
    bookmark.write_bytes(on_disk[0])
    if reboots:
        device.restart_on_next_open()
    assert connect(device, stays_put=True, **IMPATIENT).referenced != reboots


def test_a_power_cut_on_the_way_to_count_0_does_not_pass_for_arrival(zeroed, connect):
    device, drive = zeroed("asi", count_at_mark=0, **IMPATIENT)

    def cut_power():
        device.silent = True
        device.restart()

    during_move(device, cut_power)
    with pytest.raises(DeviceError):
        drive.move_to(0)
    drive.close()
    device.silent = False
    assert not connect(device).referenced


def test_a_restart_on_the_way_from_count_0_ends_the_reference(zeroed):
    device, drive = zeroed("asi", 0, 0)
    during_move(device, device.restart)
    with pytest.raises(DeviceError):
        drive.move_to(100)
    assert not drive.referenced


def test_a_zero_is_known_from_any_other_for_as_long_as_it_lasts(zeroed, connect):
    device, drive = zeroed("grbl")
    first = drive.zero_id
    drive.close()
    drive = connect(device)
    assert first and drive.zero_id == first
    drive.zero()
    assert drive.zero_id not in (first, "home", None)
    drive.home()
    drive.close()
    assert connect(device).zero_id == "home"


def test_a_place_can_be_given_any_position(zeroed, connect):
    device, drive = zeroed("prior", 0)
    drive.zero(25)
    drive.close()
    connect(device).move_to(20)
    assert device.motor.physical == MARK - 50


def test_a_count_that_changed_unseen_is_not_trusted_but_the_limits_stay(zeroed, connect):
    device, drive = zeroed("asi")
    drive.close()
    device.motor.place(MARK + 50)
    drive = connect(device)
    assert not drive.referenced
    assert drive.position() == 5


@counting
@pytest.mark.parametrize("in_motion", [False, True])
def test_a_restart_while_connected_is_named_and_stops_all_moves(kind, in_motion, zeroed, connect):
    device, drive = zeroed(kind, move_timeout_s=1)
    if in_motion:
        during_move(device, device.restart)
    else:
        device.restart()
    with pytest.raises(DeviceError, match=r"restarted|did not finish"):
        drive.move_to(1800 * device.STEP)
    left_at = device.motor.physical
    with pytest.raises(DeviceError):
        drive.move_to(60 * device.STEP)
    assert (device.motor.physical, device.motor.moving) == (left_at, False)
    assert not drive.referenced
    drive.close()
    assert not connect(device).referenced


@pytest.mark.parametrize("kind", ["grbl", "marlin", "moonlite", "asi", "prior"])
def test_a_stop_keeps_the_reference_unless_it_may_lose_steps(kind, zeroed, connect):
    device, drive = zeroed(kind)
    cancel = Event()
    during_move(device, cancel.set)
    drive.move_to(far(device), cancel)
    drive.close()
    drive = connect(device)
    truthful = drive.position() == pytest.approx((device.motor.physical - MARK) * device.STEP)
    assert drive.referenced == truthful == (kind != "marlin")


def test_marlin_lets_a_short_move_finish_and_keeps_its_reference(zeroed):
    device, drive = zeroed("marlin")
    cancel = Event()
    during_move(device, cancel.set)
    drive.move_to(720 * device.STEP, cancel)
    assert drive.referenced
    assert device.motor.physical == MARK + 720


@pytest.mark.parametrize(
    "content", [b"", b'{"steps": 720, "referenced": true, "format_version": 2}']
)
def test_a_damaged_or_newer_bookmark_vouches_for_nothing(content, zeroed, connect, state_folder):
    device, drive = zeroed("asi")
    drive.close()
    next(state_folder.glob("*/*.json")).write_bytes(content)
    assert not connect(device).referenced


def test_long_names_in_any_script_have_bookmarks_of_their_own():
    paths = [bookmark_path(f"focus-Z-{'Микроскоп/' * 6}{end}.cfg") for end in "12"]
    for steps, path in enumerate(paths):
        save_bookmark(Bookmark(steps), path)
    assert [load_bookmark(path).steps for path in paths] == [0, 1]


def test_without_a_place_for_the_bookmark_moves_work_and_zero_says_so(
    emulate, connect, state_folder
):
    state_folder.write_text("a file in the way")
    drive = connect(emulate("asi"))
    drive.move_to(5)
    with pytest.raises(DeviceError, match="will not outlast"):
        drive.zero()


def test_zaber_says_itself_whether_it_is_referenced(emulate, connect):
    device = emulate("zaber")
    drive = connect(device)
    assert drive.referenced
    device.restart()
    with pytest.raises(DeviceError, match="Home it"):
        drive.move_to(100)
    assert not drive.referenced
    assert not any("move" in command for command in device.commands)
    drive.home()
    assert drive.referenced


@pytest.mark.parametrize("kind", ["zaber", "optotune"])
def test_an_absolute_scale_has_no_zero_to_set(kind, emulate, connect):
    with pytest.raises(InputError, match="absolute"):
        connect(emulate(kind)).zero()
