"""Which points are mistakes, whether the optics are a lens or a stage, and how much correction.

The first two are settled together, by the cheapest explanation: a bent drive and a mistyped
distance both spoil the plain law, and neither can be judged until the other is allowed for.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from focusrange.calibration.fitting.law import PRIOR_FREEDOM, Law, LawForm, Observations, fit_law

HIGHEST_DEGREE = 5
MOST_MISTAKES = 5

# Costs are twice a negative log likelihood.
DEGREE_COST = {True: 6.0, False: 10.0}
"""For a lens and for a stage, whose screw is seldom uneven."""
MISTAKE_COST = 15.0
SMALLEST_MISTAKE = 4.0
"""In standard errors of the prediction from the other points, if they are many."""
CLEAR_GAIN = 0.7
"""A correction must shrink the leave-one-out error to this share."""
FINE_ENOUGH = 0.5
"""A leave-one-out error, in nominal errors, below which no correction can be said to help."""


@dataclass(frozen=True)
class Explanation:
    law: Law
    mistakes: tuple[int, ...]
    cost: float


def explain(samples: Observations, prior_costs: Mapping[bool, float]) -> Explanation:
    """`prior_costs` holds the values of `perspective` to try, each with a cost of its own."""

    def cheapest(mistakes: tuple[int, ...]) -> Explanation:
        kept, options = samples.without(*mistakes), []
        for perspective, prior_cost in prior_costs.items():
            for law in _laws(kept, perspective):
                cost = (len(samples) + PRIOR_FREEDOM) * np.log(PRIOR_FREEDOM + law.chi_square)
                cost += DEGREE_COST[perspective] * (law.form.degree - 1)
                cost += MISTAKE_COST * len(mistakes) + prior_cost
                options.append(Explanation(law, mistakes, cost))
        return min(options, key=lambda option: option.cost)

    trail = [cheapest(())]
    for _ in range(min(len(samples) // 3, MOST_MISTAKES)):
        last = trail[-1]
        if last.law.chi_square < SMALLEST_MISTAKE**2 / 4 and last.law.form.degree == 1:
            break
        fewer = [(*last.mistakes, index) for index in _suspects(samples, last)]
        options = [cheapest(out) for out in fewer if samples.without(*out).distinct >= 3]
        if not options:
            break
        trail.append(min(options, key=lambda option: option.cost))
    best = min(trail, key=lambda option: option.cost)
    z_scores = _z_scores(best.law, samples)
    smallest = SMALLEST_MISTAKE * (1 + 3 / max(best.law.freedom, 1))
    return cheapest(tuple(index for index in best.mistakes if z_scores[index] > smallest))


def best_law(samples: Observations, lens_mm: float | None) -> tuple[Law, np.ndarray]:
    """The law with as much correction as clearly helps, and its leave-one-out misses.

    `lens_mm` is where the lens is thought to be. A stage has none.
    """
    options = []
    for law in _laws(samples, lens_mm is not None, lens_mm):
        others = (fit_law(samples.without(index), law.form) for index in range(len(samples)))
        misses = np.array([other.misses(samples)[index] for index, other in enumerate(others)])
        options.append((np.abs(misses / law.nominal_errors(samples)).mean(), law, misses))
    least = max(min(error for error, _, _ in options), FINE_ENOUGH)
    return next((law, misses) for error, law, misses in options if CLEAR_GAIN * error <= least)


def _laws(samples: Observations, perspective: bool, lens_mm: float | None = None) -> Iterator[Law]:
    """The law alone, then each monotone correction that leaves points to spare, simplest first."""
    yield fit_law(samples, LawForm(perspective, 1))
    for degree in range(2, HIGHEST_DEGREE + 1):
        for place in dict.fromkeys([lens_mm, None]):
            form = LawForm(perspective, degree, place)
            if samples.distinct >= form.parameters + 2 - perspective:
                law = fit_law(samples, form)
                if law.monotone:
                    yield law


def _suspects(samples: Observations, explanation: Explanation) -> list[int]:
    """The points that fit worst, and those at the ends, which can bend the law to themselves."""
    kept = np.delete(np.arange(len(samples)), explanation.mistakes)
    by_z_score = kept[np.argsort(-_z_scores(explanation.law, samples)[kept])]
    by_distance = kept[np.argsort(samples.distances[kept])]
    return sorted({*by_z_score[:6].tolist(), *by_distance[[0, -1]].tolist()})


def _z_scores(law: Law, samples: Observations) -> np.ndarray:
    """How far each point lies from the law, in standard errors."""
    shares = np.clip(law.share(samples.distances), -0.15, 1.15)  # a wild distance is no excuse
    errors = np.hypot(law.nominal_errors(samples), law.position_error(shares))
    return np.abs(law.misses(samples)) / (errors * max(law.scatter, 1))
