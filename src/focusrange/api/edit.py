"""What an operator adds to a result: corrections to its segments, and retouching.

Each function returns a new result, and leaves the one that it was given as it is.
"""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from focusrange.api.depth_scale import PathLike
from focusrange.api.sources import Source, has_other_frames, open_source
from focusrange.errors import InputError
from focusrange.io.results.provenance import inputs_of, provenance
from focusrange.io.stacks import stored_at
from focusrange.processing.carrying import carried
from focusrange.processing.corrections import corrected
from focusrange.processing.edits import Correction, Stroke
from focusrange.processing.result import Result
from focusrange.processing.retouching import retouched, strokes_to_paint
from focusrange.processing.stack import Stack
from focusrange.progress import Progress, silent


def correct(result: Result, corrections: Iterable[Correction]) -> Result:
    """Join, split, rename or hide segments.

    `corrections` is the whole list, which replaces `result.corrections`. A shorter one undoes.

    Example:
        >>> result = correct(result, [Join((2, 5)), Rename(2, "Capacitor")])
        >>> result = correct(result, result.corrections[:-1])
    """
    return corrected(result, _checked(corrections, Correction))


def retouch(result: Result, strokes: Iterable[Stroke], stack: Source | None = None) -> Result:
    """Paint from registered frames into the all-in-focus picture. Depth stays as it is.

    `strokes` is the whole list, which replaces `result.strokes`. A shorter one undoes. `stack`
    gives the frames if they have been moved away from the result.
    """
    checked = _checked(strokes, Stroke)
    if not strokes_to_paint(result, checked):
        return retouched(result, checked, None)
    if result.tiles:
        raise InputError("A stitched result has no frames. Retouch a tile, and stitch again.")
    return retouched(result, checked, open_frames(result, stack))


def find_frames(result: Result) -> Path | None:
    """Where a result's frames are now: where they were, or where they moved together with it.

    The working folder has no say, since a stack of the same name there may be another sample.
    """
    inputs, source = inputs_of(result), Path(result.source)
    folders = [*provenance(result).revisions]
    places = [Path(inputs.location)] if inputs.location else []
    for folder in folders:
        if inputs.stamps:
            places += [folder, folder.parent, folder.parent / source.name]
        elif folder.name == "result" and (folder.parent / "scan.json").is_file():
            places.append(folder.parent)
        places += [parent / source for parent in folder.parents]
    if inputs.stamps or not folders:
        places.append(source)
    found = (at for at in places if stored_at(at).exists() and not _has_other_frames(result, at))
    return next(found, None)


def open_frames(result: Result, stack: Source | None = None) -> Stack:
    """A result's own frames. Those of another stack are refused."""
    if stack is None and (stack := find_frames(result)) is None:
        place = inputs_of(result).location or result.source
        raise InputError(f"This result's frames are no longer at {place}. Name its stack.")
    frames = open_source(stack)[0]
    alike = frames.shape == result.geometry.shape and {*result.frame_names} <= {*frames.names}
    if not alike or (isinstance(stack, str | os.PathLike) and _has_other_frames(result, stack)):
        raise InputError(f"{frames.source} does not hold this result's frames. Name its stack.")
    return frames


def _has_other_frames(result: Result, stack: PathLike) -> bool:
    """By the checksums within them, where the result has noted any."""
    inputs = inputs_of(result)
    return bool(inputs.stamps) and has_other_frames(inputs, Path(stack), 0)


def carry_edits(earlier: Result, result: Result, stack: Source | None = None) -> Result:
    """Give a new result of the same stack the corrections and strokes of an earlier one.

    A warning counts those that have no place in it.
    """
    return with_edits_of(earlier, result, stack)[0]


def with_edits_of(earlier: Result, result: Result, stack: Source | None) -> tuple[Result, int]:
    """`carry_edits`, and how many edits had no place."""
    if not (earlier.corrections or earlier.strokes):
        return result, 0
    result = retouch(correct(result, []), [])
    corrections, strokes, lost = carried(earlier, result)
    result = retouch(correct(result, corrections), strokes, stack)
    if lost:
        warning = f"{lost} of the earlier corrections and strokes did not fit the new result."
        result = replace(result, remarks=[*result.remarks, warning])
    return result, lost


def update_result(result: Result, folder: PathLike, progress: Progress = silent) -> None:
    """Store a result's edits in the folder that it came from.

    Its table, cloud, report and exports follow. Files that the edits do not touch stay.

    Raises:
        InputError: Someone else has edited or replaced the stored result since this one was read.
    """
    from focusrange.io.results.store import amend_result

    amend_result(result, Path(folder), progress)


def _checked(edits: Iterable[Any], kind: Any) -> tuple[Any, ...]:
    """As they will be read back: with tuples for lists, and Python's numbers for NumPy's."""

    def plain(value: np.ndarray | np.generic) -> Any:
        return value.tolist()

    try:
        return msgspec.convert(msgspec.to_builtins([*edits], enc_hook=plain), tuple[kind, ...])
    except (msgspec.ValidationError, AttributeError) as error:
        raise InputError(f"That is no valid edit: {error}.") from None
