"""A kernel as numba is given it, by the reference path and by the accelerator alike."""

from collections.abc import Callable, Iterator
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np
from numba.extending import register_jitable

from focusrange.processing.imaging.loops import Loop

OPTIONS = {"fastmath": True, "error_model": "numpy"}


def translator(substitutes: dict[str, Any], **options: Any) -> Callable[[Any], Any]:
    """It makes a function's floats float32, and lets compiled code call it. The same is done to the
    functions that it calls, unless their names have `substitutes`."""

    @cache
    def for_numba(function: Any) -> Any:
        code, known = function.__code__, function.__globals__
        names = {name: translated(known[name]) for name in code.co_names if name in known}
        code = code.replace(co_consts=translated(code.co_consts))
        copy = FunctionType(code, known | names | substitutes)
        return register_jitable(**OPTIONS, **options)(copy)

    def translated(value: Any) -> Any:
        if isinstance(value, FunctionType):
            return for_numba(value)
        if type(value) is tuple:
            return tuple(map(translated, value))
        return np.float32(value) if isinstance(value, float) else value

    return for_numba


def calling(loop: Loop, unpacked: list[str], pixels: str) -> str:
    """The line of Python that runs a loop as `function`, given an expression for each of its
    `unpacked` arguments. A pointwise formula runs on so many `pixels`, whose index is `n`."""

    def packed(kind: Any, given: Iterator[str]) -> str:
        if type(kind) is tuple:
            return "(" + "".join(f"{packed(item, given)}, " for item in kind) + ")"
        return next(given)

    remaining = iter(unpacked)
    inputs = packed(loop.kinds[: len(loop.kinds) - loop.outputs], remaining)
    if loop.outputs:
        return f"for n in range({pixels}): {', '.join(remaining)} = function{inputs}"
    return f"function{inputs}"
