"""Kernels are compiled once, on either path, and later runs only load them."""

import os
import subprocess
import sys

import llvmlite
import numpy as np
import pytest

from focusrange.processing.imaging import machine_code
from focusrange.processing.imaging.grids import interpolated, running, weighted_quantile
from focusrange.processing.imaging.regions import region_sums
from focusrange.processing.intake.registration.resampling import sample_spline

IMPORTS = """
import numpy as np
from focusrange.processing.imaging.compiled import PerPixel, Vector, kernel, pointwise, scratch
"""
FORMULA = """
GAIN = {gain}

def scaled(value):
    return GAIN * value

@pointwise
def formula(value: PerPixel, offset: float) -> tuple[float, float]:
    return scaled(value) + offset, max(value, offset)
"""
RUN_FORMULA = """
values = np.frombuffer(np.float32([1, 3]).tobytes(), np.float32)  # read-only
print(*np.ravel(loops.formula(values, 2)), "numba" in sys.modules)
"""
PICK = """
@kernel
def pick(values: Vector, index: int, out: Vector) -> None:
    kept = scratch(1, np.float32)
    kept[0] = values[index]
    out[0] = kept[0]
"""
RUN_PICK = "out = np.float32([0]); loops.pick(np.float32([5, 6, 7])[1:], {index}, out); print(*out)"

needs_accelerator = pytest.mark.skipif(not machine_code.serves(), reason="it is not proven here")
on_both_paths = pytest.mark.parametrize("path", [pytest.param("1", marks=needs_accelerator), "0"])


def run(folder, source, script, path="1", **settings):
    (folder / "loops.py").write_text(IMPORTS + source)
    settings = {
        "NUMBA_CACHE_DIR": str(folder / "cache"),
        "PYTHONDONTWRITEBYTECODE": "1",
        "FOCUSRANGE_ACCELERATOR": path,
    } | settings
    command = [sys.executable, "-c", f"import sys, numpy as np, loops\n{script}"]
    return subprocess.run(
        command, cwd=folder, env=os.environ | settings, capture_output=True, text=True
    )


@on_both_paths
def test_a_loop_is_compiled_again_only_if_it_is_damaged_or_what_it_names_changes(tmp_path, path):
    def outcome(gain):
        done = run(tmp_path, FORMULA.format(gain=gain), RUN_FORMULA, path)
        return done.stdout, "Compiling" in done.stderr

    def state():
        return [(file, file.stat().st_mtime_ns) for file in tmp_path.glob("cache/*/*")]

    right = f"4.0 8.0 2.0 3.0 {path == '0'}\n"
    assert outcome(2.0) == (right, True)
    ((file, _),) = state()
    os.truncate(file, file.stat().st_size // 2)
    assert outcome(2.0) == (right, True)
    mended = state()
    assert outcome(2.0) == (right, False) and state() == mended
    assert outcome(5.0) == (f"7.0 17.0 2.0 3.0 {path == '0'}\n", True)


@needs_accelerator
def test_it_runs_with_no_place_to_keep_the_code_and_numba_adds_no_test_for_negatives(tmp_path):
    """compiler.py takes that test out of numba. If a new numba restores it, loops are slow."""
    (tmp_path / "cache").touch()
    assert run(tmp_path, PICK, RUN_PICK.format(index=-1)).stdout == "5.0\n"


def test_the_reference_path_checks_bounds_on_request_whatever_was_kept_without(tmp_path):
    assert (
        run(tmp_path, PICK, RUN_PICK.format(index=1), "0", NUMBA_BOUNDSCHECK="0").stdout == "7.0\n"
    )
    checked = run(tmp_path, PICK, RUN_PICK.format(index=2), "0", NUMBA_BOUNDSCHECK="1")
    assert "IndexError" in checked.stderr


def test_the_reference_path_runs_with_no_folder_to_write_in(tmp_path):
    script = "import tempfile; tempfile.tempdir = 'missing'\n" + RUN_PICK.format(index=1)
    assert run(tmp_path, PICK, script, "0").stdout == "7.0\n"


@needs_accelerator
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (PICK.replace("scratch(1,", "np.zeros(len(values),"), "pick may allocate or raise"),
        (PICK + "import os, sys\nif sys.argv != ['-c']: os.kill(os.getpid(), 9)", "no answer"),
        (PICK + "import sys\nsys.executable = 'missing'", " 2] "),  # no such file
    ],
    ids=["a kernel that allocates", "a killed compiler", "no Python to start"],
)
def test_the_reference_path_takes_over_when_the_accelerator_fails(tmp_path, fault, cause):
    done = run(tmp_path, fault, RUN_PICK.format(index=1))
    assert done.stdout == "7.0\n" and done.returncode == 0
    assert "The accelerator failed" in done.stderr and cause in done.stderr


@needs_accelerator
@pytest.mark.parametrize(
    "change",
    [
        (llvmlite, "__version__", "0.51.0"),
        (machine_code, "_processor", lambda: ("aarch64-unknown-linux-gnu", "", "")),
        (sys, "platform", "darwin"),
        (sys, "frozen", True),
    ],
)
def test_the_accelerator_serves_only_where_it_is_proven(monkeypatch, change):
    with monkeypatch.context() as changed:
        changed.setattr(*change, raising=False)
        assert not machine_code.serves()


@on_both_paths
def test_rows_that_outgrow_a_threads_stack_are_taken_and_given_back(tmp_path, path):
    source = """
@kernel
def mirror(values: Vector, out: Vector) -> None:
    wide, narrow = scratch((2, len(values)), np.float64), scratch(len(values), np.float32)
    for x in range(len(values)):
        wide[1, x] = narrow[x] = values[x]
    for x in range(len(values)):
        out[x] = wide[1, len(values) - 1 - x] + narrow[x]
"""
    script = """
import threading, tracemalloc

def work():
    for count in (10, 500_000):
        values, out = np.arange(count, dtype=np.float32), np.zeros(count, np.float32)
        if count > 10:
            tracemalloc.start()
        loops.mirror(values, out)
        print(out.min(), out.max(), tracemalloc.get_traced_memory()[0] < count)

threading.stack_size(2**20)
threading.Thread(target=work).start()
"""
    assert run(tmp_path, source, script, path).stdout == "9.0 9.0 True\n499999.0 499999.0 True\n"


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
