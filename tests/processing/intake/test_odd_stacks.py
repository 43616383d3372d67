"""Stacks with nothing to register still give a picture, and long ones keep their checks."""

import numpy as np
import pytest

from focusrange import InputError
from focusrange.processing.fusion import frame_traits, fuse
from tests.processing.planes import COLUMNS, exposed, intake, plane, render, sweep

RNG = np.random.default_rng(0)
ODD = {
    "black": np.zeros((4, 40, 50), np.uint8),
    "white": np.full((4, 40, 50, 3), 255, np.uint8),
    "noise": RNG.integers(0, 255, (6, 70, 90), np.uint8),
    "tiny": RNG.integers(0, 255, (3, 16, 16), np.uint8),
    "a line": RNG.integers(0, 255, (5, 16, 700), np.uint8),
    "huge values": (1e9 * sweep()[::3]).astype(np.int32),
    "negative": -sweep()[::3],
    "one lit pixel": np.pad(
        np.arange(5, dtype=np.uint16)[:, None, None], [(0, 0), (30, 30), (30, 30)]
    ),
    "not a number": np.where(COLUMNS < 9, np.nan, sweep()[::3]),
}


@pytest.mark.parametrize("name", ODD)
def test_an_odd_stack_gives_a_picture_in_its_own_range(name):
    frames = ODD[name]
    taken = intake(list(frames))
    depth, focus = np.ones(frames.shape[1:3], np.float32), {k: float(k) for k in taken.chain.links}
    traits = frame_traits(taken.frames, taken.chain, focus)
    picture = fuse(taken.frames, taken.chain, traits, depth, focus)
    assert (picture.shape, picture.dtype) == (frames.shape[1:], frames.dtype)
    values = np.nan_to_num(frames).astype(float)
    assert np.abs(picture - values.mean()).max() <= 1.5 * np.ptp(values)


def test_a_long_sweep_is_accepted_and_one_that_turns_back_is_not():
    planes = [plane(45, 0), plane(15, 1, COLUMNS < 128)]
    lights = np.array([render(planes, k, blur_px=0.25)[32:160, 48:208] for k in range(60)])
    assert not intake(exposed(lights)).warnings
    with pytest.raises(InputError, match="back and forth"):
        intake(exposed([*lights, *lights[::-1]]))
