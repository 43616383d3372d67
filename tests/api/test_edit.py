import csv
import pickle
from dataclasses import replace

import msgspec
import numpy as np
import pytest
import trimesh
from PIL import Image

from focusrange import InputError, Stack, load_result, process, save_result
from focusrange.api.edit import carry_edits, correct, retouch, update_result
from focusrange.io.results import loading
from focusrange.processing.editing.edits import Hide, Join, Rename, Split, Stroke
from tests.io.samples import BOX, box_result, save_frames, two_plane_frames


def areas(result):
    """By the table, which must agree with the map."""
    found = {segment.label: segment.area_px for segment in result.objects}
    assert found == dict(zip(*np.unique(result.segments, return_counts=True), strict=True))
    return found


def rows(folder):
    with (folder / "segments.csv").open(encoding="utf-8-sig", newline="") as file:
        return {int(row["segment"]): row for row in csv.DictReader(file)}


def test_joined_segments_are_one_and_keep_a_name():
    before = box_result()
    joined = correct(before, [Rename(2, "wall"), Join([np.uint16(2), 1])])
    assert areas(joined) == {1: 40 * 56}
    assert (joined.objects[0].name, joined.objects[0].near) == ("wall", 0.5)
    assert areas(before) == {1: 192, 2: 2048}


@pytest.mark.parametrize(
    "stroke",
    [((12, 2), (12, 37)), ((12, 9), (12, 18))],
    ids=["mostly over the wall", "just short of the outline"],
)
def test_a_stroke_splits_the_segment_that_it_parts(stroke):
    split = correct(box_result(), [Split(stroke)])
    assert areas(split) == {1: 144, 2: 2048, 3: 48}
    assert (split.objects[2].centroid_column, split.objects[2].depth) == (9.5, 0.5)


def test_a_loop_that_is_nearly_closed_cuts_out_its_inside():
    loop = Split(((30, 24), (40, 24), (40, 30), (30, 30), (30, 26)))
    assert areas(correct(box_result(), [loop])) == {1: 192, 2: 2048 - 45, 3: 45}


@pytest.mark.parametrize(
    ("correction", "cause"),
    [
        (Split(((30, 25), (33, 28))), "parts no segment"),
        (Split(((30, 25),)), "two points"),
        (Split(((30, 25), (1, np.nan))), "two points"),
        (Join((1, 1)), "two segments"),
        (Join((1, 7)), "no segment 7"),
        (Hide(7), "no segment 7"),
        (Rename(1, 5), "no valid edit"),
    ],
)
def test_a_correction_that_cannot_be_made_is_refused(correction, cause):
    with pytest.raises(InputError, match=cause):
        correct(box_result(), [correction])


def test_one_at_a_time_is_as_all_at_once_and_a_shorter_list_undoes():
    steps = [Rename(1, "box"), Split(((12, 2), (12, 37))), Hide(3), Join((3, 2)), Hide(1)]
    result = box_result()
    for count in [1, 2, 3, 4, 5, 3, 1, 0]:
        result, at_once = correct(result, steps[:count]), correct(box_result(), steps[:count])
        assert repr(result.objects) == repr(at_once.objects)
        assert (result.segments == at_once.segments).all()
    assert result.original is None


def test_a_label_that_was_joined_away_is_not_given_out_again():
    cut = Split(((12, 2), (12, 37)))
    steps, result = [cut, Join((1, 3)), cut], box_result()
    for count in (1, 2, 3):
        result = correct(result, steps[:count])
    assert areas(result) == areas(correct(box_result(), steps)) == {1: 144, 2: 2048, 4: 48}


def test_undoing_strokes_leaves_what_the_others_alone_would_paint():
    rng, fresh = np.random.default_rng(0), box_result()
    frames = rng.integers(0, 255, (len(fresh.frame_names), *fresh.all_in_focus.shape), np.uint8)
    stack = Stack("noise", fresh.frame_names, fresh.geometry.shape, frames.__getitem__)
    starts = rng.uniform(-8, 50, (12, 2))
    strokes = [Stroke(n % 3, (start, start + 9), 5.0, 0.5) for n, start in enumerate(starts)]
    result = retouch(fresh, strokes, stack)
    for kept in [*(strokes[:count] for count in range(11, 3, -1)), strokes[:2] + strokes[7:]]:
        result = retouch(result, kept, stack)
        assert (result.all_in_focus == retouch(fresh, kept, stack).all_in_focus).all()
    assert (result.all_in_focus != fresh.all_in_focus).any()


def test_corrections_reach_every_file_and_are_undone_after_reopening(tmp_path):
    save_result(box_result(), tmp_path, ["mesh", "objects", "x3p"])
    untouched = (tmp_path / "depth.tif").stat().st_ino
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    edits = [Split(((12, 2), (12, 37))), Rename(3, "=Lid"), Hide(2)]
    update_result(correct(load_result(tmp_path), edits), tmp_path)

    assert {label: row["name"] for label, row in rows(tmp_path).items()} == {1: "", 3: "'=Lid"}
    assert len(trimesh.load(tmp_path / "points.ply").vertices) == 192
    assert trimesh.load_mesh(tmp_path / "mesh.glb").vertices[:, 2] == pytest.approx(-0.0005)
    assert {path.stem for path in tmp_path.glob("objects/*")} == {"segment_001", "segment_003"}
    assert np.count_nonzero(Image.open(tmp_path / "objects/segment_003.png")) == 48
    assert (tmp_path / "surface.x3p").read_bytes() != before[tmp_path / "surface.x3p"]
    assert (tmp_path / "depth.tif").stat().st_ino == untouched

    reopened = load_result(tmp_path)
    assert list(reopened.corrections) == edits
    update_result(correct(reopened, []), tmp_path)
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == set(before)
    for name in ("segments.tif", "segments.csv", "points.ply", "result.json"):
        assert (tmp_path / name).read_bytes() == before[tmp_path / name]


def test_edits_are_not_stored_in_a_result_that_has_been_replaced(tmp_path):
    save_result(box_result(created="2027-01-01T10:00"), tmp_path)
    opened = load_result(tmp_path)
    save_result(box_result(created="2027-01-01T11:00"), tmp_path)
    with pytest.raises(InputError, match="another result"):
        update_result(correct(opened, [Hide(1)]), tmp_path)


def test_an_editor_must_have_seen_the_latest_edits(tmp_path):
    save_result(box_result(created="9:00"), tmp_path)
    one, other = load_result(tmp_path), load_result(tmp_path)
    one = correct(one, [Rename(1, "box"), Hide(2)])
    update_result(one, tmp_path)
    for stale in (other, pickle.loads(pickle.dumps(other))):
        with pytest.raises(InputError, match="Someone else"):
            update_result(correct(stale, [Hide(1)]), tmp_path)

    third = load_result(tmp_path)
    update_result(correct(one, one.corrections[:1]), tmp_path)
    with pytest.raises(InputError, match="Someone else"):  # it would bring back what was undone
        update_result(third, tmp_path)

    save_result(correct(other, [Hide(1)]), tmp_path)
    assert load_result(tmp_path).corrections == (Hide(1),)
    assert load_result(tmp_path / "result.earlier-1").corrections == (Rename(1, "box"),)


def test_a_result_that_is_edited_while_it_is_read_is_read_again(tmp_path, monkeypatch):
    save_result(box_result(), tmp_path)
    joined, read = [correct(load_result(tmp_path), [Join((1, 2))])], loading._read

    def overtaken(*arguments):
        if joined:
            update_result(joined.pop(), tmp_path)
        return read(*arguments)

    monkeypatch.setattr(loading, "_read", overtaken)
    assert areas(load_result(tmp_path)) == {1: 40 * 56}


def test_the_brush_finds_its_own_frames_from_any_working_folder(tmp_path, monkeypatch):
    frames, dab = two_plane_frames(7, (64, 96)), [Stroke(6, ((20, 30),), 8, hardness=1)]
    save_frames(tmp_path / "monday/frames", frames)
    other = save_frames(tmp_path / "tuesday/frames", 255 - frames)
    monkeypatch.chdir(tmp_path / "monday")
    in_memory = process("frames", align=False)
    save_result(in_memory, "result")
    monkeypatch.chdir(tmp_path / "tuesday")

    def paints_monday(result, stack=None):
        painted = retouch(result, dab, stack).all_in_focus[26:34, 16:24]
        return np.abs(painted - frames[6, 26:34, 16:24].astype(int)).mean() < 2

    assert paints_monday(in_memory) and paints_monday(load_result("../monday/result"))
    (tmp_path / "monday").rename(tmp_path / "archive")
    archived = load_result("../archive/result")
    assert paints_monday(archived)

    (tmp_path / "archive/frames").rename(tmp_path / "elsewhere")
    save_frames(tmp_path / "monday/frames", 255 - frames)  # the next card, at the same path
    for stack in (None, other):
        with pytest.raises(InputError, match="Name its stack"):
            retouch(archived, dab, stack)
    assert paints_monday(archived, tmp_path / "elsewhere")


def test_a_split_past_the_last_label_of_16_bits_widens_the_map(tmp_path):
    box, wall = box_result().objects
    segments = np.where(box_result().segments == 2, 65535, 1).astype(np.uint16)
    full = box_result(segments=segments, objects=[box, msgspec.structs.replace(wall, label=65535)])
    save_result(correct(full, [Split(((12, 2), (12, 37)))]), tmp_path)
    assert areas(load_result(tmp_path)) == {1: 144, 65535: 2048, 65536: 48}


def test_corrections_follow_their_segments_to_new_labels_and_a_moved_grid():
    earlier = box_result()
    earlier.warps[0, 0, 2] = 9
    earlier = correct(earlier, [Rename(1, "box"), Split(((12, 2), (12, 37))), Hide(3)])
    box, wall = box_result().objects
    again = box_result(
        segments=np.roll(3 - box_result().segments, 9, 1),
        all_in_focus=np.roll(earlier.all_in_focus, 9, 1),
        objects=[msgspec.structs.replace(one, label=3 - one.label) for one in (wall, box)],
        reference_frame=0,
    )
    carried = carry_edits(earlier, again)
    assert areas(carried) == {1: 2048, 2: 144, 3: 48}
    assert [(one.name, one.hidden) for one in carried.objects[1:]] == [("box", False), ("", True)]
    assert not carried.warnings


def test_a_hidden_speck_does_not_hide_the_surface_that_took_it_in():
    again = correct(box_result(), [Join((1, 2))])
    again = replace(again, corrections=(), original=None)
    carried = carry_edits(correct(box_result(), [Hide(1)]), again)
    assert not carried.objects[0].hidden
    assert "1 of the earlier corrections" in carried.warnings[0]


def test_nothing_is_carried_to_another_subject():
    other = box_result()
    other.all_in_focus[BOX], other.all_in_focus[25:, 30:] = other.all_in_focus[0, 0], 255
    carried = carry_edits(correct(box_result(), [Rename(1, "box")]), other)
    assert (carried.corrections, len(carried.warnings)) == ((), 1)


def test_a_hidden_segment_shows_again_when_it_is_joined_to_one_that_shows():
    assert len(correct(box_result(), [Hide(1), Join((1, 2))]).shown) == 1


def test_what_is_cut_from_a_support_is_an_object_and_the_rest_still_carries_the_box():
    box, wall = box_result().objects
    objects = [
        msgspec.structs.replace(box, kind="object", support=2),
        msgspec.structs.replace(wall, kind="support"),
    ]
    result = box_result(objects=objects, uncertainty=np.full((40, 56), 0.02, np.float32))
    split = correct(result, [Split(((48, 0), (48, 39)))])
    assert [one.kind for one in split.objects] == ["object", "support", "object"]
    assert split.objects[0].rise == pytest.approx(1)
    joined = correct(split, [*split.corrections, Join((2, 3))])
    assert joined.objects[1].kind == "support"
