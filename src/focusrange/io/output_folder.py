"""An output folder that appears whole or not at all, and spares files that are not ours.

Files are written to a hidden folder and then moved into place. A hidden list of their names and
sizes tells the next run which files it may replace.
"""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import msgspec

from focusrange.errors import InputError

MANIFEST = ".focusrange-files.json"
LAST = "result.json"
"""Taken away first and put in place last, so that it vouches for the other files."""


@contextmanager
def output_folder(folder: str | Path) -> Iterator[Path]:
    """Yield an empty folder. If the block succeeds, its files replace our earlier ones."""
    folder = Path(folder).resolve()
    check_output(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{folder.name[:100]}.focusrange-partial-"
    work = (folder if folder.is_dir() else folder.parent) / (prefix + os.urandom(4).hex())
    (work / "new").mkdir(parents=True)
    try:
        yield work / "new"
        _put_in_place(work / "new", folder, work / "old")
    finally:
        shutil.rmtree(work, ignore_errors=True)
    for parent in (folder, folder.parent):  # clear what a killed run left behind
        with suppress(OSError):
            for leftover in [path for path in parent.iterdir() if path.name.startswith(prefix)]:
                shutil.rmtree(leftover.rename(work))


def check_output(folder: str | Path, names: Collection[str] = ()) -> None:
    """Refuse a folder where `names` cannot be written. Call it before long work, too."""
    folder = Path(folder).resolve()
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file. Name a folder for the output.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"No permission to write in {nearest}. Name another output folder.")
    ours = written_files(folder)
    if names and (LAST in names) != (LAST in ours) and is_intact(folder):
        raise InputError(f"{folder} holds the output of another command. Name another folder.")
    for name in names:
        path = folder / name
        shared_folder = path.is_dir() and not path.suffix
        if os.path.lexists(path) and not shared_folder and (name not in ours or path.is_dir()):
            raise InputError(
                f"{path} was not written by focusrange, and is in the way. "
                "Move it, or name another output folder."
            )


def written_files(folder: Path) -> dict[str, int]:
    """The names and sizes of the files that the last run wrote here."""
    try:
        sizes = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=dict[str, int])
    except (OSError, msgspec.DecodeError):
        return {}
    inside = folder.resolve()
    return {n: size for n, size in sizes.items() if inside in (folder / n).resolve().parents}


def is_intact(folder: Path) -> bool:
    """Whether every file of the last run is still there, at its size."""
    sizes = written_files(folder)
    return bool(sizes) and all(_size(folder / name) == size for name, size in sizes.items())


def _put_in_place(new: Path, folder: Path, old: Path) -> None:
    files = (path for path in new.rglob("*") if path.is_file())
    sizes = {path.relative_to(new).as_posix(): path.stat().st_size for path in files}
    (new / MANIFEST).write_bytes(msgspec.json.encode(sizes))
    if not folder.exists():
        new.rename(folder)
        return
    check_output(folder, sizes)
    earlier = written_files(folder)
    moves = []
    for name in sorted(earlier, key=lambda name: name != LAST):
        if _size(folder / name) == earlier[name]:
            moves.append((folder / name, old / name))
        elif name in sizes and os.path.lexists(folder / name):  # the user has saved over it
            moves.append((folder / name, _free_name(folder / name)))
    if (folder / MANIFEST).exists():
        moves.append((folder / MANIFEST, old / MANIFEST))
    arriving = [MANIFEST, *sorted(sizes, key=lambda name: name == LAST)]
    _move_all(moves + [(new / name, folder / name) for name in arriving])
    for emptied in {(folder / name).parent for name in earlier} - {folder}:
        with suppress(OSError):
            emptied.rmdir()


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """All or none: on Windows, a file that another program holds open does not move."""
    done = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            done.append((source, source.rename(target)))
    except BaseException:
        for source, target in reversed(done):
            target.rename(source)
        raise


def _size(path: Path) -> int | None:
    return path.stat().st_size if path.is_file() else None


def _free_name(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}.edited-{number}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))
