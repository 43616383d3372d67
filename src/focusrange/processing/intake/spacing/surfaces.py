"""How well surfaces behind a round aperture explain a band.

A wave on a surface at depth z has the amplitude 2 J1(x) / x in the frame at `focus`, where
x = pace × (focus − z). The waves of different places are independent, so the frames' covariance is
a sum of such curves' outer products, and of noise. Their powers are fitted by maximum likelihood.

That tells more than smoothness. A frame that is lost at a surface's focus leaves no kink, since
its neighbours are alike, but it leaves a focus curve with too sharp a top.
"""

from functools import lru_cache

import numpy as np

from focusrange.processing.imaging.disc import disc_transfer
from focusrange.processing.intake.spacing.bands import Bands, contrasts

PACES = np.geomspace(0.28, 4.5, 8)  # 2π f r. They span more than the bands, since r is a guess
DEPTH_STEPS, OUTSIDE_STEPS = 0.25, 2.0  # between the surfaces, and past the frames' ends
LEAST_NOISE = 3e-4  # of a band's variance: what those coarse grids cannot follow
ROUNDS = 20


def misfit(bands: Bands, focus: np.ndarray) -> float:
    """The divergence of the bands from the best fit, a sample, for frames at `focus` in steps."""
    basis, curves = contrasts(len(focus)), _covariances(tuple(focus.tolist()))
    seen = basis @ bands.products @ basis.T
    seen = seen / (_trace(seen)[:, None, None] + 1e-30) + LEAST_NOISE * np.eye(len(basis))
    powers = np.full((len(seen), len(curves)), 1 / len(curves))
    powers[:, -1] = 0.01
    for _ in range(ROUNDS):
        inverse = np.linalg.inv((powers @ curves).reshape(seen.shape))
        found, expected = (
            np.reshape([inverse @ seen @ inverse, inverse], (2, len(seen), -1)) @ curves.T
        )
        powers *= found / expected
    ratio = np.linalg.solve((powers @ curves).reshape(seen.shape), seen)
    divergences = (_trace(ratio) - np.linalg.slogdet(ratio)[1]) / len(basis) - 1
    # A fine band has many waves, but it follows the lens's flaws the most.
    weights = np.sqrt(bands.waves)
    return float(divergences @ weights / weights.mean())


@lru_cache(32)
def _covariances(focus: tuple[float, ...]) -> np.ndarray:
    """Flattened, a row each: those of every depth and pace, and last that of noise."""
    depths = np.arange(focus[0] - OUTSIDE_STEPS, focus[-1] + OUTSIDE_STEPS, DEPTH_STEPS)
    phases = np.multiply.outer(PACES, np.abs(np.subtract.outer(depths, focus)))
    curves = disc_transfer(phases).reshape(-1, len(focus)) @ contrasts(len(focus)).T
    curves = curves[(lengths := np.linalg.norm(curves, axis=1)) > 0] / lengths[lengths > 0, None]
    products = (curves[:, :, None] * curves[:, None]).reshape(len(curves), -1)
    return np.vstack([products, np.eye(len(focus) - 1).ravel()])


def _trace(matrices: np.ndarray) -> np.ndarray:
    return np.trace(matrices, axis1=1, axis2=2)
