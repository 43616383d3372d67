"""Range quantisation and classification (IV), by annealing or by graph cuts."""

import numpy as np

from focusrange.processing.imaging.cuts import minimum_cut
from focusrange.processing.imaging.grids import neighbour_pairs, pick
from focusrange.processing.intake.layers import Layers
from focusrange.processing.paper.annealing import anneal_classes
from focusrange.processing.paper.focus_measure import COARSEST, FocusPyramid


def quantise(focus: FocusPyramid) -> np.ndarray:
    """The sharpest layer of each site (10)."""
    return focus.focus_curves.argmax(0)


def classify(layers: Layers, focus: FocusPyramid, solver: str = "annealing") -> np.ndarray:
    """The class (rows, columns) of each coarsest site. A blank one goes by its neighbours."""
    classes = quantise(focus)
    if solver == "graph-cut":
        return _expand(classes, focus)
    anneal_classes(classes, focus.focus_energy(COARSEST), focus.focus_weight(COARSEST))
    return classes


def energy(classes: np.ndarray, focus: FocusPyramid) -> float:
    """Σ α U_f + (1 − α) U_c (18)."""
    data, links = _terms(focus)
    return float(pick(data, classes).sum() + links @ np.not_equal(*neighbour_pairs(classes)))


def _terms(focus: FocusPyramid) -> tuple[np.ndarray, np.ndarray]:
    """The cost of each class at each site, and of a disagreement on each link."""
    alpha = focus.focus_weight(COARSEST)
    return alpha * focus.focus_energy(COARSEST), np.add(*neighbour_pairs(1 - alpha)) / 4


def _expand(classes: np.ndarray, focus: FocusPyramid) -> np.ndarray:
    """α-expansion (Boykov, Veksler and Zabih 2001): offer each class to all sites in turn."""
    data, links = _terms(focus)
    first, second = neighbour_pairs(np.arange(classes.size).reshape(classes.shape))
    least = np.inf
    while energy(classes, focus) < least - 1e-9:
        least = energy(classes, focus)
        for offer in range(len(data)):
            a, b = neighbour_pairs(classes)
            neither, only_b, only_a = links * (a != b), links * (a != offer), links * (b != offer)
            # The link's four costs, split into one for each end and one for parting them.
            parting = (only_a + only_b - neither) / 2
            price = (data[offer] - pick(data, classes)).ravel().astype(float)
            price += np.bincount(first, only_a - neither - parting, classes.size)
            price += np.bincount(second, only_b - neither - parting, classes.size)
            switched = minimum_cut(price, [(first, second, parting)])
            classes = np.where(switched.reshape(classes.shape), offer, classes)
    return classes
