"""The GenICam driver's trigger and pixel formats on Basler's camera emulator."""

import json
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

ALONE = ["unshare", "--net", "--map-root-user"]


def test_every_opening_gets_a_frame_for_each_trigger_in_its_true_colour(tmp_path):
    if not find_spec("pypylon"):
        pytest.skip("needs pypylon")
    if not shutil.which("unshare") or subprocess.run([*ALONE, "true"]).returncode:
        pytest.skip("needs a network namespace")
    script = [sys.executable, "-m", "tests.rig.cameras.pylon_emulator", tmp_path]
    seen = json.loads(subprocess.check_output([*ALONE, *script], cwd=Path(__file__).parents[3]))
    assert len(seen) == 24
    for name, bit_depth, colour, triggers in seen:
        assert str(bit_depth) in name and triggers == 3
        assert colour == pytest.approx([123] if "Mono" in name else [200, 100, 40], abs=8)
