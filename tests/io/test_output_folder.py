import json
from pathlib import Path

import pytest

from focusrange import InputError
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


def test_a_file_that_the_user_saved_over_is_kept(tmp_path):
    write(tmp_path, a="old")
    (tmp_path / "a").write_text("with my notes")
    write(tmp_path, a="new")
    assert contents(tmp_path) == {"a": "new", "a.edited-1": "with my notes"}


def test_an_interrupted_run_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), output_folder(tmp_path / "out") as staging:
        (staging / "a").write_text("half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {}


def test_a_file_that_cannot_move_leaves_the_earlier_result_whole(tmp_path, monkeypatch):
    write(tmp_path, a="old", b="old", c="old")
    rename = Path.rename

    def held_open(source, target):
        if source == tmp_path / "b":
            raise PermissionError("in use")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", held_open)
    with pytest.raises(PermissionError):
        write(tmp_path, a="new", b="new", c="new")
    assert contents(tmp_path) == {"a": "old", "b": "old", "c": "old"}


def test_what_a_killed_run_left_is_cleared(tmp_path):
    killed = output_folder(tmp_path / "out")
    (killed.__enter__() / "a").write_text("half")
    write(tmp_path / "out", a="new")
    assert contents(tmp_path) == {"out": False, "a": "new"}


def test_the_list_of_files_cannot_reach_outside_the_folder(tmp_path):
    write(tmp_path / "out", a="old")
    (tmp_path / "thesis").write_text("mine")
    (tmp_path / "out" / MANIFEST).write_text(json.dumps({"a": 3, "../thesis": 4}))
    write(tmp_path / "out", a="new")
    assert (tmp_path / "thesis").read_text() == "mine"
