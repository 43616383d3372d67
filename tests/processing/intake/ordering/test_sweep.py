"""The frames must be one sweep, in order, of one subject. Its direction shows at its outlines."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest

import focusrange
from benchmarks import printed
from focusrange import InputError
from focusrange.processing.geometry import Geometry
from focusrange.processing.intake.frame_cache import FrameCache
from focusrange.processing.intake.stage import take_in
from focusrange.processing.settings import Settings
from tests.processing.default import reliefs
from tests.processing.planes import (
    COLUMNS,
    FRAMES,
    ROWS,
    SHAPE,
    Plane,
    exposed,
    intake,
    plane,
    render,
    sweep,
)

STEPS = Geometry.from_step(SHAPE, FRAMES, 0.1)
SPACING = msgspec.structs.replace(STEPS, direction_open=True)


def strips(depths, along=COLUMNS):
    """A staircase of planes across the picture."""
    edges = np.linspace(0, along.max(), len(depths) + 1)
    return [plane(depth, 0, along >= edge) for depth, edge in zip(depths, edges, strict=False)]


@pytest.fixture(scope="module")
def stairs():
    planes = strips(range(FRAMES - 1, -1, -1))
    return np.stack([render(planes, k, blur_px=2) for k in range(FRAMES)])


@pytest.mark.parametrize(
    "order",
    [
        [3, 2, 1, 0, 4, 5, 6, 7, 8, 9],
        [4, 3, 5, 2, 6, 1, 7, 0, 8, 9],
        [0, 1, 2, 3, 7, 4, 5, 6, 8, 9],
    ],
    ids=["from the middle", "by turns", "one misplaced"],
)
def test_frames_out_of_order_are_sorted(stairs, order):
    frames = exposed(stairs[order])
    taken = intake(frames, reference=2)
    names = taken.frames.stack.names
    assert names == [f"frame {k}" for k in np.argsort(order)]
    assert names[taken.chain.reference] == "frame 2"
    assert np.array_equal(taken.frames.take(3), frames[order.index(3)])
    assert len(taken.warnings) == 1 and "out of order" in taken.warnings[0]


@pytest.mark.parametrize("order", [[2, 1, 0, 3, 4, 5, 6, 7], [3, 2, 4, 1, 5, 0, 6, 7]])
def test_a_coarse_bracket_is_sorted_although_its_two_blurred_ends_are_alike(order):
    planes = strips(np.linspace(6, 1, 11))
    names = intake(exposed([render(planes, k, blur_px=3) for k in order])).frames.stack.names
    assert names == [f"frame {k}" for k in np.argsort(order)]


def test_a_depth_scale_forbids_sorting(stairs):
    with pytest.raises(InputError, match="depth scale: frame 4 is"):
        intake(exposed(stairs[[0, 1, 2, 3, 7, 4, 5, 6, 8, 9]]), STEPS)


def test_a_sweep_there_and_back_is_refused():
    with pytest.raises(InputError, match=r"back and forth, and frame \d+ to frame \d+ are"):
        intake(exposed(sweep()[[*range(FRAMES), *range(FRAMES - 2, -1, -1)]]))


def test_two_layers_of_glass_are_no_disorder():
    """Every place is sharp twice, but with other detail each time."""
    lights = [render([plane(2, 0)], k) + render([plane(7, 1)], k) for k in range(FRAMES)]
    taken = intake(exposed(np.array(lights) / 2))
    assert not taken.warnings and len(taken.chain.links) == FRAMES


@pytest.mark.parametrize("seed", [0, 7], ids=["the same subject", "another subject"])
def test_a_few_frames_of_another_sweep_are_named_and_left_out(seed):
    strays = sweep(seed)[:2, :, :: -1 if seed else 1]
    taken = intake(exposed([*sweep()[:7], *strays, *sweep()[7:]]))
    assert sorted(taken.chain.links) == [*range(7), 9, 10, 11]
    assert len(taken.warnings) == 1 and taken.warnings[0].startswith("frame 7 and frame 8 do not")


@pytest.mark.parametrize("count", [5, 10])
def test_a_second_subject_is_refused_at_the_break(count):
    with pytest.raises(InputError, match="frame 10 shows another subject or view than frame 9"):
        intake(exposed([*sweep(), *sweep(7)[:count, ::-1, ::-1]]))


def test_so_is_one_of_a_third_the_contrast():
    second = sweep(7)[:, ::-1, ::-1]
    with pytest.raises(InputError, match="frame 10 shows another subject"):
        intake(exposed([*sweep(), *(second.mean() + (second - second.mean()) / 3)]))


@pytest.mark.parametrize(
    ("period", "blur_px", "depth"), [(12, 1.5, 6.3), (24, 2.4, 6.3), (40, 4, 1.2), (12, 4, 1.2)]
)
def test_a_grid_that_blur_reverses_is_one_subject(period, blur_px, depth):
    checks = (reliefs.ROWS * 2 // period + reliefs.COLUMNS * 2 // period) % 2
    light = np.float32((0.1 + 0.5 * checks) * (4 * reliefs.grain()) ** 0.1)
    result = reliefs.scanned(reliefs.sweep(depth, 8, blur_px, light), direction="near-to-far")
    assert np.median(result.range_class) == pytest.approx(depth, abs=0.2)


@pytest.mark.parametrize("seed", [216, 609, 791])
def test_two_patterned_levels_are_one_subject(seed):
    frames = printed.part(seed)[0]
    assert len(intake(frames).chain.links) == len(frames)


def test_an_excluded_frame_is_never_read():
    stack, read = focusrange.open_stack(exposed(sweep())), []
    watched = replace(stack, read=lambda index: read.append(index) or stack.read(index))
    chain = take_in(FrameCache(watched), settings=Settings(exclude=(0, 5))).chain
    assert set(read) == set(chain.links) == {1, 2, 3, 4, 6, 7, 8, 9}
    assert chain.reference == 4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"exclude": (10,)}, "no frame 10"),
        ({"exclude": (2,), "reference": 2}, "frame 2 is the reference"),
        ({"exclude": tuple(range(8))}, "at least 3"),
    ],
)
def test_what_cannot_be_excluded_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        intake(exposed(sweep()), **settings)


@pytest.mark.parametrize("turns", [0, 1, 2])
@pytest.mark.parametrize("way", [1, -1])
def test_the_direction_is_found_whichever_way_up_the_picture_is(turns, way):
    taken = intake([np.rot90(frame, turns).copy() for frame in exposed(sweep()[::way])])
    assert (taken.geometry.runs_near_to_far, taken.direction_origin) == (way == 1, "found")


@pytest.mark.parametrize("up", [1, -1])
def test_a_slope_is_no_floor_and_a_spacing_has_no_sign(up):
    planes = strips(np.linspace(8, 1, 15), ROWS)
    taken = intake(exposed([render(planes, k)[::up] for k in range(FRAMES)]), SPACING)
    assert (taken.geometry.runs_near_to_far, taken.direction_origin) == (True, "assumed")
    assert [doubt.kind for doubt in taken.doubts] == ["direction_assumed"]


def test_a_spacing_is_turned_to_the_direction_that_was_found():
    taken = intake(exposed(sweep()[::-1]), SPACING)
    assert taken.geometry.on_axis([0, 9]) == pytest.approx([0.9, 0]) and not taken.warnings


def test_a_given_direction_holds_but_is_doubted():
    assert not intake(exposed(sweep()), STEPS).warnings
    taken = intake(exposed(sweep()[::-1]), STEPS)
    assert (taken.geometry.runs_near_to_far, taken.direction_origin) == (True, "given")
    assert "show a sweep from far to near" in str(taken.doubts[0])


def test_most_frames_are_never_left_out():
    pads = np.hypot(COLUMNS % 12 - 6, ROWS % 12 - 6) < 3.6
    planes = [Plane(-5, (0.05 + 0.6 * pads).astype(np.float32), np.ones(SHAPE))]
    taken = intake(exposed([render(planes, k, blur_px=1.5) for k in range(12)]), align=False)
    assert len(taken.chain.links) >= 9
