"""Each microscope's format gives back the planes, the channels and the scale that went in."""

import json
import sys

import numpy as np
import pytest
import tifffile

from focusrange import InputError, open_stack
from focusrange.io.stacks import measuring_channel, stacks_in, stored_at, time_of
from focusrange.processing.imaging.threads import threaded
from tests.io.samples import all_frames, noise_frames
from tests.io.stacks.writers import write_lif, write_lsm, write_micro_manager, write_stk

RUN = noise_frames(80, dtype=np.uint16, top=4095).reshape(2, 2, 5, 4, 40, 56)
"""Positions, times, frames, channels, rows and columns."""
GREY = RUN[:, 0, :, 0]


def holds(path, planes, stage_x=None):
    """Assert the frames, channels, rows and columns, at 0.5 µm a pixel and 2 µm a step."""
    stack = open_stack(path)
    found = np.array(list(threaded(stack.read_all or stack.read, range(len(stack)))))
    assert np.array_equal(found, np.moveaxis(planes, 1, -1).squeeze())
    assert (stack.step_mm, stack.pixel_size_um, stack.planes) == (0.002, 0.5, None)
    assert stack.source == str(path)
    if stage_x is not None:
        assert stack.stage_mm[0] == pytest.approx(stage_x)
    return stack


def holds_run(path, channels):
    parts = stacks_in(path)
    assert [part.name[:9] for part in parts] == [f"t00{t}_p00{p}" for t in "01" for p in "01"]
    for part, (time, position) in zip(parts, np.ndindex(2, 2), strict=True):
        assert (stored_at(part), time_of(part)) == (path, time)
        stack = holds(part, RUN[position, time, :, :channels], stage_x=position)
    with pytest.raises(InputError, match=r"several stacks.*t000_p000"):
        open_stack(path)
    with pytest.raises(InputError, match="does not exist"):
        open_stack(path / "t002_p000")
    return stack


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_lsm(tmp_path, channels):
    planes = RUN[0, 0, :, :channels]
    holds(write_lsm(tmp_path / "a.lsm", planes), planes)


def test_stk(tmp_path):
    holds(write_stk(tmp_path / "a.stk", GREY[0]), RUN[0, 0, :, :1])


def test_micro_manager_with_a_file_a_position(tmp_path):
    write_micro_manager(tmp_path, GREY)
    for position, part in enumerate(stacks_in(tmp_path)):
        file = tmp_path / f"run_MMStack_Pos{position}.ome.tif"
        assert stacks_in(file) == [file]
        holds(file, RUN[position, 0, :, :1], stage_x=position)
        holds(part, RUN[position, 0, :, :1], stage_x=position)
    assert position == 1


def test_ome_tiff_with_times_and_positions(tmp_path):
    with tifffile.TiffWriter(tmp_path / "run.ome.tif") as tiff:
        for position, planes in enumerate(RUN):
            stage = {"PositionX": [position] * 40, "PositionY": [0] * 40}
            stage |= {f"{name}Unit": ["mm"] * 40 for name in stage}
            metadata = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2}
            metadata |= {"axes": "TZCYX", "Plane": stage, "Channel": {"Name": list("abcd")}}
            tiff.write(planes, photometric="minisblack", metadata=metadata)
    assert holds_run(tmp_path / "run.ome.tif", 4).channel_names == tuple("abcd")


def test_each_ome_image_has_its_own_scale(tmp_path):
    with tifffile.TiffWriter(tmp_path / "run.ome.tif") as tiff:
        tiff.write(GREY[0, 0], metadata={"axes": "YX", "PhysicalSizeX": 9})
        tiff.write(GREY[0], metadata={"axes": "ZYX", "PhysicalSizeX": 1, "Name": "10×"})
        tiff.write(GREY[1], metadata={"axes": "ZYX", "PhysicalSizeX": 0.25, "Name": "../40 x"})
    parts = stacks_in(tmp_path / "run.ome.tif")
    found = {part.name: open_stack(part).pixel_size_um for part in parts}
    assert found == {"p000_10": 1, "p001_40_x": 0.25}


def test_lif(tmp_path):
    pytest.importorskip("liffile")
    images = {"Snapshot": RUN[:1, :1, :1], "Tiles": RUN[:, :, :, :2]}
    holds_run(write_lif(tmp_path / "a.lif", images), 2)
    with pytest.raises(InputError, match="no Z stack"):
        open_stack(write_lif(tmp_path / "b.lif", {"Snapshot": RUN[:1, :1, :1]}))


def test_czi(tmp_path):
    czi = pytest.importorskip("pylibCZIrw.czi")
    with czi.create_czi(str(tmp_path / "a.czi"), compression_options="zstd1:") as file:
        for position, time, z, channel in np.ndindex(2, 2, 5, 2):
            place, plane = (2000 * position - 28, 0), {"T": time, "Z": z, "C": channel}
            file.write(RUN[position, time, z, channel], place, plane, scene=position)
        names = {0: "DAPI", 1: "GFP"}
        file.write_metadata(channel_names=names, scale_x=0.5e-6, scale_y=0.5e-6, scale_z=2e-6)
    assert holds_run(tmp_path / "a.czi", 2).channel_names == ("DAPI", "GFP")


@pytest.mark.parametrize(("second_at", "widths"), [(56, [112]), (40, [56, 56])])
def test_colour_czi_blocks_are_tiles_only_where_they_overlap(tmp_path, second_at, widths):
    czi = pytest.importorskip("pylibCZIrw.czi")
    frames = noise_frames(3, (3,))
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        for z, frame in enumerate(frames):
            for left in (0, second_at):
                file.write(frame[..., ::-1].copy(), (left, 0), {"Z": z})
    stacks = [open_stack(part) for part in stacks_in(tmp_path / "a.czi")]
    assert [stack.shape[1] for stack in stacks] == widths
    assert np.array_equal(all_frames(stacks[-1])[:, :, -56:], frames)
    assert (stacks[0].step_mm, stacks[0].pixel_size_um) == (None, None)


@pytest.mark.parametrize(
    "compression", ["uncompressed:", "zstd0:", "zstd1:PreProcess=HiLoByteUnpack"]
)
def test_a_czi_tile_holds_nothing_of_its_neighbour(tmp_path, compression):
    czi = pytest.importorskip("pylibCZIrw.czi")
    with czi.create_czi(str(tmp_path / "a.czi"), compression_options=compression) as file:
        for tile, z, channel in np.ndindex(2, 5, 2):
            file.write(RUN[tile, 0, z, channel], (40 * tile - 28, 0), {"Z": z, "C": channel})
        file.write_metadata(scale_x=0.5e-6, scale_y=0.5e-6, scale_z=2e-6)
    for tile in range(2):
        holds(tmp_path / f"a.czi/p00{tile}", RUN[tile, 0, :, :2], stage_x=0.02 * tile)


def test_the_tiles_of_a_real_czi_are_those_of_its_mosaic(shared, monkeypatch):
    czi = pytest.importorskip("pylibCZIrw.czi")
    monkeypatch.setattr("focusrange.io.stacks.limits.MIN_FRAMES", 2)
    tiles = [open_stack(part) for part in stacks_in(shared / "data/files/tiles_z.czi")]
    with czi.open_czi(str(shared / "data/files/tiles_z.czi")) as file:
        for tile in tiles:
            x, y = (round(1000 * place / tile.pixel_size_um) for place in tile.stage_mm)
            middle = file.read((x - 64, y - 64, 128, 128), {"Z": 1, "C": 1})
            assert np.array_equal(tile.read_all(1)[64:-64, 64:-64, 1:], middle)
    assert len(tiles) == 4


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr(tmp_path, version):
    zarr = pytest.importorskip("zarr")
    root = zarr.open_group(tmp_path / "plate.zarr", mode="w", zarr_format=version)
    axes = [{"name": "t", "type": "time"}, {"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
    for position, planes in enumerate(RUN[:, :, :, :2]):
        image = root.create_group(f"A/{9 + position}/0")
        image.create_array("full", data=planes.swapaxes(1, 2), chunks=(1, 1, 2, 40, 56))
        steps = [{"type": "scale", "scale": [1, 1, 2, 0.5, 0.5]}]
        steps += [{"type": "translation", "translation": [0, 0, 0, 0, 1000 * position]}]
        level = {"path": "full", "coordinateTransformations": steps}
        metadata = {"multiscales": [{"axes": axes, "datasets": [level]}]}
        image.attrs.update({"ome": metadata} if version == 3 else metadata)
    holds_run(tmp_path / "plate.zarr", 2)


@pytest.mark.filterwarnings("ignore")  # the writer leaves files open
def test_ndtiff(tmp_path):
    ndstorage = pytest.importorskip("ndstorage")
    (tmp_path / "run").mkdir()
    run = ndstorage.NDTiffDataset(str(tmp_path / "run"), summary_metadata={}, writable=True)
    for position, time, z, channel in np.ndindex(2, 2, 5, 2):
        axes = {"position": position, "time": time, "z": z - 2, "channel": "BA"[channel]}
        note = {"PixelSizeUm": 0.5, "ZPosition_um_Intended": 2 * z}
        note |= {"XPosition_um_Intended": 1000 * position, "YPosition_um_Intended": 0}
        run.put_image(axes, RUN[position, time, z, channel], note)
    run.finish()
    assert holds_run(tmp_path / "run", 2).channel_names == ("B", "A")


def test_imagexpress(tmp_path):
    for position, time, z, channel in np.ndindex(2, 2, 5, 2):
        facts = {"z-position": 2 * z, "stage-position-x": 1000 * position, "stage-position-y": 0}
        facts |= {"spatial-calibration-x": 0.5, "spatial-calibration-y": 0.5}
        note = "".join(f'<prop id="{k}" type="float" value="{v}"/>' for k, v in facts.items())
        note += '<prop id="spatial-calibration-state" type="bool" value="on"/>'
        note += '<prop id="spatial-calibration-units" type="string" value="um"/>'
        note = f"<MetaData><PlaneInfo>{note}</PlaneInfo></MetaData>"
        folder = tmp_path / f"TimePoint_{time + 1}/ZStep_{z + 8}"
        folder.mkdir(parents=True, exist_ok=True)
        name, key = (
            f"Plate_E07_s{position + 1}_w{channel + 1}",
            "12345678-1234-1234-1234-" + "0" * 12,
        )
        pixels = RUN[position, time, z, channel]
        tifffile.imwrite(folder / f"{name}{key}.tif", pixels, description=note, metadata=None)
        (folder / f"{name}_thumb{key}.tif").touch()
    (tmp_path / "TimePoint_1/ZStep_1").mkdir()
    assert holds_run(tmp_path, 2).channel_names == ("w1", "w2")


@pytest.mark.filterwarnings("ignore")
def test_ndtiff_whose_positions_contradict_its_step(tmp_path):
    ndstorage = pytest.importorskip("ndstorage")
    run = ndstorage.NDTiffDataset(str(tmp_path), summary_metadata={"z-step_um": 2}, writable=True)
    for z, frame in enumerate(GREY[0]):
        run.put_image({"z": z}, frame, {"ZPositionUm": 5 * z})
    run.finish()
    assert (
        "step of 2 µm, but its planes' Z positions lie 5 µm" in open_stack(tmp_path).step_conflict
    )


def test_planes_that_were_thinned_out_follow_their_positions(tmp_path):
    for z, frame in zip(range(0, 15, 3), GREY[0], strict=True):
        tags = [(51123, "s", 0, json.dumps({"ZPositionUm": 2 * z}), True)]
        scale = {"spacing": 2, "unit": "um"}
        tifffile.imwrite(tmp_path / f"z{z}.tif", frame, imagej=True, metadata=scale, extratags=tags)
    assert (open_stack(tmp_path).step_mm, open_stack(tmp_path).warnings) == (0.006, [])


@pytest.mark.filterwarnings("ignore")  # the writers leave files open
@pytest.mark.parametrize("name", ["run.ome.tif", "run.ome.zarr"])
def test_pymmcore_plus_with_a_list_of_planes(tmp_path, monkeypatch, name):
    """Its files state a step of 1 µm then, and give the positions no unit."""
    monkeypatch.setenv("PYMM_LOG_FILE", "0")
    monkeypatch.setenv("PYMM_SIGNALS_BACKEND", "psygnal")  # or it takes Qt after a viewer test
    adapters = pytest.importorskip("mm_test_adapters").device_adapter_path()
    useq = pytest.importorskip("useq")
    core = pytest.importorskip("pymmcore_plus").CMMCorePlus(adapter_paths=[adapters])
    core.loadSystemConfiguration(f"{adapters}/MMConfig_demo.cfg")
    for axis in "XY":
        core.setProperty("Camera", f"OnCameraCCD{axis}Size", 32)
    places = [(0, 0, 10), (150, 0, 10)]
    plan = useq.MDASequence(z_plan={"relative": [0, 3, 6, 12]}, stage_positions=places)
    core.mda.run(plan, output=str(tmp_path / name))
    core.unloadAllDevices()
    (run,) = tmp_path.iterdir()
    stacks = [open_stack(part) for part in stacks_in(run)]
    for stack, x_mm in zip(stacks, (0, 0.15), strict=True):
        assert 1000 * stack.step_mm * np.array(stack.planes) == pytest.approx([0, 3, 6, 12])
        assert (stack.stage_mm[0], stack.warnings) == (pytest.approx(x_mm, abs=1e-4), [])
    assert all(stacks_in(file) == [file] for file in run.glob("*.tif"))


def test_yokogawa(tmp_path):
    records = ['<bts:MeasurementRecord bts:Type="ERR">AF Error</bts:MeasurementRecord>']
    for field, time, z, channel in np.ndindex(2, 2, 5, 2):
        name = f"Day_t3_C2_D08_T000{time + 1}F00{field + 1}L01"
        name += f"A0{channel + 1}Z0{z + 1}C0{channel + 1}.tif"
        tifffile.imwrite(tmp_path / name, RUN[field, time, z, channel])
        facts = f'bts:X="{1000 * field}" bts:Y="402.9" bts:Z="{2 * z - 3}" bts:Ch="{channel + 1}"'
        records += [f'<bts:MeasurementRecord bts:Type="IMG" {facts}>{name}</bts:MeasurementRecord>']
    tifffile.imwrite(tmp_path / "SC_BP445-45_20x v2_M01_CH01.tif", GREY[0, 0])
    sizes = 'bts:HorizontalPixelDimension="0.5" bts:VerticalPixelDimension="0.5"'
    channels = [f'<bts:MeasurementChannel bts:Ch="{channel}" {sizes} />' for channel in (1, 2)]
    space = 'xmlns:bts="http://www.yokogawa.co.jp/BTS/BTSSchema/1.0"'
    for file, lines in (("MeasurementData.mlf", records), ("MeasurementDetail.mrf", channels)):
        (tmp_path / file).write_text(f"<bts:{file[:-4]} {space}>{''.join(lines)}</bts:{file[:-4]}>")
    stack = holds_run(tmp_path, 2)
    assert stack.channel_names == ("C01_A01", "C02_A02")
    assert stack.source.endswith("t001_p001_D08_F002L01")


@pytest.mark.parametrize(
    ("index", "ending"),
    [("Images/Index.idx.xml", "ch{}sk{}fk1fl1"), ("Index.xml", "ch0{}t0{}")],
    ids=["the scale with each image", "the scale with each channel"],
)
def test_opera(tmp_path, index, ending):
    (tmp_path / "Images").mkdir()
    size = "".join(f'<ImageResolution{a} Unit="m">5E-07</ImageResolution{a}>' for a in "XY")
    own, shared = (size, "") if "idx" in index else ("", size)
    xml = "".join(f'<Entry ChannelID="{channel}">{shared}</Entry>' for channel in (1, 2))
    xml = f'<Wells><Well><Image id="0101K1F1P1R1" /></Well></Wells><Maps><Map>{xml}</Map></Maps>'
    for field, time, z, channel in np.ndindex(2, 2, 5, 2):
        name = f"r01c01f0{field + 1}p0{z + 1}-{ending.format(channel + 1, time + 1)}.tiff"
        tifffile.imwrite(tmp_path / "Images" / name, RUN[field, time, z, channel])
        places = zip("XYZ", (field / 1000, 0, 2e-6 * z), strict=True)
        place = "".join(f'<Position{a} Unit="m">{m}</Position{a}>' for a, m in places)
        xml += f"<Image><URL>{name}</URL><ChannelID>{channel + 1}</ChannelID>{own}{place}</Image>"
    parts = stacks_in(tmp_path / "Images")  # the names alone tell the stacks apart
    assert np.array_equal(all_frames(open_stack(parts[1])), RUN[1, 0, :, 0])
    space = 'xmlns="http://www.perkinelmer.com/PEHH/HarmonyV5"'
    (tmp_path / index).write_text(f"<EvaluationInputData {space}>{xml}</EvaluationInputData>")
    assert holds_run(tmp_path / "Images", 2).source.endswith("p001_r01c01f02")


def test_keyence_with_its_unmarked_thumbnail(tmp_path):
    for z, frame in enumerate(GREY[0]):
        with tifffile.TiffWriter(tmp_path / f"Image_XY01_Z00{z}_CH1.tif") as tiff:
            tiff.write(frame, compression="lzw", metadata=None)
            tiff.write(np.zeros((10, 14, 3), np.uint8), metadata=None)
    assert np.array_equal(all_frames(open_stack(tmp_path)), GREY[0])


def test_a_folder_of_tiles_and_channels(tmp_path):
    for position, time, z, channel in np.ndindex(2, 2, 5, 2):
        note = {"PixelSizeUm": 0.5, "ZPositionUm": -2 * z}
        note = json.dumps(note | {"XPositionUm": 1000 * position, "YPositionUm": 0})
        name = f"t{time}_c00{position}_r000_z{z}_ch{channel}.tif"
        pixels = RUN[position, time, z, channel]
        tifffile.imwrite(tmp_path / name, pixels, extratags=[(51123, "s", 0, note, True)])
    stack = holds_run(tmp_path, 2)
    assert np.array_equal(all_frames(stack), RUN[1, 1, :, 0])
    assert np.array_equal(all_frames(measuring_channel(stack, "CH1")), RUN[1, 1, :, 1])


def test_one_channel_is_measured_and_all_are_kept(tmp_path):
    planes = RUN[0, 0]
    stack = open_stack(write_lsm(tmp_path / "a.lsm", planes))
    assert np.array_equal(stack.read(1), np.dstack(planes[1, :3]))
    assert "measured on 0, 1, 2" in stack.warnings[0]
    chosen = measuring_channel(stack, "3")
    del stack
    assert np.array_equal(chosen.read(1), planes[1, 3])
    assert np.array_equal(chosen.read_all(1), np.dstack(planes[1]))
    assert (chosen.warnings, chosen.measured_channels) == ([], [3])
    with pytest.raises(InputError, match="no channel 4"):
        measuring_channel(chosen, 4)
    colour = noise_frames(3, (3,))
    assert np.array_equal(measuring_channel(open_stack(colour), "Green").read(2), colour[2, ..., 1])


@pytest.mark.parametrize(
    ("name", "library", "extra"),
    [
        ("a.nd2", "nd2", "nd2"),
        ("a.czi", "pylibCZIrw", "czi"),
        ("a.lif", "liffile", "lif"),
        ("a.zarr/zarr.json", "zarr", "zarr"),
    ],
)
def test_a_missing_extra_and_a_damaged_file_are_named(tmp_path, monkeypatch, name, library, extra):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(b"no such file")
    path = tmp_path / name.partition("/")[0]
    with monkeypatch.context() as without:
        without.setitem(sys.modules, library, None)
        reader = f"focusrange.io.stacks.microscopes.{extra.replace('zarr', 'ome_zarr')}"
        without.delitem(sys.modules, reader, raising=False)
        with pytest.raises(InputError, match=rf'pip install "focusrange\[{extra}\]"'):
            open_stack(path)
    pytest.importorskip(library)
    assert stacks_in(path) == [path]
    with pytest.raises(InputError, match="damaged"):
        open_stack(path)


@pytest.mark.parametrize(
    ("name", "library", "stacks", "frames", "step_um", "pixel_um"),
    [
        ("cluster.nd2", "nd2", 3, 10, 0.5, 0.1678),
        ("xz-example.lif", "liffile", 1, 128, 0.1403, 0),
        ("ndtiff", "tifffile", 8, 16, 0.4, 1),
        ("imagexpress", "tifffile", 1, 10, 5.036, 1.3668),
        ("keyence_bz", "tifffile", 1, 3, 0, 7.549),
    ],
)
def test_real_files(shared, name, library, stacks, frames, step_um, pixel_um):
    pytest.importorskip(library)
    parts = stacks_in(shared / "data/files" / name)
    stack = open_stack(parts[-1])
    assert (len(parts), len(all_frames(stack))) == (stacks, frames)
    found = (1000 * (stack.step_mm or 0), stack.pixel_size_um or 0)
    assert found == pytest.approx((step_um, pixel_um), rel=1e-3)


def test_nd2_planes_are_those_of_the_whole_array(shared):
    whole = pytest.importorskip("nd2").imread(shared / "data/files/cluster.nd2")
    stack = open_stack(shared / "data/files/cluster.nd2/t001")
    assert np.array_equal(stack.read_all(7), np.dstack(whole[1, 7]))
