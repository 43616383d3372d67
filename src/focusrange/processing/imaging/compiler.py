"""From kernels to machine code that stands alone. compiled.py states a kernel's rules.

machine_code.py runs this as a program. numba only translates here, with its own optimising off.
LLVM then optimises each kernel whole, knowing that its arrays do not overlap.
"""

import pickle
import re
import sys
from functools import cache, reduce
from importlib import import_module
from multiprocessing import Pool
from types import FunctionType
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython import slicing
from numba.extending import intrinsic, register_jitable
from numba.np.arrayobj import populate_array

from focusrange.processing.imaging.compiled import scratch
from focusrange.processing.imaging.machine_code import ArrayKind, Kind, code_generator
from focusrange.processing.imaging.threads import CORES

MOST_WORKERS = 6  # each takes 300 MB
LLVM_OPTIONS = (
    "-hoist-runtime-checks=false",  # or two rows of one array seem to overlap
    "-enable-load-pre=false",  # a pixel that is kept for the next one's sake stops vectorising
)
OPTIONS = {"fastmath": True, "error_model": "numpy"}


def main() -> None:
    jobs = pickle.load(sys.stdin.buffer)
    with Pool(min(CORES, MOST_WORKERS, len(jobs))) as workers:
        pickle.dump(workers.starmap(object_file, jobs, chunksize=1), sys.stdout.buffer)


def object_file(home: str, called: str, kinds: tuple[Kind, ...], outputs: int, name: str) -> bytes:
    """The kernel that is `called` so in the module `home`, as one C function of this `name`."""
    slicing.fix_index = lambda _, index, length: index  # a test for negatives stops vectorising
    for option in LLVM_OPTIONS:
        llvm.set_option("", option)
    function, machine = getattr(import_module(home), called).__wrapped__, code_generator()
    entry, signature = _entry(_for_numba(function), kinds, outputs)
    compiled = numba.cfunc(signature, **OPTIONS)(entry)
    text = re.sub(
        rf'@"?{re.escape(compiled.native_name)}"?(\(.*)',
        lambda head: f"@{name}" + head[1].replace("ptr ", "ptr noalias "),
        compiled.inspect_llvm().replace("noinline", "alwaysinline"),
    )
    module = llvm.parse_assembly(text)
    for part in (*module.functions, *module.global_variables):
        if not part.is_declaration and part.name != name:
            part.linkage = "internal"
            if part.is_function:
                part.add_function_attribute("alwaysinline")
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_interleaving = False  # rows are short, so most of each would be left over
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    calls = {part.name for part in module.functions if not part.name.startswith("llvm.")} - {name}
    if calls:
        raise TypeError(f"{function.__name__} may allocate or raise: it calls {sorted(calls)}.")
    return machine.emit_object(module)


@cache
def _for_numba(function: Any) -> Any:
    """With float32 for its floats, and the same done to the functions that it calls."""

    def translated(value: Any) -> Any:
        if isinstance(value, FunctionType):
            return _on_stack if value is scratch else _for_numba(value)
        if type(value) is tuple:
            return tuple(map(translated, value))
        return np.float32(value) if isinstance(value, float) else value

    code, known = function.__code__, function.__globals__
    names = {name: translated(known[name]) for name in code.co_names if name in known}
    copy = FunctionType(
        code.replace(co_consts=translated(code.co_consts)), known | EXTREMES | names
    )
    return register_jitable(**OPTIONS, no_cfunc_wrapper=True)(copy)


def _entry(function: Any, kinds: Any, outputs: int) -> tuple[Any, Any]:
    """A function of pointers and numbers that calls a kernel, and its signature."""
    taken: list[Any] = []

    def take(kind: Any) -> str:
        taken.append(kind)
        return f"p{len(taken) - 1}"

    def rebuilt(kind: Any) -> str:
        if isinstance(kind, type):
            return take(types.float32 if kind is float else types.intp)
        if isinstance(kind, ArrayKind):
            pointer = take(types.CPointer(numba.from_dtype(kind.dtype)))
            sides = rebuilt((int,) * kind.dimensions)
            return f"{pointer}[n]" if outputs else f"carray({pointer}, {sides})"
        return "(" + "".join(f"{rebuilt(item)}, " for item in kind) + ")"

    given = [rebuilt(kind) for kind in kinds]
    if outputs:  # the last number taken is the length of the last map
        results, given = ", ".join(given[-outputs:]), given[:-outputs]
        body = f"for n in range(p{len(taken) - 1}): {results} = function({', '.join(given)})"
    else:
        body = f"function({', '.join(given)})"
    names = {"function": function, "carray": numba.carray}
    exec(f"def entry({', '.join(f'p{n}' for n in range(len(taken)))}):\n {body}", names)
    return names["entry"], types.void(*taken)


@intrinsic
def _on_stack(_: Any, shape: Any, dtype: Any) -> Any:
    """`scratch`, as numba sees it."""
    several = isinstance(shape, types.BaseTuple)
    kind = types.Array(dtype.dtype, len(shape) if several else 1, "C")

    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        sides = cgutils.unpack_tuple(builder, arguments[0]) if several else [arguments[0]]
        item, array = context.get_data_type(kind.dtype), context.make_array(kind)(context, builder)
        strides = [context.get_constant(types.intp, context.get_abi_sizeof(item))]
        for side in sides[:0:-1]:
            strides.insert(0, builder.mul(strides[0], side))
        data = builder.alloca(item, reduce(builder.mul, sides))
        data.align = 64
        populate_array(array, data, sides, strides, strides[-1], meminfo=None)
        return array._getvalue()

    return kind(shape, dtype), lower


def _extreme(name: str) -> Any:
    """`min` or `max` of two numbers, as one instruction. numba's own branch, and in a vector they
    become masked stores, which are slow on AMD."""

    @intrinsic
    def extreme(typing: Any, first: Any, second: Any) -> Any:
        kind = types.unliteral(typing.unify_types(first, second))

        def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            real, item = isinstance(kind, types.Float), context.get_value_type(kind)
            called = f"llvm.{name}num" if real else f"llvm.{'s' if kind.signed else 'u'}{name}"
            both = ir.FunctionType(item, [item, item])
            instruction = builder.module.declare_intrinsic(called, [item], both)
            return builder.call(instruction, arguments, fastmath=["fast"] * real)

        return kind(kind, kind), lower

    return extreme


EXTREMES = {name: _extreme(name) for name in ("min", "max")}

if __name__ == "__main__":
    main()
