import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from focusrange import InputError, load_result, save_picture, save_result
from tests.io.samples import SHAPE, box_result

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
MODEL, EXPOSURE, F_NUMBER, LENS = 272, 0x8769, 33437, 42036


def camera_data():
    exif = Image.Exif()
    exif[MODEL] = "Z 7"
    exif.get_ifd(EXPOSURE).update({F_NUMBER: 5.6, LENS: "105 mm macro"})
    return exif.tobytes()


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize("suffix", [".tif", ".JPG", ".png"])
def test_the_picture_keeps_its_colours_profile_and_exif(tmp_path, suffix, dtype):
    dim = box_result().all_in_focus // 2
    picture = dim.astype(dtype) * (np.iinfo(dtype).max // 255)
    result = box_result(all_in_focus=picture, icc_profile=PROFILE, exif=camera_data())
    save_picture(result, tmp_path / f"a{suffix}")
    with Image.open(tmp_path / f"a{suffix}") as image:
        exif = image.getexif()
        exposure = exif.get_ifd(EXPOSURE)
        assert (exif[MODEL], float(exposure[F_NUMBER]), exposure[LENS]) == (
            "Z 7",
            5.6,
            "105 mm macro",
        )
        assert image.info["icc_profile"] == PROFILE
        assert np.abs(np.array(image, int) - dim).mean() < 1
    if suffix != ".JPG":
        assert (imagecodecs.imread(tmp_path / f"a{suffix}") == picture).all()
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("channels", [2, 3, 5])
def test_a_microscopes_channels_are_pages_and_no_colours(tmp_path, channels):
    picture = np.random.default_rng(0).integers(0, 4096, (*SHAPE, channels)).astype("u2")
    names = tuple("ABCDE"[:channels])
    save_result(box_result(all_in_focus=picture, channel_names=names), tmp_path, ["jpeg", "png"])
    with tifffile.TiffFile(tmp_path / "all_in_focus.tif") as tiff:
        assert (tiff.series[0].axes, tiff.imagej_metadata["mode"]) == ("CYX", "composite")
    again = load_result(tmp_path)
    assert (again.all_in_focus == picture).all() and again.channel_names == names
    for name in ("all_in_focus.jpg", "all_in_focus.png", "thumbnail.jpg"):
        shown = np.array(Image.open(io.BytesIO((tmp_path / name).read_bytes())))
        assert shown[..., 0].mean() == pytest.approx(127, abs=10)


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.tif, \.jpg or \.png"):
        save_picture(box_result(), tmp_path / "a.gif")
