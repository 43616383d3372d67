"""A verdict is a record: nothing that is done to a stored result changes it without a trace."""

import hashlib
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import tifffile

import focusrange
from focusrange import InputError, inspect, load_marks, load_result, measure, save_marks
from focusrange.cli import run
from focusrange.io.output_folder import is_intact
from focusrange.processing.result import CalibrationUsed
from tests.processing.inspection.surfaces import LEVEL, coordinates, mark, part, result_of

PAD = mark("Pad", "step", top=[48, 48, 34, 24], base=[48, 85, 34, 10], limits=[0.0118, 0.0122])
FLOOR = mark("Floor", "height", box=[110, 50, 20, 20], limits=[-0.012, -0.008])
RECIPE = {"name": "Plate", "revision": "B", "level": LEVEL, "measure": [PAD, FLOOR]}
CALIBRATION = CalibrationUsed("bench.json", "ab" * 32, ("held: on 2027-01-02",))


@pytest.fixture(scope="module")
def archived(tmp_path_factory):
    """Its pad is 12.6 µm high, where 12.2 is the most."""
    notes = {"sample": "007", "operator": "Shift B"}
    result = result_of(
        part(*coordinates(), 12.6), 0.05, notes=notes, resolution_px=5.0, calibration=CALIBRATION
    )
    result = replace(result, inspection=inspect(result, RECIPE), created="2027-01-03T10:00+00:00")
    focusrange.save_result(result, folder := tmp_path_factory.mktemp("archive") / "result")
    return folder


@pytest.fixture
def failed(archived, tmp_path):
    return shutil.copytree(archived, tmp_path / "result")


def records(folder):
    found = [
        json.loads(file.read_bytes())
        for file in (folder / "verdicts").glob("*-" + "?" * 10 + ".json")
    ]
    return sorted(found, key=lambda record: record["revision"])


def told(folder):
    return [(one["revision"], one["verdict"], one["change"]) for one in records(folder)]


def page(folder):
    return (folder / "report.html").read_text("utf-8")


def delete_the_failed_mark(folder):
    save_marks(folder, focusrange.load_recipe(RECIPE | {"measure": [FLOOR]}), load_marks(folder))


def store(folder):
    focusrange.update_result(load_result(folder), folder, operator="Shift C")


def test_it_holds_what_the_verdict_rests_on(failed):
    (record,), (file,) = records(failed), (failed / "verdicts").iterdir()
    assert (record["sample"], record["verdict"], record["operator"]) == ("007", "fail", "Shift B")
    assert record["software"] == f"focusrange {focusrange.__version__}"
    assert (record["recipe"]["revision"], record["recipe"]["measure"][0]) == (
        "B",
        record["recipe"]["measure"][0] | PAD,
    )
    assert record["calibration"]["last_checks"] == ["held: on 2027-01-02"]
    assert {"range_class.tif", "uncertainty.tif", "result.json"} <= record["data"].keys()
    for name, checksum in record["data"].items():
        assert hashlib.sha256((failed / name).read_bytes()).hexdigest() == checksum
        assert checksum in page(failed)
    own = hashlib.sha256(file.read_bytes()).hexdigest()
    assert file.stem == f"{record['time'][:10].replace('-', '')}-{own[:10].upper()}"
    for words in (f"Report {file.stem}, revision 1", own, "held: on 2027-01-02", "do not prove"):
        assert words in page(failed)


def test_deleting_a_failed_mark_makes_a_revision_and_the_failure_stays(failed, tmp_path):
    (first,) = (failed / "verdicts").iterdir()
    content = first.read_bytes()
    store(failed)
    assert len(records(failed)) == 1
    delete_the_failed_mark(failed)
    measure(failed, output=tmp_path / "out")
    store(failed)
    result = load_result(failed)
    focusrange.save_result(replace(result, inspection=inspect(failed)), tmp_path / "copy")
    assert first.read_bytes() == content and records(failed)[1]["judged_by"] == "Shift C"
    for folder in (failed, tmp_path / "out", tmp_path / "copy"):
        assert told(folder)[:2] == [(1, "fail", ""), (2, "pass", "Removed Pad.")]
        for words in ("Revision 1 of this report said FAIL", first.stem, "B, edited on this part"):
            assert words in page(folder)


def test_a_new_result_in_its_place_is_a_revision_but_another_part_starts_anew(failed):
    better = result_of(part(*coordinates(), 12), 0.05, notes={"sample": "007"})
    focusrange.save_result(better, failed)
    assert told(failed) == [(1, "fail", ""), (2, "pass", "Processed again.")]
    focusrange.save_result(result_of(part(*coordinates(), 12), 0.05, source="other"), failed)
    assert not records(failed) and len(records(failed / "result.earlier-1")) == 2


def test_measuring_again_by_wider_limits_keeps_the_earlier_verdict(failed, tmp_path):
    out, wider = tmp_path / "out", RECIPE | {"measure": [PAD | {"limits": [0.01, 0.013]}, FLOOR]}
    measure(failed, output=out)
    assert records(out) == records(failed)
    other = result_of(part(*coordinates(), 12), 0.05, notes={"sample": "008"})
    for _ in range(2):
        measure([failed, other], wider, out)
    assert sorted(told(out)) == [
        (1, "fail", ""),
        (1, "pass", ""),
        (2, "pass", "Changed the limits of Pad."),
    ]
    assert page(out).count("said FAIL") == 1 and len(records(failed)) == 1


def rescale_the_heights(folder):
    classes = tifffile.imread(folder / "range_class.tif")
    tifffile.imwrite(folder / "range_class.tif", 20 + (classes - 20) * (12 / 12.6))
    return "range_class.tif"


def rescale_the_geometry(folder):
    record = json.loads((folder / "result.json").read_bytes())
    record["geometry"]["axis"] = [depth * 12 / 12.6 for depth in record["geometry"]["axis"]]
    (folder / "result.json").write_text(json.dumps(record))
    return "result.json"


@pytest.mark.parametrize("edit", [rescale_the_heights, rescale_the_geometry])
@pytest.mark.parametrize("gone", [".focusrange-files.json", "verdicts/*"])
def test_data_that_was_edited_gives_no_verdict(failed, tmp_path, capsys, edit, gone):
    name = edit(failed)
    next(failed.glob(gone)).unlink()
    assert inspect(failed)["Pad"].value == pytest.approx(0.012, abs=5e-5)
    assert run(["measure", str(failed), "-q"]) == 3
    assert f"gives no verdict: {name}" in capsys.readouterr().err
    focusrange.save_result(load_result(failed), tmp_path / "copy")
    store(failed)
    for folder in (failed, tmp_path / "copy"):
        assert {one.verdict for one in inspect(folder, RECIPE).readings} == {"unsure"}


def test_no_revision_rests_on_maps_that_a_script_changed(failed):
    opened = load_result(failed)
    with pytest.raises(InputError, match="range_class is not the one in"):
        focusrange.update_result(replace(opened, range_class=0.96 * opened.range_class), failed)
    assert [verdict for _, verdict, _ in told(failed)] == ["fail"]


def test_an_edit_does_not_vouch_for_data_that_changed_while_it_was_open(failed):
    opened = load_result(failed)
    rescale_the_heights(failed)
    delete_the_failed_mark(failed)
    focusrange.update_result(opened, failed)
    assert inspect(failed).verdict == "unsure"


@pytest.mark.parametrize("forged", [False, True])
def test_a_record_that_was_removed_or_edited_is_named_from_then_on(failed, forged):
    (first,) = (failed / "verdicts").iterdir()
    if forged:
        first.write_bytes(first.read_bytes().replace(b'"fail"', b'"pass"'))
    else:
        first.unlink()
    delete_the_failed_mark(failed)
    store(failed)
    (failed / ".focusrange-files.json").unlink()
    focusrange.save_report(failed, failed / "again.html")
    for name in ("report.html", "again.html"):
        assert f"{first.stem} is missing or was altered" in (failed / name).read_text("utf-8")
    assert records(failed)[-1]["revision"] == 2


def test_the_verdict_of_an_earlier_release_becomes_the_first_revision(failed):
    shutil.rmtree(failed / "verdicts")
    manifest = failed / ".focusrange-files.json"
    listed = json.loads(manifest.read_bytes())
    manifest.write_text(json.dumps({n: one for n, one in listed.items() if "verdicts" not in n}))
    delete_the_failed_mark(failed)
    focusrange.save_report(failed, failed / "copy.html")
    assert [one[1:] for one in told(failed)][1:] == [("pass", "Removed Pad.")]
    assert records(failed)[0]["readings"][0]["value"] == pytest.approx(0.0126, abs=5e-5)
    assert "said FAIL" in page(failed)


def test_a_record_of_format_1_opens_and_a_newer_one_is_refused(tmp_path):
    from focusrange.io.verdicts.history import read_history

    sample = read_history(Path(__file__).with_name("format_1"))
    assert not sample.lost and sample.latest.record.readings[0].verdict == "fail"
    newer = b'{"format_version": 2}'
    (tmp_path / "verdicts").mkdir()
    (tmp_path / f"verdicts/1-{hashlib.sha256(newer).hexdigest()[:10].upper()}.json").write_bytes(
        newer
    )
    with pytest.raises(InputError, match="Upgrade"):
        read_history(tmp_path)


def test_a_result_that_takes_over_the_edits_takes_over_the_record(failed, tmp_path):
    again = result_of(part(*coordinates(), 12), 0.05, notes={"sample": "007"})
    again = focusrange.carry_edits(load_result(failed), again)
    focusrange.save_result(replace(again, inspection=inspect(again, RECIPE)), tmp_path / "again")
    assert told(tmp_path / "again") == [(1, "fail", ""), (2, "pass", "Processed again.")]


def test_a_batch_does_not_skip_a_map_that_was_edited_at_the_same_size(failed):
    assert is_intact(failed)
    file = failed / "range_class.tif"
    content = file.read_bytes()
    file.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    assert not is_intact(failed)


def test_a_labs_own_number_heads_the_report_and_outlasts_a_change(failed, tmp_path):
    for _ in range(2):
        focusrange.save_report(failed, tmp_path / "report.html", report_number="QA <27>")
    assert told(failed) == [(1, "fail", ""), (2, "fail", "Numbered QA <27>.")]
    assert "Report QA &lt;27&gt;, revision 2 (record 2" in page(tmp_path)
    delete_the_failed_mark(failed)
    focusrange.save_report(failed, tmp_path / "report.html")
    assert "Report QA &lt;27&gt;, revision 3" in page(tmp_path)
    with pytest.raises(InputError, match="one line"):
        focusrange.save_report(failed, tmp_path / "report.html", report_number="27\n28")


def test_each_part_of_a_numbered_batch_has_a_number_of_its_own(failed, archived, tmp_path):
    out = tmp_path / "lot"
    assert (
        run(["measure", str(failed), str(archived), "-o", str(out), "--report-number", "27"]) == 3
    )
    assert {one["report_number"] for one in records(out)} == {"", "27/1", "27/2"}
    assert "Report 27 (record " in page(out) and "27/2" in page(out)


def test_it_holds_the_checksums_of_the_recipes_own_files(failed, tmp_path):
    focusrange.save_recipe(RECIPE, file := tmp_path / "plate.toml", template=failed)

    def checksums():
        files = tmp_path.glob("plate.*")
        return {one.name: hashlib.sha256(one.read_bytes()).hexdigest() for one in files}

    result = load_result(failed)
    focusrange.save_result(replace(result, inspection=inspect(result, file)), tmp_path / "copy")
    assert dict(load_marks(tmp_path / "copy").read_from) == checksums()
    for _ in range(2):
        file.write_text(file.read_text() + "# checked\n")
        measure(failed, file, out := tmp_path / "out")
        assert records(out)[-1]["recipe_files"] == checksums() and len(checksums()) == 3
        assert checksums()["plate.toml"] in page(out)
    assert told(out)[-1][2] == "Another file of the recipe."
