"""What can be opened: a result with its frames, or a single image."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from focusrange.api.job import Job
from focusrange.api.process import load_result, open_stack, process
from focusrange.errors import InputError
from focusrange.io.results.record import RECORD, read_record
from focusrange.io.stacks.image import IMAGE_SUFFIXES, read_header
from focusrange.processing.result import Result
from focusrange.processing.stack import Stack
from focusrange.progress import Progress
from focusrange.rig.scan import MANIFEST, is_scan


@dataclass
class Document:
    result: Result
    source: Path
    stack: Stack | None
    """None if the frames are no longer where they were."""
    stored: Path | None
    """The folder that holds this very result, if one does."""
    scale: dict[str, Any]
    """The options of `process` that gave it its scale."""

    @classmethod
    def in_folder(cls, result: Result, source: Path, stored: Path) -> "Document":
        scale = read_record(stored).inputs.options
        return cls(result, source, _frames_of(result, source), stored, scale)

    def scale_file(self) -> Path | None:
        """The calibration or the distances. One that was kept with the frames moves with them."""
        file = Path(self.scale.get("calibration") or self.scale.get("distances") or "")
        return next((at for at in (file, self.source / file.name) if at.is_file()), None)

    @property
    def title(self) -> str:
        return self.result.notes.get("sample") or self.source.name


def is_single_image(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() in IMAGE_SUFFIXES and read_header(path).pages == 1


def open_document(path: Path, progress: Progress) -> Document:
    """A stored result is read, and anything else is processed. Nothing is written."""
    path = path.resolve()
    if path.name in (MANIFEST, RECORD):
        path = path.parent
    stored = next((at for at in (path, path / "result") if (at / RECORD).is_file()), None)
    if stored is None or not (stored == path or is_scan(path)):
        return processed(path, {}, progress)
    result = load_result(stored)
    moved_with_scan = stored.name == "result" and is_scan(stored.parent)
    source = stored.parent if moved_with_scan else Path(result.source)
    return Document.in_folder(result, source, stored)


def processed(source: Path, options: dict[str, Any], progress: Progress) -> Document:
    result, scale = process(source, **options, progress=progress), Job.of(**options).scale
    return Document(result, source, _frames_of(result, source), None, scale.described())


def _frames_of(result: Result, source: Path) -> Stack | None:
    try:
        stack = open_stack(source)
    except InputError:
        return None
    same = (list(stack.names), stack.shape) == (result.frame_names, result.geometry.shape)
    return stack if same else None
