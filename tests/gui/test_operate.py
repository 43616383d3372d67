"""Operator mode: parts are scanned and judged, and nothing else can be done."""

import errno

import pytest

from focusrange import InputError, load_marks, save_recipe, save_report
from tests.gui.driving import Qt, number_in, part_rig

PAD = {"name": "Pad", "kind": "step", "top": [58, 62, 40, 28], "base": [20, 115, 40, 23]}
RECIPE = {"name": "Plate", "revision": "B", "measure": [PAD | {"limits": [0.1, 0.14]}]}


def table(page):
    model = page.lot.table.model()
    columns = 0, 3, 4, 5
    return [[model.index(row, at).data() for at in columns] for row in range(model.rowCount())]


def entry(window, text):
    menus = (action.menu() for action in window.menuBar().actions())
    return next(
        one for menu in menus for one in menu.actions() if text in one.text().replace("&", "")
    )


def test_a_lot_is_scanned_judged_and_still_there_after_a_restart(operator, first_part):
    recipe = operator.folder / "plate.toml"
    save_recipe(RECIPE, recipe, first_part / "result")
    window = operator.start(rig=part_rig(operator.folder, pad_mm=0.18, shift_mm=0.1))
    entry(window, "Operator mode").trigger()
    assert "needs a rig and its recipe" in operator.message and not window.operating
    window.station.use_recipe(recipe)
    entry(window, "Operator mode").trigger()
    page = window.operate
    assert page.recipe_name.text() == "Plate, revision B"
    operator.press(page.scan)
    assert "serial number" in operator.message and not operator.scans
    for field, text in ((page.operator, "Shift B"), (page.lot_name, "7/1"), (page.serial, "001")):
        operator.type(field, text)
    operator.press(page.scan)
    assert (page.part.text(), page.verdict.text()) == ("001", "FAIL") and page.isVisible()
    assert "Pad: " in page.findings.text()
    operator.type(page.serial, "002")
    assert "FAIL" not in page.verdict.text()
    entry(window, "Operator mode").trigger()
    assert window.live.isVisible()

    window = operator.start(rig=part_rig(operator.folder))
    window.operate_only(str(recipe))
    page = window.operate
    operator.type(page.serial, "001")
    operator.shortcut(Qt.Key_F5)
    operator.settle()
    good, tall = table(page)
    assert (good[1], tall[1], good[3]) == ("PASS", "FAIL", "Scan 2 of this part.")
    assert page.lot.tally.text() == "2 scans: 1 pass, 1 fail"
    trend, *dots = page.lot.trend.listDataItems()
    assert [len(of_verdict.data) for of_verdict in dots] == [1, 1]
    to_um = 1000 if good[2].endswith("mm") else 1
    assert trend.yData * to_um == pytest.approx([180, 120], rel=0.04)
    assert number_in(good[2]) * to_um == pytest.approx(120, rel=0.04)

    for text in ("Operator mode", "Explore", "Open a folder", "Edit the rig file", "Undo"):
        entry(window, text).trigger()
    operator.shortcut(Qt.Key_Delete)
    operator.settle()
    assert page.isVisible() and not window.acceptDrops() and not window.tabs.isVisible()
    for scan in operator.scans:
        save_report(scan / "result", scan / "copy.html")
        words = (scan / "copy.html").read_text("utf-8")
        assert "Lot 7/1" in words and "by Shift B" in words and ", revision 1<" in words
        assert load_marks(scan / "result").measure[0].limits == (0.1, 0.14)
    operator.type(page.lot_name, "8")
    assert table(page) == []


def test_a_verdict_shows_before_its_files_and_counts_once_if_they_fail(operator, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    save_recipe(RECIPE, operator.folder / "plate.toml")
    window = operator.start(rig=part_rig(operator.folder, pad_mm=0.18))
    window.operate_only(str(operator.folder / "plate.toml"))
    page = window.operate
    operator.type(page.serial, "001")
    with monkeypatch.context() as patch:
        patch.setattr("focusrange.io.results.store.write_cloud", full)
        operator.press(page.scan)
    assert page.verdict.text() == "FAIL" and "could not be stored" in page.findings.text()
    assert "No space" in operator.message and page.lot.tally.text() == "1 scan: 1 no record"
    window.scanner.resume()
    operator.settle()
    assert page.lot.tally.text() == "1 scan: 1 fail" and "stored" not in page.findings.text()


def test_a_recipe_without_limits_is_refused(operator):
    save_recipe({"measure": [PAD]}, operator.folder / "open.toml")
    with pytest.raises(InputError, match="gives no verdict"):
        operator.start(rig=part_rig(operator.folder)).operate_only(
            str(operator.folder / "open.toml")
        )
