"""An open result, with its frames, its marks and the folder that holds it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from focusrange.api.edit import carry_edits
from focusrange.api.measure import inspect, level
from focusrange.api.process import load_result, open_stack, process
from focusrange.api.stitch import stitch
from focusrange.errors import InputError
from focusrange.io.recipes.applying import stored_inspection
from focusrange.io.results.record import RECORD
from focusrange.io.stacks import stacks_in
from focusrange.io.stacks.image import IMAGE_SUFFIXES, read_header
from focusrange.io.stacks.opening import MICROSCOPE_SUFFIXES
from focusrange.processing.measuring.plane import Plane
from focusrange.processing.recipe import Recipe
from focusrange.processing.result import Result
from focusrange.processing.stack import Stack
from focusrange.progress import Progress
from focusrange.rig.area import is_area
from focusrange.rig.scan import MANIFEST, is_scan


@dataclass(frozen=True)
class Document:
    result: Result
    source: Path
    stack: Stack | None
    """None if the frames are no longer where they were, or if it was stitched."""
    stored: Path | None
    """The folder that holds this very result, if one does."""
    plane: Plane | None = None

    @classmethod
    def of(cls, result: Result, source: Path, stored: Path | None) -> "Document":
        """It reads files and measures, so call it on a worker's thread."""
        if result.inspection is None and stored:
            result = replace(result, inspection=stored_inspection(result, stored))
        return cls(result, source, _frames_of(result, source), stored, plane_of(result))

    @property
    def marks(self) -> Recipe:
        """Where they lie on this result, so with no template to follow."""
        recipe = self.result.inspection.recipe if self.result.inspection else Recipe()
        return Recipe(name=recipe.name, level=recipe.level, measure=recipe.measure)

    @property
    def title(self) -> str:
        return self.result.notes.get("sample") or self.source.name

    @property
    def place(self) -> Path:
        """What the operator opened: a result's own folder, or else its scan or its stack."""
        return self.stored if self.stored and self.stored.parent != self.source else self.source

    def scale_file(self) -> Path | None:
        """The calibration or the distances. One that was kept with the frames moves with them."""
        options = self.result.options
        file = Path(str(options.get("calibration") or options.get("distances") or ""))
        return next((at for at in (file, self.source / file.name) if at.is_file()), None)


def with_marks(result: Result, marks: Recipe) -> Result:
    drawn = marks.measure or marks.level.boxes
    return replace(result, inspection=inspect(result, marks) if drawn else None)


def plane_of(result: Result) -> Plane | None:
    """None too where the boxes hold no plane. The readings then say why."""
    inspection = result.inspection
    if inspection is None or inspection.refusal or not inspection.recipe.level.boxes:
        return None
    try:
        return level(result, inspection.recipe.level.boxes)
    except InputError:
        return None


def is_single_image(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() in IMAGE_SUFFIXES and read_header(path).pages == 1


def result_in(path: Path) -> Path | None:
    """The folder itself, or the result that a scan or an area holds."""
    return next((at for at in (path, path / "result") if (at / RECORD).is_file()), None)


def open_document(path: Path, progress: Progress) -> Document:
    """A stored result is read, and anything else is processed. Nothing is written."""
    path = path.resolve()
    if path.name in (MANIFEST, RECORD):
        path = path.parent
    stored = result_in(path)
    if stored is None and is_area(path):
        return stitched(path, progress)
    if stored is None or not (stored == path or is_capture(path)):
        return Document.of(process(path, progress=progress), path, None)
    result = load_result(stored)
    moved_with_scan = stored.name == "result" and is_capture(stored.parent)
    return Document.of(result, stored.parent if moved_with_scan else Path(result.source), stored)


def stitched(path: Path, progress: Progress) -> Document:
    """Of an area, a file of several positions, or a folder that holds a stack for each tile."""
    whole = is_area(path) or not path.is_dir() or len(stacks_in(path)) > 1
    tiles = path if whole else [tile for tile in sorted(path.glob("[!.]*")) if _may_be_stack(tile)]
    return Document.of(stitch(tiles, progress=progress), path, None)


def is_capture(path: Path) -> bool:
    """A scan of one view, or of an area."""
    return is_scan(path) or is_area(path)


def reprocessed(document: Document, options: dict[str, Any], progress: Progress) -> Document:
    """With the same marks, corrections and retouching. The stored result is left alone."""
    result = process(document.source, **options, progress=progress)
    result = carry_edits(document.result, result)
    return Document.of(with_marks(result, document.marks), document.source, None)


def _may_be_stack(path: Path) -> bool:
    if path.is_dir():
        return result_in(path) != path
    return path.suffix.lower() in (".tif", ".tiff", *MICROSCOPE_SUFFIXES) and not is_single_image(
        path
    )


def _frames_of(result: Result, source: Path) -> Stack | None:
    if result.tiles:
        return None
    try:
        stack = open_stack(source)
    except InputError:
        return None
    same = stack.shape == result.geometry.shape and set(result.frame_names) <= set(stack.names)
    return stack if same else None
