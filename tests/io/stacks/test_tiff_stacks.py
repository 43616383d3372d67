import numpy as np
import pytest
import tifffile
from PIL import Image

from focusrange import InputError, open_stack
from focusrange.processing.imaging.threads import threaded
from tests.io.samples import all_frames, noise_frames

FRAMES = noise_frames(5, dtype=np.uint16, top=4095)
COLOUR = noise_frames(5, (3,))
IMAGEJ = {"imagej": True, "metadata": {"axes": "ZYX"}}
OME = {"ome": True, "metadata": {"axes": "ZYX"}}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "stack.tif"


@pytest.mark.parametrize(
    ("frames", "options"),
    [
        (FRAMES, {}),
        (FRAMES, {"metadata": None}),
        (FRAMES, {"compression": "lzw", "predictor": True}),
        (FRAMES, {"compression": "zlib", "tile": (16, 16)}),
        (FRAMES, {"compression": "packbits", "bigtiff": True}),
        (FRAMES, {"byteorder": ">"}),
        (FRAMES, {"bitspersample": 12}),
        (FRAMES, IMAGEJ),
        (FRAMES, IMAGEJ | {"truncate": True, "byteorder": ">"}),
        (FRAMES, OME),
        (FRAMES.astype(np.int16) - 2000, {}),
        (FRAMES / 4095, {"compression": "zstd"}),
        (COLOUR, {}),
        (COLOUR, {"imagej": True, "metadata": {"axes": "ZYXS"}}),
    ],
)
def test_every_kind_of_tiff_gives_the_frames_that_went_in(path, frames, options):
    tifffile.imwrite(path, frames, **options)
    stack = open_stack(path)
    found = np.array(list(threaded(stack.read, range(len(stack)))))
    assert found.dtype == frames.dtype
    assert np.array_equal(found, frames)
    assert (stack.step_mm, stack.pixel_size_um) == (None, None)


def test_pages_written_one_by_one_with_a_thumbnail(path):
    with tifffile.TiffWriter(path) as tiff:
        for frame in COLOUR:
            tiff.write(np.moveaxis(frame, 2, 0), photometric="rgb", planarconfig="separate")
        tiff.write(COLOUR[0, ::4, ::4], subfiletype=1)
    assert np.array_equal(all_frames(open_stack(path)), COLOUR)
    assert len(open_stack(path.parent)) == 5


def test_print_resolution_is_no_scale(path):
    first, *others = map(Image.fromarray, COLOUR)
    first.save(path, save_all=True, append_images=others, dpi=(300, 300), compression="jpeg")
    stack = open_stack(path)
    assert (all_frames(stack).shape, stack.pixel_size_um) == (COLOUR.shape, None)


@pytest.mark.parametrize(
    ("unit", "per_um"),
    [("micron", 1), ("\\u00B5m", 1), ("nm", 1000), ("micrometer", 1), ("\\u00C5", 1e4)],
)
def test_imagej_scale(path, unit, per_um):
    metadata = {"axes": "ZYX", "spacing": 2.5 * per_um, "unit": unit}
    tifffile.imwrite(path, FRAMES, imagej=True, resolution=(2 / per_um,) * 2, metadata=metadata)
    stack = open_stack(path)
    assert (stack.step_mm, stack.pixel_size_um) == pytest.approx((0.0025, 0.5))


def test_ome_scale_with_uneven_planes(path):
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 0.002}
    planes = {"PositionZ": [10, 11, 12, 14, 18], "PositionZUnit": ["µm"] * 5}
    metadata = {"axes": "ZYX", **sizes, "PhysicalSizeZUnit": "mm"}
    tifffile.imwrite(path, FRAMES, ome=True, metadata=metadata)
    assert (open_stack(path).step_mm, open_stack(path).pixel_size_um) == (0.002, 0.5)
    tifffile.imwrite(path, FRAMES, ome=True, metadata=metadata | {"Plane": planes})
    stack = open_stack(path)
    assert np.array(stack.planes) * stack.step_mm == pytest.approx([0, 0.001, 0.002, 0.004, 0.008])


def with_positions(path, positions, unit="µm", step_um=2):
    planes = {"PositionZ": positions} | ({"PositionZUnit": [unit] * 5} if unit else {})
    metadata = {"axes": "ZYX", "Plane": planes} | ({"PhysicalSizeZ": step_um} if step_um else {})
    tifffile.imwrite(path, FRAMES, ome=True, metadata=metadata)
    return open_stack(path)


@pytest.mark.parametrize(
    ("positions", "unit", "depths_um", "remark"),
    [
        ([8, 6.02, 4, 2.03, 0], "µm", [0, 2, 4, 6, 8], None),
        ([5, 5.01, 4.99, 5, 5.02], "µm", [0, 2, 4, 6, 8], None),
        ([1, 1.002, 1.004, 1.006, 1.008], None, [0, 2, 4, 6, 8], None),
        ([1, 1.002, 1.004, 1.006, 1.008], "µm", [0, 2, 4, 6, 8], "too little for a sweep"),
        ([0, 0, 2, 4, 6], "µm", [0, 2, 4, 6, 8], "so the step was used"),
        ([0, 2.16, 4.32, 6.48, 8.64], "µm", [0, 2.16, 4.32, 6.48, 8.64], "follows the positions"),
        ([0, 2, 4, 8, 14], None, [0, 2, 4, 8, 14], "lie 2 to 6 µm apart. Depth follows"),
        ([0, 2000, 4000, 8000, 14000], None, [0, 2, 4, 8, 14], "follows the positions"),
    ],
)
def test_positions_that_fit_the_stated_step(path, positions, unit, depths_um, remark):
    stack = with_positions(path, positions, unit)
    assert 1000 * stack.step_mm * np.array(stack.planes or range(5)) == pytest.approx(depths_um)
    assert [remark in warning for warning in stack.warnings] == [True] * bool(remark)


@pytest.mark.parametrize(
    ("positions", "unit", "step_um", "apart"),
    [
        ([20, 16, 12, 8, 4], "µm", 2, "4"),
        ([0, 2, 4, 6, 8], "µm", 2000, "2"),
        ([0, 0.05, 0.1, 0.15, 0.2], "µm", 1, "0.05"),
        ([0, 8, 4, 2, 6], "µm", 2, "-4 to 8"),
        ([0, 5, 10, 20, 40], None, 2, "5 to 20"),
    ],
)
def test_positions_that_contradict_the_step_give_no_scale(path, positions, unit, step_um, apart):
    stack = with_positions(path, positions, unit, step_um)
    assert stack.step_mm is None
    assert f"step of {step_um} µm" in stack.step_conflict
    assert f"lie {apart} µm apart" in stack.step_conflict
    assert bool(stack.spacing_doubt) == ("to" in apart)


def test_no_one_step_fits_uneven_positions_without_a_unit(path):
    assert "uneven" in with_positions(path, [0, 1, 2, 4, 8], None, None).spacing_doubt


def test_an_ome_stack_spread_over_files_opens_by_any_file_or_the_folder(tmp_path):
    planes = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="z{z}.ome.tif">urn:uuid:{z}</UUID></TiffData>'
        for z in range(5)
    )
    for z, frame in enumerate(FRAMES):
        xml = (
            f'<OME UUID="urn:uuid:{z}"><Image><Pixels DimensionOrder="XYZCT" Type="uint16" '
            'SizeX="56" SizeY="40" SizeZ="5" SizeC="1" SizeT="1" PhysicalSizeZ="2">'
            f"{planes}</Pixels></Image></OME>"
        )
        tifffile.imwrite(tmp_path / f"z{z}.ome.tif", frame, description=xml, metadata=None)
    for stack in (open_stack(tmp_path), open_stack(tmp_path / "z2.ome.tif")):
        assert np.array_equal(list(threaded(stack.read, range(5))), FRAMES)
        assert stack.step_mm == 0.002


@pytest.mark.parametrize(("axes", "order"), [("ZCYX", (0, 3, 1, 2)), ("CZYX", (3, 0, 1, 2))])
def test_channels_are_not_frames(path, axes, order):
    tifffile.imwrite(path, COLOUR.transpose(order), ome=True, metadata={"axes": axes})
    assert np.array_equal(all_frames(open_stack(path)), COLOUR)


@pytest.mark.parametrize(
    ("data", "axes", "cause"),
    [
        (FRAMES, "TYX", "time series"),
        (FRAMES, "CYX", "too few"),
        (FRAMES[0], "YX", "too few"),
        (np.array([FRAMES] * 2), "TZYX", "several stacks"),
    ],
)
@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_what_is_no_focal_stack_is_refused(path, data, axes, cause, kind):
    tifffile.imwrite(path, data, metadata={"axes": axes}, **{kind: True})
    with pytest.raises(InputError, match=cause):
        open_stack(path)


@pytest.mark.parametrize(
    "options",
    [{}, {"metadata": None, "compression": "lzw"}, IMAGEJ, IMAGEJ | {"truncate": True}, OME],
)
@pytest.mark.parametrize("kept", [0.001, 0.5, 0.7, 0.9])
def test_a_tiff_that_is_cut_short_is_no_shorter_stack(path, options, kept):
    tifffile.imwrite(path, FRAMES, **options)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=r"stack\.tif.* cut short"):
        all_frames(open_stack(path))


def test_a_page_of_another_size_is_named(path):
    for frame in (*FRAMES, FRAMES[0, :20]):
        tifffile.imwrite(path, frame, append=True, metadata=None)
    with pytest.raises(InputError, match="page 6, is 56 × 20"):
        open_stack(path)


@pytest.mark.parametrize(
    ("name", "frames", "step_um"),
    [
        ("stack.tif", 3, None),
        ("xyz_calibrated_16bit__golgi_bfa.tif", 25, 0.3876),
        ("xyzc_16bit__dna_conf_wf.tif", 45, 0.4994),
        ("z-series.ome.tif", 5, None),
    ],
)
def test_files_from_microscopes(shared, name, frames, step_um):
    stack = open_stack(shared / "data/files" / name)
    assert len(all_frames(stack)) == frames
    assert stack.step_mm == (step_um and pytest.approx(step_um / 1000, rel=1e-3))


def test_a_micro_manager_time_course_is_refused(shared):
    with pytest.raises(InputError, match="time series"):
        open_stack(next((shared / "data/files").glob("*MMStack.ome.tif")))
