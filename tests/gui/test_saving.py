"""No mark is dropped, whatever becomes of the result that it was drawn on."""

import numpy as np
import pytest

from focusrange import (
    Rename,
    correct,
    load_marks,
    load_recipe,
    load_result,
    save_marks,
    update_result,
)
from tests.gui.driving import Qt

THEIRS = {"measure": [{"name": "Theirs", "kind": "distance", "line": [5, 5, 105, 5]}]}


def draw(operator, row=20, wait=True):
    page = operator.window.explore.result
    view = page.panes.all[0].view
    operator.press(page.tools.buttons["Distance"], wait=False)
    for column in (20, 220):
        operator.qtbot.mouseClick(view, Qt.LeftButton, pos=view.screen_place((row, column)))
    if wait:
        operator.settle()


def names(folder):
    return [mark.name for mark in load_marks(folder).measure]


def copies(operator):
    return sorted(operator.folder.glob("scans/*"))


@pytest.fixture
def read_only(monkeypatch):
    """Root may write anywhere, and Windows ignores a folder's mode, so the trial is replaced."""
    folders = set()
    for module in ("io.output_folder", "gui.explore.editing.saving"):
        monkeypatch.setattr(
            f"focusrange.{module}.can_write_in", lambda at: not folders & {at, *at.parents}
        )
    return folders


@pytest.mark.parametrize("obstacle", ["read-only", "their marks", "their correction"])
def test_what_a_result_cannot_take_goes_to_a_copy(operator, part, read_only, obstacle):
    window, stored = operator.start(part), part / "result"
    if obstacle == "read-only":
        read_only.add(part)
    elif obstacle == "their marks":
        save_marks(stored, load_recipe(THEIRS))
    else:
        update_result(correct(load_result(stored), [Rename(1, "Theirs")]), stored)
    before = {path: path.read_bytes() for path in stored.iterdir()}
    for row in (20, 30):
        draw(operator, row)
    (copy,) = copies(operator)
    assert names(copy) == ["Distance 1", "Distance 2"]
    assert str(copy) in operator.message and window.status.text() == str(copy)
    assert {path: path.read_bytes() for path in stored.iterdir()} == before

    window.open(part)
    operator.settle()
    operator.press(window.banner.remedy)
    assert window.explore.result.document.stored == copy


def test_changes_that_fit_nowhere_outlast_another_result_and_stop_a_quit(
    operator, part, scan, read_only, monkeypatch
):
    window = operator.start(part)
    read_only.update([part, operator.folder / "scans"])
    draw(operator)
    window.open(scan)
    operator.settle()
    assert "not saved" in operator.message and not copies(operator)
    assert "not saved" in operator.answer("Go back", window.close) and window.isVisible()

    stick = operator.folder / "stick"
    monkeypatch.setattr("focusrange.gui.explore.filing.ask_for_folder", lambda *_: stick)
    operator.settle()
    operator.press(window.banner.remedy)
    assert [names(folder) for folder in stick.iterdir()] == [["Distance 1"]]


def test_a_mark_drawn_during_reprocess_follows_to_the_new_grid_and_is_saved_on_quitting(
    operator, own_scan
):
    page = operator.start(own_scan).explore.result
    page.options.reference.set_value(0)
    page.reprocess()
    draw(operator, wait=False)  # before the interface hears that processing has ended
    operator.settle()
    result, (drawn,) = page.document.result, load_marks(own_scan / "result").measure
    assert result.reference_frame == 0 and not copies(operator)

    operator.leave()
    (mark,) = load_marks(*copies(operator)).measure
    ends = np.insert(np.reshape(mark.line, (2, 2)), 2, 1, axis=1)
    assert mark.line != drawn.line
    assert (ends @ result.warps[4].T).ravel() == pytest.approx(drawn.line, abs=0.02)
