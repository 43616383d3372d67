from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from focusrange import open_stack
from focusrange.io.stacks import photo, spool
from focusrange.processing.intake import frame_cache

FRAMES = np.random.default_rng(0).integers(0, 256, (4, 64, 80), np.uint8)


@pytest.fixture
def decodings(tmp_path, monkeypatch):
    """Of each frame of a slow format, in reading a stack three times on several threads."""
    for index, frame in enumerate(FRAMES):
        lossless = [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000]
        cv2.imwrite(tmp_path / f"{index}.jp2", frame, lossless)
    counts, decode = Counter(), photo.decode
    monkeypatch.setattr(photo, "decode", lambda path: (counts.update([path]), decode(path))[1])

    def count():
        stack, order = open_stack(tmp_path), [0, 0, 2, 1, 3, 3, 2, 1, 0, 1, 2, 3]
        counts.clear()
        with ThreadPoolExecutor(3) as pool:
            assert np.array_equal([*pool.map(stack.read, order)], FRAMES[order])
        return set(counts.values())

    return count


def test_slow_frames_are_spooled_only_if_memory_cannot_hold_them(decodings, monkeypatch):
    assert decodings() == {3}
    monkeypatch.setattr(frame_cache, "BUDGET_BYTES", FRAMES.nbytes - 1)
    assert decodings() == {1}


def test_without_room_on_the_disk_they_are_decoded_again(decodings, monkeypatch):
    def write_to_full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(frame_cache, "BUDGET_BYTES", 0)
    with monkeypatch.context() as tight:
        tight.setattr(spool, "free_bytes", lambda: FRAMES.nbytes)
        assert decodings() == {3}
    monkeypatch.setattr(spool.Spool, "write", write_to_full_disk)
    assert decodings() == {3}
