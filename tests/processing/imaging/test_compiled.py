"""Kernels are compiled once, in another process, and later runs only load them."""

import os
import subprocess
import sys

import numpy as np
import pytest

from focusrange.processing.imaging.grids import interpolated, running, weighted_quantile
from focusrange.processing.imaging.regions import region_sums
from focusrange.processing.intake.resampling import sample_spline

LOOPS = """
import numpy as np
from focusrange.processing.imaging.compiled import Line, Pixel, kernel, pointwise, scratch

GAIN = {gain}

def scaled(value):
    return GAIN * value

@pointwise
def formula(value: Pixel, offset: float) -> tuple[float, float]:
    return scaled(value) + offset, max(value, offset)
"""
RUN = """
import sys, numpy as np, loops
print(*np.ravel(loops.formula(np.float32([1, 3]), 2)), "numba" in sys.modules)
"""


def run(folder, source, script=RUN, cache="cache"):
    (folder / "loops.py").write_text(source)
    settings = os.environ | {"NUMBA_CACHE_DIR": str(folder / cache), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-c", script]
    return subprocess.run(command, cwd=folder, env=settings, capture_output=True, text=True)


def test_a_loop_is_compiled_once_and_again_when_what_it_names_changes(tmp_path):
    first, second, changed = (run(tmp_path, LOOPS.format(gain=gain)) for gain in (2.0, 2.0, 5.0))
    assert first.stdout == second.stdout == "4.0 8.0 2.0 3.0 False\n"
    assert "Compiling" in first.stderr and not second.stderr
    assert changed.stdout == "7.0 17.0 2.0 3.0 False\n"


def test_it_runs_with_no_place_to_keep_the_code_and_numba_adds_no_test_for_negatives(tmp_path):
    """compiler.py takes that test out of numba. If a new numba restores it, loops are slow."""
    (tmp_path / "file").touch()
    source = LOOPS.format(gain=1.0) + (
        "@kernel\ndef pick(values: Line, index: int, out: Line) -> None:\n"
        "    kept = scratch(1, np.float32)\n    kept[0] = values[index]\n    out[0] = kept[0]\n"
    )
    script = (
        "import numpy as np, loops\nout = np.float32([0])\n"
        "loops.pick(np.float32([5, 6, 7])[1:], -1, out)\nprint(out[0])"
    )
    assert run(tmp_path, source, script, "file").stdout == "5.0\n"


def test_a_kernel_that_allocates_is_refused(tmp_path):
    source = LOOPS.partition("GAIN")[0] + (
        "@kernel\ndef fill(out: Line) -> None:\n    out[0] = np.zeros(len(out))[0]\n"
    )
    script = "import numpy as np, loops\nloops.fill(np.float32([1]))"
    assert "fill may allocate or raise" in run(tmp_path, source, script).stderr


def test_an_array_with_gaps_is_refused():
    planes = np.zeros((1, 8, 8), np.float32)
    with pytest.raises(TypeError, match="contiguous"):
        sample_spline(planes[..., ::2], np.ones((2, 2, 3)), (8, 4), (0, 0), 1, planes)


@pytest.mark.parametrize("seed", range(3))
def test_the_faster_forms_agree_with_numpy(seed):
    random = np.random.default_rng(seed)
    values, weights = random.uniform(0, 10, (2, 9, 13)).astype(np.float32)
    knots, heights = np.sort(random.uniform(1, 9, 6)), random.normal(size=6)
    expected = np.interp(values, knots, heights)
    np.testing.assert_allclose(interpolated(values, knots, heights), expected, atol=1e-3)
    np.testing.assert_array_equal(running(np.minimum, values), np.minimum.accumulate(values))
    flat, labels = (values.ravel(), weights.ravel()), random.integers(0, 4, values.shape)
    expected = np.quantile(flat[0], 0.8, weights=flat[1], method="inverted_cdf")
    assert weighted_quantile(*flat, 0.8) == expected
    sums = [np.bincount(labels.ravel(), part, 5) for part in (None, flat[0])]
    np.testing.assert_allclose(region_sums(labels, values, 5), sums)
