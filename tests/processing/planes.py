"""Stacks of textured planes, rendered apart from the simulator. Frame k is focused at depth k."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

import focusrange
from focusrange.processing.intake.frame_cache import FrameCache
from focusrange.processing.intake.stage import take_in
from focusrange.processing.settings import Settings

SHAPE = 192, 256
ROWS, COLUMNS = np.indices(SHAPE, np.float32)
CENTRE = (np.array(SHAPE[::-1]) - 1) / 2
FRAMES, BLUR_PX = 10, 1.3


@dataclass(frozen=True)
class Plane:
    depth: float
    light: np.ndarray
    cover: np.ndarray


def texture(seed, mean=0.25, contrast=0.4):
    noise = np.random.default_rng(seed).normal(size=SHAPE).astype(np.float32)
    bands = [cv2.GaussianBlur(noise, (0, 0), sigma) for sigma in (0.8, 2, 6, 14)]
    return mean * np.exp(contrast * sum(band / band.std() for band in bands) / 2.6)


def plane(depth, seed, where=True, **look):
    return Plane(depth, texture(seed, **look), np.broadcast_to(where, SHAPE).astype(np.float32))


def three_planes(seed=0):
    """The farthest first."""
    box = (abs(COLUMNS - 185) < 45) & (abs(ROWS - 100) < 60)
    disc = np.hypot(COLUMNS - 70, ROWS - 96) < 48
    return [
        plane(8, seed),
        plane(4.5, seed + 1, box, mean=0.4),
        plane(1, seed + 2, disc, mean=0.12),
    ]


def defocused(image, radius):
    reach = int(radius) + 1
    distance = np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1])
    kernel = np.clip(max(radius, 0.5) + 0.5 - distance, 0, 1)
    return cv2.filter2D(image, -1, kernel / kernel.sum())


def render(planes, focus, move=None, blur_px=BLUR_PX):
    """Linear light. `move(depth)` gives a plane's zoom about the centre, and its shift."""
    light = np.zeros(SHAPE, np.float32)
    for one in planes:
        layer = np.dstack([one.light * one.cover, one.cover]).astype(np.float32)
        if move:
            zoom, shift = move(one.depth)
            warp = np.column_stack([zoom * np.eye(2), CENTRE * (1 - zoom) + shift])
            layer = cv2.warpAffine(
                layer, warp, SHAPE[::-1], None, cv2.INTER_LANCZOS4, cv2.BORDER_REFLECT
            )
        layer = defocused(layer, blur_px * abs(one.depth - focus))
        light = light * (1 - layer[..., 1]) + layer[..., 0]
    return cv2.GaussianBlur(light, (0, 0), 0.5)


def exposed(lights, noise=0.8):
    """8-bit frames, each with its own noise."""
    values = 255 * np.clip(lights, 0, 1) ** (1 / 2.2)
    values += np.random.default_rng(0).normal(0, noise, values.shape)
    return list(np.clip(np.rint(values), 0, 255).astype(np.uint8))


@cache
def sweep(seed=0):
    planes = three_planes(seed)
    return np.stack([render(planes, focus) for focus in range(FRAMES)])


def depth_of(planes):
    depth = np.zeros(SHAPE, np.float32)
    for one in planes:
        depth[one.cover > 0.5] = one.depth
    return depth


def intake(frames, geometry=None, **settings):
    return take_in(FrameCache(focusrange.open_stack(frames)), geometry, Settings(**settings))
