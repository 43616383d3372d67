"""Which reader a path needs."""

import os
import weakref
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path

from focusrange.errors import InputError
from focusrange.io.stacks import folder as frames
from focusrange.io.stacks.header import decoding
from focusrange.io.stacks.image import IMAGE_SUFFIXES, is_tiff
from focusrange.io.stacks.parts import StackInFile, by_name, stored_at
from focusrange.processing.stack import Stack

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg", ".mts")
MICROSCOPE_SUFFIXES = (".nd2", ".czi", ".lif")
_FOLDER_MARKS = {
    "ome_zarr": ("zarr.json", ".zattrs", ".zgroup"),
    "ndtiff": ("NDTiff.index", "Full resolution/NDTiff.index"),
    "imagexpress": ("ZStep_1", "TimePoint_1/ZStep_1"),
}


def open_images(path: str | Path) -> Stack:
    """A folder of images, a microscope's file, a video, or one of the stacks that these hold."""
    path = Path(path)
    whole = stored_at(path)
    with decoding(whole), ExitStack() as opened:
        parts = by_name(_find_parts(whole, opened))
        if path == whole and len(parts) > 1:
            first, *_, last = parts
            raise InputError(
                f"{path} holds several stacks: more than one time, position or tile. "
                f"Process them as a batch, or name one, from {path / first} to {path / last}."
            )
        if path != whole and path.name not in parts:
            raise _missing(path)
        stack = parts[path.name if path != whole else ""].open(str(path))
        # The files stay open for as long as frames can be read.
        weakref.finalize(stack.read, opened.pop_all().close)
    return stack


def stacks_in(path: str | Path) -> list[Path]:
    """A path for each time and position that a file or a folder holds, or else the path itself.

    Bad input is one stack too, and is refused when that is opened.
    """
    path = Path(path)
    with suppress(InputError), decoding(path), ExitStack() as opened:
        return [path / name for name in by_name(_find_parts(path, opened))]
    return [path]


def _find_parts(path: Path, opened: ExitStack) -> list[StackInFile]:
    suffix = path.suffix.lower()
    if path.is_dir():
        return _parts_of_folder(path, opened)
    if not path.is_file():
        raise _missing(path)
    if suffix in MICROSCOPE_SUFFIXES:
        return _parts_in_format(suffix[1:], path, opened)
    if path.name == "NDTiff.index" or "NDTiffStack" in path.name:
        return _parts_in_format("ndtiff", path.parent, opened)
    if is_tiff(path):
        from focusrange.io.stacks.tiff import hyperstack

        return hyperstack.find_parts(path, opened)
    if suffix in VIDEO_SUFFIXES:
        from focusrange.io.stacks.video import open_video

        return [StackInFile(lambda source: open_video(path, source))]
    if suffix in IMAGE_SUFFIXES:
        raise InputError(f"{path} is a single image. Name the folder that holds all the frames.")
    raise InputError(
        f"{path} is not a stack. Name a scan, a folder of images, a microscope's file or a video."
    )


def _parts_in_format(module: str, path: Path, opened: ExitStack) -> list[StackInFile]:
    reader = import_module(f"focusrange.io.stacks.microscopes.{module}")
    if parts := reader.find_parts(path, opened):
        return parts
    raise InputError(f"{path} holds no Z stack. Record one, with at least three planes.")


def _parts_of_folder(folder: Path, opened: ExitStack) -> list[StackInFile]:
    from focusrange.io.output_folder import written_files

    try:
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if not entry.name.startswith((".", "~$"))]
    except PermissionError:
        raise InputError(f"No permission to read {folder}. Check its access rights.") from None
    for module, marks in _FOLDER_MARKS.items():
        if any((folder / mark).exists() for mark in marks):
            return _parts_in_format(module, folder, opened)
    with_results = written_files(folder)
    entries.sort(key=lambda entry: os.path.normcase(entry.name))
    files = [folder / one.name for one in entries if not (one.is_dir() or one.name in with_results)]
    images = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    wholes = [path for path in files if path.suffix.lower() in VIDEO_SUFFIXES + MICROSCOPE_SUFFIXES]
    if not images and len(wholes) == 1:
        return _find_parts(wholes[0], opened)
    if not images:
        inner = [folder / entry.name for entry in entries if entry.is_dir()]
        raise InputError(_why_no_frames(folder, wholes + inner))
    if len(images) == 1 or all("_MMStack" in path.name or ".ome." in path.name for path in images):
        from focusrange.io.stacks.tiff import hyperstack

        if is_tiff(images[0]) and (parts := hyperstack.parts_of_set(images, opened)):
            return parts
    return frames.find_parts(images)


def _why_no_frames(folder: Path, inner: list[Path]) -> str:
    if (folder / "result.json").exists():
        return f"{folder} is a result. Name the stack that it was made from."
    if inner:
        return f"{folder} holds no images itself. Name a stack inside it, such as {inner[0]}."
    return f"{folder} holds no images. Frames may be TIFF, PNG, JPEG, HEIC, BMP, WebP or RAW."


def _missing(path: Path) -> InputError:
    return InputError(f"{path} does not exist. Check the path.")
