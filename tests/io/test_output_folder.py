import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from focusrange import InputError
from focusrange.io import safe_writing
from focusrange.io.output_folder import MANIFEST, output_folder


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


def test_one_command_does_not_replace_the_output_of_another(tmp_path):
    write(tmp_path, **{"result.json": "depth"})
    with pytest.raises(InputError, match="another command"):
        write(tmp_path, sigma="blur")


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
