"""Compiled loops on disk. Damaged machine code would crash, so each file starts with a checksum."""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

CHECKSUM_BYTES = 32


def read(name: str) -> bytes | None:
    """None if it is missing, unreadable or damaged."""
    for folder in _folders():
        with suppress(OSError):
            stored = (folder / name).read_bytes()
            checksum, code = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
            if checksum == _checksum(name, code):
                return code
    return None


def write(name: str, code: bytes) -> None:
    """Into the first folder that takes it. If none does, the next run compiles again."""
    for folder in _folders():
        partial = folder / f"{name}.{os.getpid()}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(_checksum(name, code) + code)
            partial.replace(folder / name)
            return
        except OSError:
            with suppress(OSError):
                partial.unlink()


@cache
def announce_compiling() -> None:
    print("Compiling for this processor. Only the first run waits for this.", file=sys.stderr)


def _checksum(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()


def _folders() -> Iterator[Path]:
    """Beside the package, then in the user's cache. Only a write tells whether one is read-only:
    on Windows, `os.access` calls every folder writable."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, "focusrange")
        return
    if not getattr(sys, "frozen", False):  # a frozen app may be unpacked anew for each run
        yield Path(__file__).with_name("__pycache__") / "kernels"
    from platformdirs import user_cache_path

    yield user_cache_path("focusrange") / "kernels"
