import json

import numpy as np
import pytest
import tifffile

from focusrange import InputError, load_result, process
from focusrange.cli import run
from tests.io.samples import save_frames, two_plane_frames

FRAMES = two_plane_frames()
DISTANCES = [1000 / nearness for nearness in (2.2, 2.0, 1.8, 1.6, 1.4, 1.2, 1.0)]


def halves(values):
    return [np.median(values[20:-20, 15:50]), np.median(values[20:-20, 78:-15])]


@pytest.fixture
def frames(tmp_path):
    return save_frames(tmp_path / "frames", FRAMES)


def test_the_command_writes_every_file(frames, tmp_path, capsys):
    (tmp_path / "mm.txt").write_text("\n".join(map(str, DISTANCES)))
    options = ["--distances", str(tmp_path / "mm.txt"), "--reference=2"]
    options += ["--focal-length=35", "--pixel-pitch=5"]
    assert run(["process", str(frames), "-o", str(tmp_path / "out"), *options]) == 0
    assert {path.name for path in (tmp_path / "out").glob("[!.]*")} - {"uncertainty.tif"} == {
        *("range_class.tif", "depth.tif", "confidence.tif", "segments.tif", "all_in_focus.tif"),
        *("segments.csv", "points.ply", "report.html", "result.json", "stages.npz"),
        "thumbnail.jpg",
    }
    depth = tifffile.imread(tmp_path / "out/depth.tif")
    assert halves(depth) == pytest.approx([DISTANCES[2], DISTANCES[4]], rel=0.03)
    record = json.loads((tmp_path / "out/result.json").read_text())
    assert (record["reference_frame"], record["units"]["lateral"]) == (2, "mm")
    assert "report.html" in capsys.readouterr().out

    assert run(["process", str(frames), "-o", str(tmp_path / "out"), "--quiet", "--no-align"]) == 0
    assert not (tmp_path / "out/depth.tif").exists()
    assert not load_result(tmp_path / "out").settings.align
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("options", "depths"),
    [
        ({"step_mm": 0.5}, [1, 2]),
        ({"step_mm": -0.5}, [2, 1]),
        ({"step_mm": 0.5, "direction": "far-to-near"}, [2, 1]),
        ({"distances": np.arange(7) * 0.5 - 1, "pixel_size_um": 2}, [0, 1]),
    ],
)
def test_depth_on_a_stage(options, depths):
    assert halves(process(FRAMES, **options).depth) == pytest.approx(depths, abs=0.12)


def test_a_missing_frame_keeps_its_place_on_the_rail(frames):
    (frames / "frame_3.png").unlink()
    result = process(frames, step_mm=0.5)
    assert halves(result.depth) == pytest.approx([1, 2], abs=0.2)
    assert any("gap" in warning for warning in result.warnings)


def test_a_microscope_stack_is_metric_with_no_options(tmp_path):
    metadata = {"axes": "ZCYX", "spacing": 500, "unit": "micron"}
    planes = np.stack([FRAMES, FRAMES // 2], 1)
    tifffile.imwrite(tmp_path / "z.tif", planes, imagej=True, resolution=(2, 2), metadata=metadata)
    result = process(tmp_path / "z.tif")
    assert sorted(halves(result.depth)) == pytest.approx([1, 2], abs=0.12)
    assert result.geometry.pixel_size_um == 0.5 and result.direction_origin != "given"
    assert result.all_in_focus.shape == (96, 128, 2)


@pytest.mark.parametrize(
    "frames",
    [
        FRAMES.astype(np.uint16),
        FRAMES.astype(np.uint16) * 16,
        (FRAMES - 128.0).astype(np.int8),
        FRAMES / 255,
        np.stack([FRAMES] * 3 + [np.full_like(FRAMES, 255)], -1),
    ],
    ids=["8 in 16 bits", "12 bits", "signed", "float", "alpha"],
)
def test_every_pixel_type_gives_the_same_depth(frames):
    result = process(frames)
    assert halves(result.range_class) == pytest.approx([2, 4], abs=0.2)
    assert (result.all_in_focus.dtype, result.all_in_focus.shape) == (frames.dtype, frames[0].shape)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"distances": DISTANCES[:6]}, "6 distances, but arrays has 7 frames"),
        ({"distances": [1, 2, 3, 5, 4, 6, 7]}, "4 follows 5"),
        ({"distances": [0, 1, 2, 3, 4, 5, 6]}, "above 0"),
        ({"distances": DISTANCES, "direction": "far-to-near"}, "contradicts"),
        ({"distances": DISTANCES, "focal_length_mm": 35}, "go together"),
        ({"distances": range(1, 8), "focal_length_mm": 35, "pixel_pitch_um": 5}, "cannot focus"),
        ({"distances": DISTANCES, "step_mm": 1}, "only one"),
        ({"step_mm": 0}, "step cannot"),
        ({"pixel_size_um": float("nan")}, "pixel size cannot"),
        ({"reference": 7}, "from 0 to 6"),
        ({"method": "best"}, "method"),
        ({"solver": "graph-cut"}, "paper's method"),
        ({"export": ["x3p"]}, "X3P"),
        ({"export": ["stl"]}, "stl"),
    ],
)
def test_bad_options_are_refused_before_any_work(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        process(FRAMES, tmp_path / "out", progress=pytest.fail, **options)
    assert not (tmp_path / "out").exists()


def test_a_bad_frame_exits_with_2_and_writes_nothing(frames, tmp_path, capsys):
    (frames / "frame_5.png").write_bytes((frames / "frame_5.png").read_bytes()[:2000])
    assert run(["process", str(frames), "-o", str(tmp_path / "out"), "--quiet"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "frame_5.png" in line
    assert list(tmp_path.iterdir()) == [frames]
