"""The all-in-focus picture."""

import cv2
import numpy as np

from focusrange.processing.grids import enlarge


def fuse(frames, layers, depth, warps, gains):
    layer = enlarge(
        layers.nearest_layer(depth).astype(np.uint16), layers.factor, layers.geometry.shape
    )
    out = None
    for k, index in enumerate(layers.indices):
        frame = frames.take(index)
        moved = cv2.warpAffine(
            frame.astype(np.float32),
            warps[index],
            frame.shape[1::-1],
            None,
            cv2.INTER_LINEAR | 16,
            cv2.BORDER_REPLICATE,
        )
        out = np.zeros_like(frame) if out is None else out
        out[layer == k] = moved[layer == k]
    return out
