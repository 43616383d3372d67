from itertools import product

import numpy as np
import pytest

from focusrange import defocus, sharpness
from focusrange.processing.defocus.contrast import local_contrast
from focusrange.processing.defocus.paper import minimise
from tests.processing.defocus.pictures import gaussian, leaves, photograph, portrait


def step(height=200, sigma=0):
    edge = np.tile(np.where(np.arange(64) < 32, 20, 20 + height).astype(np.float32), (64, 1))
    return photograph(gaussian(edge, sigma), noise=0)


def test_a_step_edge_has_a_local_contrast_of_one():
    assert np.all(local_contrast(step()).everywhere == 1)


def test_local_contrast_falls_as_the_paper_says():
    expected = 1 / (np.sqrt(2 * np.pi) * 1.5)
    assert local_contrast(step(sigma=1.5)).value[32, 32] == pytest.approx(expected, rel=0.05)


def test_local_contrast_is_undefined_under_25_levels():
    assert np.isnan(local_contrast(step(24)).value).all()
    assert local_contrast(step(25)).everywhere.size


@pytest.mark.parametrize("seed", range(5))
def test_the_cuts_find_the_exact_minimum(seed):
    rng = np.random.default_rng(seed)
    wanted, weight = rng.uniform(0, 4, (2, 3)), rng.random((2, 3))
    down, across = 0.3 * rng.random((1, 3)), 0.3 * rng.random((2, 2))

    def energy(labels):
        terms = [
            weight * (labels - wanted) ** 2,
            down * np.diff(labels, axis=-2) ** 2,
            across * np.diff(labels, axis=-1) ** 2,
        ]
        return sum(term.sum(axis=(-2, -1)) for term in terms)

    every = np.array(list(product(range(5), repeat=6))).reshape(-1, 2, 3)
    assert energy(minimise(wanted, weight, [down, across])) == pytest.approx(energy(every).min())


def test_the_map_tells_subject_from_background():
    image, subject = portrait()
    result = defocus(image, method="paper")
    assert np.median(result.sigma[~subject]) > 2 * np.median(result.sigma[subject])
    assert (result.in_focus == subject).mean() > 0.85


def test_the_map_spreads_into_blank_parts():
    result = defocus(step(sigma=0), method="paper")
    assert result.sigma == pytest.approx(0.8 / np.sqrt(2 * np.pi), abs=1e-4)
    assert result.in_focus.all()


def test_the_score_falls_with_blur():
    scores = [sharpness(photograph(gaussian(leaves(), s)), method="paper") for s in (0, 1, 2, 3)]
    assert scores == sorted(scores, reverse=True)
