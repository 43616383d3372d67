"""A trial run during a sweep, which readies the code and the memory that processing needs."""

import tempfile
from functools import cache

import cv2
import numpy as np

from focusrange.processing.imaging.threads import submit

WORKING_BYTES, BLOCK_BYTES = 288 * 2**20, 16 * 2**20  # what the smallest real sweep needs


@cache
def rehearse() -> None:
    """Return at once. A fault is left for the real run to report."""
    submit(_process_a_tiny_stack)


def _process_a_tiny_stack() -> None:
    from focusrange.api.process import process

    texture = np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)
    frames = [cv2.GaussianBlur(texture, (0, 0), 0.5 + abs(index - 2)) for index in range(5)]
    with tempfile.TemporaryDirectory() as folder:
        process(frames, folder)
    # The first use of fresh memory is slow. A command's heap keeps this for the real run.
    blocks = [np.ones(BLOCK_BYTES, np.uint8) for _ in range(WORKING_BYTES // BLOCK_BYTES)]
    blocks.clear()
