"""What becomes of the result that an output folder holds already.

One of the same stack is replaced, and hands on its edits. Any other is kept in a folder inside, as
is one whose edits do not all fit the new result.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from focusrange.api.jobs.sources import has_other_frames, was_elsewhere
from focusrange.errors import InputError
from focusrange.io.output_folder import await_swap, free_name
from focusrange.io.results.extras import check_extras
from focusrange.io.results.provenance import has_seen, holds_edits_of, inputs_of
from focusrange.io.results.record import RECORD, Inputs, Record, read_record
from focusrange.processing.result import OnResult, Result
from focusrange.processing.stack import Stack
from focusrange.progress import Progress


@dataclass(frozen=True)
class ExistingResult:
    folder: Path
    record: Record | None = None
    is_another: bool = False
    """It is of other frames, or cannot be read."""

    @classmethod
    def in_folder(
        cls, folder: Path, stack: Path | str, refuse_another: bool = False
    ) -> "ExistingResult":
        """`stack` is where the new result's frames are, or their name if they are in memory."""
        await_swap(folder)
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

    def replace_keeping_edits(
        self,
        result: Result,
        stack: Stack | None,
        extras: Collection[str],
        inputs: Inputs,
        progress: Progress,
        on_result: OnResult | None = None,
    ) -> Result:
        """Write a result fresh from processing, and return it with the edits that it inherits."""
        keep = self.is_another
        if self.edits and not keep:
            from focusrange.api.jobs.edits import with_edits_of
            from focusrange.io.results.loading import read_result

            try:
                result, lost = with_edits_of(read_result(self.folder), result, stack)
                keep = lost > 0
            except InputError:  # its maps are damaged, but its record still lists the edits
                keep = True
        return self._write(result, keep, extras, inputs, progress, on_result)

    def replace_with(self, result: Result, extras: Collection[str], progress: Progress) -> None:
        """Write a result as it is. It may be the folder's own, opened and edited."""
        record, inputs = self.record, inputs_of(result)
        if record and record.created == result.created != "":
            inputs, is_another = record.inputs, False
            keep = not has_seen(result, self.folder, record)
        else:
            is_another = self.is_another
            if record and record.inputs.stamps and inputs.stamps:  # a relative source may mislead
                is_another = not record.inputs.stamps.items() & inputs.stamps.items()
            keep = is_another or bool(record and not holds_edits_of(result, record))
        inputs = msgspec.structs.replace(inputs, fingerprint=None)
        replace(self, is_another=is_another)._write(result, keep, extras, inputs, progress)

    def _write(
        self,
        result: Result,
        keep: bool,
        extras: Collection[str],
        inputs: Inputs,
        progress: Progress,
        on_result: OnResult | None = None,
    ) -> Result:
        from focusrange.io.results.store import MARKS, write_result

        check_extras(extras, result.geometry)
        kept_in = free_name(self.folder / "result", "earlier") if keep else None
        if kept_in:
            of = f", of {self.record.inputs.source}," if self.record else ""
            notice = f"The earlier result in this folder{of} is kept in {kept_in}."
            result = replace(result, remarks=[*result.remarks, notice])
        marks_leave = bool(self.record and self.is_another)  # they were drawn on another part
        marked = (self.folder / MARKS).is_file()
        if marked and self.record and not (marks_leave or result.inspection):
            result = self._with_marks(result, self.record)
        if on_result:
            on_result(result)
        write_result(result, self.folder, extras, inputs, progress, kept_in, marks_leave)
        return result

    def _with_marks(self, result: Result, record: Record) -> Result:
        """Marks lie on the pixel grid of the earlier reference frame, and follow to a new one."""
        from focusrange.io.recipes.applying import apply_recipe
        from focusrange.io.recipes.recipe_file import load_marks
        from focusrange.processing.editing.transfer import motion_onto

        motion = motion_onto(result, record.inputs.frames[record.reference_frame])
        if motion is None:
            return result
        with suppress(InputError):  # the report tells of a damaged file
            moved = load_marks(self.folder).moved(motion)
            return replace(result, inspection=apply_recipe(result, moved))
        return result
