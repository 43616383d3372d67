"""Correcting objects, retouching the picture, and leaving frames out."""

import shutil

import numpy as np

from focusrange import load_result
from tests.gui.driving import ON_WALL, Qt


def undo(operator):
    operator.shortcut(Qt.Key_Z, Qt.ControlModifier)
    operator.settle()


def test_split_join_rename_and_hide_are_stored_and_undone(operator, own_scan):
    page = operator.start(own_scan).explore.result
    view, model, stored = page.panes.all[0].view, page.table.model(), own_scan / "result"
    upper, lower = (70, 128), (120, 128)

    def are_one(result):
        return result.segments[upper] == result.segments[lower]

    operator.shortcut(Qt.Key_K)
    operator.drag(view, (96, 60), (96, 196))
    assert not are_one(load_result(stored)) and page.panes.visible[1].shown == "Objects"
    operator.shortcut(Qt.Key_J)
    for pixel in (upper, lower):
        operator.click(view, pixel)
    assert are_one(load_result(stored))
    undo(operator)
    assert not are_one(page.document.result)
    undo(operator)

    operator.shortcut(Qt.Key_K)
    operator.drag(view, (20, 20), (24, 26))  # it parts nothing
    assert operator.message and not page.document.result.corrections and not page.bench.can_undo()

    model.setData(model.index(0, 0), "=Disc")
    operator.settle()
    assert model.index(0, 0).data().endswith("=Disc")
    model.setData(model.index(0, 0), Qt.Unchecked, Qt.CheckStateRole)
    operator.settle()
    assert model.index(model.rowCount() - 1, 0).data().endswith("=Disc")
    assert "Disc" not in (stored / "segments.csv").read_text("utf-8")
    undo(operator)
    assert "Disc" in (stored / "segments.csv").read_text("utf-8")


def test_the_brush_paints_from_the_frame_in_sight(operator, own_scan):
    page = operator.start(own_scan).explore.result
    before, disc = page.document.result.all_in_focus, np.s_[88:104, 112:144]
    operator.shortcut(Qt.Key_B)
    page.panes.visible[1].slider.setValue(0)  # in which the disc is blurred
    operator.drag(page.panes.all[0].view, (96, 110), (96, 146))
    painted = load_result(own_scan / "result").all_in_focus
    assert (
        np.diff(painted[disc] * 1.0, axis=1).std() < np.diff(before[disc] * 1.0, axis=1).std() / 2
    )
    assert np.array_equal(painted[:, :60], before[:, :60])

    operator.press(page.options.heading)
    operator.press(page.options.leave_out)
    operator.press(page.options.reprocess)
    result = page.document.result
    assert result.settings.exclude == (0,) and "left out" in page.panes.visible[1].caption.text()
    operator.type(page.options.exclude, "3-30")
    operator.press(page.options.reprocess)
    assert "from 0 to 8" in operator.message

    page = operator.start(own_scan).explore.result
    operator.shortcut(Qt.Key_B)
    operator.click(page.panes.all[0].view, ON_WALL)
    undo(operator)
    assert np.array_equal(load_result(own_scan / "result").all_in_focus, painted)


def test_retouched_frames_reopen_retouched_and_any_stroke_can_be_removed(operator, own_scan):
    frames = shutil.copytree(own_scan / "frames", operator.folder / "frames")
    page = operator.start(frames).explore.result
    fused = page.document.result.all_in_focus
    operator.shortcut(Qt.Key_B)
    page.panes.visible[1].slider.setValue(0)
    for row in (70, 125):
        operator.drag(page.panes.all[0].view, (row, 110), (row, 146))
    painted = page.document.result.all_in_focus

    operator.leave()
    (operator.folder / "settings/focusrange/viewer.ini").write_text(  # as on another computer
        f"[folders]\nscans={(operator.folder / 'scans').as_posix()}\n"
    )
    page = operator.start(frames).explore.result
    assert np.array_equal(page.document.result.all_in_focus, painted)
    operator.shortcut(Qt.Key_E)
    operator.click(page.panes.all[0].view, (75, 128))
    (saved,) = operator.folder.glob("scans/*")
    picture = load_result(saved).all_in_focus
    assert np.array_equal(picture[:96], fused[:96]) and np.array_equal(picture[96:], painted[96:])
    for _ in range(3):
        undo(operator)
    assert np.array_equal(load_result(saved).all_in_focus, fused)

    operator.press(operator.window.banner.remedy)
    assert page.document.stored is None
