"""From the sweep to its result."""

import errno
from threading import Event

import numpy as np
import pytest

from focusrange import capture, load_result, open_rig, process
from focusrange.api.calibrate import calibration_session
from focusrange.cli import run
from focusrange.errors import InputError
from tests.rig.capture.rigs import microscope, rig_file, small_rig, wall

STEP = "[[measure]]\nname = 'Pad'\nkind = 'step'\ntop = [65, 45, 30, 30]\nbase = [5, 40, 25, 40]"
SPARSE = {
    "objects": [
        wall(800),
        {"distance_mm": 290, "centre": [0.3, 0.45], "size": 0.45},
        {"distance_mm": 180, "centre": [0.72, 0.55], "size": 0.45, "shape": "disc"},
    ]
}


def test_processing_while_capturing_gives_what_processing_the_scan_gives(tmp_path):
    previews = []
    scan = capture(
        small_rig(),
        tmp_path,
        sample="Weld",
        process=True,
        on_preview=lambda classes, picture: previews.append(classes.max()),
    )
    assert previews == [0, 1, 2, 3, 4, 5]
    assert (tmp_path / "result" / "report.html").is_file() and scan.result.notes["sample"] == "Weld"
    stored = process(tmp_path)
    for name in ("range_class", "confidence", "uncertainty", "segments", "all_in_focus"):
        assert np.array_equal(getattr(stored, name), getattr(scan.result, name)), name


def test_the_result_comes_before_its_files_and_cannot_then_be_cancelled(tmp_path):
    cancel, shown = Event(), []

    def show(result):
        shown.append((result, (tmp_path / "result" / "result.json").exists()))
        cancel.set()

    scan = capture(small_rig(), tmp_path, process=True, on_result=show, cancel=cancel)
    ((result, written),) = shown
    assert result is scan.result and not written
    assert np.array_equal(load_result(tmp_path / "result").range_class, result.range_class)


def test_a_disk_that_fills_after_the_verdict_loses_nothing(tmp_path, monkeypatch, capsys):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    rig = rig_file(tmp_path, **microscope({"width_mm": 0.25, "height_mm": 0.1}))
    (tmp_path / "recipe.toml").write_text(f"{STEP}\nlimits = [0.12, 0.13]")
    arguments = ["capture", "--rig", rig, "--frames", "12", "-o", str(tmp_path / "scan")]
    arguments += ["--recipe", str(tmp_path / "recipe.toml")]
    with monkeypatch.context() as patch:
        patch.setattr("focusrange.io.results.store.write_cloud", full)
        assert run(arguments) == 1
    told = capsys.readouterr()
    assert "scan: FAIL" in told.out and "Report" not in told.out
    assert (
        "on no record" in told.err and "12 frames are kept" in told.err and "--resume" in told.err
    )
    assert run([*arguments, "--resume"]) == 3
    assert capsys.readouterr().out.startswith(told.out)
    assert (tmp_path / "scan" / "result" / "measurements.csv").is_file()


def test_the_simulator_s_true_distances_give_a_scale_only_when_asked(tmp_path):
    settings = small_rig(simulator={"objects": [wall(500)]})
    result = capture(settings, tmp_path / "a", process=True, true_distances=True).result
    assert np.median(result.depth) == pytest.approx(500, abs=10)
    assert not capture(settings, tmp_path / "b", process=True).result.geometry.metric


def test_cancelling_the_processing_keeps_the_whole_scan(tmp_path):
    cancel = Event()

    def progress(stage, done, total):
        if stage != "Capturing":
            cancel.set()

    scan = capture(small_rig(), tmp_path, process=True, progress=progress, cancel=cancel)
    assert scan.manifest.finished and not scan.result and not (tmp_path / "result").exists()


def test_a_recipe_is_read_before_the_sweep_and_its_verdict_is_the_status(tmp_path, capsys):
    rig = rig_file(tmp_path, **microscope({"width_mm": 0.25, "height_mm": 0.1}))
    for name, last_line, status in [
        ("misspelt", "limit = [0.09, 0.11]", 2),
        ("unjudged", "", 0),
        ("bad", "limits = [0.12, 0.13]", 3),
    ]:
        (recipe := tmp_path / "recipe.toml").write_text(f"{STEP}\n{last_line}")
        arguments = ["capture", "--rig", rig, "--frames", "12", "--recipe", str(recipe)]
        assert run([*arguments, "-o", str(tmp_path / name)]) == status
        assert (tmp_path / name).exists() == (status != 2)
    assert "Pad" in capsys.readouterr().out


def test_a_calibration_plans_a_sweep_between_two_distances(tmp_path):
    settings = small_rig(sweep={"start": 0.5, "stop": 4.5, "frames": 12})
    with calibration_session(settings, tmp_path / "lens.json", points=5) as session:
        while (advice := session.advice()).position is not None:
            session.take(advice.distance_mm)
        calibration = session.finish()
    scan = capture(settings, tmp_path / "scan", calibration=calibration, near_mm=250, far_mm=1000)
    # Two pixels of blur allow steps of 0.625.
    assert scan.stack().positions == pytest.approx(np.linspace(1, 4, 6), abs=0.1)
    named = capture(settings, tmp_path / "named", calibration=tmp_path / "lens.json", process=True)
    assert named.result.options["calibration"] == str(tmp_path / "lens.json")
    with pytest.raises(InputError, match=r"60 mm.*outside the focus limits"):
        capture(settings, tmp_path / "other", calibration=calibration, near_mm=60, far_mm=1000)
    with pytest.raises(InputError, match="another camera"):
        other = small_rig(camera={"serial_number": "2"})
        capture(other, tmp_path / "other", calibration=calibration)


def test_an_adaptive_sweep_puts_its_frames_where_the_surfaces_are(tmp_path):
    settings = small_rig(simulator=SPARSE, sweep={"start": 0.3, "stop": 6.7, "frames": 16})
    positions = np.array(capture(settings, tmp_path, adaptive=True).stack().positions)
    assert len(positions) == 16
    for item in SPARSE["objects"]:
        closest = np.sort(abs(positions - 1000 / item["distance_mm"]))
        assert closest[0] < 0.15 and closest[2] < 0.4  # even steps are 0.43


def test_an_adaptive_sweep_comes_close_to_an_even_one_of_twice_the_frames(tmp_path):
    settings = small_rig(
        camera={"size": [320, 240], "noise": 1},
        lens={"pixel_pitch_um": 7.5},
        simulator=SPARSE,
        sweep={"start": 0.3, "stop": 6.7},
    )

    def error(frames, adaptive):
        with open_rig(settings) as rig:
            scan = capture(rig, tmp_path / f"{frames} {adaptive}", frames=frames, adaptive=adaptive)
            positions, result = scan.stack().positions, process(scan)
            truth = rig.simulator.truth(positions[result.reference_frame])
        miss = abs(np.interp(result.range_class, range(frames), positions) - 1000 / truth.depth)
        # Capped, or the few pixels on the wrong side of an outline would decide by chance.
        return np.minimum(miss, 0.2).mean(), np.median(miss)

    mean, median = error(16, adaptive=True)
    same_count, twice = error(16, adaptive=False)[0], error(32, adaptive=False)[0]
    assert mean - twice < 0.3 * (same_count - twice)
    assert median < 0.005  # about a hundredth of the even step: wide gaps bring no bias


def test_an_adaptive_sweep_of_a_blank_scene_fills_the_gaps(tmp_path):
    settings = small_rig(simulator={"objects": [wall(500, contrast=0)]})
    positions = capture(settings, tmp_path, frames=13, adaptive=True).stack().positions
    assert len(positions) == 13 and np.diff(positions).max() < 0.25
