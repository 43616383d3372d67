"""A second run into a folder."""

import csv
import os
import shutil
import time

import numpy as np
import pytest
from PIL import Image

from focusrange import InputError, load_result, measure, process, process_many, save_result
from focusrange.api.edit import correct, retouch, update_result
from focusrange.api.measure import load_marks, load_recipe, save_marks
from focusrange.cli import run
from focusrange.processing.editing.edits import Rename, Stroke
from tests.io.samples import box_result, save_frames, two_plane_frames
from tests.io.test_output_folder import as_killed

FRAMES = two_plane_frames(7, (64, 96))
OTHER = FRAMES[:, ::-1]
FLAT = {"measure": [{"name": "Flat", "kind": "flatness", "box": [30, 4, 20, 20]}]}


def test_a_second_days_batch_is_refused_and_names_both_stacks(tmp_path):
    monday, tuesday = (save_frames(tmp_path / day / "a", FRAMES) for day in ("monday", "tuesday"))
    process_many([monday], tmp_path / "out")
    (outcome,) = process_many([tuesday], tmp_path / "out")
    assert outcome.status == "refused"
    assert str(monday) in outcome.error and str(tuesday) in outcome.error

    shutil.rmtree(monday)
    save_frames(tuesday, OTHER)
    assert process_many([tuesday], tmp_path / "out")[0].status == "refused"
    assert load_result(tmp_path / "out/a").source == str(monday)


def test_a_stack_that_has_moved_is_still_the_same(tmp_path):
    process_many([save_frames(tmp_path / "monday/a", FRAMES)], tmp_path / "out")
    (tmp_path / "monday").rename(tmp_path / "archive")
    (outcome,) = process_many([tmp_path / "archive/a"], tmp_path / "out", align=False)
    assert outcome.status == "done" and not list(tmp_path.glob("out/a/*earlier*"))


@pytest.mark.parametrize("second", ["card", "elsewhere"])
def test_the_result_of_other_frames_is_kept_whole(tmp_path, second):
    first = process(save_frames(tmp_path / "card", FRAMES), tmp_path / "out", step_mm=0.1)
    result = process(save_frames(tmp_path / second, OTHER), tmp_path / "out")
    assert "result.earlier-1" in result.warnings[-1]
    assert (load_result(tmp_path / "out/result.earlier-1").depth == first.depth).all()
    assert not (tmp_path / "out/depth.tif").exists()


def test_names_and_strokes_survive_processing_again(tmp_path):
    frames, out = save_frames(tmp_path / "frames", FRAMES), tmp_path / "out"
    fused = process(frames, out, export=["png"])
    edited = correct(fused, [Rename(int(fused.segments[32, 80]), "right")])
    edited = retouch(edited, [Stroke(6, ((20, 20), (20, 40)), 6, hardness=1)])
    update_result(edited, out)
    painted, beside = np.s_[20:40, 16:25], np.s_[:, 28:]
    assert np.abs(edited.all_in_focus[painted] - FRAMES[6][painted].astype(int)).mean() < 2
    assert (edited.all_in_focus[beside] == fused.all_in_focus[beside]).all()
    assert (np.array(Image.open(out / "all_in_focus.png")) == edited.all_in_focus).all()
    assert (retouch(load_result(out), []).all_in_focus == fused.all_in_focus).all()

    process(frames, out, step_mm=-0.1, reference=2, exclude=[0])
    again = load_result(out)
    assert again.objects[again.segments[32, 80] - 1].name == "right"
    assert np.abs(again.all_in_focus[painted] - FRAMES[6][painted].astype(int)).mean() < 2
    assert not list(out.glob("*earlier*"))


def test_marks_are_measured_again_on_the_new_result(tmp_path):
    frames, out = save_frames(tmp_path / "frames", FRAMES), tmp_path / "out"
    (tmp_path / "step.toml").write_text(
        '[[measure]]\nname = "Step"\nkind = "step"\nlimits = [0.8, 1.2]\n'
        "top = [8, 10, 25, 44]\nbase = [62, 10, 25, 44]\n"
    )
    command = ["process", str(frames), "-o", str(out), "-q"]
    for options, status, step in (
        (["--step=5", "--recipe", str(tmp_path / "step.toml")], 3, 10),
        (["--step=0.5", "--reference=1"], 0, 1),
    ):
        assert run([*command, *options]) == status
        (row,) = csv.DictReader((out / "measurements.csv").read_text("utf-8-sig").splitlines())
        assert float(row["value"]) == pytest.approx(step, rel=0.1)


def test_measuring_into_a_result_is_refused_whatever_was_done_to_its_files(tmp_path):
    save_result(box_result(), tmp_path)
    (tmp_path / "segments.csv").write_text("checked")
    (tmp_path / "points.ply").unlink()
    with pytest.raises(InputError, match="another command"):
        measure(tmp_path, FLAT, tmp_path, progress=pytest.fail)
    assert len(load_result(tmp_path).objects) == 2


def test_after_a_kill_a_reader_finds_each_result_with_its_own_edits_and_marks(
    tmp_path, monkeypatch
):
    out, marks = tmp_path / "out", load_recipe(FLAT)
    save_result(correct(box_result(created="9:00"), [Rename(1, "box")]), out)
    save_marks(out, marks)
    cup = box_result(created="10:00", source="cup")
    for step, killed in enumerate(as_killed(monkeypatch, out, lambda: save_result(cup, out))):
        assert load_result(killed).source == ("cup" if step else "box")
        box = killed / "result.earlier-1" if step else killed
        assert (load_result(box).objects[0].name, load_marks(box)) == ("box", marks)
        assert (killed / "marks.toml").exists() == (not step)


def test_the_picture_alone_replaces_no_file(tmp_path):
    frames = save_frames(tmp_path / "frames", FRAMES)
    result = process(frames, tmp_path / "out/a.png")
    assert run(["process", str(frames), "-o", str(tmp_path / "out"), "--picture=jpeg", "-q"]) == 0
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.png", "frames.jpg"]
    with pytest.raises(InputError, match="exists already"):
        process(OTHER, tmp_path / "out/a.png", progress=pytest.fail)
    assert (np.array(Image.open(tmp_path / "out/a.png")) == result.all_in_focus).all()


def test_saving_keeps_a_result_of_another_stack_or_with_further_edits(tmp_path):
    save_result(correct(box_result(created="9:00"), [Rename(1, "box")]), tmp_path)
    save_result(correct(load_result(tmp_path), [Rename(1, "lid")]), tmp_path)
    save_result(box_result(created="10:00"), tmp_path)
    save_result(box_result(created="11:00"), tmp_path)
    save_result(box_result(created="12:00", source="cup"), tmp_path)
    kept = [load_result(folder) for folder in sorted(tmp_path.glob("result.earlier-*"))]
    assert [(one.created, one.objects[0].name) for one in kept] == [("9:00", "lid"), ("11:00", "")]


def test_a_result_that_noted_no_checksums_is_kept_if_its_frames_are_newer(tmp_path):
    frames = save_frames(tmp_path / "card", FRAMES)
    for age_s, kept in ((100, 0), (-100, 1)):
        save_result(box_result(source=str(frames)), tmp_path / "out")
        os.utime(frames / "frame_0.png", (time.time() - age_s,) * 2)
        save_result(box_result(source=str(frames)), tmp_path / "out")
        assert len(list(tmp_path.glob("out/result.earlier-*"))) == kept
