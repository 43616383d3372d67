"""Supports: the floors, walls and base plates on which things stand.

A plane in space is a plane in blur too, through a lens as on a stage. A support is one that holds
much of the picture, runs out to its border, and has little behind it. Candidates are drawn at
random (RANSAC: Fischler and Bolles, Communications of the ACM 24(6), 1981), and the best may then
bend a little, as the field of a real lens does.
"""

import numpy as np

from focusrange.processing.default.parameters import Parameters
from focusrange.processing.default.segments.quadrics import Quadric, fit_quadric, quadric_terms
from focusrange.processing.imaging.robust import tukey

SAMPLES, CANDIDATES, MOST_SUPPORTS = 3000, 150, 3
NARROWEST = 0.05  # of the picture's half size: a support's spread across its length
RIM = 0.08  # of the picture's half size: this near to the border, a sample counts as on it
SEEN_THROUGH = 0.05  # of a support's samples: so many of another's may stray behind it


def find_supports(
    depth: np.ndarray, tolerance: np.ndarray, measured: np.ndarray, model: Parameters
) -> list[Quadric]:
    """The largest first. `tolerance` is how far each pixel may lie from a surface and be on it."""
    random, pixels = np.random.default_rng(0), np.flatnonzero(measured)
    if len(pixels) < 50:
        return []
    pixels = pixels[:: -(-len(pixels) // SAMPLES) | 1]
    terms, z, near = quadric_terms(depth.shape, pixels), depth.take(pixels), tolerance.take(pixels)
    on_rim = abs(terms[:, 1:3]).max(1) > 1 - 2 * RIM
    fewest = max(model.least_support * len(z) / measured.mean(), 12)
    free = np.ones(len(z), bool)
    supports: list[Quadric] = []

    def score(behind: np.ndarray) -> np.ndarray:
        away = behind.astype(np.float32) / near
        return np.maximum(1 - away * away, 0) @ free - np.count_nonzero(away > 2, axis=-1)

    while len(supports) < MOST_SUPPORTS and free.sum() >= fewest:
        places, values = terms[free, :3], z[free]
        centres = places[random.integers(len(values), size=CANDIDATES), 1:]
        widths = random.uniform(0.1, 0.5, (CANDIDATES, 1))
        # 1 − |place − centre|² / width², multiplied out, so that it is one product of matrices.
        factors = np.hstack(
            [widths**2 - (centres**2).sum(1)[:, None], 2 * centres, -np.ones_like(widths)]
        )
        powers = np.vstack([places.T, (places[:, 1:] ** 2).sum(1)])
        around = np.maximum(factors / widths**2 @ powers, 0)
        normal = (around @ (places[:, :, None] * places[:, None]).reshape(-1, 9)).reshape(-1, 3, 3)
        planes = np.linalg.solve(
            normal + 1e-6 * np.eye(3), (around @ (places * values[:, None]))[..., None]
        )
        candidates = z - planes[..., 0] @ terms[:, :3].T
        fits = []
        for behind in candidates[np.argsort(-score(candidates))[:4]]:
            for _ in range(6):
                weight = tukey((behind / (1.5 * near)) ** 2, free)
                surface = fit_quadric(terms, z, weight)
                behind = z - terms @ surface.weights
            fits.append((surface, behind))
        surface, behind = max(fits, key=lambda fit: float(score(fit[1])))
        on = free & (abs(behind) < near)
        # A plane through rough ground meets samples at every distance from it alike.
        flat = np.mean(abs(behind[on]) < near[on] / 2) > 0.62 if on.any() else False
        shows = behind > 2 * near
        # A wall hides the floor behind it, and things that happen to line up do not.
        hindmost = shows.sum() < on.sum() / 3 and shows[~free].sum() <= SEEN_THROUGH * on.sum()
        if not (on.sum() >= fewest and flat and hindmost and on_rim[on].mean() >= RIM):
            break
        if np.linalg.eigvalsh(np.cov(terms[on, 1:3].T))[0] < NARROWEST**2:
            break  # a pin lies in a plane too
        supports.append(surface)
        free &= abs(behind) > 2 * near
    return supports
