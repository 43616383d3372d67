import numpy as np
import pytest
import tifffile

from focusrange import InputError, open_stack, process, save_result
from focusrange.io.stacks import stacks_in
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
        ["z_-30um.png", "z_-20um.png", "z_-10um.png", "z_-0um.png"],
        ["z -4 µm.png", "z -3 µm.png", "z -2 µm.png", "z -1 µm.png"],
        [f"IMG_20240501_{time}.png" for time in (101557, 101559, 101601, 101603)],
        [f"IMG_20240501_{time}.png" for time in (101551, 101552, 101554, 101555)],
        [f"Photo 2024-05-01 10.15.{second}.png" for second in (11, 12, 14, 15)],
        [f"{time}.png" for time in (1714558551, 1714558552, 1714558554, 1714558555)],
        [f"P{number}.png" for number in (1000998, 1000999, 1010001, 1010002)],
        ["100_0998.png", "100_0999.png", "101_0001.png", "101_0002.png"],
        ["z0.33.png", "z0.67.png", "z1.00.png", "z1.33.png"],
        ["f_10ms.png", "f_20ms.png", "f_40ms.png", "f_50ms.png"],
    ],
)
def test_frames_come_in_the_order_of_their_numbers(tmp_path, names):
    stack = open_stack(save_frames(tmp_path / "Ordner ü", FRAMES, names))
    assert np.array_equal(all_frames(stack), FRAMES)
    assert (stack.warnings, stack.planes, stack.spacing_doubt) == ([], None, None)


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


@pytest.mark.parametrize(
    "stems",
    [
        ["1", "2", "4", "5"],
        ["frame_000011", "frame_000012", "frame_000014", "frame_000015"],
        ["z0.25", "z0.5", "z1", "z1.25"],
        ["f1_pos9", "f2_pos8", "f4_pos6", "f5_pos5"],
        ["P1000998", "P1000999", "P1010002", "P1010003"],
        ["DSC_9998", "DSC_9999", "DSC_0002", "DSC_0003"],
        ["2024-05-01_11", "2024-05-01_12", "2024-05-01_14", "2024-05-01_15"],
    ],
)
def test_a_missing_frame_is_pointed_out_and_keeps_its_place(tmp_path, stems):
    stack = open_stack(save_frames(tmp_path, FRAMES, [f"{stem}.png" for stem in stems]))
    assert f"between {stems[1]}.png and {stems[2]}.png" in stack.warnings[0]
    assert stack.planes == [0, 1, 3, 4]


@pytest.mark.parametrize("numbers", [(1058, 1059, 1100, 1101), (0, 10, 25, 50)])
def test_a_step_is_refused_where_the_numbering_leaves_the_spacing_in_doubt(tmp_path, numbers):
    save_frames(tmp_path, FRAMES, [f"{number}.png" for number in numbers])
    with pytest.raises(InputError, match=r"One step may not fit.*jumps between"):
        process(tmp_path, step_mm=0.1)


def test_a_stated_step_does_not_hold_for_every_second_plane(tmp_path):
    metadata = {"spacing": 2, "unit": "um"}
    for stride in (1, 2):
        (tmp_path / f"{stride}").mkdir()
        for z, frame in enumerate(FRAMES):
            file = tmp_path / f"{stride}/z{stride * z}.tif"
            tifffile.imwrite(file, frame, imagej=True, metadata=metadata)
    assert [open_stack(tmp_path / name).step_mm for name in "12"] == [0.002, None]


@pytest.mark.parametrize(
    ("pattern", "words", "channels"),
    [
        ("Image_Z{z:03}_{word}.png", ("CH4", "Overlay"), ()),
        ("img_000000000_{word}_{z:03}.png", ("Cy3", "My filter"), ("Cy3", "My filter")),
        ("{word}-{z}.png", ("DAPI", "GFP"), ("DAPI", "GFP")),
    ],
)
def test_the_first_channel_is_measured_and_overlays_are_skipped(tmp_path, pattern, words, channels):
    for word, frames in zip(words, (FRAMES, FRAMES // 2), strict=True):
        save_frames(tmp_path, frames, [pattern.format(z=z, word=word) for z in range(4)])
    stack = open_stack(tmp_path)
    assert np.array_equal(all_frames(stack), FRAMES)
    assert stack.channel_names == channels
    assert words[1] in stack.warnings[0]


def test_strays_that_are_named_like_channels_do_not_displace_the_frames(tmp_path):
    save_frames(tmp_path, FRAMES, [f"merged_{index}.png" for index in range(4)])
    save_frames(tmp_path, FRAMES, ["dapi.png", "gfp.png"])
    assert np.array_equal(all_frames(open_stack(tmp_path)), FRAMES)


def test_a_tile_with_too_few_frames_is_named(tmp_path):
    for tile, count in enumerate((4, 3, 2)):
        save_frames(tmp_path, FRAMES, [f"tile{tile}_z{z}.png" for z in range(count)])
    first, second = map(open_stack, stacks_in(tmp_path))
    assert (len(first), len(second)) == (4, 3)
    assert first.warnings[0].endswith("tile2_z0.png, tile2_z1.png.")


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
