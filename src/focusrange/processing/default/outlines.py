import cv2
import numpy as np

from focusrange.processing.cuts import cheapest_switch
from focusrange.processing.default import surfaces as S

STEP = 1.0
REACH1, REACH0 = 8, 2.5
for lv in "10":
    globals().update({k + lv: v for k, v in dict(NEARW=0.5, FARW=0.15, COLW=0.1, PRESS=0.1, CUTW=3.0, CUTFLOOR=0.05, EN=0.05, EC=0.3, DN=0.1, LEAK=0.02, WIN=10, STAY=0.1, CT=0.5, RAT=0.3).items()})
DN0 = 1.0


def other_side(depth, segments, step):
    kernel = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    width = depth.shape[1]
    jump = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, kernel)
    labels = segments.astype(np.float32)
    at_step = (jump > S.CUT * STEP * step) | ((cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, kernel) > 0) & (jump > step))
    seeds = np.flatnonzero(at_step)
    if not len(seeds):
        return None
    rows, columns = np.divmod(seeds, width)
    around = np.stack([np.clip(rows + i, 0, len(depth) - 1) * width + np.clip(columns + j, 0, width - 1) for i, j in ((0, 1), (1, 0), (0, -1), (-1, 0))])
    across = np.take_along_axis(around, np.abs(depth.ravel()[around] - depth.ravel()[seeds]).argmax(0)[None], 0)[0]
    distance, nearest = cv2.distanceTransformWithLabels((~at_step).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
    return across[nearest - 1], distance


def look(images, layer):
    size = layer.size
    at = layer * size + np.arange(size).reshape(layer.shape)
    flat = images.ravel()
    centre = flat.take(at)
    right, left, below, above = (flat.take(at + o, mode="clip") - centre for o in (1, -1, layer.shape[1], -layer.shape[1]))
    right[:, -1] = left[:, 0] = below[-1] = above[0] = 0
    return centre, (right + left + below + above) ** 2, below, right


def redraw(layers, evidence, depth, segments, level):
    g = lambda k: np.float32(globals()[k + str(level)])
    found = other_side(depth, segments, S.least_step(layers))
    if found is None:
        return depth, segments
    other, distance = found
    rival = depth.ravel()[other]
    is_near = depth < rival
    images = evidence.site_images if level else evidence.images
    near_layer = layers.nearest_layer(np.minimum(depth, rival))
    value, near_detail, down, across = look(images, near_layer)
    _, far_detail, _, _ = look(images, layers.nearest_layer(np.maximum(depth, rival)))
    noise = np.float32(evidence.noise**2)
    tangent = np.float32([[0.25, 0.5, 0.25]])
    down, across = cv2.filter2D(down, -1, tangent) ** 2, cv2.filter2D(across, -1, tangent.T) ** 2
    colours = [value]
    if level:
        for tint in evidence.tints:
            v, _, d, a = look(tint, near_layer)
            colours.append(v)
            down += g("CT") * cv2.filter2D(d, -1, tangent) ** 2
            across += g("CT") * cv2.filter2D(a, -1, tangent.T) ** 2
    near_detail, far_detail = cv2.GaussianBlur(near_detail, (3, 3), 0.6), cv2.GaussianBlur(far_detail, (3, 3), 0.6)
    side = (2 * round(float(g("WIN"))) + 1,) * 2
    inner = np.minimum(distance, 3) + np.float32(0.3)
    masks = [inner * is_near, inner * ~is_near]
    totals = [cv2.blur(m, side) + 1e-6 for m in masks]

    def sides(f):
        return [cv2.blur(f * m, side) / t for m, t in zip(masks, totals)]

    def lda(f, floor, sign=0):
        n, r = sides(f)
        gap = n - r if not sign else sign * np.maximum(sign * (n - r), 0)
        variance = cv2.blur((f - np.where(is_near, n, r)) ** 2, side) + floor
        return np.clip(gap * (f - (n + r) / 2) / variance, -3, 3)

    fn = np.log(near_detail + g("DN") * noise + g("LEAK") * far_detail)
    ff = np.log(far_detail + g("DN") * noise + g("LEAK") * near_detail)
    vote = g("NEARW") * lda(fn, 0.3, 1) + g("FARW") * lda(ff, 0.3, -1) + g("RAT") * np.clip(fn - ff, -0.5, 3) - g("PRESS")
    vote += g("COLW") * sum(lda(c, 0.1 * noise) for c in colours)
    vote += np.where(is_near, g("STAY"), -g("STAY")) * distance / g("REACH")
    usual = g("EN") * noise + g("EC") * cv2.blur(down + across, (7, 7)) / 2
    band = distance < g("REACH")
    node = np.full(depth.shape, -1, np.int32)
    count = np.count_nonzero(band)
    node[band] = np.arange(count)
    price = -vote[band].astype(np.float64)
    first, second, parting = [], [], []
    for edge, a, b in ((down, np.s_[:-1], np.s_[1:]), (across, np.s_[:, :-1], np.s_[:, 1:])):
        cost = g("CUTW") * (g("CUTFLOOR") + usual / (usual + edge))[a]
        both = band[a] & band[b]
        first.append(node[a][both]); second.append(node[b][both]); parting.append(cost[both])
        for p, q in ((a, b), (b, a)):
            rim = band[p] & ~band[q]
            price[node[p][rim]] += np.where(is_near[q][rim], -cost[rim], cost[rim])
    near = cheapest_switch(price, *map(np.concatenate, (first, second, parting)))
    switched = np.zeros_like(band)
    switched[band] = near != is_near[band]
    return np.where(switched, rival, depth), np.where(switched, segments.ravel()[other], segments)
