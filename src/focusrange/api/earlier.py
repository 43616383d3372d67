"""What becomes of the result that an output folder holds already.

One of the same stack is replaced, and hands on its edits. Any other is kept in a folder inside, as
is one whose edits do not all fit the new result.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from focusrange.api.sources import has_other_frames, was_elsewhere
from focusrange.errors import InputError
from focusrange.io.output_folder import free_name
from focusrange.io.results.extras import check_extras
from focusrange.io.results.record import RECORD, Inputs, Record, read_record
from focusrange.io.safe_writing import move
from focusrange.processing.result import Result
from focusrange.processing.stack import Stack
from focusrange.progress import Progress


@dataclass(frozen=True)
class Earlier:
    folder: Path
    record: Record | None = None
    is_another: bool = False
    """It is of other frames, or cannot be read."""

    @classmethod
    def in_folder(cls, folder: Path, stack: Path | str, refuse_another: bool = False) -> "Earlier":
        """`stack` is where the new result's frames are, or their name if they are in memory."""
        if not (folder / RECORD).is_file():
            return cls(folder)
        try:
            record = read_record(folder)
        except InputError:  # damaged, or of a later release
            return cls(folder, None, is_another=True)
        inputs = record.inputs
        if isinstance(stack, str):
            return cls(folder, record, is_another=stack != inputs.source)
        within = stack.resolve() in (folder.resolve(), folder.resolve().parent)  # moved with it
        elsewhere = not within and was_elsewhere(inputs, stack)
        if elsewhere and refuse_another:
            raise InputError(
                f"{folder} holds the result of {inputs.location or inputs.source}, which {stack} "
                "would replace. Name another output folder, or move that result."
            )
        written_ns = (folder / RECORD).stat().st_mtime_ns
        return cls(folder, record, elsewhere or has_other_frames(inputs, stack, written_ns))

    @property
    def edits(self) -> int:
        return len(self.record.corrections) + len(self.record.strokes) if self.record else 0

    def succeed(
        self,
        result: Result,
        stack: Stack | None,
        extras: Collection[str],
        inputs: Inputs,
        progress: Progress,
    ) -> Result:
        """Write a result fresh from processing, and return it with the edits that it inherits."""
        keep = self.is_another
        if self.edits and not keep:
            from focusrange.api.edit import carry_edits
            from focusrange.io.results.store import read_result

            try:
                edited = carry_edits(read_result(self.folder), result, stack)
                keep, result = edited.warnings != result.warnings, edited
            except InputError:  # its maps are damaged, but its record still lists the edits
                keep = True
        return self._write(result, keep, extras, inputs, progress)

    def replace_with(self, result: Result, extras: Collection[str], progress: Progress) -> None:
        """Write a result as it is. It may be the folder's own, opened and edited."""
        if self.record and self.record.created == result.created != "":
            inputs = msgspec.structs.replace(self.record.inputs, fingerprint=None)
            replace(self, is_another=False)._write(result, False, extras, inputs, progress)
        else:
            keep = self.is_another or self.edits > len(result.corrections) + len(result.strokes)
            self._write(result, keep, extras, Inputs(), progress)

    def _write(
        self,
        result: Result,
        keep: bool,
        extras: Collection[str],
        inputs: Inputs,
        progress: Progress,
    ) -> Result:
        from focusrange.io.results.store import MARKS, write_result

        check_extras(extras, result.geometry)
        kept_in = free_name(self.folder / "result", "earlier") if keep else None
        if kept_in:
            of = f", of {self.record.inputs.source}," if self.record else ""
            notice = f"The earlier result in this folder{of} is kept in {kept_in}."
            result = replace(result, warnings=[*result.warnings, notice])
        if (marks := self.folder / MARKS).is_file():
            if kept_in and self.record and self.is_another:  # they were drawn on another part
                kept_in.mkdir()
                move(marks, kept_in / MARKS)
            elif self.record and not result.inspection:
                result = self._with_marks(result, self.record)
        write_result(result, self.folder, extras, inputs, progress, kept_in)
        return result

    def _with_marks(self, result: Result, record: Record) -> Result:
        """Marks lie on the pixel grid of the earlier reference frame, and follow to a new one."""
        names, reference = result.frame_names, record.inputs.frames[record.reference_frame]
        if reference not in names or reference == names[result.reference_frame]:
            return result
        import cv2

        from focusrange.io.recipes.applying import apply_recipe
        from focusrange.io.recipes.recipe_file import load_marks

        motion = cv2.invertAffineTransform(result.warps[names.index(reference)])
        with suppress(InputError):  # the report tells of a damaged file
            moved = load_marks(self.folder).moved(motion)
            return replace(result, inspection=apply_recipe(result, moved))
        return result
