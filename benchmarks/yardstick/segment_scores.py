"""How well a result's segments match the true objects. Both are split into connected pieces."""

import numpy as np
from scipy import ndimage, optimize
from skimage import measure

from .depth_scores import INSIDE, SMALLEST_OBJECT_PX, Scores


def segment_scores(segments: np.ndarray, objects: np.ndarray) -> Scores:
    found, objects = _pieces(segments[INSIDE]), _pieces(objects[INSIDE])
    masks = [objects == label for label in np.unique(objects)]
    main_segments = {np.bincount(found[mask]).argmax() for mask in masks}
    masks = [mask for mask in masks if mask.sum() >= SMALLEST_OBJECT_PX]
    shared = np.array([np.bincount(found[mask], minlength=found.max() + 1) for mask in masks])
    true_area, found_area = shared.sum(1, keepdims=True), np.bincount(found.ravel())
    iou = shared / (true_area + found_area - shared)
    correct = shared >= 0.8 * np.maximum(true_area, found_area)  # Hoover and others, 1996
    precision = _share_near(_edges(found), _edges(objects))
    recall = _share_near(_edges(objects), _edges(found))
    return {
        "iou": iou[optimize.linear_sum_assignment(-iou)].sum() / len(masks),
        "found": 100 * correct.any(1).mean(),
        "extra": found.max() + 1 - len(main_segments),
        "edge": 2 * precision * recall / max(precision + recall, 1e-9),
    }


def _pieces(labels: np.ndarray) -> np.ndarray:
    return measure.label(labels.astype(int) - int(labels.min()) + 1) - 1


def _edges(labels: np.ndarray) -> np.ndarray:
    return ndimage.maximum_filter(labels, 2) != ndimage.minimum_filter(labels, 2)


def _share_near(edges: np.ndarray, others: np.ndarray) -> float:
    if not (edges.any() and others.any()):
        return 0.0
    return (ndimage.distance_transform_edt(~others)[edges] <= 2).mean()
