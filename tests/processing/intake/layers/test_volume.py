"""A strip of the layers is the same as those rows of the whole."""

import cv2
import numpy as np
import pytest

import focusrange
from focusrange.processing.intake.frame_cache import FrameCache
from focusrange.processing.intake.layers.volume import Volume
from focusrange.processing.intake.registration.link import Link


@pytest.mark.parametrize(("dtype", "factor"), [(np.uint8, 1), (np.uint16, 2)])
def test_a_strip_holds_the_rows_of_the_whole(dtype, factor):
    random = np.random.default_rng(0)
    noise = random.uniform(0, np.iinfo(dtype).max, (4, 1301, 150, 3)).astype(np.float32)
    frames = FrameCache(focusrange.open_stack([cv2.blur(n, (3, 3)).astype(dtype) for n in noise]))
    links = [
        Link(np.array([[1.02, 0.01, -3], [-0.01, 1.02, 19.3 * (k - 2)], [0, 0, 1]]), 1 + k / 10)
        for k in range(4)
    ]
    groups = [{0: links[0]}, {1: links[1], 2: links[2]}, {3: links[3]}]
    whole, strips = (Volume(frames, groups, factor, budget) for budget in (np.inf, 1))
    assert strips.room < whole.room
    assert np.abs(strips.sample.astype(int) - whole.sample).max() <= 1
    for top in (0, 300, (whole.room - 200) // 2 * 2):
        strips.hold(slice(top, min(top + 202, whole.room)))
        for part, full, scale in (strips.codes, whole.codes, 1), (strips.chroma, whole.chroma, 2):
            expected = full[..., top // scale : (top + 202) // scale, :].astype(int)
            assert np.abs(part[..., : expected.shape[-2], :] - expected).max() <= 1
