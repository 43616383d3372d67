import shutil

import numpy as np
import pytest
import tifffile

from focusrange import InputError, load_result, open_rig, open_stack
from focusrange.api.area import capture_area
from focusrange.api.stitch import stitch
from focusrange.cli import run
from tests.io.samples import all_frames, save_frames, two_plane_frames
from tests.rig.capture.rigs import microscope, small_rig

PAD = {
    "shape": "block",
    "centre_mm": (0.25, 0.15),
    "width_mm": 0.7,
    "length_mm": 0.3,
    "height_mm": 0.1,
}


@pytest.fixture(scope="module")
def area(tmp_path_factory):
    tables = microscope(PAD, stage={"error_um": 3, "turn_deg": 1}, camera={"vignetting": 0.3})
    with open_rig(small_rig(**tables)) as rig:
        return capture_area(rig, tmp_path_factory.mktemp("area"), (0, 0, 0.5, 0.36), process=True)


def test_an_area_gives_one_result_with_the_pad_whole(area):
    result = load_result(area.folder / "result")
    pad, plate = sorted(
        sorted(result.objects, key=lambda one: -one.area_px)[:2], key=lambda one: one.depth
    )
    assert (pad.width, pad.height) == pytest.approx((0.7, 0.3), abs=0.03)
    assert plate.depth - pad.depth == pytest.approx(0.1, abs=0.005)
    assert (plate.kind, pad.rise) == ("support", pytest.approx(0.1, abs=0.005))
    assert result.tiles == area.result.tiles and len(result.tiles) == 4
    assert not (area.folder / "result/tiles").exists()  # the tiles' own results served


def test_plain_files_in_any_order_give_the_same_places(area, tmp_path):
    files = [tmp_path / f"{name}.tif" for name in "cadb"]
    for file, tile in zip(files, area.result.tiles, strict=True):
        tifffile.imwrite(file, all_frames(open_stack(tile.source)), photometric="minisblack")
    arguments = ["process", "--stitch", "--step=-0.05", "-o", str(tmp_path / "out"), "-q"]
    assert run([*arguments, *map(str, files)]) == 0
    places = [
        [(tile.row, tile.column) for tile in result.tiles]
        for result in (load_result(tmp_path / "out"), area.result)
    ]
    assert np.subtract(*places) == pytest.approx(0, abs=0.1)

    shutil.copytree(area.folder / "tiles", tmp_path / "tuesday")
    with pytest.raises(InputError, match="holds the result of"):
        stitch((tmp_path / "tuesday").iterdir(), tmp_path / "out")


@pytest.mark.parametrize(
    ("shape", "options", "cause"),
    [
        ((96, 128), {"distances": [100, 110, 120, 130, 140, 150, 160]}, "perspective"),
        ((96, 120), {"step_mm": 0.1}, "120 × 96 pixels"),
    ],
)
def test_tiles_that_cannot_be_stitched_are_refused_before_any_work(tmp_path, shape, options, cause):
    tiles = [
        save_frames(tmp_path / name, two_plane_frames(7, size))
        for name, size in (("a", (96, 128)), ("b", shape))
    ]
    with pytest.raises(InputError, match=cause):
        stitch(tiles, tmp_path / "out", progress=pytest.fail, **options)
    assert not (tmp_path / "out").exists()
