"""Settings of the whole process, which a command may make but a library must not."""

import ctypes
import gc
import os
import sys

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h


def tune_process() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin
    gc.set_threshold(50_000)  # or it walks every module again and again as they are imported
    if sys.platform == "linux":
        # Let all threads reuse freed arrays: fresh memory costs a quarter of a small stack's time,
        # and with a heap for each thread, the viewer's memory creeps up from scan to scan.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_ARENA_MAX, 1)
        mallopt(M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(M_TRIM_THRESHOLD, 256 * 2**20)
