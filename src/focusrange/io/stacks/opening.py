"""Which reader a path needs."""

from pathlib import Path

from focusrange.errors import InputError
from focusrange.io.stacks.file_stack import FileStack
from focusrange.io.stacks.folder import open_frames
from focusrange.io.stacks.image import IMAGE_SUFFIXES, is_tiff, read_header
from focusrange.io.stacks.series import find_series
from focusrange.io.stacks.video import VIDEO_SUFFIXES, open_video


def open_images(path: str | Path) -> FileStack:
    """A folder of images, a multi-page TIFF or a video."""
    path = Path(path)
    if path.is_dir():
        return _open_folder(path)
    if not path.is_file():
        raise InputError(f"{path} does not exist. Check the path.")
    if is_tiff(path):
        from focusrange.io.stacks.tiff_stack import open_tiff

        return open_tiff(path)
    if path.suffix.lower() in VIDEO_SUFFIXES:
        return open_video(path)
    if path.suffix.lower() in IMAGE_SUFFIXES:
        raise InputError(f"{path} is a single image. Name the folder that holds all the frames.")
    raise InputError(f"{path} is not a stack. Name a scan, a folder of images, a TIFF or a video.")


def _open_folder(folder: Path) -> FileStack:
    from focusrange.io.output_folder import written_files

    with_results = written_files(folder)
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    except PermissionError:
        raise InputError(f"No permission to read {folder}. Check its access rights.") from None
    files = [path for path in entries if not path.is_dir() and path.name not in with_results]
    images = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    videos = [path for path in files if path.suffix.lower() in VIDEO_SUFFIXES]
    if not images and len(videos) == 1:
        return open_video(videos[0])
    if not images:
        raise InputError(_why_no_frames(folder, entries))
    if len(images) == 1 and read_header(images[0]).pages > 1:  # as Micro-Manager saves a stack
        return open_images(images[0])
    return open_frames(folder, find_series(folder, images))


def _why_no_frames(folder: Path, entries: list[Path]) -> str:
    if (folder / "result.json").exists():
        return f"{folder} is a result. Name the stack that it was made from."
    inner = [path for path in entries if path.is_dir() or path.suffix.lower() in VIDEO_SUFFIXES]
    if inner:
        return f"{folder} holds no images itself. Name a stack inside it, such as {inner[0]}."
    return f"{folder} holds no images. Frames may be TIFF, PNG, JPEG, BMP, WebP or camera RAW."
