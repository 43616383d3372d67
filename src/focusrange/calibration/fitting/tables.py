"""The two kinds of look-up table: the fitted law, and the paper's joined points."""

import numpy as np

from focusrange.calibration.fitting.curve import Curve
from focusrange.calibration.fitting.law import PRIOR_FREEDOM, Law, Observations
from focusrange.errors import InputError

SHARES = np.linspace(-0.25, 1.25, 97)
PARTS = 20
"""Rows from one point to the next, since a line that is straight in mm is bent on the axis."""


def smooth_table(law: Law) -> Curve:
    # Student's t is this much wider than a normal curve when the scatter rests on few points.
    widening = 1 + 1.6 / (law.freedom + PRIOR_FREEDOM)
    axis_per_position = np.abs((law.axis(1) - law.axis(0)) / law.slope(SHARES))
    errors = widening * law.scatter * law.position_error(SHARES) * axis_per_position
    columns = law.position(SHARES), law.axis(SHARES), errors
    return Curve.of(law.form.perspective, law.offset_mm, *columns)


def joined_table(samples: Observations, smooth: Curve) -> Curve:
    """Straight lines from point to point (Yim and Bovik, VII). They err by as much as they stray
    from the smooth table."""
    distances, group = np.unique(samples.distances, return_inverse=True)
    known = np.bincount(group, samples.positions) / np.bincount(group)
    if abs(np.sign(np.diff(known)).sum()) < len(known) - 1:
        raise InputError(
            "Two close targets are sharp in the wrong order, which the paper's table cannot hold. "
            "Drop one, or use the fitted table."
        )
    rows = np.linspace(0, len(known) - 1, PARTS * (len(known) - 1) + 1)
    positions, distances = (np.interp(rows, range(len(known)), c) for c in (known, distances))
    axis = 1 / (distances - smooth.offset_mm) if smooth.perspective else distances
    errors = np.hypot(axis - smooth.axis_at(positions), smooth.error_at(positions))
    return Curve.of(smooth.perspective, smooth.offset_mm, positions, axis, errors)


def joined_misses(samples: Observations, smooth: Curve) -> np.ndarray:
    """By how much each point's position misses the table that joins the others."""
    expected = [
        joined_table(samples.without(index), smooth).position_at(distance)
        for index, distance in enumerate(samples.distances)
    ]
    return samples.positions - expected
