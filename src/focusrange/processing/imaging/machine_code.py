"""The accelerator: it has the loops compiled by compiler.py, and loads them without numba.

compiler.py builds on numba's internals. So it serves only where it has been proven, and whatever it
fails at is left to the reference path.
"""

import ctypes
import hashlib
import os
import sys
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from focusrange.processing.imaging import code_cache
from focusrange.processing.imaging.loops import ArrayKind, Loop, sources, unpacked
from focusrange.processing.imaging.threads import CORES

PROVEN_NUMBA, PROVEN_LLVMLITE = "0.68.", "0.50."  # each numba asks for an llvmlite of its own
PROVEN_SYSTEMS = {("linux", "x86_64"), ("win32", "x86_64")}
MOST_COMPILERS = 6  # each takes 300 MB
HEAP = {"take_memory": "PyMem_RawMalloc", "free_memory": "PyMem_RawFree"}
"""All that the machine code calls. Neither needs the GIL."""

_expected: list[Loop] = []
_code: dict[Loop, bytes | str] = {}  # an object file, or why there is none
_loaded: dict[Loop, Callable[..., None] | None] = {}
_loading = Lock()


def expect(loop: Loop) -> None:
    """Once any loop must be compiled, so are all those expected, on every core."""
    _expected.append(loop)


def loaded(loop: Loop) -> Callable[..., None] | None:
    """None if the reference path is to run it."""
    if loop in _loaded:
        return _loaded[loop]
    with _loading:
        if loop not in _loaded:
            try:
                _loaded[loop] = _load(loop) if serves() else None
            except Exception as error:
                _warn(str(error))
                _loaded[loop] = None
    return _loaded[loop]


def load_expected() -> None:
    """For a caller whose other threads have work meanwhile."""
    for loop in _expected:
        loaded(loop)


def serves() -> bool:
    """The version of llvmlite stands for that of numba, which is slow to import."""
    if os.environ.get("FOCUSRANGE_ACCELERATOR") == "0" or getattr(sys, "frozen", False):
        return False
    import llvmlite

    return (
        llvmlite.__version__.startswith(PROVEN_LLVMLITE)
        and (sys.platform, _processor()[0].partition("-")[0]) in PROVEN_SYSTEMS
    )


def code_generator() -> Any:
    """LLVM's, for this processor."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, cpu, features = _processor()
    return llvm.Target.from_triple(triple).create_target_machine(cpu, features, opt=3, jit=True)


def _load(loop: Loop) -> Callable[..., None]:
    """As a C function, a loop takes each number, and a pointer and a shape for each array."""
    import llvmlite.binding as llvm

    if _is_missing(loop):
        _compile(list(filter(_is_missing, dict.fromkeys([loop, *_expected]))))
    if isinstance(code := _code[loop], str):
        raise RuntimeError(code)
    _loader().add_object_file(llvm.ObjectFileRef.from_data(code))
    _loader().finalize_object()
    if not (address := _loader().get_function_address(_name(loop))):
        raise RuntimeError("its code did not load")
    c_types = [one for kind in unpacked(loop.kinds) for one in _c_types(kind)]
    function = ctypes.CFUNCTYPE(None, *c_types)(address)

    def call(*values: Any) -> None:
        plain: list[Any] = []
        for value in values:
            plain += (value.ctypes.data, *value.shape) if isinstance(value, np.ndarray) else [value]
        function(*plain)

    return call


def _c_types(kind: Any) -> list[Any]:
    if type(kind) is ArrayKind:
        return [ctypes.c_void_p] + [ctypes.c_ssize_t] * kind.dimensions
    return [ctypes.c_float if kind is float else ctypes.c_ssize_t]


def _is_missing(loop: Loop) -> bool:
    if loop not in _code and (code := code_cache.read(_name(loop))):
        _code[loop] = code
    return loop not in _code


def _compile(loops: list[Loop]) -> None:
    """In other processes, so that neither numba's settings nor its memory stay in this one. Each
    has its share from the start and waits for no other, so the death of one holds nothing up."""
    import pickle
    from subprocess import DEVNULL, PIPE, Popen

    code_cache.announce_compiling()
    loops.sort(key=lambda loop: len(repr([*sources(loop.function)])))  # for even shares
    count = min(CORES, MOST_COMPILERS, len(loops))
    shares = [loops[first::count] for first in range(count)]
    command = [sys.executable, "-P", "-m", f"{__package__}.compiler"]
    settings = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    settings |= {"NUMBA_OPT": "0", "PYTHONPATH": os.pathsep.join(sys.path)}
    answers: dict[Loop, bytes | str] = dict.fromkeys(loops, "its compiler gave no answer")
    with ExitStack() as running:
        compilers: list[Any] = []
        for _ in shares:
            compiler = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=settings)
            compilers.append(running.enter_context(compiler))
            running.callback(compiler.kill)
        for started, share in zip(compilers, shares, strict=True):
            with suppress(OSError), started.stdin as jobs:
                pickle.dump([_job(loop) for loop in share], jobs)
        for started, share in zip(compilers, shares, strict=True):
            with suppress(EOFError, pickle.UnpicklingError):
                answers.update(zip(share, pickle.load(started.stdout), strict=True))
    _code.update(answers)
    for loop, code in answers.items():
        if isinstance(code, bytes):
            code_cache.write(_name(loop), code)


def _job(loop: Loop) -> tuple[Any, ...]:
    return loop.function.__module__, loop.function.__name__, loop.kinds, loop.outputs, _name(loop)


@cache
def _warn(cause: str) -> None:
    """Once for each cause. In the tests, it is an error."""
    message = f"The accelerator failed ({cause}). The work goes on without it, more slowly."
    warnings.warn(message, RuntimeWarning, stacklevel=1)


@cache
def _name(loop: Loop) -> str:
    return loop.name(_toolchain(), _processor())


@cache
def _toolchain() -> tuple[str, str]:
    import llvmlite

    files = (Path(__file__).with_name(name) for name in ("compiler.py", "translation.py"))
    return llvmlite.__version__, hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


@cache
def _processor() -> tuple[str, str, str]:
    import llvmlite.binding as llvm

    features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


@cache
def _loader() -> Any:
    import llvmlite.binding as llvm

    for name, function in HEAP.items():
        llvm.add_symbol(name, ctypes.cast(ctypes.pythonapi[function], ctypes.c_void_p).value)
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), code_generator())
