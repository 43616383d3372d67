"""Stored sweeps of one place, through the yardstick's microscope."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.yardstick import gauges
from benchmarks.yardstick.microscope import Coat, Layer, Scope, inside, render
from focusrange import InputError, load_result, open_stack, process
from focusrange.api.jobs.own_frames import open_frames
from focusrange.cli import run
from focusrange.processing.combining import combined
from focusrange.processing.combining.lights import LightMixer

SCOPE = Scope(size=128, frames=13, top=21)
Y, X = np.mgrid[:128, :128] - 63.5
SCALE = {"step_mm": 0.003, "pixel_size_um": 1, "direction": "near-to-far"}


@pytest.fixture(scope="module")
def bracket(tmp_path_factory):
    """Bright metal, 9 µm above plastic that is a hundred times darker."""
    rng, folder = np.random.default_rng(1), tmp_path_factory.mktemp("bracket")
    black, shiny = gauges.finish("black", rng), gauges.finish("shiny", rng)

    def part(x, y):
        return [Layer(0 * x, black(x, y)), Layer(0 * x + 9, shiny(x, y), inside(x + 20))]

    return [render(part, replace(SCOPE, exposure=e), folder / f"{e}", seed=1) for e in (0.5, 30)]


def test_two_exposures_measure_what_each_alone_loses(bracket, tmp_path):
    options = ["--combine", "--step", "0.003", "--direction", "near-to-far", "-q"]
    assert run(["process", *map(str, bracket), "-o", str(tmp_path / "r"), *options]) == 0
    result = load_result(tmp_path / "r")
    right = (result.confidence >= 0.5) & (abs(result.range_class - np.where(X < -20, 4, 7)) < 0.25)
    assert right[abs(X + 20) > 12].mean() > 0.98
    assert result.all_in_focus[X > 0].mean() > 0.15 * result.all_in_focus[X < -30].mean()
    both = combined([*map(open_stack, bracket)])
    assert np.array_equal(open_frames(result).read(3), both.read(3))


def test_a_boss_that_is_a_thousand_times_brighter_keeps_its_diameter(tmp_path):
    grain = gauges.finish("matt", np.random.default_rng(3))

    def part(x, y):
        base = Layer(0 * x, gauges.dimmed(grain(x, y), 0.001))
        return [base, Layer(0 * x + 12, grain(y, x), inside(np.hypot(x, y) - 25))]

    first, *others = (
        render(part, replace(SCOPE, exposure=e), tmp_path / f"{e}", seed=e) for e in (1, 32, 1000)
    )
    recipe = tmp_path / "recipe.toml"
    recipe.write_text('[[measure]]\nname = "Boss"\nkind = "diameter"\nbox = [8, 8, 112, 112]')
    (reading,) = process(first, combine=others, recipe=recipe, **SCALE).inspection.readings
    assert abs(reading.value - 0.05) < reading.plus_minus < 0.002


def test_a_lamps_mirror_image_is_neither_measured_nor_in_the_picture(tmp_path):
    grain = gauges.finish("matt", np.random.default_rng(2))

    def lit_from(side):
        def part(x, y):
            lamps = inside(abs(np.hypot(x, y) - 14) - 2) * (np.cos(12 * np.arctan2(y, x)) > 0)
            image = Coat(np.float32(8 * lamps * (side * x > 4)))
            return [Layer(0 * x + 12, gauges.dimmed(grain(x, y), 0.3)), Layer(0 * x - 9, [image])]

        return part

    left, right = (render(lit_from(side), SCOPE, tmp_path / f"{side}") for side in (-1, 1))
    result = process(left, combine=[right], **SCALE)
    measured = result.confidence >= 0.5
    assert measured.mean() > 0.85 and abs(result.range_class - 3)[measured].max() < 1
    assert result.all_in_focus.max() < 220 and open_stack(left).read(10).max() == 255

    shared = process(
        left, combine=[render(lit_from(-1), SCOPE, tmp_path / "same", seed=1)], **SCALE
    )
    assert abs(shared.range_class - 3)[shared.confidence >= 0.5].max() < 1


def test_the_shaded_flank_of_a_dark_dome_is_not_measured_at_a_false_depth(tmp_path):
    grain = gauges.finish("matt", np.random.default_rng(4))

    def height(x, y):
        return np.float32(np.maximum(np.sqrt(np.maximum(90**2 - x * x - y * y, 0)) - 72, 0))

    def lit_from(side):
        def part(x, y):
            dome = inside(np.hypot(x, y) - 54)
            shade = 1 - dome + dome * 0.03 * (1 + side * x / 90)
            return [Layer(height(x, y), gauges.dimmed(grain(x, y), shade))]

        return part

    left, right = (render(lit_from(s), SCOPE, tmp_path / f"{s}", seed=s + 1) for s in (-1, 1))
    result = process(left, combine=[right], **SCALE)
    measured, error = result.confidence >= 0.5, result.range_class - (21 - height(X, Y)) / 3
    assert measured[np.hypot(X, Y) < 30].mean() > 0.5 and abs(error[measured]).max() < 2


def test_two_lights_leave_the_same_noise_where_they_agree_as_where_one_is_shaded():
    rng = np.random.default_rng(5)
    shade = np.where(X > 30, 60, 0)
    frames = [np.uint8(rng.normal(100 + more, 3, X.shape)) for more in (0, shade)]
    steady = LightMixer(frames, [255, 255]).mixed(0, frames)
    assert steady[X < 20].std() == pytest.approx(steady[X > 40].std(), rel=0.05)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda frames: frames[1:], "frame for frame"),
        (lambda frames: frames[::-1], "frames apart"),
        (lambda frames: frames[[0, *range(12)]], "frames apart"),
        (lambda frames: np.roll(frames, 3, 1), "3 pixels apart"),
        (lambda frames: frames[:, ::-1, ::-1], "share no detail|pixels apart"),
        (lambda frames: frames.astype(np.uint16), "16-bit"),
    ],
)
def test_sweeps_that_do_not_match_are_refused(bracket, change, complaint):
    frames = np.stack([*map(open_stack(bracket[0]).read, range(13))])
    with pytest.raises(InputError, match=complaint):
        process(frames, combine=[change(frames // 2)])
