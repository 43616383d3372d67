"""The 1998 method, and its stages as a researcher calls them."""

import numpy as np
import pytest

import focusrange
from focusrange.processing.intake.layers import layers_of
from focusrange.processing.paper import classification, focus_measure
from tests.processing.scenes import INSIDE, disc, shoot
from tests.rig.capture.rigs import wall


@pytest.fixture(scope="module")
def room():
    objects = [wall(1000), disc(380, centre=(0.3, 0.5)), disc(560, centre=(0.75, 0.5), size=0.4)]
    return shoot(objects, np.linspace(0.8, 3.2, 8), size=(512, 480), f_number=2.8, colour=False)


@pytest.mark.parametrize("solver", ["annealing", "graph-cut"])
@pytest.mark.parametrize("measure", ["ssag", "tenengrad"])
def test_it_finds_the_objects(room, measure, solver):
    result = room.process(method="paper", focus_measure=measure, solver=solver)
    assert room.error(result)[INSIDE].mean() < 0.35
    assert np.mean(room.overlaps(result)) > 0.75


def test_annealing_repeats_itself_and_shows_every_level(room):
    one, other = (room.process(method="paper") for _ in range(2))
    assert np.array_equal(one.range_class, other.range_class)
    assert [stage.name for stage in one.stages][2:] == [
        f"3-D MRS, level {n}" for n in range(5, 0, -1)
    ]


def test_graph_cuts_reach_an_energy_no_higher_than_annealing():
    shot = shoot([wall(900, contrast=0.03), disc(420)], size=(512, 480), colour=False, noise=3.0)
    layers = layers_of(focusrange.open_stack(shot.frames))
    focus = focus_measure.measure_focus(layers)
    quantised = classification.energy(classification.quantise(focus), focus)
    annealed, cut = (
        classification.energy(classification.classify(layers, focus, solver), focus)
        for solver in ("annealing", "graph-cut")
    )
    assert cut <= annealed + 1e-6 and annealed < quantised
