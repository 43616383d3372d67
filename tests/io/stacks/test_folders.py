import numpy as np
import pytest
import tifffile

from focusrange import InputError, open_stack, save_result
from tests.io.samples import all_frames, box_result, noise_frames, save_frames

FRAMES = noise_frames()


@pytest.mark.parametrize(
    "names",
    [
        ["8.png", "9.png", "10.png", "11.png"],
        ["IMG_8.PNG", "img_9.png", "Img_10.Png", "IMG_11.bmp"],
        ["my shot (8).png", "my shot (9).png", "my shot (10).png", "my shot (11).png"],
        ["Käfer 試料-8.png", "Käfer 試料-9.png", "Käfer 試料-10.png", "Käfer 試料-11.png"],
        ["z_0.25mm.png", "z_0.5mm.png", "z_0.75mm.png", "z_1mm.png"],
        ["z-2.png", "z-1.png", "z0.png", "z+1.png"],
        ["s1.1.png", "s1.4.png", "s1.7.png", "s1.10.png"],
        ["f0_pos3.5.png", "f1_pos3.png", "f2_pos2.5.png", "f3_pos2.png"],
        ["10-15-00.png", "10-15-30.png", "10-16-00.png", "10-16-30.png"],
        ["DSC_9998.png", "DSC_9999.png", "DSC_0001.png", "DSC_0002.png"],
        ["8_a3f.png", "9_b1c.png", "10_b2c.png", "11 table.png"],
        ["f_0.png", "f_5.png", "f_10.png", "f_15.png"],
    ],
)
def test_frames_come_in_the_order_of_their_numbers(tmp_path, names):
    stack = open_stack(save_frames(tmp_path / "Ordner ü", FRAMES, names))
    assert np.array_equal(all_frames(stack), FRAMES)
    assert stack.warnings == []


def test_clutter_is_ignored_and_stray_images_are_named(tmp_path):
    save_frames(tmp_path, FRAMES)
    save_result(box_result(), tmp_path)
    save_result(box_result(), tmp_path / "result")
    for name in ("Thumbs.db", "._frame_1.png", ".DS_Store", "notes.txt", "overview.png"):
        (tmp_path / name).write_bytes(b"junk")
    save_frames(tmp_path, FRAMES, ["frame_1 - Copy.png", "stacked_1.png"])
    stack = open_stack(tmp_path)
    assert np.array_equal(all_frames(stack), FRAMES)
    (warning,) = stack.warnings
    assert warning.endswith("frame_1 - Copy.png, overview.png, stacked_1.png.")


def test_frames_saved_in_two_formats_count_once(tmp_path):
    save_frames(tmp_path, FRAMES, [f"frame_{index}.jpg" for index in range(4)])
    assert np.array_equal(all_frames(open_stack(save_frames(tmp_path, FRAMES))), FRAMES)


def test_a_gap_in_the_numbering_is_pointed_out(tmp_path):
    stack = open_stack(save_frames(tmp_path, FRAMES, ["1.png", "2.png", "4.png", "5.png"]))
    assert "between 2.png and 4.png" in stack.warnings[0]


def test_unnumbered_frames_state_their_order(tmp_path):
    stack = open_stack(save_frames(tmp_path, FRAMES, ["a.png", "B.png", "c.png"]))
    assert "a.png, B.png, c.png" in stack.warnings[0]


def test_micro_manager_planes_give_their_scale_and_first_channel(tmp_path):
    for z, frame in enumerate(FRAMES):
        note = f'{{"PixelSizeUm": 0.65, "ZPositionUm": {100 + 2.5 * z}}}'
        for channel in range(2):
            name = f"img_channel00{channel}_position000_time000000000_z00{z}.tif"
            tag = (51123, "s", 0, note, True)
            tifffile.imwrite(tmp_path / name, frame // (1 + channel), extratags=[tag])
    stack = open_stack(tmp_path)
    assert np.array_equal(all_frames(stack), FRAMES)
    assert (stack.step_mm, stack.pixel_size_um) == pytest.approx((0.0025, 0.65))


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ([], "no images"),
        (["1.png"], "too few"),
        (["1.png", "2.png"], "too few"),
        (["1.png", "01.png", "2.png", "3.png"], "same number"),
        ([f"{side}{z}.png" for side in ("left", "right") for z in range(3)], "more than one"),
        ([f"s{sample}_z{z}.png" for sample in (1, 2) for z in range(3)], "more than one"),
        ([f"img_time{time}_z0.png" for time in range(3)], "time series"),
    ],
)
def test_a_folder_that_is_no_single_stack_is_refused(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        open_stack(save_frames(tmp_path, noise_frames(len(names)), names))


@pytest.mark.parametrize(
    "odd", [FRAMES[2, :30], FRAMES[2].astype(np.uint16), np.dstack([FRAMES[2]] * 3)]
)
def test_a_frame_unlike_the_others_is_named(tmp_path, odd):
    save_frames(tmp_path, [odd, *FRAMES])
    with pytest.raises(InputError, match=r"frame_0\.png is"):
        open_stack(tmp_path)


def test_too_many_frames_are_refused_before_any_is_read(tmp_path):
    for index in range(5001):
        (tmp_path / f"{index}.png").touch()
    with pytest.raises(InputError, match="limit of 5000"):
        open_stack(tmp_path)


def test_a_path_that_is_no_stack_says_what_it_is(tmp_path):
    save_result(box_result(), tmp_path / "result")
    save_frames(tmp_path / "sample" / "frames", FRAMES)
    for path, cause in {
        "nowhere": "does not exist",
        "result": "is a result",
        "sample": "inside it",
        "sample/frames/frame_0.png": "single image",
        "result/report.html": "not a stack",
    }.items():
        with pytest.raises(InputError, match=cause):
            open_stack(tmp_path / path)
