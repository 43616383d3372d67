"""The machine code of the hot loops: having it compiled, keeping it on disk, and loading it."""

import ctypes
import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np


class ArrayKind(NamedTuple):
    dtype: np.dtype
    dimensions: int


Kind = type | ArrayKind | tuple["Kind", ...]
"""Of an argument: `int`, `float`, an array's, or a tuple's kinds."""


class Loop(NamedTuple):
    """As a C function, it takes each number, and a pointer and a shape for each array."""

    function: Any
    kinds: tuple[Kind, ...]
    outputs: int
    """The maps that a pointwise formula fills, which come last. 0 for any other kernel."""


_expected: list[Loop] = []
_compiled: dict[Loop, bytes] = {}
_loaded: dict[Loop, Callable[..., None]] = {}
_loading = Lock()


def expect(loop: Loop) -> None:
    """Once any loop must be compiled, so are all those expected, on every core."""
    _expected.append(loop)


def loaded(loop: Loop) -> Callable[..., None]:
    if found := _loaded.get(loop):
        return found
    import llvmlite.binding as llvm

    with _loading:
        if loop not in _loaded:
            if _is_missing(loop):
                _compile(list(filter(_is_missing, dict.fromkeys([loop, *_expected]))))
            code = _compiled.get(loop) or (_folder() / _name(loop)).read_bytes()
            _loader().add_object_file(llvm.ObjectFileRef.from_data(code))
            _loader().finalize_object()
            address = _loader().get_function_address(_name(loop))
            _loaded[loop] = ctypes.CFUNCTYPE(None, *_c_types(loop.kinds))(address)
    return _loaded[loop]


def load_expected() -> None:
    """For a caller whose other threads have work meanwhile."""
    for loop in _expected:
        loaded(loop)


def code_generator() -> Any:
    """LLVM's, for this processor."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, cpu, features = _processor()
    return llvm.Target.from_triple(triple).create_target_machine(cpu, features, opt=3, jit=True)


def _c_types(kind: Any) -> list[Any]:
    if isinstance(kind, ArrayKind):
        return [ctypes.c_void_p] + [ctypes.c_ssize_t] * kind.dimensions
    if isinstance(kind, tuple):
        return [one for item in kind for one in _c_types(item)]
    return [ctypes.c_float if kind is float else ctypes.c_ssize_t]


def _is_missing(loop: Loop) -> bool:
    return loop not in _compiled and not (_folder() / _name(loop)).is_file()


def _compile(loops: list[Loop]) -> None:
    """In another process, so that neither numba's settings nor its memory stay in this one."""
    import pickle
    import subprocess

    _announce()
    loops.sort(key=lambda loop: -len(repr([*_sources(loop.function)])))  # the slowest first
    jobs = [
        (loop.function.__module__, loop.function.__name__, loop.kinds, loop.outputs, _name(loop))
        for loop in loops
    ]
    command = [sys.executable, "-P", "-m", f"{__package__}.compiler"]
    settings = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    settings |= {"NUMBA_OPT": "0", "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(command, input=pickle.dumps(jobs), capture_output=True, env=settings)
    if done.returncode:
        raise RuntimeError(f"Compiling failed:\n{done.stderr.decode(errors='replace')}")
    for loop, code in zip(loops, pickle.loads(done.stdout), strict=True):
        _compiled[loop] = code
        _keep(code, _folder() / _name(loop))


@cache
def _name(loop: Loop) -> str:
    """It changes with anything that the machine code follows from."""
    facts = _toolchain(), _processor(), loop.kinds, [*_sources(loop.function)]
    return f"{loop.function.__name__}_{hashlib.sha256(repr(facts).encode()).hexdigest()[:24]}"


def _sources(function: Any) -> Iterator[object]:
    """A function's own code, and what that names."""
    code = function.__code__
    yield code.co_code, [one for one in code.co_consts if not isinstance(one, str)], code.co_names
    for value in map(function.__globals__.get, code.co_names):
        if isinstance(value, FunctionType):
            yield from _sources(value)
        elif isinstance(value, int | float | tuple | type):
            yield value


@cache
def _toolchain() -> tuple[str, str]:
    import llvmlite

    compiler = Path(__file__).with_name("compiler.py").read_bytes()
    return llvmlite.__version__, hashlib.sha256(compiler).hexdigest()


@cache
def _processor() -> tuple[str, str, str]:
    import llvmlite.binding as llvm

    features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


@cache
def _loader() -> Any:
    import llvmlite.binding as llvm

    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), code_generator())


@cache
def _folder() -> Path:
    """Beside the package or, if that is read-only, in the user's cache."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen, "focusrange")
    if os.access(Path(__file__).parent, os.W_OK):
        return Path(__file__).with_name("__pycache__") / "kernels"
    from platformdirs import user_cache_path

    return user_cache_path("focusrange") / "kernels"


def _keep(code: bytes, path: Path) -> None:
    """Whole or not at all. Without a place for it, the next run compiles again."""
    partial = path.with_suffix(f".{os.getpid()}")
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(code)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)


@cache
def _announce() -> None:
    print("Compiling for this processor. Only the first run waits for this.", file=sys.stderr)
