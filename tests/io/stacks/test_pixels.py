import shutil
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps

from focusrange import InputError, open_stack
from focusrange.io.stacks import read_image
from tests.io.samples import all_frames, noise_frames, save_frames, two_plane_frames

GREY, COLOUR = noise_frames()[0], noise_frames(channels=(3,))[0]


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


@pytest.mark.parametrize("suffix", [".png", ".tif", ".ppm"])
@pytest.mark.parametrize("top", [255, 1023, 4095, 65535])
def test_deep_colour_keeps_its_values_and_its_order(tmp_path, suffix, top):
    image = noise_frames(1, (3,), np.uint16, top)[0]
    cv2.imwrite(tmp_path / f"a{suffix}", image[..., ::-1])
    found = read_image(tmp_path / f"a{suffix}")
    assert found.dtype == np.uint16
    assert np.array_equal(found, image)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".bmp", ".gif"])
@pytest.mark.parametrize("pixels", [GREY, COLOUR // 64 * 64], ids=["grey", "colour"])
def test_a_palette_gives_its_colours(tmp_path, suffix, pixels):
    colours = np.unique(pixels.reshape(GREY.size, -1), axis=0)[::-1]
    index = (np.atleast_3d(pixels)[:, :, None] == colours).all(-1).argmax(-1).astype(np.uint8)
    image = Image.fromarray(index)
    image.putpalette(np.broadcast_to(colours, (len(colours), 3)).tobytes())
    image.save(tmp_path / f"a{suffix}")
    assert np.array_equal(read_image(tmp_path / f"a{suffix}"), pixels)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_alpha_stays_with_colour_and_goes_from_grey(tmp_path, suffix):
    rgba = np.dstack([COLOUR, GREY])
    save_frames(tmp_path, [rgba, np.dstack([GREY, GREY // 2])], [f"a{suffix}", f"b{suffix}"])
    assert np.array_equal(read_image(tmp_path / f"a{suffix}"), rgba)
    assert np.array_equal(read_image(tmp_path / f"b{suffix}"), GREY)


def test_alpha_on_some_frames_only_is_dropped(tmp_path):
    stack = open_stack(save_frames(tmp_path, [COLOUR, np.dstack([COLOUR, GREY]), COLOUR]))
    assert np.array_equal(all_frames(stack), [COLOUR] * 3)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied(tmp_path, suffix, orientation):
    path = tmp_path / f"a{suffix}"
    Image.fromarray(COLOUR).save(path, exif=exif(orientation))
    with Image.open(path) as image:
        shown = np.array(ImageOps.exif_transpose(image), int)
    assert abs(read_image(path) - shown).mean() < 1


@pytest.mark.parametrize(("orientation", "turns"), [(6, 0), (3, 0), (6, 1), (3, 2)])
def test_an_odd_orientation_tag_never_turns_a_frame_against_the_others(
    tmp_path, orientation, turns
):
    frames = two_plane_frames(4)
    save_frames(tmp_path, frames)
    save_frames(tmp_path, [np.rot90(frames[2], turns)], ["frame_2.png"], exif=exif(orientation))
    assert np.array_equal(all_frames(open_stack(tmp_path)), frames)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_ycbcr_gives_its_colours(tmp_path, orientation):
    for name, mode in (("a.tif", "YCbCr"), ("b.tif", "RGB")):
        Image.fromarray(COLOUR).convert(mode).save(tmp_path / name, exif=exif(orientation))
    assert (
        abs(read_image(tmp_path / "a.tif").astype(int) - read_image(tmp_path / "b.tif")).max() < 5
    )


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [(), (3,), (4,)])
def test_a_png_from_opencv_is_read_exactly_and_only_when_whole(tmp_path, channels, dtype):
    image, path = noise_frames(1, channels, dtype, np.iinfo(dtype).max)[0], tmp_path / "a.png"
    cv2.imwrite(path, image[..., [2, 1, 0, 3][: channels[0]]] if channels else image)
    assert np.array_equal(read_image(path), image)
    data = bytearray(path.read_bytes())
    data[-100] ^= 1
    path.write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        read_image(path)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
def test_the_profile_and_the_camera_data_are_kept_but_not_the_place(tmp_path, suffix):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for index, second in enumerate(("58", "59", "59")):
        tags = exif(3)
        tags[272], tags[0x8825] = "Model", {1: "N", 2: (51.0, 30.0, 0.0)}
        tags[0x8769] = {0x9003: f"2024:05:01 10:00:{second}", 0x9291: f"{index}", 0x927C: b"note"}
        name = [f"{index}{suffix}"]
        save_frames(tmp_path, [COLOUR], name, exif=tags.tobytes(), icc_profile=profile)
    stack, kept = open_stack(tmp_path), Image.Exif()
    kept.load(stack.exif)
    assert (stack.icc_profile, stack.times_s) == (profile, pytest.approx([0, 1.1, 1.2], abs=1e-5))
    assert (set(kept), kept[272]) == ({272, 0x8769}, "Model")
    assert set(kept.get_ifd(0x8769)) == {0x9003, 0x9291}


def test_damaged_exif_refuses_no_frame(tmp_path):
    assert open_stack(save_frames(tmp_path, [COLOUR] * 3, exif=b"Exif\0\0no tags")).exif is None


def test_heic_is_read_upright(tmp_path):
    """The sample is blue with a red top left quarter, and is tagged to be turned to the right."""
    pytest.importorskip("pi_heif")
    for index in range(3):
        shutil.copy(Path(__file__).with_name("turned.heic"), tmp_path / f"IMG_{index}.HEIC")
    stack = open_stack(tmp_path)
    assert (stack.shape, b"Model" in stack.exif) == ((64, 48), True)
    assert stack.read(0)[16, 36].tolist() == pytest.approx([230, 30, 10], abs=6)
    assert stack.read(0)[16, 12].tolist() == pytest.approx([20, 40, 220], abs=6)


def test_a_heic_of_ten_bits_fills_sixteen():
    pytest.importorskip("pi_heif")
    pixels = read_image(Path(__file__).with_name("ten_bits.heic"))
    assert abs(pixels - np.array([5000, 30000, 60000])).max() < 128


def test_inverted_tiffs_and_holes_in_float_pixels(tmp_path):
    tifffile.imwrite(tmp_path / "white.tif", 255 - GREY, photometric="miniswhite")
    assert np.array_equal(read_image(tmp_path / "white.tif"), GREY)
    tifffile.imwrite(tmp_path / "holes.tif", np.where(GREY > 250, np.nan, GREY).astype(np.float32))
    found = read_image(tmp_path / "holes.tif")
    assert np.isfinite(found).all()
    assert np.array_equal(found[GREY <= 250], GREY[GREY <= 250])


def test_the_content_decides_the_format_and_not_the_suffix(tmp_path):
    Image.fromarray(COLOUR).save(tmp_path / "a.jpg", "PNG")
    assert np.array_equal(read_image(tmp_path / "a.jpg"), COLOUR)


def test_a_jpeg_with_a_harmless_quirk_is_read(tmp_path):
    Image.fromarray(COLOUR).save(path := tmp_path / "a.jpg")
    clean = read_image(path)
    path.write_bytes(path.read_bytes()[:-2] + bytes(200) + b"\xff\xd9" + b"a phone's trailer")
    assert abs(read_image(path).astype(int) - clean).mean() < 1


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".bmp", ".webp"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.97])
def test_a_frame_that_is_cut_short_is_named(tmp_path, suffix, kept):
    save_frames(tmp_path, [COLOUR] * 3, [f"{index}{suffix}" for index in range(3)])
    data = (tmp_path / f"1{suffix}").read_bytes()
    (tmp_path / f"1{suffix}").write_bytes(data[: int(kept * len(data))])
    with pytest.raises(InputError, match=f"1{suffix} is cut short"):
        all_frames(open_stack(tmp_path))


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_a_frame_that_lost_its_middle_is_refused(tmp_path, suffix):
    Image.fromarray(COLOUR).save(path := tmp_path / f"a{suffix}", quality=95)
    path.write_bytes(path.read_bytes()[:1000] + path.read_bytes()[1600:])
    with pytest.raises(InputError, match="damaged"):
        read_image(path)


@pytest.mark.parametrize(("side", "accepted"), [(11_000, True), (20_000, False)])
def test_size_is_judged_from_the_header_alone(tmp_path, side, accepted):
    for file in save_frames(tmp_path, [GREY] * 3).iterdir():
        data = file.read_bytes()
        header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
        file.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    if accepted:
        assert open_stack(tmp_path).shape == (side, side)
        with pytest.warns(Image.DecompressionBombWarning), Image.open(file):
            pass  # Pillow's own guard still stands
    else:
        with pytest.raises(InputError, match="limit of 250 megapixels"):
            open_stack(tmp_path)


@pytest.mark.parametrize("orientation", [1, 6])
def test_camera_raw_is_developed_alike_in_every_frame(tmp_path, orientation):
    pytest.importorskip("rawpy")
    tags = [
        (274, "H", 1, orientation),
        (33421, "H", 2, (2, 2)),  # an RGGB mosaic
        (33422, "B", 4, (0, 1, 1, 2)),
        (50706, "B", 4, (1, 4, 0, 0)),  # the DNG version
        (50717, "H", 1, 4095),  # white
        (50728, "2I", 3, (1, 1) * 3),  # neutral as shot
    ]
    for index in range(3):
        mosaic = np.full((64, 96), 300, np.uint16)
        mosaic[:32:2, :48:2] = 1500 + 1000 * index  # red, in the top left quarter
        tifffile.imwrite(tmp_path / f"{index}.dng", mosaic, photometric="cfa", extratags=tags)
    save_frames(tmp_path, [GREY], ["cover.jpg"])
    frames = all_frames(open_stack(tmp_path))
    frames = np.rot90(frames, orientation == 6, (1, 2))
    assert (frames.shape, frames.dtype) == ((3, 64, 96, 3), np.uint16)
    assert frames[0, 16, 24, 0] > 1.5 * frames[0, 16, 24, 2]
    grey_in_srgb = 65535 * (1.055 * (300 / 4095) ** (1 / 2.4) - 0.055)
    assert abs(frames[:, 48, 72] - grey_in_srgb).max() < 100
    (tmp_path / "1.dng").write_bytes((tmp_path / "1.dng").read_bytes()[:6000])
    with pytest.raises(InputError, match=r"1\.dng"):
        all_frames(open_stack(tmp_path))


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [([GREY, GREY], "too few"), (GREY, "has the shape"), ([GREY, GREY, COLOUR], "frame 2 is")],
)
def test_bad_arrays_are_refused(arrays, cause):
    with pytest.raises(InputError, match=cause):
        open_stack(arrays)


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "lzw", "predictor": True, "byteorder": ">"},
        {"compression": "zlib", "tile": (16, 16), "bigtiff": True},
        {"compression": "lzw", "planarconfig": "separate"},
    ],
)
def test_a_compressed_tiff_is_read_only_when_whole(tmp_path, options):
    image, path = noise_frames(1, (3,), np.uint16, 65535)[0], tmp_path / "a.tif"
    stored = np.moveaxis(image, 2, 0) if "planarconfig" in options else image
    tifffile.imwrite(path, stored, photometric="rgb", **options)
    assert np.array_equal(read_image(path), image)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match="cut short"):
        read_image(path)


@pytest.mark.parametrize("mark", [np.finfo("f4").min, 9.97e36, -9999, 1e20])
def test_a_mark_for_missing_data_takes_the_median(tmp_path, mark):
    frames = noise_frames(3).astype("f4") / 255
    marked = frames.copy()
    marked[:, :4] = mark
    tifffile.imwrite(tmp_path / "a.tif", marked, photometric="minisblack")
    for frame in (open_stack(marked).read(1), open_stack(tmp_path / "a.tif").read(1)):
        assert np.array_equal(frame[4:], frames[1, 4:])
        assert frame[:4] == pytest.approx(np.median(frames[1, 4:]), abs=0.005)


def test_a_glint_and_noise_around_zero_are_data():
    frames = np.random.default_rng(0).normal(0, 1, (3, 20, 20)).astype("f4")
    frames[:, 5, 5] = 65535
    assert np.array_equal(open_stack(frames).read(0), frames[0])


@pytest.mark.parametrize("factor", [1e-30, 1e20, 1e200])
def test_frames_on_an_extreme_scale_are_refused(factor):
    with pytest.raises(InputError, match=r"frame 1 has values of up to .* Multiply"):
        open_stack(noise_frames(3) * factor).read(1)
