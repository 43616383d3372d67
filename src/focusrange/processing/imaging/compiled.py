"""Hot loops that run as machine code, without the GIL.

One source runs in two ways, which differ only in rounding. The reference path is plain numba
(reference.py). The accelerator (machine_code.py) makes faster code, and loads it without importing
numba. So that its code needs nothing from numba when it runs, a loop keeps to these rules:

- Its arguments are C-contiguous arrays, numbers and tuples, and their annotations say which.
- An array that it writes overlaps no other argument, and no index is negative. That lets whole
  loops vectorise.
- It neither allocates nor raises. Working rows come from `scratch`.
- Its floats are float32, whether arguments, constants or literals. An integer widens them.
- The plain functions that it calls are compiled into it, under the same rules.
"""

from collections.abc import Callable, Iterator
from functools import wraps
from operator import index
from typing import Annotated, Any, get_args, get_origin

import numpy as np

from focusrange.processing.imaging import machine_code
from focusrange.processing.imaging.loops import ArgumentKind, ArrayKind, Loop

# An array's annotation gives its usual type and its dimensions. Other types compile on demand.
Vector = Annotated[np.ndarray, np.float32, 1]
Map = Annotated[np.ndarray, np.float32, 2]
Maps = Annotated[np.ndarray, np.float32, 3]
PerPixel = Annotated[float, np.float32, 1]
"""In a pointwise formula, a number for which a map is given."""


def kernel(function: Callable[..., None]) -> Callable[..., None]:
    """For a function that loops over arrays, and leaves what it finds in some of them."""
    return wraps(function)(_caller(function, 0))


def pointwise(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a formula on one pixel. It then takes maps of one shape, and gives a float32 map for each
    float that it returns."""
    outputs = len(get_args(function.__annotations__["return"])) or 1
    run = _caller(function, outputs)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        (shape,) = {given.shape for given in arguments if isinstance(given, np.ndarray)}
        maps = [np.empty(shape, np.float32) for _ in range(outputs)]
        run(*(one.ravel() if isinstance(one, np.ndarray) else one for one in (*arguments, *maps)))
        return maps if outputs > 1 else maps[0]

    return call


def scratch(shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
    """`np.empty` for a kernel: a few rows, and never within a loop."""
    return np.empty(shape, dtype)


def _caller(function: Any, outputs: int) -> Callable[..., None]:
    hints = [hint for name, hint in function.__annotations__.items() if name != "return"]
    usual = tuple(map(_kind, hints + [PerPixel] * outputs))
    machine_code.expect(Loop(function, usual, outputs))
    loops: dict[tuple[np.dtype, ...], Callable[..., None]] = {}

    def call(*arguments: Any) -> None:
        values: list[Any] = []
        types: list[np.dtype] = []
        _flatten(arguments, usual, values, types)
        if (key := tuple(types)) not in loops:
            loops[key] = _loaded(Loop(function, _retyped(usual, iter(types)), outputs))
        loops[key](*values)

    return call


def _loaded(loop: Loop) -> Callable[..., None]:
    if accelerated := machine_code.loaded(loop):
        return accelerated
    from focusrange.processing.imaging import reference

    return reference.loaded(loop)


def _kind(hint: Any) -> ArgumentKind:
    if get_origin(hint) is Annotated:
        return ArrayKind(np.dtype(hint.__metadata__[0]), hint.__metadata__[1])
    return tuple(map(_kind, get_args(hint))) or hint


def _flatten(arguments: Any, kinds: Any, values: list[Any], types: list[np.dtype]) -> None:
    """Collect the arguments with every tuple unpacked, and the arrays' types."""
    for given, kind in zip(arguments, kinds, strict=True):
        if type(kind) is ArrayKind:
            if given.ndim != kind.dimensions or not given.flags.c_contiguous:
                raise TypeError(f"Expected a C-contiguous array of {kind.dimensions} dimensions.")
            values.append(given)
            types.append(given.dtype)
        elif type(kind) is tuple:
            _flatten(given, kind, values, types)
        else:
            values.append(float(given) if kind is float else index(given))


def _retyped(kind: Any, types: Iterator[np.dtype]) -> Any:
    if type(kind) is ArrayKind:
        return kind._replace(dtype=next(types))
    return tuple(_retyped(item, types) for item in kind) if type(kind) is tuple else kind
