import shutil

import numpy as np
import pytest
import tifffile

from focusrange import load_result, process
from tests.gui.driving import DISC_MM, ON_DISC, ON_WALL, WALL_MM, QApplication, Qt, number_in


def drop(window, path):
    from PyQt5.QtCore import QMimeData, QPoint, QUrl
    from PyQt5.QtGui import QDragEnterEvent, QDropEvent

    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    for kind in (QDragEnterEvent, QDropEvent):
        event = kind(QPoint(600, 300), Qt.CopyAction, data, Qt.LeftButton, Qt.NoModifier)
        QApplication.sendEvent(window, event)


def test_hover_table_and_linked_views(operator, scan):
    page = operator.start(scan).explore.result
    left, right = (pane.view for pane in page.panes.visible)
    operator.point(right, ON_WALL)
    assert number_in(page.point.depth.text()) == pytest.approx(WALL_MM, rel=0.03)
    frames, curve = page.point.curve.getData()
    assert frames[curve.argmax()] in (1, 2)  # position 1.25 lies between them

    operator.click(left, ON_DISC)
    column = page.table.model().headings.index("Depth (mm)")
    (picked,) = page.table.selectionModel().selectedRows(column)
    assert number_in(picked.data()) == pytest.approx(DISC_MM, rel=0.03)
    operator.qtbot.keyClick(page.table, Qt.Key_C, Qt.ControlModifier)
    assert QApplication.clipboard().text().splitlines()[1].split("\t")[column] == picked.data()

    before = right.screen_place(ON_WALL)
    left.magnify(3)
    operator.drag(left, ON_DISC, (96, 150))
    assert right.screen_place(ON_WALL) != before
    assert (right.screen_place(ON_WALL) - left.screen_place(ON_WALL)).manhattanLength() < 6


def test_every_layer_draws_and_the_layout_is_remembered(operator, scan):
    page = operator.start(scan / "result" / "result.json").explore.result
    pane = page.panes.all[1]

    def offered():
        return [pane.choice.itemText(index) for index in range(pane.choice.count())]

    usual = ["All in focus", "Height", "Depth", "3-D", "Objects", "Confidence", "Uncertainty"]
    assert offered() == [*usual, "Frames"]
    page.options.stages.setChecked(True)
    names = offered()
    assert names[len(usual) + 1 :] == [f"Stage: {s.name}" for s in page.document.result.stages]
    for name in [*names, "Frames"]:
        operator.choose(pane.choice, name)
        assert not pane.grab().isNull() and not operator.message
    pane.slider.setValue(0)
    operator.settle()
    assert pane.caption.text() == "frame_000.tif at 1000 mm"

    operator.choose(page.panes.all[0].choice, "Height")
    operator.shortcut(Qt.Key_T)
    operator.wait(lambda: not page.table.isVisible())
    page = operator.start(scan).explore.result
    shown = [pane.shown for pane in page.panes.visible]
    assert shown == ["Height", "Frames"]
    assert not page.table.isVisible()


def test_reprocess_keeps_the_scale_and_export_writes_it(operator, scan):
    page = operator.start(scan).explore.result
    operator.press(page.options.heading)
    operator.choose(page.options.method, "The paper's")
    operator.press(page.options.reprocess)
    dialog = page.ask_to_export()
    dialog.folder.setText(str(operator.folder / "out"))
    dialog.extras["mesh"].setChecked(True)
    operator.press(dialog.export)

    exported = load_result(operator.folder / "out")
    assert exported.settings.method == "paper" and (operator.folder / "out" / "mesh.glb").is_file()
    assert exported.depth[ON_DISC] == pytest.approx(DISC_MM, rel=0.05)
    assert load_result(scan / "result").settings.method == "default"
    reopened = operator.start(operator.folder / "out").explore.result
    assert reopened.options.options()["distances"] == scan / "distances.txt"


def test_a_scan_that_has_moved_keeps_its_scale(operator):
    window = operator.connect()
    operator.type(window.live.scan.sweep.frames, "4")
    operator.press(window.live.scan.scan)
    page = operator.start(operator.scans[0].rename(operator.folder / "moved")).explore.result
    operator.press(page.options.heading)
    operator.press(page.options.reprocess)
    assert page.document.stored is None and page.document.result.geometry.metric


def test_a_dropped_folder_does_not_inherit_the_last_scale(operator, scan):
    window = operator.start(scan)
    page = window.explore.result
    drop(window, shutil.copytree(scan / "frames", operator.folder / "frames"))
    operator.settle()
    operator.point(page.panes.all[0].view, ON_DISC)
    assert page.point.depth.text().endswith("frame steps")

    operator.press(page.options.heading)
    operator.choose(page.options.scale, "Stage step")
    operator.press(page.options.reprocess)
    assert "The step is empty" in operator.message
    operator.type(page.options.step, "-0,5")
    operator.press(page.options.reprocess)
    depth = page.document.result.depth
    assert depth[ON_WALL] - depth[ON_DISC] == pytest.approx(0.5 * 0.75 / 0.175, abs=0.2)


def test_a_result_whose_frames_are_gone_can_still_be_measured(operator, scan):
    frames = shutil.copytree(scan / "frames", operator.folder / "frames")
    process(frames, operator.folder / "result")
    shutil.rmtree(frames)
    page = operator.start(operator.folder / "result").explore.result
    assert "no longer" in page.warnings.text() and not page.options.reprocess.isEnabled()
    assert page.table.model().rowCount() >= 2


def test_bad_input_is_named_and_what_was_open_stays(operator, scan):
    window = operator.start(scan)
    (operator.folder / "empty").mkdir()
    (operator.folder / "broken.png").write_bytes(b"not a picture")
    for name in ("empty", "broken.png"):
        drop(window, operator.folder / name)
        operator.settle()
        assert name in operator.message and "fault" not in operator.message
        assert window.explore.result.isVisible()


def test_a_file_of_several_stacks_asks_which(operator, scan, monkeypatch):
    frames = np.array([tifffile.imread(path)[..., 0] for path in sorted(scan.glob("frames/*"))])
    path = operator.folder / "times.ome.tif"
    tifffile.imwrite(path, [frames, 255 - frames], metadata={"axes": "TZYX"})
    monkeypatch.setattr("PyQt5.QtWidgets.QInputDialog.getItem", lambda *asked: (asked[3][1], True))
    picture = operator.start(path).explore.result.document.result.all_in_focus
    assert picture.mean() == pytest.approx(255 - frames.mean(), abs=5)


def test_a_single_image_shows_its_defocus(operator, scan):
    window = operator.start(scan / "frames" / "frame_006.tif")
    page, sigmas = window.explore.image, []
    assert [pane.shown for pane in page.panes.visible] == ["Image", "Defocus"]
    for pixel in (ON_DISC, ON_WALL):
        operator.point(page.panes.all[1].view, pixel)
        sigmas.append(float(page.sigma.text().split()[2]))
    assert sigmas[0] < sigmas[1]
    dialog = page.ask_to_export()
    dialog.folder.setText(str(operator.folder / "out"))
    operator.press(dialog.export)
    assert (operator.folder / "out" / "sigma.tif").is_file()

    tifffile.imwrite(operator.folder / "blank.tif", np.full((80, 80), 900, np.uint16))
    drop(window, operator.folder / "blank.tif")
    operator.settle()
    assert page.summary.text() == "Nothing to measure" and not operator.message
