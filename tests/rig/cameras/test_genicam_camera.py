"""The controls and the faults that only a fake camera has."""

import pytest

from focusrange.errors import DeviceError, InputError

TRIGGER = ("TriggerMode", "TriggerSelector", "TriggerSource", "TriggerSoftware")

both_ways = pytest.mark.parametrize("without", [(), TRIGGER], ids=["triggered", "free-running"])


@both_ways
def test_a_frame_shows_the_scene_after_the_call(without, fake_camera, open_genicam):
    fake = fake_camera(without=without)
    camera = open_genicam()
    for scene in (10, 20, 30):
        fake.capture()  # left over from the last focus position
        fake.scene = scene
        camera.expose()
        fake.scene = 99  # the focus moves on during the readout
        assert (camera.read_out() == scene).all()
    assert fake.borrowed == 0


def test_automatic_modes_are_off_while_open_and_come_back(fake_camera, open_genicam):
    fake = fake_camera()
    automatic = [fake.nodes.ExposureAuto, fake.nodes.GainAuto, fake.nodes.BalanceWhiteAuto]
    camera = open_genicam()
    assert {node.value for node in automatic} == {"Off"}
    assert fake.trigger_modes == {"AcquisitionStart": "Off", "FrameStart": "On"}
    assert (camera.exposure_ms, camera.gain_db) == (5, 3)
    camera.close()
    assert {node.value for node in automatic} == {"Continuous"}
    assert fake.trigger_modes == {"AcquisitionStart": "On", "FrameStart": "On"}
    assert fake.nodes.TriggerSource.value == "Line1"
    assert fake.released


def test_the_rig_file_sets_the_picture(fake_camera, open_genicam):
    fake = fake_camera()
    camera = open_genicam(
        exposure_ms=12.5, gain_db=6, white_balance=(3, 2, 5), region=(0, 8, 32, 16)
    )
    camera.expose()
    assert camera.read_out().shape == (16, 32)
    assert (fake.nodes.ExposureTime.value, fake.nodes.Gain.value) == (12500, 6)
    assert (fake.nodes.OffsetX.value, fake.nodes.OffsetY.value) == (0, 8)
    assert fake.balance == {"Red": 1.5, "Blue": 2.5}


def test_older_names_for_exposure_and_gain(fake_camera, open_genicam):
    older = {"ExposureTimeAbs": [100, 1, 99999, 1], "GainRaw": [0, 0, 500, 1]}
    fake = fake_camera(without=["ExposureTime", "Gain"], **older)
    camera = open_genicam(exposure_ms=2.5, gain_raw=300)
    assert (fake.nodes.ExposureTimeAbs.value, fake.nodes.GainRaw.value) == (2500, 300)
    with pytest.raises(InputError, match="gain_raw"):
        camera.gain_db = 6


def test_an_exposure_that_is_ignored_in_silence_is_caught(fake_camera, open_genicam):
    fake = fake_camera()
    fake.firmware = lambda: (
        fake.nodes.ExposureTime.value > 9000 and fake.nodes.ExposureTime.set_value(9000)
    )
    with pytest.raises(InputError, match="keeps ExposureTime at 9000"):
        open_genicam(exposure_ms=50)
    assert fake.released


@both_ways
def test_a_few_incomplete_frames_pass_and_steady_loss_is_named(without, fake_camera, open_genicam):
    fake = fake_camera(without=without)
    camera = open_genicam(timeout_s=0.5)
    fake.scene, fake.incomplete = 5, 2
    camera.expose()
    assert (camera.read_out() == 5).all()
    fake.incomplete = 10**9
    with pytest.raises(DeviceError, match="incomplete"):
        camera.expose()


@both_ways
def test_a_frame_that_never_comes_times_out_and_the_next_is_fresh(
    without, fake_camera, open_genicam
):
    fake = fake_camera(without=without)
    camera = open_genicam(timeout_s=0.3)
    fake.stalled = True
    with pytest.raises(DeviceError, match="no frame within"):
        camera.expose()
    fake.stalled = False
    fake.capture()
    fake.scene = 7
    camera.expose()
    assert (camera.read_out() == 7).all()


def test_a_trigger_waits_until_the_camera_is_ready(fake_camera, open_genicam):
    selector = ("AcquisitionActive", "FrameTriggerWait")
    fake = fake_camera(AcquisitionStatusSelector=selector, AcquisitionStatus=[1, 0, 1, 1])
    log = []
    camera = open_genicam(log.append)
    countdown = iter(range(12))

    def get_ready():
        fake.stalled = next(countdown, None) is not None  # a trigger is dropped meanwhile
        fake.nodes.AcquisitionStatus.value = int(not fake.stalled)

    fake.firmware = get_ready
    log.clear()
    camera.expose()
    assert log.count("camera > TriggerSoftware") == 1
    assert fake.nodes.AcquisitionStatusSelector.value == "FrameTriggerWait"


def test_a_lost_trigger_is_sent_again(fake_camera, open_genicam):
    fake = fake_camera()
    camera = open_genicam(timeout_s=0.2)
    capture, fake.scene = fake.capture, 9
    fake.capture = lambda: setattr(fake, "capture", capture)
    camera.expose()
    assert (camera.read_out() == 9).all()


def test_the_region_is_the_camera_s_own_where_the_rig_file_gives_none(fake_camera, open_genicam):
    fake_camera()
    assert open_genicam().view.region == (16, 16, 64, 48)


def test_an_unplugged_camera_is_named_and_still_closes(fake_camera, open_genicam):
    fake = fake_camera()
    camera = open_genicam()
    fake.unplugged = True
    with pytest.raises(DeviceError, match="cable"):
        camera.expose()
    camera.close()
    assert fake.released


def test_a_camera_that_is_held_elsewhere_is_named(fake_camera, open_genicam):
    fake_camera().held = True
    with pytest.raises(DeviceError, match="Close any program"):
        open_genicam()


@pytest.mark.parametrize(("code", "name"), [(0x0210001F, "YUV422"), (0x8123, "0x8123")])
def test_a_format_that_cannot_be_decoded_loses_no_buffer(code, name, fake_camera, open_genicam):
    fake = fake_camera()
    fake.pixel_format = code
    with pytest.raises(InputError, match=f"sends {name}"):
        open_genicam()
    assert fake.borrowed == 0


def test_the_bit_depth_is_that_of_the_first_stream_s_buffer(fake_camera, open_genicam):
    fake = fake_camera()
    fake.pixel_format, fake.second_stream = 0x01100005, True  # Mono12
    assert open_genicam().bit_depth == 12
