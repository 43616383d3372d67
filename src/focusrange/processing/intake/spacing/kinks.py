"""How smoothly a band runs from frame to frame, whatever the scene and the lens.

Detail of f cycles a pixel changes along a sweep by at most f × r cycles a step, where r is the
growth of the blur's radius in a step: the missing cone of a focal stack's 3-D spectrum. So a band
is taken as a Gaussian process along the sweep, whose pace and noise are fitted.
"""

from functools import lru_cache

import numpy as np

from focusrange.processing.intake.spacing.bands import contrasts

PACES = np.geomspace(0.1, 1.1, 10)  # the covariance is exp(−(pace × steps apart)²)
NOISES = np.geomspace(3e-6, 1, 12)  # as shares of a band's variance


def roughness(products: np.ndarray, focus: np.ndarray) -> np.ndarray:
    """For each row of `focus`, which places the frames in steps: minus the log likelihood of a
    sample, summed over the bands."""
    modes, variances = _processes(tuple(map(tuple, focus.tolist())))
    powers = ((products[:, None, None] @ modes) * modes).sum(-2)
    misfits = np.log((1 / variances) @ powers[..., None] + 1e-30)[..., 0]
    return (misfits + np.log(variances).mean(-1)).min((2, 3)).sum(0)


@lru_cache(16)
def _processes(rows: tuple[tuple[float, ...], ...]) -> tuple[np.ndarray, np.ndarray]:
    """The modes (rows, paces, frames, modes) of a band without its mean, and their variances
    (rows, paces, noises, modes)."""
    focus = np.array(rows)
    apart, basis = focus[:, None, :, None] - focus[:, None, None], contrasts(focus.shape[1])
    covariances = basis @ np.exp(-np.square(PACES[:, None, None] * apart)) @ basis.T
    variances, modes = np.linalg.eigh(covariances)
    return basis.T @ modes, variances[..., None, :] + NOISES[:, None]
