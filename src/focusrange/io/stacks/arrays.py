"""A stack that is already in memory."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from focusrange.errors import InputError
from focusrange.io.stacks.header import Header, as_shown, check_alike
from focusrange.io.stacks.limits import check_stack
from focusrange.io.stacks.values import usable
from focusrange.processing.stack import Stack


def open_arrays(arrays: Iterable[ArrayLike]) -> Stack:
    frames = [np.asarray(array) for array in arrays]
    names = [f"frame {index}" for index in range(len(frames))]
    for name, frame in zip(names, frames, strict=True):
        is_picture = frame.ndim == 2 or (frame.ndim == 3 and frame.shape[2] in (1, 3, 4))
        if not is_picture or frame.dtype.kind not in "buif":
            raise InputError(
                f"{name} has the shape {frame.shape} and the type {frame.dtype}. "
                "Give numbers as (rows, columns), or as (rows, columns, 3) for RGB."
            )
    check_stack("The list of arrays", len(frames), frames[0].shape[:2] if frames else None)
    check_alike(
        names, [Header(f.shape[:2], np.atleast_3d(f).shape[2], f.dtype.name) for f in frames]
    )
    return Stack(
        "arrays", names, frames[0].shape[:2], lambda k: usable(names[k], as_shown(frames[k]))
    )
