"""The one way in which hot loops are compiled."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _Cache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """numba's own first imports its whole compiler and SciPy, which takes 0.3 s."""
        rtsys.initialize(target_context)
        loaded = self._load_overload(sig, target_context)
        if loaded is None:
            _announce()
        return loaded


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    compiled = numba.njit(function, nogil=True, fastmath=True, error_model="numpy")
    compiled._cache = _Cache(function)
    return compiled


@cache
def _announce() -> None:
    print("Compiling for this processor. Only the first run waits for this.", file=sys.stderr)
