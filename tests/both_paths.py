"""A plugin, `-p tests.both_paths`: kernels run on the reference path, with bounds checks. In each
test, a loop's first calls are also tried on the accelerator, which must agree."""

import os
from collections import Counter

import numpy as np
import pytest

os.environ["NUMBA_BOUNDSCHECK"] = "1"

from numba.cpython import slicing

from focusrange.processing.imaging import compiled, machine_code, reference

COMPARED_CALLS = 2
TOLERANCE = 1e-3  # of a value, plus its array's mean. Rounding reaches a tenth of this
TIPPED = 1e-4  # the share of values that rounding may tip over a threshold

_calls, _reached = Counter(), set()


def pytest_configure():
    slicing.fix_index = lambda _, index, length: index  # so a negative one is out of bounds too
    compiled._loaded = _on_both_paths


@pytest.fixture(autouse=True)
def _compare_anew():
    _calls.clear()


@pytest.fixture(autouse=True, scope="session")
def _every_kernel_is_reached_in_ci():
    yield
    if os.environ.get("FOCUSRANGE_CI") == "1":
        missed = [one.function for one in machine_code._expected if one.function not in _reached]
        assert not missed, "Add a test that runs these to the list in .ci/run."


def _on_both_paths(loop):
    checked, accelerated = reference.loaded(loop), machine_code.loaded(loop)
    _reached.add(loop.function)

    def call(*values):
        _calls[loop] += 1
        if accelerated and _calls[loop] <= COMPARED_CALLS:
            before = _copies(values)  # other threads may be writing other parts of these
            expected, found = _copies(before), _copies(before)
            checked(*expected)
            accelerated(*found)
            for arrays in zip(before, expected, found, strict=True):
                if isinstance(arrays[0], np.ndarray):
                    assert _agree(*arrays), f"The two paths differ in {loop.function.__name__}."
        checked(*values)

    return call


def _copies(values):
    return [np.array(one) if isinstance(one, np.ndarray) else one for one in values]


def _agree(*arrays):
    """Where either has written. Integers may differ by one, since some are rounded floats."""
    before, first, second = (one.view(f"u{one.itemsize}") for one in arrays)
    if np.array_equal(first, second):
        return True
    written = (first != before) | (second != before)
    with np.errstate(all="ignore"):  # working memory may hold anything
        expected, found = (one[written].astype(float) for one in arrays[1:])
        sizes = np.abs(expected[np.isfinite(expected)])
        rounding = 1 if arrays[0].dtype.kind in "iu" else TOLERANCE * sizes.sum() / len(sizes)
        close = np.isclose(found, expected, TOLERANCE, rounding, equal_nan=True)
    return np.mean(~close) <= TIPPED
