"""The accelerator's compiler: from kernels to machine code that stands alone.

machine_code.py runs this as a program. numba only translates here, with its own optimising off.
LLVM then optimises each kernel whole, knowing that its arrays do not overlap.
"""

import pickle
import re
import signal
import sys
from functools import reduce
from importlib import import_module
from typing import Any

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython import slicing
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from focusrange.processing.imaging.loops import ArgumentKind, ArrayKind, Loop, unpacked
from focusrange.processing.imaging.machine_code import PROVEN_NUMBA, code_generator
from focusrange.processing.imaging.translation import OPTIONS, calling, translator

LLVM_OPTIONS = (
    "-hoist-runtime-checks=false",  # or two rows of one array seem to overlap
    "-enable-load-pre=false",  # a pixel that is kept for the next one's sake stops vectorising
)

# In LLVM's assembly: scratch whose size varies, and what `_large_scratch_on_heap` puts for it.
SCRATCH = re.compile(r"(?m)^ *(?P<name>%\S+) = alloca (?P<item>\w+), i64 (?P<count>%\S+), .*")
AT_START = "\n  %held.{n} = alloca ptr\n  store ptr null, ptr %held.{n}"
IN_ITS_PLACE = """
  %end.{n} = getelementptr {item}, ptr null, i64 {count}
  %bytes.{n} = ptrtoint ptr %end.{n} to i64
  %heap.{n} = call ptr @on_heap_if_large(i64 %bytes.{n}, ptr %held.{n})
  %stays.{n} = icmp eq ptr %heap.{n}, null
  %stacked.{n} = select i1 %stays.{n}, i64 %bytes.{n}, i64 0
  %stack.{n} = alloca i8, i64 %stacked.{n}, align 64
  {name} = select i1 %stays.{n}, ptr %stack.{n}, ptr %heap.{n}
"""
AT_END = "  %used.{n} = load ptr, ptr %held.{n}\n  call void @free_memory(ptr %used.{n})\n"
HELPERS = """
declare ptr @take_memory(i64)
declare void @free_memory(ptr)

define internal ptr @on_heap_if_large(i64 %bytes, ptr %held) {
  %large = icmp ugt i64 %bytes, 32768
  br i1 %large, label %take, label %leave
take:
  %padded = add i64 %bytes, 63
  %block = call ptr @take_memory(i64 %padded)
  store ptr %block, ptr %held
  %past = getelementptr i8, ptr %block, i64 63
  %aligned = call ptr @llvm.ptrmask.p0.i64(ptr %past, i64 -64)
  ret ptr %aligned
leave:
  ret ptr null
}
"""


def main() -> None:
    """Each job is answered by its object file, or by why there is none."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller gets Ctrl-C too, and decides
    answers: list[bytes | str] = []
    for job in pickle.load(sys.stdin.buffer):
        try:
            answers.append(object_file(*job))
        except Exception as error:
            answers.append(str(error))
    pickle.dump(answers, sys.stdout.buffer)


def object_file(
    home: str, called: str, kinds: tuple[ArgumentKind, ...], outputs: int, name: str
) -> bytes:
    """The kernel that is `called` so in the module `home`, as one C function of this `name`."""
    if not numba.__version__.startswith(PROVEN_NUMBA):
        raise RuntimeError(f"it is not proven with numba {numba.__version__}")
    slicing.fix_index = lambda _, index, length: index  # a test for negatives stops vectorising
    for option in LLVM_OPTIONS:
        llvm.set_option("", option)
    function, machine = getattr(import_module(home), called).__wrapped__, code_generator()
    entry, signature = _entry(Loop(function, kinds, outputs))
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
        raise TypeError(f"{function.__name__} may allocate or raise: it calls {sorted(calls)}")
    return machine.emit_object(_large_scratch_on_heap(module))


def _large_scratch_on_heap(module: Any) -> Any:
    """A wide frame's rows would overflow a thread's stack. They move only after optimising, because
    LLVM makes its best code for the stack. Small ones stay, since they would fragment the heap."""
    text = str(module)
    for n, found in enumerate(SCRATCH.finditer(text)):
        text = re.sub(r"(?m)^define .*\n\S+:", r"\g<0>" + AT_START.format(n=n), text)
        text = text.replace(found[0], IN_ITS_PLACE.format(n=n, **found.groupdict()))
        text = text.replace("  ret ", AT_END.format(n=n) + "  ret ")
    moved = llvm.parse_assembly(text + HELPERS)
    moved.verify()
    return moved


def _entry(loop: Loop) -> tuple[Any, Any]:
    """A function of pointers and numbers that calls a kernel, and its signature."""
    taken: list[Any] = []

    def take(kind: Any) -> str:
        taken.append(kind)
        return f"p{len(taken) - 1}"

    def rebuilt(kind: Any) -> str:
        if type(kind) is not ArrayKind:
            return take(types.float32 if kind is float else types.intp)
        pointer = take(types.CPointer(numba.from_dtype(kind.dtype)))
        sides = "".join(f"{take(types.intp)}, " for _ in range(kind.dimensions))
        return f"{pointer}[n]" if loop.outputs else f"carray({pointer}, ({sides}))"

    given = [rebuilt(kind) for kind in unpacked(loop.kinds)]
    body = calling(loop, given, f"p{len(taken) - 1}")  # the length of the last map
    names = {"function": _for_numba(loop.function), "carray": numba.carray}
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


_for_numba = translator(
    {"scratch": _on_stack, "min": _extreme("min"), "max": _extreme("max")}, no_cfunc_wrapper=True
)

if __name__ == "__main__":
    main()
