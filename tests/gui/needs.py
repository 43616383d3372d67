"""What the viewer's tests need of the machine. They skip without it, except in CI.

CI runs them under Xvfb with Qt's xcb platform. Elsewhere they run offscreen.
"""

import os
import subprocess
import sys
from functools import cache

import pytest

IN_CI = os.environ.get("FOCUSRANGE_CI") == "1"
PLATFORM = "xcb" if IN_CI and sys.platform == "linux" else "offscreen"


@cache
def _qt_starts():
    """Tried in another process, since Qt aborts where it cannot start."""
    trial = "from PyQt5.QtWidgets import QApplication; QApplication([])"
    environment = os.environ | {"QT_QPA_PLATFORM": PLATFORM}
    run = subprocess.run([sys.executable, "-c", trial], env=environment, capture_output=True)
    return run.returncode == 0


def require_qt():
    if not _qt_starts():
        reason = f"Qt cannot start on its {PLATFORM} platform: see docs/viewer.md"
        if IN_CI:
            pytest.fail(reason)
        pytest.skip(reason, allow_module_level=True)


needs_x11 = pytest.mark.skipif(PLATFORM != "xcb", reason="run: FOCUSRANGE_CI=1 xvfb-run pytest")
