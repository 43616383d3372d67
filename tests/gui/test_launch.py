"""The command itself, in a process of its own."""

import os
import subprocess
import sys

import pytest

from tests.gui.needs import needs_x11, require_qt

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="displays are a matter of Linux")

TERMINATED_AFTER_A_FRAME = """
import os, signal, sys
import cv2  # the OpenCV that carries its own Qt would abort what follows
from focusrange.cli import run
from focusrange.gui.live.camera_view import CameraView
def display(view, picture):
    if picture:
        print(view.screen().availableSize().height() - view.window().height())
        os.kill(os.getpid(), signal.SIGTERM)
CameraView.display = display
sys.exit(run(["gui", "--rig", "simulator"]))
"""


def launch(tmp_path, *arguments, **variables):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    environment |= {"XDG_CONFIG_HOME": str(tmp_path), **variables}
    command = [sys.executable, *(arguments or ("-m", "focusrange", "gui"))]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


def test_without_a_display(tmp_path):
    run = launch(tmp_path)
    assert run.returncode == 1 and "no display" in run.stderr and len(run.stderr.splitlines()) == 2


def test_with_a_platform_that_cannot_start(tmp_path):
    require_qt()
    run = launch(tmp_path, QT_QPA_PLATFORM="xcb")
    assert run.returncode == 1 and len(run.stderr.splitlines()) == 2


@pytest.mark.parametrize("library", ["libGL.so.1", "libxcb-icccm.so.4"])
def test_with_an_unusable_system_library(tmp_path, library):
    require_qt()
    (tmp_path / library).write_bytes(b"")
    run = launch(tmp_path, QT_QPA_PLATFORM="xcb", LD_LIBRARY_PATH=str(tmp_path))
    assert run.returncode == 1 and "apt install" in run.stderr


def test_a_wrong_rig_is_refused_in_the_terminal(tmp_path):
    run = launch(tmp_path, "-m", "focusrange", "gui", "--rig", "nonesuch")
    assert run.returncode == 2 and "nonesuch" in run.stderr


@needs_x11
def test_it_starts_on_x11_and_closes_cleanly_on_a_signal(tmp_path):
    run = launch(tmp_path, "-c", TERMINATED_AFTER_A_FRAME, DISPLAY=os.environ["DISPLAY"])
    assert run.returncode == 0 and "Traceback" not in run.stderr
    assert int(run.stdout.split()[0]) >= 40  # the first window leaves room for its title bar
    assert "geometry" in (tmp_path / "focusrange" / "viewer.ini").read_text()
