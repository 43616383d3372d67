"""The SHA-256 of the data that a verdict rests on, as `sha256sum` would print it."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from focusrange.io.versioned import json_bytes
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.result import Result

Checksums = dict[str, str]

DATA_FILES = (
    *("range_class.tif", "uncertainty.tif", "confidence.tif", "depth.tif", "segments.tif"),
    *("all_in_focus.tif", "stages.npz", "result.json"),
)


def of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def of_folder(folder: Path, names: Iterable[str] = DATA_FILES) -> Checksums:
    """Of those of its files that are there."""
    there = [name for name in names if (folder / name).is_file()]
    return dict(zip(there, threaded(lambda name: of_file(folder / name), there), strict=True))


def by_name(paths: Iterable[str]) -> Checksums:
    """A good part's folder is known by its map of heights. A name that is taken gets its path."""
    found: Checksums = {}
    for path in map(Path, paths):
        file = path / DATA_FILES[0] if path.is_dir() else path
        if file.is_file():
            name = "/".join(file.parts[-3 if path.is_dir() else -1 :])
            name = file.as_posix() if name in found else name
            found[name.encode(errors="replace").decode()] = of_file(file)
    return found


def in_memory(result: Result) -> Checksums:
    """For a result that has no files: of each map's bytes, and of its geometry as JSON."""
    maps = ("range_class", "uncertainty", "confidence", "segments", "all_in_focus")
    contents = {name: getattr(result, name) for name in maps}
    contents["geometry"] = np.frombuffer(json_bytes(result.geometry, lambda n: n.tolist()), "u1")
    return {
        f"{name} in memory": hashlib.sha256(np.ascontiguousarray(content).data).hexdigest()
        for name, content in contents.items()
        if content is not None
    }
