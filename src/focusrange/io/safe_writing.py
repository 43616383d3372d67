"""Writing that loses nothing: a file appears whole or not at all, and one run writes at a time."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from focusrange.errors import InputError

RETRY_PAUSES_S = (0.01, 0.03, 0.1, 0.3, 0.6, 1.0)


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """Yield an empty file that takes the place of `path` if the block succeeds.

    A symbolic link stays, and its target is replaced. `durable` waits until the disk has the
    content, without which a power cut could leave an empty file under the name.
    """
    with drafted(path) as draft, draft.open("wb") as file:
        yield file
        if durable:
            file.flush()
            os.fsync(file.fileno())


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """As `replacing`, for a writer that wants a name. It does not wait for the disk."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:50]}.{os.urandom(4).hex()}.part")
    try:
        yield draft
        with suppress(OSError):  # there is no earlier file, or the disk keeps no permissions
            shutil.copymode(path, draft)
        move(draft, path)
    finally:
        with suppress(OSError):
            draft.unlink()


def write_safely(path: Path, content: bytes, *, durable: bool = True) -> None:
    """`replacing`, for content that is at hand."""
    with replacing(path, durable=durable) as file:
        file.write(content)


def can_write_in(folder: Path) -> bool:
    """By trying: on Windows, `os.access` calls every folder writable."""
    trial = folder / f".{os.urandom(4).hex()}.part"
    try:
        trial.touch(exist_ok=False)
    except OSError:
        return False
    with suppress(OSError):  # a virus scanner may hold it
        trial.unlink()
    return True


def move(source: Path, target: Path) -> None:
    """Rename, over any file at `target`.

    Windows refuses while another program has either file open. A viewer or a virus scanner soon
    lets go, so this tries again for two seconds.
    """
    for pause in RETRY_PAUSES_S:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other runs off a file or a folder, which need not exist yet.

    Raises InputError at once if any process or thread, this one included, holds the lock. The
    system frees the lock of a run that is killed.
    """
    import filelock

    target = path.resolve()
    created = [folder for folder in target.parents if not folder.exists()]
    target.parent.mkdir(parents=True, exist_ok=True)
    beside = not target.is_dir() or can_write_in(target.parent)
    marker = (target.parent if beside else target) / f".{target.name[:60]}.focusrange-lock"
    lock = filelock.FileLock(marker, timeout=0, thread_local=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            f"Another run is writing to {path}. Wait for it to end, or name another place."
        ) from None
    try:
        yield
    finally:
        # Unix deletes the marker safely only while it is held, and Windows only afterwards.
        if os.name == "posix":
            marker.unlink(missing_ok=True)
        lock.release()
        with suppress(OSError):
            if os.name != "posix":
                marker.unlink(missing_ok=True)
            for folder in created:
                folder.rmdir()
