"""A kernel with the types of its arguments: the unit that is compiled, and kept on disk."""

import hashlib
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import numpy as np


class ArrayKind(NamedTuple):
    dtype: np.dtype
    dimensions: int


ArgumentKind = type | ArrayKind | tuple["ArgumentKind", ...]
"""Of an argument: `int`, `float`, an array's, or a tuple's kinds."""


class Loop(NamedTuple):
    """Once compiled, it takes its numbers and arrays one by one, with every tuple unpacked."""

    function: Any
    kinds: tuple[ArgumentKind, ...]
    outputs: int
    """The maps that a pointwise formula fills, which come last. 0 for any other kernel."""

    def name(self, *toolchain: object) -> str:
        """It changes with anything that the machine code follows from."""
        facts = toolchain, self.kinds, self.outputs, [*sources(self.function)]
        return f"{self.function.__name__}_{hashlib.sha256(repr(facts).encode()).hexdigest()[:24]}"


def unpacked(kind: Any) -> list[Any]:
    return [one for item in kind for one in unpacked(item)] if type(kind) is tuple else [kind]


def sources(function: Any, code: CodeType | None = None) -> Iterator[object]:
    """A function's own code, and what that names."""
    code = code or function.__code__
    yield code.co_code, code.co_names
    for value in (*code.co_consts, *map(function.__globals__.get, code.co_names)):
        if isinstance(value, FunctionType):
            yield from sources(value)
        elif isinstance(value, CodeType):
            yield from sources(function, value)
        elif isinstance(value, int | float | tuple | type | np.generic):
            yield value
