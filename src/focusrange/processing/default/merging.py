import cv2
import numpy as np

from focusrange.processing.default import surfaces as S
from focusrange.processing.grids import neighbour_pairs
from focusrange.processing.regions import equal_regions

SMALLEST = 60
SURE = 2.0
THIN = 2.0

def merge(layers, evidence, classes):
    regions = equal_regions(classes)
    depth = layers.focus[classes]
    pull, precision = S.linearise(layers, evidence, depth)
    step = S.least_step(layers)
    target = depth + np.clip(pull / (precision + 1e-9), -2 * step, 2 * step)
    planes = depth + S.fit_polynomials(regions, target - depth, precision + 1e-4, S.stiffness(layers)[:3])
    support = np.bincount(regions.ravel(), precision.ravel())
    return join(regions, planes, support, step)


def join(regions, depth, support, step):
    a, b = neighbour_pairs(regions)
    border = a != b
    rise = np.subtract(*neighbour_pairs(depth))[border]
    a, b = np.concatenate([a[border], b[border]]), np.concatenate([b[border], a[border]])
    rise = np.tile(np.minimum(np.abs(rise), 3 * step), 2)
    count = regions.max() + 1
    area = np.bincount(regions.ravel())
    owner = np.arange(count)
    while len(a):
        pairs, which = np.unique(a.astype(np.int64) * count + b, return_inverse=True)
        one, other = np.divmod(pairs, count)
        length = np.bincount(which)
        mean = np.bincount(which, rise) / length
        size = np.bincount(owner, area, count) + np.arange(count) / count
        doubt = SURE / np.sqrt(np.bincount(owner, support, count) + 1e-9)
        outline = np.bincount(one, length, count)
        slight = (size < SMALLEST) | (size < THIN * outline / 2)
        ok = (size[one] < size[other]) & ((mean < step + doubt[one]) | slight[one])
        if not ok.any():
            break
        order = np.argsort(-((mean + step) / np.sqrt(length))[ok], kind="stable")
        into = np.arange(count)
        into[one[ok][order]] = other[ok][order]
        while (into[into] != into).any():
            into = into[into]
        owner, a, b = into[owner], into[a], into[b]
        a, b, rise = a[a != b], b[a != b], rise[a != b]
    return np.unique(owner, return_inverse=True)[1][regions]
