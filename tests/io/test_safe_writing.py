import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from focusrange import InputError
from focusrange.io.output_folder import check_output, claimed
from focusrange.io.safe_writing import locked, replacing, write_safely


def test_a_failed_write_leaves_the_earlier_file_and_no_draft(tmp_path):
    write_safely(tmp_path / "a", b"old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "a") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_read_only_folder_is_known_by_trying_and_one_inside_it_still_serves(
    tmp_path, monkeypatch
):
    """As on a share under Windows, where `os.access` calls every folder writable."""
    (tmp_path / "mine").mkdir()
    create = os.open

    def refusing(path, *arguments, **keywords):
        if Path(path).parent == tmp_path.resolve():
            raise PermissionError(13, "Access is denied")
        return create(path, *arguments, **keywords)

    monkeypatch.setattr(os, "open", refusing)
    with pytest.raises(InputError, match="No permission"):
        check_output(tmp_path / "new")
    with claimed(tmp_path / "mine"), pytest.raises(InputError, match="Another run"):
        locked(tmp_path / "mine").__enter__()
    assert [path.name for path in tmp_path.rglob("*")] == ["mine"]


def test_a_link_and_the_permissions_stay(tmp_path):
    (tmp_path / "real").write_bytes(b"old")
    (tmp_path / "real").chmod(0o660)
    (tmp_path / "link").symlink_to("real")
    write_safely(tmp_path / "link", b"new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_bytes() == b"new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o660


def test_a_file_that_is_briefly_held_open_is_replaced(tmp_path, monkeypatch):
    refusals, replace = [PermissionError("in use")] * 2, Path.replace

    def as_on_windows(source, target):
        if refusals:
            raise refusals.pop()
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    write_safely(tmp_path / "a", b"new")
    assert (tmp_path / "a").read_bytes() == b"new"


def test_a_second_run_is_refused_under_any_name_and_nothing_is_left(tmp_path):
    (tmp_path / "link").symlink_to("new/a")
    with locked(tmp_path / "new/a"), pytest.raises(InputError, match="Another run"):  # noqa: SIM117
        with locked(tmp_path / "link"):
            pass
    with locked(tmp_path / "link"):
        pass
    assert [path.name for path in tmp_path.iterdir()] == ["link"]


def test_two_never_hold_a_lock_at_once(tmp_path):
    inside = tmp_path / "inside"

    def enter(_):
        try:
            with locked(tmp_path / "a"):
                inside.touch(exist_ok=False)
                inside.unlink()
        except InputError:
            return False
        return True

    with ThreadPoolExecutor(4) as pool:
        assert any(list(pool.map(enter, range(400))))
