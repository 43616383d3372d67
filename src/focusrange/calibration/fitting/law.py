"""The lens law, with a polynomial correction, fitted by weighted least squares.

A thin lens obeys Newton's equation: its extension is f² over the distance from its front focal
point. So position is linear in 1 / (distance - offset), with the offset unknown. Here that is
written as a `share` which runs from 0 at the nearest target to 1 at the farthest. A stage is the
same law with the lens infinitely far behind the tape.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

OFFSET_PRIOR = 0.7
"""The nearest target's distance from the lens is its distance on the tape within this many
e-folds. It only matters where the points cannot tell."""
PRIOR_FREEDOM = 2
"""How many points' worth of belief goes to the nominal errors, against the scatter that is seen."""
MOST_ROUNDS = 20


class LawForm(NamedTuple):
    perspective: bool
    degree: int
    """1 is the law alone."""
    lens_mm: float | None = None
    """Holds the lens at this place on the tape, where the fit is not to find it."""

    @property
    def parameters(self) -> int:
        return self.degree + 1 + (self.perspective and self.lens_mm is None)


@dataclass(frozen=True)
class Observations:
    distances: np.ndarray
    positions: np.ndarray
    errors: np.ndarray
    """Of the positions."""
    tape_error_mm: float

    def __len__(self) -> int:
        return len(self.distances)

    def without(self, *indices: int) -> "Observations":
        columns = (np.delete(c, indices) for c in (self.distances, self.positions, self.errors))
        distances, positions, errors = columns
        return Observations(distances, positions, errors, self.tape_error_mm)

    @cached_property
    def distinct(self) -> int:
        return len(set(self.distances.tolist()))


@dataclass(frozen=True)
class Law:
    form: LawForm
    nearest_mm: float
    span_mm: float
    span_ratio: float
    """The span over the nearest target's distance from the lens. 0 for a stage."""
    coefficients: np.ndarray
    covariance: np.ndarray
    """Of the coefficients and ln(span_ratio), for nominal errors."""
    chi_square: float = 0.0
    freedom: int = 0

    @property
    def offset_mm(self) -> float:
        return self.nearest_mm - self.span_mm / self.span_ratio if self.form.perspective else 0.0

    @property
    def offset_error_mm(self) -> float:
        return float(
            self.scatter * np.sqrt(self.covariance[-1, -1]) * self.span_mm / self.span_ratio
        )

    @property
    def scatter(self) -> float:
        """The points' true errors as a multiple of their nominal ones."""
        return float(
            np.sqrt((self.chi_square + 0.25 * PRIOR_FREEDOM) / (self.freedom + PRIOR_FREEDOM))
        )

    @property
    def monotone(self) -> bool:
        slopes = self.slope(np.linspace(0, 1, 33))
        return bool((slopes * slopes.mean() > 0.05 * slopes.mean() ** 2).all())

    def share(self, distance_mm: ArrayLike) -> np.ndarray:
        along = (np.asarray(distance_mm) - self.nearest_mm) / self.span_mm
        stretch = np.maximum(1 + self.span_ratio * along, 0.02)  # a typo may lie behind the lens
        return along * (1 + self.span_ratio) / stretch

    def axis(self, share: ArrayLike) -> np.ndarray:
        """1/mm from the lens or, for a stage, mm on the tape."""
        if not self.form.perspective:
            return self.nearest_mm + np.asarray(share) * self.span_mm
        return (
            self.span_ratio
            / self.span_mm
            * (1 - np.asarray(share) * self.span_ratio / (1 + self.span_ratio))
        )

    def position(self, share: ArrayLike) -> np.ndarray:
        return _basis(share, self.form.degree) @ self.coefficients

    def slope(self, share: ArrayLike) -> np.ndarray:
        return _basis_slopes(np.clip(share, 0, 1), self.form.degree) @ self.coefficients

    def position_error(self, share: ArrayLike) -> np.ndarray:
        """The law's own, for nominal errors."""
        rows = self.jacobian(np.asarray(share))
        return np.sqrt(np.einsum("...i,ij,...j", rows, self.covariance, rows))

    def nominal_errors(self, samples: Observations) -> np.ndarray:
        """Of each sample, in position: that of its focus, with that of the tape."""
        shares = np.clip(self.share(samples.distances), 0, 1)
        share_per_mm = (
            (1 + self.span_ratio * (1 - shares)) ** 2 / (1 + self.span_ratio) / self.span_mm
        )
        return np.hypot(samples.errors, samples.tape_error_mm * share_per_mm * self.slope(shares))

    def misses(self, samples: Observations) -> np.ndarray:
        return samples.positions - self.position(self.share(samples.distances))

    def jacobian(self, share: np.ndarray) -> np.ndarray:
        basis = _basis(share, self.form.degree)
        if not self.form.perspective:
            return basis
        by_ratio = self.slope(share) * share * (1 - share) * self.span_ratio / (1 + self.span_ratio)
        return np.concatenate([basis, by_ratio[..., None]], -1)


def fit_law(samples: Observations, form: LawForm) -> Law:
    """Gauss-Newton. It needs two distinct distances, and `form.degree` + 1 to mean anything."""
    nearest_mm, span_mm = float(samples.distances.min()), float(np.ptp(samples.distances))
    held = form.lens_mm is not None
    from_lens = nearest_mm - (form.lens_mm or 0.0)
    likely_ratio = span_mm / from_lens if from_lens > span_mm / 1000 else 1.0
    count, doubt = form.degree + 1 + form.perspective, 1e-3 if held else OFFSET_PRIOR
    law = Law(
        form,
        nearest_mm,
        span_mm,
        likely_ratio if form.perspective else 0.0,
        np.zeros(form.degree + 1),
        np.eye(count),
    )
    prior = np.zeros(count)
    prior[-1] = form.perspective / doubt
    for round_number in range(MOST_ROUNDS):
        errors = law.nominal_errors(samples)
        rows = np.vstack([law.jacobian(law.share(samples.distances)) / errors[:, None], prior])
        off_prior = np.log(likely_ratio / law.span_ratio) / doubt if form.perspective else 0.0
        misses = np.append(law.misses(samples) / errors, off_prior)
        inverse = np.linalg.pinv(rows)
        change = inverse @ misses
        if round_number and np.abs(rows @ change).max() < 0.02:
            break
        growth = np.exp(np.clip(change[-1], -1, 1)) if form.perspective else 1.0
        coefficients = law.coefficients + change[: form.degree + 1]
        law = replace(law, span_ratio=float(law.span_ratio * growth), coefficients=coefficients)
    return replace(
        law,
        covariance=inverse @ inverse.T,
        chi_square=float(misses @ misses),
        freedom=max(len(samples) - form.parameters, 0),
    )


def _basis(share: ArrayLike, degree: int) -> np.ndarray:
    """Polynomials between the targets, and straight lines beyond them, where polynomials swing."""
    inside = np.clip(share, 0, 1)
    beyond = np.asarray(share - inside)[..., None]
    return (2 * inside[..., None] - 1) ** np.arange(degree + 1) + beyond * _basis_slopes(
        inside, degree
    )


def _basis_slopes(share: np.ndarray, degree: int) -> np.ndarray:
    powers = np.arange(degree + 1)
    return 2 * powers * (2 * share[..., None] - 1) ** np.maximum(powers - 1, 0)
