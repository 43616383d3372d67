"""Which pairs of layers to believe where the sweep's gaps differ."""

import numpy as np

MOST_PLACES = 2048


def _favour(focus: np.ndarray, away: np.ndarray) -> np.ndarray:
    """Diffusion is not linear across a wide gap, so it gives way to a fine one nearby.

    `away` is (pairs, places): from each pair's middle to a surface. In an even sweep all is 1.
    """
    gaps = np.diff(focus)[:, None]
    finest = (gaps + np.maximum(abs(away) - gaps / 2, 0)).min(0)
    return np.minimum(finest / np.maximum(gaps, 1e-9), 1) ** 4


def pair_weights(focus: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """(pairs, places): a factor on each pair's weight, for depths spread evenly over the sweep."""
    gaps = np.diff(focus)[:, None]
    if gaps.max() < 1.5 * gaps.min():
        return np.ones_like(gaps)
    count = min(32 * len(focus), MOST_PLACES)
    places = np.linspace(0, focus[-1], count, dtype=np.float32)
    away = places - focus[:-1, None] - gaps / 2
    factor, window = _favour(focus, away), np.maximum(1 - (away / reach[:, None]) ** 2, 0) ** 3
    # With equal leverage on both sides, an error in the rate cancels.
    lever = factor * window * gaps**2 * away
    before, after = (np.maximum(side, 0).sum(0) + 1e-9 for side in (lever, -lever))
    factor *= np.where(away > 0, after / before, before / after).clip(0.1, 1)
    factor /= np.maximum((factor * window).max(0), 0.05)
    return factor.astype(np.float32)
