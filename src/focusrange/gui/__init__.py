"""The Qt viewer. It calls the same API as a user's script."""

import ctypes
import sys
from contextlib import suppress

# Windows keeps the first copy of a library that a process loads. PyQt5 brings a C++ runtime of
# 2020, with which newer device adapters and producers crash, so the system's has to come first.
if sys.platform == "win32":
    for _library in ("msvcp140", "msvcp140_1", "msvcp140_2", "concrt140"):
        with suppress(OSError):  # the system has none, and the viewer itself runs on PyQt5's
            ctypes.WinDLL(_library)
