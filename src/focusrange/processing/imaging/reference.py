"""The reference path: a loop is compiled by `numba.njit`, in this process.

numba's own cache has no checksum, and misses a change to a constant or to a called function. So it
only ever sees a temporary folder, whose files are kept as one in code_cache.py.
"""

import os
import pickle
import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

import numba
import numpy as np

from focusrange.processing.imaging import code_cache
from focusrange.processing.imaging.loops import ArrayKind, Loop, sources, unpacked
from focusrange.processing.imaging.translation import OPTIONS, calling, translator

_for_numba = translator({})
_compiling = Lock()


def loaded(loop: Loop) -> Callable[..., None]:
    variants: dict[tuple[bool, ...], Any] = {}

    def call(*values: Any) -> None:
        # To numba, a read-only array is of another type.
        readonly = tuple(isinstance(one, np.ndarray) and not one.flags.writeable for one in values)
        if readonly not in variants:
            with _compiling:
                variants[readonly] = _compiled(loop, readonly)
        variants[readonly](*values)

    return call


@cache
def _compiled(loop: Loop, readonly: tuple[bool, ...]) -> Any:
    kinds = unpacked(loop.kinds)
    signature = tuple(map(_numba_type, kinds, readonly))
    taken = [f"p{n}" for n in range(len(kinds))]
    given = [
        f"{one}[n]" if loop.outputs and type(kind) is ArrayKind else one
        for one, kind in zip(taken, kinds, strict=True)
    ]
    body = calling(loop, given, f"len({taken[-1]})")
    toolchain = numba.__version__, numba.config.BOUNDSCHECK, OPTIONS, [*sources(translator)]
    name = loop.name(toolchain, body, readonly)
    source = f"def {name}({', '.join(taken)}):\n    {body}\n"

    def dispatcher(file: str, cached: bool) -> Any:
        names = {"__name__": __name__, "function": _for_numba(loop.function)}
        exec(compile(source, file, "exec"), names)
        return numba.njit(nogil=True, cache=cached, **OPTIONS)(names[name])

    try:
        with TemporaryDirectory(prefix="focusrange-", ignore_cleanup_errors=True) as folder:
            file = Path(folder, "loop.py")
            file.write_text(source, "utf-8")
            os.utime(file, (10**9, 10**9))  # older numbas tell a changed source by its time
            compiled = dispatcher(str(file), True)
            _load_or_compile(compiled, signature, name)
    except OSError:  # such as a full disk
        compiled = dispatcher("<loop>", False)
        compiled.compile(signature)
    compiled.disable_compile()  # from here on, numbers are converted to the signature's types
    return compiled


def _load_or_compile(dispatcher: Any, signature: tuple[Any, ...], name: str) -> None:
    folder, kept = Path(dispatcher.stats.cache_path), code_cache.read(name)
    try:
        if kept:
            for file, content in pickle.loads(kept).items():
                (folder / file).write_bytes(content)
        else:
            code_cache.announce_compiling()
        dispatcher.compile(signature)
        if not dispatcher.stats.cache_hits:  # it may have been kept for another processor
            files = {file.name: file.read_bytes() for file in folder.iterdir()}
            code_cache.write(name, pickle.dumps(files))
    finally:
        shutil.rmtree(folder, ignore_errors=True)  # it lies in NUMBA_CACHE_DIR, if that is set


def _numba_type(kind: Any, readonly: bool) -> Any:
    if type(kind) is ArrayKind:
        item = numba.from_dtype(kind.dtype)
        return numba.types.Array(item, kind.dimensions, "C", readonly=readonly)
    return numba.float32 if kind is float else numba.intp
