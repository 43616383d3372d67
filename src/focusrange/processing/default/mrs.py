import cv2
import numpy as np

from focusrange.processing.default import surfaces as S
from focusrange.processing.default.merging import join
from focusrange.processing.default.outlines import redraw
from focusrange.processing.grids import enlarge
from focusrange.processing.method import Surfaces
from focusrange.processing.regions import equal_regions


def tidy(layers, evidence, depth, segments, scale=1):
    pieces = equal_regions(segments)
    return join(pieces, depth, np.full(pieces.max() + 1, 1e6), S.least_step(layers))


def refine(layers, evidence, classes, segments, last=True):
    depth, segments = S.fit_surfaces(layers, evidence, layers.focus[classes], segments)
    for turn in range(2):
        depth, segments = redraw(layers, evidence, depth, segments, 1)
        segments = tidy(layers, evidence, depth, segments)
        depth, segments = S.fit_surfaces(layers, evidence, depth, segments, 1 + turn)
    segments = tidy(layers, evidence, depth, segments)
    if evidence.site == 2:
        steep = enlarge(cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)), 2, layers.shape) > 2*S.least_step(layers)
        depth = np.where(steep, enlarge(depth, 2, layers.shape), enlarge(depth, 2, layers.shape, smooth=True))
        segments = enlarge(segments.astype(np.int32), 2, layers.shape)
    if last:
        depth, segments = redraw(layers, evidence, depth, segments, 0)
        segments = tidy(layers, evidence, depth, segments)
    return Surfaces(depth, segments, {})
