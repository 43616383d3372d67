"""The rules that turn the network's answers into a depth, its error and its confidence."""

import numpy as np
import pytest

from focusrange.processing.default.depth.audit import _choose
from focusrange.processing.default.depth.estimate import _with_confidence
from focusrange.processing.default.depth.parameters import DEPTH
from focusrange.processing.result import MEASURED


def maps(*values):
    return [np.full((1, 1), value, np.float32) for value in values]


def assessed(depth=5.0, error=0.02, risk=0.0, roughness=0.001):
    """The error and the confidence of a clear peak, in a sweep from 0 to 10 in steps of 1."""
    tolerable = DEPTH.most_error
    limits = DEPTH.most_risk, tolerable, DEPTH.most_clutter * tolerable**2
    given = *maps(depth, error, risk, 0, 1), np.zeros((1, 1), np.uint8), *maps(roughness)
    _, error, confidence, *_ = _with_confidence(*given, (0.0, 10.0, 1.0, 0.6, 1.0, *limits))
    return error.item(), confidence.item()


@pytest.mark.parametrize(
    ("unsmoothed", "rival", "expected"),
    [(7.0, 7.2, 7.0), (3.0, 2.9, 3.0), (7.0, 9.0, 5.0), (7.0, 3.0, 5.0), (5.2, 5.2, 5.0)],
    ids=["pit", "bump", "rival beyond", "rival opposite", "noise"],
)
def test_two_readings_that_agree_overrule_the_smoother(unsmoothed, rival, expected):
    candidates, odds = maps(5, unsmoothed, 5, 5, rival, 3), maps(0.1, 0.1, 0.01, 0.01, 0)
    depth, _, _, risk, _ = _choose(*candidates, *odds, *maps(1, 1), 0.8)
    assert depth.item() == pytest.approx(expected) and risk.item() < DEPTH.most_risk


def test_a_peak_that_noise_could_give_does_not():
    candidates, odds = maps(5, 7, 5, 5, 7.2, 0.5), maps(0.1, 0.1, 0.01, 0.01, 0)
    assert _choose(*candidates, *odds, *maps(1, 1), 0.8)[0].item() == 5


def test_a_risk_that_a_flat_may_take_is_too_much_in_clutter():
    assert assessed(risk=0.2)[1] > MEASURED > assessed(risk=0.2, roughness=0.2)[1]
    assert assessed(risk=0.0, roughness=0.2)[1] > 0.99


@pytest.mark.parametrize(("end", "inward"), [(0, 1), (10, -1)])
def test_the_error_grows_toward_an_end_of_the_sweep(end, inward):
    at_end, near, inside = (assessed(end + inward * steps) for steps in (0, 1, 2))
    assert at_end[0] > 2 * 0.02 > near[0] > inside[0] == pytest.approx(0.02)
    assert at_end[1] > MEASURED
