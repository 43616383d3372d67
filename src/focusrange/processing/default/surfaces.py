"""Depth between the frames, smoothed as far as the noise demands and no further."""

import cv2
import numpy as np

from focusrange.processing.compiled import kernel
from focusrange.processing.default.evidence import Evidence
from focusrange.processing.regions import linked_regions
from focusrange.processing.default.polynomials import fit_polynomials
from focusrange.processing.layers import Layers
from focusrange.processing.parallel import in_bands

WINDOW_PX0, WINDOW_PX1 = 0.8, 1.45
RATE0, RATE1 = 0.9, 1.1
PREC0, PREC1 = 0.5, 0.2
MINWIN = 0.6
SCALES = (14, 4.5, 1.6, 0.6)
DOUBT = 1.5
ROUNDS = 2
RIM = 0.15
SUB = 1.0
TREND = 1.0

def least_step(layers):
    blur = layers.blur_per_step
    return max(STEP_PX / blur, min(1.1, 0.3 * blur))
STEP_PX = 0.8

@kernel
def _linearise(top, bottom, sharpening, detail, change, floors, focus, rate, window, depth, pull, precision, share):
    middles, gaps = (focus[1:] + focus[:-1]) / 2, focus[1:] - focus[:-1]
    for row in range(top, bottom):
        for column in range(depth.shape[1]):
            z = depth[row, column]
            k = min(max(int(z), 0), len(gaps) - 1)
            while k > 0 and focus[k] > z:
                k -= 1
            while k < len(gaps) - 1 and focus[k + 1] < z:
                k += 1
            reach = 2.5 * max(window[0], window[1] * gaps[k])
            while k > 0 and z - middles[k - 1] < reach:
                k -= 1
            moment = signal = misfit = total = 0.0
            while k < len(gaps) and (middles[k] - z < reach or total == 0):
                offset, slope = z - middles[k], rate * gaps[k]
                weight = max(1 - (offset / reach) ** 2, 0.01) ** 3
                n, m = sharpening[k, row, column], detail[k, row, column]
                moment += weight * slope * (n - slope * offset * (m - floors[0]))
                signal += weight * slope * slope * (m - floors[0])
                misfit += weight * (change[k, row, column] - slope * offset * (2 * n - slope * offset * m))
                total += weight * slope * slope
                k += 1
            variance = misfit + floors[1]
            signal = max(signal, 0.0)
            gain = share * signal / (signal + total * floors[0]) / variance
            pull[row, column] += gain * moment
            precision[row, column] += gain * signal


def linearise(layers, evidence, depth):
    pull, precision = np.zeros_like(depth), np.zeros_like(depth)
    for band, window, rate, share in zip(evidence.bands, (WINDOW_PX0, WINDOW_PX1), (RATE0, RATE1), (PREC0, PREC1)):
        in_bands(_linearise, len(depth), band.sharpening, band.detail, band.change, (SUB*band.detail_noise, band.change_noise),
                 layers.focus, rate * layers.blur_per_step**2 / 4, (window / layers.blur_per_step, MINWIN), depth, pull, precision, share)
    return pull, precision


@kernel
def _spread_down_and_up(values, links, decay):
    out = values.copy()
    carry = np.zeros(values.shape[1], np.float32)
    for row in range(1, len(values)):
        for x in range(values.shape[1]):
            out[row, x] += decay * links[row - 1, x] * out[row - 1, x]
    for row in range(len(values) - 2, -1, -1):
        for x in range(values.shape[1]):
            carry[x] = decay * links[row, x] * (carry[x] + values[row + 1, x])
            out[row, x] += carry[x]
    return out


def spread(values, down, across_t, scale):
    decay = np.float32(np.exp(-1 / scale))
    return _spread_down_and_up(cv2.transpose(_spread_down_and_up(cv2.transpose(values), across_t, decay)), down, decay)


SL, CV = 0.04, 0.0008
def stiffness(layers):
    return (layers.blur_per_step / np.array([2, SL, SL, CV, CV, CV])) ** 2

CUT = 2.0
SPECK = 60
D0, D1, D2, D3 = 5, 5, 4, 3
WIDEN, WIDE0, FINE, KEEP, CLIP = 2.0, 5.0, 0.6, 0.01, 3.0
def links(depth, segments, step):
    down = (segments[1:] == segments[:-1]) & (np.abs(depth[1:] - depth[:-1]) < CUT * step)
    across = (segments[:, 1:] == segments[:, :-1]) & (np.abs(depth[:, 1:] - depth[:, :-1]) < CUT * step)
    return down, across

def fit_surfaces(layers, evidence, depth, segments, rounds=1):
    step = least_step(layers)
    patches = linked_regions(*links(depth, segments, step))
    speck = (np.bincount(patches.ravel()) < SPECK)[patches]
    if speck.any() and not speck.all():
        _, nearest = cv2.distanceTransformWithLabels(speck.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
        source = np.flatnonzero(~speck)[nearest - 1]
        depth, segments = depth.ravel()[source], segments.ravel()[source]
    down, across = links(depth, segments, step)
    patches = linked_regions(down, across)
    rim = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)) > CUT * step
    down, across = down.astype(np.float32), cv2.transpose(across.astype(np.float32))
    for _ in range(rounds):
        pull, precision = linearise(layers, evidence, depth)
        target = depth + np.clip(pull / (precision + 1e-9), -CLIP * step, CLIP * step)
        pair = precision[::3, 2:] * precision[::3, :-2] / (precision[::3, 2:] + precision[::3, :-2] + 1e-9)
        chi = pair * (2*target[::3, 1:-1] - target[::3, 2:] - target[::3, :-2]) ** 2
        chi = np.median(chi[pair >= np.median(pair)])
        precision = precision / np.float32(chi + 1e-4)
        precision = precision * np.where(rim, np.float32(RIM), np.float32(1)) + np.float32(KEEP)
        depth = fit_polynomials(patches, target, precision, stiffness(layers) * [0, 1, 1, 1, 1, 1])
        for scale, doubt in zip((14, 4.5, 1.6, FINE), (D0, D1, D2, D3)):
            support = spread(precision, down, across, scale)
            update = spread(precision * (target - depth), down, across, scale) / support
            wide = WIDEN * scale + WIDE0
            surprise = spread(precision * update**2 * support, down, across, wide) / spread(precision, down, across, wide)
            depth = depth + update * np.maximum(1 - np.float32(doubt) / (surprise + 1e-9), 0)
        depth = np.clip(depth, -1, layers.focus[-1] + 1)
    return depth, segments
