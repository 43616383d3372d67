import ast
import inspect
import subprocess
import sys
import typing
from importlib import import_module

import pytest

import focusrange

FUNCTIONS = [name for name in focusrange.__all__ if name[0].islower()]


def imports_of(module):
    """Each name that a module imports from the package, for type checkers too, and its value."""
    return {
        alias.asname or alias.name: getattr(import_module(node.module), alias.name)
        for node in ast.walk(ast.parse(inspect.getsource(module)))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("focusrange.")
        for alias in node.names
        if hasattr(import_module(node.module), alias.name)
    }


def classes_in(hint):
    if isinstance(hint, type):
        yield hint
    for part in hint if isinstance(hint, list) else typing.get_args(hint):
        yield from classes_in(part)


def test_type_checkers_see_the_names_that_python_loads():
    loaded = {name: getattr(focusrange, name) for name in focusrange.__all__}
    assert imports_of(focusrange) == loaded


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_type_that_a_function_takes_or_returns_is_exported(name):
    function = inspect.unwrap(getattr(focusrange, name))
    hints = typing.get_type_hints(function, localns=imports_of(inspect.getmodule(function)))
    ours = {
        kind for kind in classes_in([*hints.values()]) if kind.__module__.startswith("focusrange")
    }
    assert {kind for kind in ours if getattr(focusrange, kind.__name__, None) is not kind} == set()


def test_importing_the_package_loads_nothing_else():
    loaded = "import sys, focusrange; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", loaded], text=True).split()
    assert [name for name in modules if name.startswith(("focusrange.", "numpy"))] == []
