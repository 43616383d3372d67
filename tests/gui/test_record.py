"""What the viewer leaves on record, and the PDF that it writes."""

import os

import numpy as np
import pytest
import x3pio

from focusrange import load_result, save_marks, update_result
from focusrange.api.measure import load_recipe
from focusrange.io.results.provenance import provenance
from tests.gui.driving import Qt

PAD = {"name": "Pad", "kind": "step", "top": [58, 62, 40, 28], "base": [20, 115, 40, 23]}
MARKS = [PAD | {"limits": [0.15, 0.17]}, PAD | {"name": "Any pad", "limits": [0.05, 0.2]}]


def test_deleting_a_failed_mark_leaves_the_failure_on_record(operator, part, monkeypatch):
    pdfium = pytest.importorskip("pypdfium2")
    from focusrange.gui.app.lab_dialog import LabDialog
    from focusrange.gui.widgets.memory import remember

    (operator.folder / "scans").mkdir()
    stored = part.rename(operator.folder / "scans" / "part") / "result"
    save_marks(stored, load_recipe({"drawing": "D-4711", "measure": MARKS}))
    update_result(load_result(stored), stored)
    remember("scan/operator", "Shift C")
    window = operator.start(stored)
    page = window.explore.result
    assert page.marks.verdict.text() == "FAIL"
    page.bench.select(0)
    operator.shortcut(Qt.Key_Delete)
    operator.settle()
    assert page.marks.verdict.text() == "PASS" and "said FAIL" in page.record.warnings.text()
    assert "Shift C. Removed Pad." in page.record.revisions.text()

    monkeypatch.setenv("FOCUSRANGE_LAB", str(operator.folder / "lab.toml"))
    (dialog := LabDialog(window)).open()
    dialog.name.setText("Example Lab")
    operator.press(dialog.save)
    pdf = operator.folder / "part.pdf"
    monkeypatch.setattr("focusrange.gui.explore.filing.ask_to_save", lambda *_: pdf)
    operator.press(page.pdf)
    with pdfium.PdfDocument(pdf) as document:
        text = document[0].get_textpage().get_text_bounded()
    for words in ("Example Lab", "D-4711", "revision 2", "said FAIL"):
        assert words in text

    window.tabs.setCurrentIndex(3)
    operator.settle()
    card = window.browser.list.item(0).data(Qt.UserRole)
    assert (card.state, card.before) == ("pass", "fail")


def test_the_labs_own_number_is_typed_once_and_later_revisions_keep_it(operator, part):
    save_marks(stored := part / "result", load_recipe({"measure": MARKS}))
    update_result(load_result(stored), stored)
    page = operator.start(stored).explore.result
    for typed in " 2027-0141", "2027-0142 ", "":
        page.record.number.clear()
        operator.type(page.record.number, typed or " ")
    assert page.record.number.text() == "2027-0142"
    page.bench.select(0)
    page.bench.delete_selected()
    operator.settle()
    assert not operator.message
    numbers = [
        one.record.report_number for one in provenance(load_result(stored)).history.revisions
    ]
    assert numbers == ["", "2027-0141", "2027-0142", "2027-0142"]
    assert "2027-0142" in (stored / "report.html").read_text("utf-8")
    page = operator.start(stored).explore.result
    assert page.record.number.text() == "2027-0142"
    operator.qtbot.keyClicks(page.record.number, "9")
    page.bench.open(page.bench.document)
    assert page.record.number.text() == "2027-0142"


def test_an_x3p_file_keeps_its_verdict_and_its_successor_does_not_inherit_it(operator):
    file, height = operator.folder / "theirs.x3p", np.zeros((240, 320))
    height[50:100, 50:110] = 120e-6
    x3pio.write(file, height[::-1], x_scale=8e-6, y_scale=8e-6)
    page = operator.start(file).explore.result
    page.bench.set_marks(load_recipe({"measure": MARKS[1:]}))
    operator.settle()
    assert page.marks.verdict.text() == "PASS" and "no uncertainty" in page.warnings.text()
    assert operator.start(file).explore.result.marks.verdict.text() == "PASS"
    x3pio.write(file, 3 * height[::-1], x_scale=8e-6, y_scale=8e-6)
    os.utime(file, (0, 0))
    assert operator.start(file).explore.result.document.result.inspection is None
