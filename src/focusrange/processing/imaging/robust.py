"""The weights of iteratively reweighted least squares, by how fast they give up on an outlier.

Each takes the squared residuals in units of their scale, and the weights that hold with none.
"""

import numpy as np


def cauchy(squared: np.ndarray, weights: np.ndarray | float = 1) -> np.ndarray:
    """Half at a residual of one scale. An outlier always keeps some influence."""
    return weights / (1 + squared)


def geman_mcclure(squared: np.ndarray, weights: np.ndarray | float = 1) -> np.ndarray:
    """A quarter at one scale. A far outlier costs no more than a near one."""
    return weights / (1 + squared) ** 2


def tukey(squared: np.ndarray, weights: np.ndarray | float = 1) -> np.ndarray:
    """The biweight, which is nothing from one scale on."""
    return np.maximum(1 - squared, 0) ** 2 * weights
