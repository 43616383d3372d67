"""Settings of the whole process, which a command may make but a library must not."""

import ctypes
import gc
import mmap
import os
import sys

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -3, -4, -8  # glibc's malloc.h
HEAP_BYTES = 320 * 2**20


def tune_process() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin
    gc.set_threshold(50_000)  # or it walks every module again and again as they are imported
    sys.setswitchinterval(2e-4)  # a kernel's end, or a call from Qt, waits so long for the GIL
    if sys.platform == "linux":
        _tune_heap(ctypes.CDLL(None))


def _tune_heap(libc: ctypes.CDLL) -> None:
    """Fresh memory costs a quarter of a small stack's time. So all threads reuse the freed arrays
    of one heap, which also keeps the viewer's from creeping up, and that heap has huge pages."""
    libc.mallopt(M_ARENA_MAX, 1)
    libc.mallopt(M_MMAP_THRESHOLD, 32 * 2**20)
    libc.mallopt(M_TRIM_THRESHOLD, 2 * HEAP_BYTES)
    # One large block makes the heap grow. Its pages take no memory until they are used.
    libc.malloc.restype = ctypes.c_size_t
    libc.mallopt(M_MMAP_MAX, 0)
    start = libc.malloc(ctypes.c_size_t(HEAP_BYTES))
    libc.mallopt(M_MMAP_MAX, 2**16)
    page = ctypes.c_void_p(start - start % mmap.PAGESIZE)
    libc.madvise(page, ctypes.c_size_t(HEAP_BYTES if start else 0), mmap.MADV_HUGEPAGE)
    libc.free(ctypes.c_void_p(start))
