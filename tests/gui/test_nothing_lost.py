"""What the operator types is taken whole or refused, and what they set is kept."""

from contextlib import nullcontext

import pytest

from focusrange import InputError
from tests.gui.driving import QApplication, QEvent, Qt


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        *[("2,5", 2.5), (" 0.0004 mm", 0.0004), ("500 um", 0.5), ("−3", -3), ("1e1", 10)],
        *[("2,500", 2.5), ("1,200", "could mean 1.200 or 1200"), ("1.2.3", "not a number")],
        *[("2001", "from -5 to 2000"), ("5 ms", "not a number"), ("nan", "not a number")],
        *[("1 2", "not a number"), ("1e999", "cannot be"), ("", "is empty")],
    ],
)
def test_a_number_is_taken_whole_or_refused(qapp, typed, expected):
    from focusrange.gui.widgets.number import Number

    field = Number("Position", "", (-5, 2000), "mm")
    field.set_value(1)
    field.selectAll()
    field.insert(typed)
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            field.entered()
    else:
        assert field.entered() == expected


@pytest.mark.parametrize(
    ("typed", "expected"), [("0,2 mm²", 0.2), ("500 um2", 0.0005), ("2 mm", None), ("2 mm3", None)]
)
def test_an_area_is_typed_in_any_unit_of_area(qapp, typed, expected):
    from focusrange.gui.widgets.number import Number

    field = Number("The limit", "", unit="mm²")
    field.insert(typed)
    with nullcontext() if expected else pytest.raises(InputError, match="not a number"):
        assert field.entered() == expected


def test_a_value_outside_its_limits_moves_nothing_and_starts_nothing(operator):
    from PyQt5.QtGui import QFocusEvent

    window = operator.connect()
    live, before = window.live, window.station.readings
    layout = live.view.mapTo(window, live.view.pos()), live.view.size()
    live.focus.position.selectAll()
    live.focus.position.insert("1")  # and another window comes to the front
    QApplication.sendEvent(
        live.focus.position, QFocusEvent(QEvent.FocusOut, Qt.ActiveWindowFocusReason)
    )
    operator.type(live.focus.position, "12.5")
    assert "12.5" in operator.message and "from 0 to 10" in operator.message
    assert (live.view.mapTo(window, live.view.pos()), live.view.size()) == layout

    sweep = live.scan.sweep
    for field, wrong, right in [
        (sweep.near, "12.5", "2.4"),
        (sweep.frames, "12.5", "12"),
        (live.camera.exposure, "700000", "10"),
    ]:
        live.focus.position.set_value(before.position)
        operator.type(field, wrong)
        window.banner.hide()
        operator.press(live.scan.scan)
        assert f"cannot be {wrong}" in operator.message
        operator.type(field, right)
    assert window.station.readings == before and not operator.scans


def test_exposure_and_sweep_outlive_a_reconnection_and_a_restart(operator):
    window = operator.connect()
    operator.type(window.live.camera.exposure, "7")
    operator.type(window.live.scan.sweep.far, "1.1")
    for _ in range(2):
        operator.press(window.rig_bar.link)
    assert window.station.readings.exposure_ms == 7

    window = operator.start()
    assert (window.station.readings.exposure_ms, window.live.scan.sweep.far.value) == (7, 1.1)

    rig = operator.rig_file()  # an edit of the file is the later word
    rig.write_text(rig.read_text().replace("exposure_ms = 10.0", "exposure_ms = 12.0"))
    window = operator.start()
    assert (window.station.readings.exposure_ms, window.live.scan.sweep.far.value) == (12, 1.1)


def test_escape_in_the_rig_editor_asks_first(operator):
    editor = operator.connect().rig_bar.open_editor()
    editor.text.appendPlainText("# mine")

    def escape():
        operator.qtbot.keyClick(editor, Qt.Key_Escape)

    assert "not saved" in operator.answer("Go on editing", escape) and editor.isVisible()
    operator.answer("Discard them", escape)
    assert "mine" not in (operator.folder / "rig.toml").read_text()


def test_the_status_bar_names_the_scan_that_is_shown(operator):
    window = operator.connect()
    panel = window.live.scan
    panel.repeat.setChecked(True)
    for field, value in ((panel.sweep.frames, 4), (panel.interval, 0), (panel.count, 2)):
        field.set_value(value)
    window.scanner.finished.connect(lambda: window.tabs.setCurrentIndex(1))
    operator.press(panel.scan, wait=False)
    operator.wait(lambda: not window.scanner.active)
    first, _ = operator.scans
    assert window.explore.result.document.source == first
    assert window.status.text() == str(first)
