"""pytest-qt's own plugin would stop every test where Qt cannot load, so its parts are used here."""

import gc
import os
import shutil

import pytest

from focusrange import capture
from tests.gui.needs import PLATFORM, require_qt


@pytest.fixture(scope="session")
def qapp():
    require_qt()
    os.environ["QT_QPA_PLATFORM"] = PLATFORM
    from PyQt5.QtCore import Qt
    from PyQt5.QtWidgets import QApplication
    from pytestqt.qt_compat import qt_api

    from focusrange.gui.widgets import theme

    qt_api.set_qt_api("pyqt5")
    QApplication.setAttribute(Qt.AA_ShareOpenGLContexts)  # pyqtgraph keeps shaders across windows
    application = QApplication.instance() or QApplication(["tests"])
    theme.apply(application)
    return application


@pytest.fixture(scope="session")
def scan(tmp_path_factory):
    """A disc before a wall, for tests that change nothing."""
    from tests.gui.driving import RIG

    folder = tmp_path_factory.mktemp("disc")
    (folder / "rig.toml").write_text(RIG.format(camera="", focus=""))
    return capture(folder / "rig.toml", folder / "scan", process=True, true_distances=True).folder


@pytest.fixture(scope="session")
def first_part(tmp_path_factory):
    from tests.gui.driving import part_rig

    folder = tmp_path_factory.mktemp("part")
    return capture(part_rig(folder), folder / "scan", process=True).folder


@pytest.fixture
def own_scan(scan, tmp_path):
    return shutil.copytree(scan, tmp_path / "own")


@pytest.fixture
def part(first_part, tmp_path):
    return shutil.copytree(first_part, tmp_path / "part")


@pytest.fixture
def operator(qapp, request, tmp_path, monkeypatch):
    """Someone at a window of their own, whose settings and scans stay in `tmp_path`."""
    from PyQt5.QtCore import QSettings
    from pytestqt.exceptions import capture_exceptions
    from pytestqt.qtbot import QtBot

    from focusrange.gui.widgets.memory import remember
    from tests.gui.driving import Operator

    QSettings.setPath(QSettings.IniFormat, QSettings.UserScope, str(tmp_path / "settings"))
    remember("folders/scans", str(tmp_path / "scans"))
    monkeypatch.setattr("focusrange.gui.live.station.MOST_FRAMES_PER_S", 4)  # it costs the most
    gc.disable()  # as in the viewer: no Qt object may be collected on a worker's thread
    with capture_exceptions() as errors_in_slots:
        someone = Operator(QtBot(request), tmp_path)
        yield someone
        someone.leave()
    gc.enable()
    assert not errors_in_slots
