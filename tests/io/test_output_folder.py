import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from focusrange import InputError
from focusrange.io import output_folder as module
from focusrange.io import safe_writing
from focusrange.io.output_folder import MANIFEST, SWAP, await_swap, is_intact, output_folder


def write(folder, **files):
    with output_folder(folder) as staging:
        for name, text in files.items():
            (staging / name).write_text(text)


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.name != MANIFEST)
    return {path.name: path.is_file() and path.read_text() for path in paths}


def test_a_second_run_replaces_its_own_files_and_no_others(tmp_path):
    write(tmp_path, a="old", stale="old")
    (tmp_path / "notes").write_text("mine")
    write(tmp_path, a="new")
    assert contents(tmp_path) == {"a": "new", "notes": "mine"}


def test_a_users_file_in_the_way_stops_the_run(tmp_path):
    write(tmp_path, a="old")
    (tmp_path / "b").write_text("mine")
    with pytest.raises(InputError, match="b was not written by focusrange"):
        write(tmp_path, a="new", b="new")
    assert contents(tmp_path) == {"a": "old", "b": "mine"}


@pytest.mark.parametrize("first", ["result.json", "sigma.tif", "calibration.json", "table.csv"])
def test_one_command_does_not_replace_what_is_left_of_anothers_output(tmp_path, first):
    write(tmp_path, **{first: "first", "edited": "as written", "deleted": ""})
    (tmp_path / "edited").write_text("checked")
    (tmp_path / "deleted").unlink()
    for second in {"result.json", "sigma.tif", "calibration.json", "table.csv"} - {first}:
        with pytest.raises(InputError, match="another command"):
            write(tmp_path, **{second: "second"})
    for name in (first, "edited"):
        (tmp_path / name).unlink()
    write(tmp_path, **{second: "second"})
    assert contents(tmp_path) == {second: "second"}


OLD = {"result.json": "old", "a": "old", "stale": "old"}


def as_killed(monkeypatch, folder, action):
    """Copies of the folder, as a kill before each rename and after the last would leave it."""
    copies = []

    def copy():
        copies.append(shutil.copytree(folder, folder.with_name(f"{folder.name}-{len(copies)}")))

    def move(source, target):
        copy()
        safe_writing.move(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(module, "move", move)
        action()
    copy()
    return copies


def swap_in(folder, **options):
    with output_folder(folder, **options) as staging:
        for name in ("result.json", "a", "b", "marks"):
            (staging / name).write_text("new")


def tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    named = {path.relative_to(folder).as_posix(): path for path in files}
    return {name: path.read_text() for name, path in named.items() if ".focusrange" not in name}


@pytest.mark.parametrize("way", ["replace", "amend", "keep the earlier"])
def test_a_kill_at_any_step_of_a_swap_or_of_its_recovery_loses_nothing(tmp_path, monkeypatch, way):
    folder = tmp_path / "out"
    write(folder, **OLD)
    (folder / "a").write_text("checked")
    (folder / "marks").write_text("drawn")
    before = tree(folder)
    after = dict.fromkeys(("result.json", "a", "b", "marks"), "new") | {"a.edited-1": "checked"}
    options, more = {
        "replace": ({"theirs": {"marks": folder / "marks.1"}}, {"marks.1": "drawn"}),
        "amend": ({"theirs": {"marks": None}, "keep": ["stale"]}, {"stale": "old"}),
        "keep the earlier": (
            {"theirs": {"marks": None}, "earlier_to": folder / "e"},
            {"e/marks": "drawn", "e/stale": "old", "e/result.json": "old"},
        ),
    }[way]
    first, *later = as_killed(monkeypatch, folder, lambda: swap_in(folder, **options))
    assert tree(first) == before and len(later) > 10
    again = as_killed(monkeypatch, later[1], lambda: await_swap(later[1]))
    for killed in later + again:
        await_swap(killed)
        assert tree(killed) == after | more and is_intact(killed)
        assert not (killed / SWAP).exists()


def test_a_file_that_is_saved_between_a_kill_and_the_next_run_is_kept(tmp_path, monkeypatch):
    folder = tmp_path / "out"
    write(folder, **OLD)
    for killed in as_killed(monkeypatch, folder, lambda: swap_in(folder)):
        (killed / "a").write_text("checked")
        write(killed, **OLD)
        assert tree(killed) == OLD | {"a.edited-1": "checked"}


@pytest.mark.parametrize("again", [False, True], ids=["once", "also while it is undone"])
def test_ctrl_c_just_after_any_rename_leaves_one_whole_output(tmp_path, monkeypatch, again):
    for step in range(11):
        write(folder := tmp_path / str(step), **OLD)
        steps = iter(range(100))

        def move(source, target, step=step, steps=steps):
            safe_writing.move(source, target)
            if next(steps) in (step, step + again):
                raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(module, "move", move)
            swap_in(folder)
        await_swap(folder)
        new = dict.fromkeys(("result.json", "a", "b", "marks"), "new")
        assert tree(folder) == (new if again and step else OLD) and is_intact(folder)


@pytest.mark.parametrize("edit", ["with my notes", "odd"])
def test_a_file_that_the_user_saved_over_is_kept_under_a_new_name(tmp_path, edit):
    write(tmp_path, a="old", stale="old")
    for path in (tmp_path / "a", tmp_path / "stale"):
        before = path.stat()
        path.write_text(edit)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    write(tmp_path, a="new")
    assert contents(tmp_path) == {"a": "new", "a.edited-1": edit, "stale.edited-1": edit}


@pytest.mark.parametrize("amended", [False, True])
def test_an_edit_is_kept_beside_a_manifest_of_sizes_only(tmp_path, amended):
    write(tmp_path, a="odd", b="old")
    (tmp_path / MANIFEST).write_text(json.dumps({"a": 3, "b": 3}))
    for name, time in {"b": 1, MANIFEST: 2, "a": 3}.items():
        os.utime(tmp_path / name, (time, time))
    if amended:
        with output_folder(tmp_path, keep=["a", "b"]):
            pass
    write(tmp_path, a="new", b="new")
    assert contents(tmp_path) == {"a": "new", "b": "new", "a.edited-1": "odd"}


def test_a_second_run_at_once_is_refused(tmp_path):
    with output_folder(tmp_path / "out") as staging, ThreadPoolExecutor() as pool:
        (staging / "a").write_text("first")
        with pytest.raises(InputError, match="Another run"):
            pool.submit(write, tmp_path / "out", a="second").result()
    assert contents(tmp_path) == {"out": False, "a": "first"}


def test_an_interrupted_run_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), output_folder(tmp_path / "out") as staging:
        (staging / "a").write_text("half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {}


def test_a_file_that_cannot_move_leaves_the_earlier_result_whole(tmp_path, monkeypatch):
    write(tmp_path, a="old", b="old", c="old")
    rename = Path.replace

    def held_open(source, target):
        if source == tmp_path / "b":
            raise PermissionError("in use")
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", held_open)
    monkeypatch.setattr(safe_writing, "RETRY_PAUSES_S", [0])
    with pytest.raises(PermissionError):
        write(tmp_path, a="new", b="new", c="new")
    assert contents(tmp_path) == {"a": "old", "b": "old", "c": "old"}


def test_what_a_killed_run_left_is_cleared(tmp_path):
    with output_folder(tmp_path / "out") as staging:
        (staging / "a").write_text("half")
        shutil.copytree(tmp_path, tmp_path.with_name("as the run left it"))
    tmp_path = tmp_path.with_name("as the run left it")
    assert len(list(tmp_path.iterdir())) == 2  # its files and its lock
    write(tmp_path / "out", a="new")
    assert contents(tmp_path) == {"out": False, "a": "new"}


def test_the_list_of_files_cannot_reach_outside_the_folder(tmp_path):
    write(tmp_path / "out", a="old")
    (tmp_path / "thesis").write_text("mine")
    (tmp_path / "out" / MANIFEST).write_text(json.dumps({"a": 3, "../thesis": 4}))
    write(tmp_path / "out", a="new")
    assert (tmp_path / "thesis").read_text() == "mine"
