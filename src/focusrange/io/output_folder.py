"""An output folder that appears whole or not at all, and spares what the user has put there.

Files are written to a hidden folder and then moved into place. A hidden manifest of their names
and checksums tells the next run which files it may replace.
"""

import os
import shutil
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import msgspec

from focusrange.errors import InputError
from focusrange.io.safe_writing import can_write_in, locked, move
from focusrange.processing.imaging.threads import threaded

MANIFEST = ".focusrange-files.json"
LAST = "result.json"
"""Taken away first and put in place last, so that it vouches for the other files."""

_claims: set[tuple[int, Path]] = set()


class Written(msgspec.Struct):
    size: int
    crc32: int | None = None
    """None in a manifest of result format 1, which holds only sizes."""


@contextmanager
def claimed(folder: str | Path) -> Iterator[None]:
    """Refuse other runs into a folder. Within the block, this thread may claim it again."""
    check_output(folder)
    claim = threading.get_ident(), Path(folder).resolve()
    if claim in _claims:
        yield
        return
    with locked(Path(folder)):
        _claims.add(claim)
        try:
            yield
        finally:
            _claims.remove(claim)


@contextmanager
def output_folder(
    folder: str | Path, keep: Collection[str] | None = None, earlier_to: Path | None = None
) -> Iterator[Path]:
    """Yield an empty folder. If the block succeeds, its files replace our earlier ones.

    With `keep`, the earlier output is amended: those files stay, and a file of the user's that is
    in the way gets a new name. With `earlier_to`, the earlier output moves there.
    """
    with claimed(folder):
        folder = Path(folder).resolve()
        prefix = f".{folder.name[:100]}.focusrange-partial-"
        for parent in (folder, folder.parent):  # clear what a killed run left behind
            with suppress(OSError):
                for leftover in [path for path in parent.iterdir() if path.name.startswith(prefix)]:
                    shutil.rmtree(leftover)
        work = (folder if folder.is_dir() else folder.parent) / (prefix + os.urandom(4).hex())
        (work / "new").mkdir(parents=True)
        try:
            yield work / "new"
            _put_in_place(work / "new", folder, earlier_to or work / "old", keep)
        finally:
            shutil.rmtree(work, ignore_errors=True)


def check_output(folder: str | Path, names: Collection[str] = ()) -> None:
    """Refuse a folder where `names` cannot be written. Call it before long work, too."""
    folder = Path(folder).resolve()
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file. Name a folder for the output.")
    if not can_write_in(nearest):
        raise InputError(f"No permission to write in {nearest}. Name another output folder.")
    ours = written_files(folder) if names else {}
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


def written_files(folder: Path) -> dict[str, Written]:
    """The files that the last run wrote here, by name."""
    try:
        stored = (folder / MANIFEST).read_bytes()
        files = msgspec.json.decode(stored, type=dict[str, Written | int])
    except (OSError, msgspec.DecodeError):
        return {}
    inside = folder.resolve()
    return {
        name: Written(entry) if isinstance(entry, int) else entry
        for name, entry in files.items()
        if inside in (folder / name).parent.resolve().joinpath("file").parents
    }


def is_intact(folder: Path) -> bool:
    """Whether every file of the last run is still there, at its size."""
    files = written_files(folder)
    return bool(files) and all(_size(folder / name) == one.size for name, one in files.items())


def free_name(path: Path, word: str) -> Path:
    """`a.word-1.tif` for `a.tif`, or with the next number that is not in use."""
    stem, suffix = (path.name, "") if path.is_dir() else (path.stem, path.suffix)
    names = (path.with_name(f"{stem}.{word}-{number}{suffix}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def _put_in_place(new: Path, folder: Path, old: Path, keep: Collection[str] | None) -> None:
    names = [path.relative_to(new).as_posix() for path in new.rglob("*") if path.is_file()]
    arriving = dict(zip(names, threaded(lambda name: _as_written(new / name), names), strict=True))
    earlier = written_files(folder)
    kept = {name: earlier[name] for name in keep or () if name not in arriving}
    for name, entry in kept.items():
        if entry.crc32 is None:  # the new manifest's time could no longer tell an edit
            edited_since = _is_edited(folder, name, entry)
            kept[name] = Written(entry.size, -1) if edited_since else _as_written(folder / name)
    (new / MANIFEST).write_bytes(msgspec.json.encode(kept | arriving))
    if not folder.exists():
        move(new, folder)
        return
    if keep is None:
        check_output(folder, names)
    leaving = [name for name in {*earlier, *names} - {*kept} if os.path.lexists(folder / name)]
    leaving.sort(key=lambda name: name != LAST)
    edited = threaded(lambda name: _is_edited(folder, name, earlier.get(name)), leaving)
    moves = [
        (folder / name, free_name(folder / name, "edited") if is_edited else old / name)
        for name, is_edited in zip(leaving, edited, strict=True)
    ]
    if (folder / MANIFEST).exists():
        moves.append((folder / MANIFEST, old / MANIFEST))
    order = [MANIFEST, *sorted(names, key=lambda name: name == LAST)]
    _move_all(moves + [(new / name, folder / name) for name in order])
    for emptied in {(folder / name).parent for name in earlier} - {folder}:
        with suppress(OSError):
            emptied.rmdir()


def _is_edited(folder: Path, name: str, written: Written | None) -> bool:
    """Whether the user has saved over one of our files, or put a link in its place."""
    path = folder / name
    if written is None or path.is_symlink() or _size(path) != written.size:
        return True
    if written.crc32 is None:  # the manifest was written after the files
        return path.stat().st_mtime_ns > (folder / MANIFEST).stat().st_mtime_ns
    return _as_written(path) != written


def _as_written(path: Path) -> Written:
    from imagecodecs import deflate_crc32  # four times as fast as zlib's

    crc32 = 0
    with path.open("rb", buffering=0) as file:
        while chunk := file.read(2**18):
            crc32 = deflate_crc32(chunk, crc32)
        return Written(file.tell(), crc32)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """All or none: on Windows, a file that another program holds open does not move."""
    done = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            move(source, target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            move(target, source)
        raise


def _size(path: Path) -> int | None:
    return path.stat().st_size if path.is_file() else None
