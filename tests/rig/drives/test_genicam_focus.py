"""Focus through a camera's nodes."""

from contextlib import closing
from threading import Event

import pytest

from focusrange.errors import DeviceError, InputError
from focusrange.rig.drives import open_drive
from focusrange.rig.drives.settings import GenicamFocusSettings

STATUS = ("Ready", "Busy", "Error", "NotInitialized")


@pytest.fixture
def focus(open_genicam, cleanup):
    def open_driver(**keys):
        settings = GenicamFocusSettings(limits=(0, 1), **keys)
        return cleanup.enter_context(closing(open_drive(settings, camera=open_genicam())))

    return open_driver


class MotorLens:
    """Firmware for a stepper lens that runs one step each time the camera is asked anything."""

    def __init__(self, fake_camera):
        self.fake = fake_camera(
            FocusStepper=[0, 0, 10**6, 2],
            FocusStatus=STATUS,
            FocusInitialize=None,
            OpticControllerAbort=None,
        )
        self.fake.firmware, self.nodes, self.at = self.run, self.fake.nodes, 0
        self.on_step = lambda: None

    def run(self):
        if self.fake.fired("FocusInitialize"):
            self.nodes.FocusStatus.value = "Ready"
        if self.fake.fired("OpticControllerAbort"):
            self.nodes.FocusStepper.value = self.at
        if self.nodes.FocusStatus.value in ("Ready", "Busy"):
            target = self.nodes.FocusStepper.value
            self.at += 2 * ((target > self.at) - (target < self.at))
            self.nodes.FocusStatus.value = "Ready" if self.at == target else "Busy"
            if self.at:
                self.on_step()


def test_a_move_ends_when_the_lens_is_no_longer_busy(fake_camera, focus):
    lens = MotorLens(fake_camera)
    drive = focus()
    drive.move_to(40.7)
    assert (lens.at, drive.position(), drive.unit, drive.resolution) == (40, 40, "steps", 2)
    assert drive.referenced
    drive.close()
    assert not lens.fake.released


def test_cancelling_aborts_the_move(fake_camera, focus):
    lens, cancel = MotorLens(fake_camera), Event()
    drive = focus()
    lens.on_step = cancel.set
    drive.move_to(10**6, cancel)
    assert 0 < lens.at == drive.position() < 100


def test_a_lens_error_is_named(fake_camera, focus):
    lens = MotorLens(fake_camera)
    drive = focus()
    lens.on_step = lambda: setattr(lens.nodes.FocusStatus, "value", "Error")
    with pytest.raises(DeviceError, match="reports Error"):
        drive.move_to(100)
    assert not drive.referenced


def test_a_lens_is_initialized_only_by_homing(fake_camera, focus):
    lens = MotorLens(fake_camera)
    lens.nodes.FocusStatus.value = "NotInitialized"
    drive = focus()
    assert not drive.referenced and "NotInitialized" in str(drive.position_error())
    with pytest.raises(DeviceError, match="home it"):
        drive.move_to(10)
    drive.home()
    drive.move_to(10)
    assert (lens.at, drive.referenced, drive.position_error()) == (10, True, None)


@pytest.mark.parametrize("node", ["FocalPower", "LensOpticalPower"])
def test_a_liquid_lens_is_driven_in_dioptres(node, fake_camera, focus):
    nodes = {node: [0.0, -2.0, 5.0], "FocusStepper": [1, 1, 9, 1]}
    fake = fake_camera(OpticControllerStatus=("NotBusy", "Busy"), **nodes)
    drive = focus()
    drive.move_to(-1.25)
    assert (getattr(fake.nodes, node).value, drive.position(), drive.unit) == (-1.25, -1.25, "dpt")
    for refused in (lambda: drive.move_to(5.1), drive.home, drive.zero):
        with pytest.raises(InputError):
            refused()


def test_a_missing_node_is_named(fake_camera, focus):
    fake_camera()
    with pytest.raises(InputError, match="none of FocalPower"):
        focus()
    fake_camera()
    with pytest.raises(InputError, match="no node LensPos"):
        focus(node="LensPos")


def test_it_opens_its_own_device_beside_a_camera_of_another_kind(fake_camera):
    fake = fake_camera(LensPos=[0, 0, 255, 1])
    settings = GenicamFocusSettings(limits=(0, 255), node="LensPos", producer="any.cti")
    with closing(open_drive(settings)) as drive:
        drive.move_to(200)
    assert (fake.nodes.LensPos.value, fake.released) == (200, True)
