"""Measuring a simulated part, judging it, and judging the next ones by the same marks."""

import shutil
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import tifffile

from focusrange import Doubt, Settings, load_result, open_stack, process, save_result
from focusrange.api.measure import load_marks
from focusrange.gui.explore.editing.tools import FURTHER
from tests.gui.driving import BASE, ON_PAD, PAD_UM, Qt, number_in, part_rig

FILING = "focusrange.gui.explore.filing"


def listed(page):
    marks = page.marks.list
    items = map(marks.topLevelItem, range(marks.topLevelItemCount()))
    return {item.text(0): item.text(1) for item in items}


def micrometres(text):
    return number_in(text) * (1000 if text.endswith("mm") else 1)


def measure_the_pad(operator, page):
    view = page.panes.all[0].view
    operator.press(page.tools.buttons["Level"])
    for corners in (((5, 5), (30, 290)), ((212, 5), (235, 290))):
        operator.drag(view, *corners)
    operator.press(page.tools.buttons["Step"])
    operator.drag(view, *BASE)
    operator.drag(view, *ON_PAD)


def set_limits(operator, page, low_um, high_um):
    operator.type(page.marks.form.high, f"{high_um} um")
    operator.type(page.marks.form.low, f"{low_um} um")


def test_marks_are_named_judged_moved_undone_and_saved_as_they_are_made(operator, part):
    page = operator.start(part).explore.result
    view, form = page.panes.all[0].view, page.marks.form
    measure_the_pad(operator, page)
    assert page.panes.visible[1].shown == "Height"
    operator.type(form.name, "Pad")
    assert micrometres(listed(page)["Pad"]) == pytest.approx(PAD_UM, rel=0.04)
    set_limits(operator, page, 100, 140)
    assert page.marks.verdict.text() == "PASS"
    assert load_marks(part / "result").measure[0].limits == pytest.approx((0.1, 0.14))
    operator.type(form.low, "150 um")
    assert "above the upper" in operator.message and page.bench.mark.limits[0] == 0.1

    operator.drag(view, (76, 78), (200, 170))  # the upper box, onto the base
    assert abs(micrometres(listed(page)["Pad"])) < 8 and page.marks.verdict.text() == "FAIL"
    operator.shortcut(Qt.Key_Z, Qt.ControlModifier)
    operator.settle()
    assert page.marks.verdict.text() == "PASS"
    operator.drag(view, ON_PAD[1], (85, 90))  # by its corner
    assert page.bench.mark.top == pytest.approx((58, 62, 33, 24), abs=1.5)

    operator.drag(view, (72, 75), (72, 1))  # it stops at the picture's edge
    assert page.bench.mark.top[0] == pytest.approx(0, abs=1)
    operator.press(page.tools.undo)

    operator.press(form.delete)
    assert "Pad" not in listed(page)
    operator.press(page.tools.undo, wait=False)  # and the window closes at once
    page = operator.start(part).explore.result
    assert page.marks.verdict.text() == "PASS" and page.document.plane
    assert "Pad" in (part / "result" / "report.html").read_text("utf-8")

    operator.shortcut(Qt.Key_R, Qt.ControlModifier)
    operator.settle()
    assert page.document.stored is None and page.marks.verdict.text() == "PASS"
    dialog = page.ask_to_export()
    dialog.folder.setText(str(operator.folder / "out"))
    operator.press(dialog.export)
    assert [mark.name for mark in load_marks(operator.folder / "out").measure] == ["Pad"]


def test_marks_on_a_stack_that_has_no_result_get_a_folder(operator, part, monkeypatch):
    page = operator.start(shutil.copytree(part / "frames", operator.folder / "f")).explore.result
    operator.press(page.tools.buttons["Distance"])
    for pixel in ((20, 20), (20, 220)):
        operator.click(page.panes.all[0].view, pixel)
    (saved,) = operator.folder.glob("scans/*")
    assert str(saved) in operator.message and load_result(saved).geometry.shape == (240, 320)
    assert load_marks(saved).measure[0].line == pytest.approx((20, 20, 220, 20), abs=1)

    (operator.folder / "typed.toml").write_text(
        '[[measure]]\nname = "Typed"\nkind = "distance"\nline = [5, 5, 105, 5]'
    )
    page = operator.start(part).explore.result
    monkeypatch.setattr(f"{FILING}.ask_to_open", lambda *_: operator.folder / "typed.toml")
    (part / "result" / "marks.toml").write_text("[[measure] # mistyped by hand")
    operator.press(page.marks.apply)
    assert micrometres(listed(page)["Typed"]) == pytest.approx(800, rel=0.01)
    assert "mistyped" in (part / "result" / "marks.earlier-1.toml").read_text()


def test_every_tool_makes_a_mark_and_a_profile_has_cursors(operator, part, monkeypatch):
    page = operator.start(part).explore.result
    view, page.hand.ask_for_nominal = page.panes.all[0].view, lambda: str(page.document.stored)
    for tool in FURTHER:
        page.hand.take(tool)
        while page.hand.tool is tool:
            operator.drag(view, (135, 40), (218, 128))
    assert list(listed(page)) == [f"{tool.name} 1" for tool in FURTHER] and not operator.message
    assert micrometres(listed(page)["Diameter 1"]) == pytest.approx(450, rel=0.1)
    units = {text.split()[-1] for text in listed(page).values()}
    assert "µm" in units and "mm" not in units
    operator.shortcut(Qt.Key_Escape)
    assert not page.curves.isVisible()

    operator.press(page.tools.buttons["Profile"])
    operator.drag(view, (76, 10), (76, 150))
    page.curves.cursors.setRegion((0.08, 0.55))  # from the base to the pad
    operator.settle()
    assert micrometres(listed(page)["Profile 1"]) == pytest.approx(PAD_UM, rel=0.1)
    operator.type(page.marks.form.high, "130 um")
    operator.choose(page.marks.form.choices["parameter"], "angle")
    assert page.bench.mark.limits is None  # 0.13 mm must not become 0.13°
    saved = operator.folder / "profile.csv"
    monkeypatch.setattr(f"{FILING}.ask_to_save", lambda *_: saved)
    operator.press(page.marks.form.save)
    depths = np.genfromtxt(saved, delimiter=",", names=True)["depth_mm"]
    assert 1000 * (depths[10] - depths[68]) == pytest.approx(PAD_UM, rel=0.1)


def test_the_marks_become_the_recipe_and_the_browser_compares_the_parts(
    operator, part, monkeypatch
):
    (operator.folder / "scans").mkdir()
    good = part.rename(operator.folder / "scans" / "good")
    window = operator.start(good, part_rig(operator.folder, pad_mm=0.18, shift_mm=0.12))
    page = window.explore.result
    measure_the_pad(operator, page)
    set_limits(operator, page, 100, 140)
    monkeypatch.setattr(f"{FILING}.ask_to_save", lambda *_: operator.folder / "washer.toml")
    operator.press(page.marks.save)
    window.tabs.setCurrentIndex(0)
    assert window.live.scan.details.recipe.currentText() == "washer.toml"
    operator.press(window.live.scan.scan)
    assert page.marks.verdict.text() == window.live.scan.verdict.text() == "FAIL"
    assert micrometres(listed(page)["Step 1"]) == pytest.approx(180, rel=0.04)
    assert page.bench.marks.measure[0].top[0] == pytest.approx(ON_PAD[0][1] + 15, abs=2)

    window.tabs.setCurrentIndex(3)
    operator.settle()
    browser = window.browser
    summaries = [browser.list.item(row).data(Qt.UserRole) for row in range(browser.list.count())]
    assert [one.state for one in summaries] == ["fail", "pass"]
    assert all(one.thumbnail.width() > 100 for one in summaries)
    operator.type(browser.search, "PASS")
    assert browser.count.text() == "1 of 2"
    browser.search.clear()
    browser.list.selectAll()
    operator.press(browser.compare)

    comparison = window.explore.comparison
    left, right = comparison.panes.visible
    assert left.bar.scale == right.bar.scale
    assert micrometres(comparison.table.model().index(0, 3).data()) == pytest.approx(60, rel=0.1)
    operator.press(comparison.subtract)
    operator.point(right.view, (76, 78))
    assert micrometres(comparison.pointer.text().split(": ")[1]) == pytest.approx(60, rel=0.2)


def test_scans_tells_a_wrong_part_and_an_export_apart(operator, first_part):
    from focusrange import process, save_recipe, save_result

    scans, recipe = operator.folder / "scans", operator.folder / "other.toml"
    scan = shutil.copytree(first_part, scans / "scan", ignore=shutil.ignore_patterns("result"))
    noise = np.random.default_rng(0).integers(0, 255, (240, 320), np.uint8)
    other = replace(load_result(first_part / "result"), all_in_focus=noise, range_class=noise / 40)
    save_recipe(
        {"measure": [{"name": "A", "kind": "flatness", "box": [9, 9, 30, 30]}]}, recipe, other
    )
    save_result(process(scan, scan / "result", recipe=recipe), scans / "export")

    window = operator.start(scan)
    assert window.explore.result.marks.verdict.text() == "WRONG PART"
    page = window.explore.result
    model = page.table.model()
    model.setData(model.index(0, 0), "Named")  # which must not lift the refusal, nor must a mark
    operator.settle()
    operator.press(page.tools.buttons["Step"])
    for corners in (BASE, ON_PAD):
        operator.drag(page.panes.all[0].view, *corners)
    assert page.marks.verdict.text() == "WRONG PART" and "no mark can" in operator.message
    window.tabs.setCurrentIndex(3)
    operator.settle()
    items = map(window.browser.list.item, range(window.browser.list.count()))
    cards = {(one.title, one.kind, one.state) for one in (i.data(Qt.UserRole) for i in items)}
    assert cards == {("scan", "", "wrong part"), ("export", "copy", "wrong part")}

    window.tabs.setCurrentIndex(1)
    operator.press(page.set_aside)
    measure_the_pad(operator, page)
    set_limits(operator, page, 100, 140)
    assert page.marks.verdict.text() == "PASS" and "said WRONG PART" in page.record.warnings.text()
    assert "said WRONG PART" in (scan / "result/report.html").read_text("utf-8")


def test_tags_stay_in_sight_and_off_each_other_and_the_legend(qapp, monkeypatch):
    from PyQt5.QtCore import QRect, QRectF
    from PyQt5.QtGui import QImage, QPainter, QRegion

    from focusrange.gui.widgets import drawing

    boxes, draw = [QRect(0, 60, 60, 20)], drawing.draw_tag
    monkeypatch.setattr(drawing, "draw_tag", lambda *how: boxes.append(draw(*how)) or boxes[-1])
    corner = np.array([(0, 0), (50, 0), (50, 80), (0, 80), (0, 0)], float)
    figures = [(drawing.Annotation(corner, "white", f"A long name, {n}"), corner) for n in range(9)]
    sheet = QImage(300, 200, QImage.Format_RGB32)
    with QPainter(sheet) as painter:
        drawing.draw_tags(painter, figures, QRectF(sheet.rect()), QRegion(boxes[0]), False)
    assert len(boxes) > 3 and all(sheet.rect().contains(box) for box in boxes)
    assert not any(one.intersects(other) for one, other in combinations(boxes, 2))


def test_of_many_marks_only_the_selected_one_is_tagged_until_few_are_in_sight(qapp, monkeypatch):
    from PyQt5.QtCore import QRect, QRectF
    from PyQt5.QtGui import QImage, QPainter, QRegion

    from focusrange.gui.widgets import drawing

    tags = []
    monkeypatch.setattr(drawing, "draw_tag", lambda _, __, text, ___: tags.append(text) or QRect())
    box = np.array([(0, 50), (20, 50), (20, 70), (0, 70), (0, 50)], float)
    paths = [box + np.array([40 * n + 5, 0]) for n in range(50)]
    figures = [(drawing.Annotation(p, "white", f"{n}", n == 1), p) for n, p in enumerate(paths)]
    sheet = QImage(2000, 200, QImage.Format_RGB32)
    for width, expected in (2000, ["1"]), (120, ["1", "0", "2"]):
        tags.clear()
        with QPainter(sheet) as painter:
            drawing.draw_tags(painter, figures, QRectF(0, 0, width, 200), QRegion(), False)
        assert tags == expected


def test_a_path_loses_only_the_bends_that_do_not_show():
    from focusrange.gui.widgets.drawing import _straightened

    corners = np.array([(0, 0), (50, 0), (50, 80), (0, 80), (0, 0)], float)
    path = np.linspace(corners[:-1], corners[1:], 20, axis=1).reshape(-1, 2)
    kept = _straightened(path + np.random.default_rng(0).uniform(-0.1, 0.1, path.shape))
    assert len(kept) <= 6 and kept[[0, 1, 2, 3, -1]] == pytest.approx(corners, abs=0.2)
    assert np.isnan(_straightened(path * np.nan)).all()


def test_moving_one_mark_measures_it_alone_and_reads_as_measuring_all(qapp, first_part):
    from focusrange import inspect, load_recipe, load_result
    from focusrange.gui.explore.documents import Document
    from focusrange.gui.explore.editing.edits import Edits, edited

    def marks(left):
        boxes = {"moved": [left, 200, 30, 20], "still": [10, 10, 40, 30]}
        tables = [{"name": name, "kind": "flatness", "box": box} for name, box in boxes.items()]
        return load_recipe({"measure": tables})

    result = load_result(first_part / "result")
    before = edited(Document.of(result, first_part, None), Edits(marks(10)))
    after = edited(before, Edits(marks(50))).result.inspection
    assert after["still"] is before.result.inspection["still"]
    assert repr(after) == repr(inspect(result, marks(50)))
    assert after["moved"].value != before.result.inspection["moved"].value


def test_an_assumed_direction_is_asked_for_and_can_be_flipped(operator, part, tmp_path):
    stack, file = open_stack(part), tmp_path / "stack.tif"
    frames = np.stack([stack.read(index) for index in range(len(stack))])
    planes = {"spacing": 1000 * stack.step_mm, "unit": "um", "axes": "ZYX"}
    tifffile.imwrite(file, frames, imagej=True, resolution=(0.25, 0.25), metadata=planes)
    upside_down = replace(process(file, direction="near-to-far"), direction_origin="assumed")
    doubted = replace(upside_down, doubts=(Doubt("direction_assumed"),), settings=Settings())
    save_result(doubted, tmp_path / "result")
    page = operator.start(tmp_path / "result").explore.result
    measure_the_pad(operator, page)
    set_limits(operator, page, -140, 140)
    assert page.marks.verdict.text() == "UNSURE" and page.flip.isVisible()
    operator.press(page.flip)
    operator.settle()
    assert page.marks.verdict.text() == "PASS" and not page.flip.isVisible()
    assert micrometres([*listed(page).values()][-1]) == pytest.approx(PAD_UM, rel=0.04)


def test_marks_count_from_datums_and_a_deviation_gets_a_layer(operator, part):
    page = operator.start(part).explore.result
    view, form, tools = page.panes.all[0].view, page.marks.form, {t.kind: t for t in FURTHER}
    for kind, corners in (("flatness", BASE), ("parallelism", ON_PAD)):
        page.hand.take(tools[kind])
        operator.drag(view, *corners)
    assert form.datums[0].currentText() == "Flatness 1"
    before = page.bench.reading(page.bench.mark).value
    page.bench.select(0)
    operator.type(form.name, "A")
    operator.drag(view, BASE[1], np.subtract(BASE[1], 8))
    assert page.bench.marks.measure[1].datums == ("A",)
    assert page.bench.reading(page.bench.marks.measure[1]).value != before

    page.hand.ask_for_nominal = lambda: str(page.document.stored)
    page.hand.take(tools["deviation"])
    operator.drag(view, (20, 20), (220, 280))
    assert page.bench.reading(page.bench.mark).value < PAD_UM / 1e4
    assert page.panes.all[1].choice.findText("Deviation: Deviation 1") > 0
