"""Tai and Brown's defocus map: local contrast, propagated by a Markov random field.

Y.-W. Tai and M. S. Brown, "Single image defocus map estimation using local contrast prior", IEEE
International Conference on Image Processing, 2009: sections 3.2 and 4.
"""

import cv2
import numpy as np

from focusrange.processing.defocus.bands import cell_means
from focusrange.processing.defocus.contrast import local_contrast
from focusrange.processing.defocus.result import DefocusMap
from focusrange.processing.imaging.cuts import minimum_cut
from focusrange.processing.imaging.pictures import stretch, to_display

SHARP_CONTRAST = 0.8
IN_FOCUS_CONTRAST = 0.75
ALPHA = 1.0
LABELS = 16
MOST_SITES = 100_000
"""A larger image has square blocks as its sites. LC hardly changes within a few pixels."""


def defocus_map(image: np.ndarray) -> DefocusMap | None:
    """None for an image in which LC is nowhere defined."""
    grey, value, contrast = local_contrast(image)
    defined = ~np.isnan(value)
    if not defined.any():
        return None
    radius = SHARP_CONTRAST / np.sqrt(2 * np.pi) / value[defined]
    mean, deviation = radius.mean(), radius.std()
    low, high = max(mean - 2 * deviation, radius.min()), min(mean + 2 * deviation, radius.max())
    step = max(high - low, 1e-6) / (LABELS - 1)
    wanted = np.zeros_like(value)
    wanted[defined] = (radius.clip(low, high) - low) / step
    weight = np.where(defined, contrast / np.float32(np.ptp(grey)), 0)

    block = int(np.ceil(np.sqrt(grey.size / MOST_SITES)))
    grid = (max(grey.shape[1] // block, 1), max(grey.shape[0] // block, 1))
    site_weight = cell_means(weight, grid)
    site_wanted = cell_means(weight * wanted, grid) / np.maximum(site_weight, 1e-9)
    links = _links(cell_means(to_display(image), grid))
    labels = stretch(minimise(site_wanted, site_weight * block**2, links), grey.shape)

    counts = np.bincount(labels[defined], minlength=LABELS)
    sharp = np.bincount(labels[defined], value[defined], LABELS) > IN_FOCUS_CONTRAST * counts
    return DefocusMap((low + step * labels).astype(np.float32), sharp[labels], "gaussian")


def _links(colours: np.ndarray) -> list[np.ndarray]:
    """The pairwise weights to the site below and to the one on the right.

    The paper prints the colour difference itself, but says that similar colours should bind. Its
    sum meets every pair twice.
    """
    steps = [np.square(np.diff(colours.astype(np.float32), axis=a)).sum(-1) for a in (0, 1)]
    return [2 * ALPHA * np.exp(-step / (2 * step.mean() + 1e-6)) for step in steps]


def minimise(wanted: np.ndarray, weight: np.ndarray, links: list[np.ndarray]) -> np.ndarray:
    """The labels that minimise equation 5, exactly.

    Both terms are convex in the labels, so the minimum is reached when no set of sites gains by
    moving one label up or down together. One graph cut finds the best such set.
    """

    def energy(labels: np.ndarray) -> float:
        pairwise = sum((link * np.diff(labels, axis=a) ** 2).sum() for a, link in enumerate(links))
        return (weight * (labels - wanted) ** 2).sum() + pairwise

    labels = np.rint(_filled(wanted, weight)).astype(np.intp)
    for move in (1, -1):
        while True:
            moved = labels + move * _best_move(labels, move, wanted, weight, links)
            if energy(moved) >= energy(labels) - 1e-6:
                break
            labels = moved
    return labels.clip(0, LABELS - 1)


def _filled(wanted: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """A smooth first guess, which saves cuts."""
    if min(wanted.shape) < 4:
        return np.full_like(wanted, (wanted * weight).sum() / weight.sum())
    coarse_weight = cv2.pyrDown(weight)
    coarse = _filled(cv2.pyrDown(wanted * weight) / (coarse_weight + 1e-9), 4 * coarse_weight)
    return (weight * wanted + cv2.resize(coarse, wanted.shape[::-1])) / (weight + 1)


def _best_move(
    labels: np.ndarray, move: int, wanted: np.ndarray, weight: np.ndarray, links: list[np.ndarray]
) -> np.ndarray:
    """The sites that should add `move` to their labels."""
    sites, pairs = np.arange(labels.size).reshape(labels.shape), []
    cost = weight * (2 * move * (labels - wanted) + 1)
    for axis, link in enumerate(links):
        first, second = (np.s_[:-1], np.s_[1:]) if axis == 0 else (np.s_[:, :-1], np.s_[:, 1:])
        # (d + a - b)² = d² + 2 d (a - b) + [a ≠ b], for moves a and b of 0 or 1.
        linear = 2 * move * link * (labels[first] - labels[second])
        cost[first] += linear
        cost[second] -= linear
        pairs.append((sites[first], sites[second], link))
    return minimum_cut(cost, pairs)
