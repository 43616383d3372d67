import cv2
import numpy as np
import pytest
import tifffile

from focusrange import InputError, defocus
from focusrange.api.defocus import defocus_many
from focusrange.cli import run
from focusrange.io.output_folder import output_folder
from tests.processing.defocus.pictures import gaussian, leaves, photograph, portrait


def save(path, sigma=0.0):
    path.parent.mkdir(exist_ok=True)
    image = np.full((64, 64), 90) if sigma is None else gaussian(leaves(0, 128), sigma)
    path.write_bytes(cv2.imencode(".png", photograph(image))[1].tobytes())
    return str(path)


@pytest.mark.parametrize("method", ["default", "paper"])
def test_defocus_writes_its_four_files(tmp_path, method):
    image, subject = portrait(160)
    tifffile.imwrite(tmp_path / "a&b.tif", image.astype(np.uint16) * 257)
    out = tmp_path / "out"
    assert run(["defocus", str(tmp_path / "a&b.tif"), "-o", str(out), "--method", method]) == 0
    sigma, deblurred = tifffile.imread(out / "sigma.tif"), tifffile.imread(out / "deblurred.tif")
    mask = cv2.imread(str(out / "in_focus.png"), cv2.IMREAD_UNCHANGED)
    report = (out / "report.html").read_text(encoding="utf-8")
    assert (sigma.dtype, sigma.shape) == (np.float32, subject.shape)
    assert (deblurred.dtype, deblurred.shape) == (np.uint16, image.shape)
    assert set(np.unique(mask)) == {0, 255}
    assert ((mask > 0) == subject).mean() > 0.8
    assert "a&amp;b.tif" in report
    assert report.count("<svg") == 3


def test_a_batch_outlasts_blank_and_broken_files(tmp_path, capsys):
    (tmp_path / "broken.png").write_bytes(b"not a picture")
    files = [str(tmp_path / "broken.png"), save(tmp_path / "blank.png", None)]
    files += [save(tmp_path / "one/a.png"), save(tmp_path / "two/a.png", 2)]
    out = tmp_path / "out"
    assert run(["defocus", *files, "-o", str(out)]) == 2
    printed = capsys.readouterr()
    assert "broken.png" in printed.err
    assert "blank.png: nothing to measure" in printed.out
    assert np.isnan(tifffile.imread(out / "blank/sigma.tif")).all()
    assert tifffile.imread(out / "one/a/sigma.tif").mean() < 1
    assert tifffile.imread(out / "two/a/sigma.tif").mean() > 1.5
    assert not (out / "broken").exists()


@pytest.mark.parametrize("method", ["default", "paper"])
def test_rank_lists_the_sharpest_first(tmp_path, capsys, method):
    files = [save(tmp_path / f"{sigma}.png", sigma) for sigma in (2, None, 0, 1)]
    assert run(["rank", *files, str(tmp_path / "missing.png"), "--method", method]) == 2
    printed = capsys.readouterr()
    scores, paths = zip(*(line.split("\t") for line in printed.out.splitlines()), strict=True)
    assert list(paths) == [files[index] for index in (2, 3, 0, 1)]
    assert scores[-1] == "nothing to measure"
    assert "missing.png" in printed.err


def test_a_second_batch_spares_the_result_of_another_image_of_the_same_name(tmp_path):
    files, out = [save(tmp_path / "a.png", 2), save(tmp_path / "b.png", 2)], tmp_path / "out"
    defocus_many(files, out)
    save(tmp_path / "a.png", 0)
    refused, repeated = defocus_many(files, out)
    assert "a.png" in refused.error
    assert not repeated.error
    assert tifffile.imread(out / "a/sigma.tif").mean() > 1.5


@pytest.mark.parametrize(
    "exhaust",
    [lambda: np.empty(2**60, np.uint8), lambda: cv2.resize(np.ones((2, 2)), (2**28, 2**28))],
)
@pytest.mark.parametrize("count", [1, 2])
def test_a_lack_of_memory_gets_a_message(tmp_path, capsys, monkeypatch, exhaust, count):
    monkeypatch.setattr("focusrange.processing.defocus.estimate.defocus_map", lambda _: exhaust())
    files = [save(tmp_path / f"{n}.png") for n in range(count)]
    assert run(["defocus", *files, "-o", str(tmp_path / "out")]) != 0
    assert capsys.readouterr().err.count("needs more memory") == count


def test_too_large_an_image_is_refused_from_its_header(tmp_path):
    tifffile.imwrite(tmp_path / "huge.tif", shape=(11_000, 11_000), dtype=np.uint8)
    with pytest.raises(InputError, match="at most 110 megapixels"):
        defocus(tmp_path / "huge.tif")


def test_a_stack_is_not_judged_by_its_first_page(tmp_path):
    tifffile.imwrite(tmp_path / "stack.tif", np.stack([photograph(leaves()[..., 0])] * 5))
    with pytest.raises(InputError, match="holds 5 images"):
        defocus(tmp_path / "stack.tif")


def test_the_input_is_never_replaced(tmp_path):
    defocus(save(tmp_path / "a.png", 1.5), tmp_path / "out")
    with pytest.raises(InputError, match="itself"):
        defocus(tmp_path / "out/deblurred.tif", tmp_path / "out")


def test_the_result_of_a_stack_is_never_replaced(tmp_path):
    with output_folder(tmp_path / "out") as staging:
        (staging / "depth.tif").write_text("hours of work")
    with pytest.raises(InputError, match="another command"):
        defocus(save(tmp_path / "a.png"), tmp_path / "out")
    assert (tmp_path / "out/depth.tif").exists()


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.zeros((8, 100), np.uint8), "only 100 × 8"),
        (np.zeros((5, 64, 64), np.uint8), "4 channels"),
        (np.full((64, 64), np.nan), "NaN"),
    ],
)
def test_unusable_arrays_are_refused(image, cause):
    with pytest.raises(InputError, match=cause):
        defocus(image)
