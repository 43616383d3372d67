"""What becomes of the result that an output folder holds already.

One of the same stack is replaced, and hands on its edits. Any other is kept in a folder inside, as
is one whose edits do not all fit the new result.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from focusrange.api.sources import has_other_frames, was_elsewhere
from focusrange.errors import InputError
from focusrange.io.output_folder import free_name
from focusrange.io.results.record import RECORD, Inputs, read_record
from focusrange.io.safe_writing import move
from focusrange.processing.result import Result
from focusrange.processing.stack import Stack
from focusrange.progress import Progress


@dataclass(frozen=True)
class Earlier:
    folder: Path
    source: str = ""
    is_another: bool = False
    is_edited: bool = False
    reference: str = ""
    """The name of its reference frame."""

    @classmethod
    def in_folder(cls, folder: Path, stack: Path | None, refuse_another: bool = False) -> "Earlier":
        """`stack` is where the new result's frames are, or None if they are only in memory."""
        if not (folder / RECORD).is_file():
            return cls(folder)
        try:
            record = read_record(folder)
        except InputError:  # damaged, or of a later release
            return cls(folder, "a stack that cannot be told", is_another=True)
        inputs, is_edited = record.inputs, bool(record.corrections or record.strokes)
        reference = "".join(inputs.frames[record.reference_frame :][:1])
        if stack is None:
            return cls(folder, inputs.source, False, is_edited, reference)
        within = stack.resolve() in (folder.resolve(), folder.resolve().parent)  # moved with it
        elsewhere = not within and was_elsewhere(inputs, stack)
        if elsewhere and refuse_another:
            raise InputError(
                f"{folder} holds the result of {inputs.location or inputs.source}, which {stack} "
                "would replace. Name another output folder, or move that result."
            )
        is_another = elsewhere or has_other_frames(inputs, stack)
        return cls(folder, inputs.source, is_another, is_edited, reference)

    def succeed(
        self,
        result: Result,
        stack: Stack | None,
        extras: Collection[str],
        inputs: Inputs,
        progress: Progress,
    ) -> Result:
        """Write the new result, and return it with the edits that it inherits."""
        from focusrange.io.results.store import MARKS, read_result, write_result

        keep = self.is_another
        if self.is_edited and not keep:
            from focusrange.api.edit import carry_edits

            try:
                edited = carry_edits(read_result(self.folder), result, stack)
                keep, result = edited.warnings != result.warnings, edited
            except InputError:  # its maps are damaged, but its record still lists the edits
                keep = True
        kept_in = free_name(self.folder / "result", "earlier") if keep else None
        if kept_in:
            notice = f"The earlier result in this folder, of {self.source}, is kept in {kept_in}."
            result = replace(result, warnings=[*result.warnings, notice])
        if (marks := self.folder / MARKS).is_file():
            if kept_in and self.is_another:  # they were drawn on another part
                kept_in.mkdir()
                move(marks, kept_in / MARKS)
            elif not result.inspection:
                result = self._with_marks(result)
        write_result(result, self.folder, extras, inputs, progress, kept_in)
        return result

    def _with_marks(self, result: Result) -> Result:
        """Marks lie on the pixel grid of the earlier reference frame, and follow to a new one."""
        names = result.frame_names
        if self.reference not in names or self.reference == names[result.reference_frame]:
            return result
        import cv2

        from focusrange.io.recipes.applying import apply_recipe
        from focusrange.io.recipes.recipe_file import load_marks

        motion = cv2.invertAffineTransform(result.warps[names.index(self.reference)])
        with suppress(InputError):  # the report tells of a damaged file
            moved = load_marks(self.folder).moved(motion)
            return replace(result, inspection=apply_recipe(result, moved))
        return result
