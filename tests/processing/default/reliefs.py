"""Stacks of one textured surface with a known relief. Frame k is focused at depth k."""

import cv2
import numpy as np

import focusrange
from focusrange.processing.allowances import Allowances
from tests.processing.planes import defocused

SHAPE = 160, 200
ROWS, COLUMNS = np.indices(SHAPE, np.float32)
INSIDE = np.s_[12:-12, 12:-12]
PERFECT = dict.fromkeys(Allowances.__struct_fields__, 0.0)  # as the lens of these stacks is


def grain(seed=0, shape=SHAPE):
    """Linear light, with even detail as on machined metal."""
    noise = np.random.default_rng(seed).normal(size=shape).astype(np.float32)
    detail = cv2.GaussianBlur(noise, (0, 0), 0.6)
    return 0.25 * np.exp(0.35 * detail / detail.std())


def exposed(light, seed, noise=1):
    noise = np.random.default_rng(seed).normal(0, noise, light.shape)
    return np.clip(255 * np.sqrt(np.clip(light, 0, 1)) + noise, 0, 255).round().astype(np.uint8)


def through_lens(light, radius):
    """A disc that is drawn on pixels has no radius under a half, so a Gaussian stands in."""
    if radius < 1:
        return cv2.GaussianBlur(light, (7, 7), np.hypot(0.7, radius / 2))
    return cv2.GaussianBlur(defocused(light, np.sqrt(radius**2 - 0.25)), (7, 7), 0.7)


def sweep(depth, frames=12, blur_px=1.0, light=None, noise=1):
    """Each pixel is blurred by a disc as wide as its distance from the focus."""
    depth = np.broadcast_to(depth, SHAPE if light is None else light.shape)
    light = grain() if light is None else light
    radii = np.arange(0, blur_px * (frames + np.abs(depth).max()), 0.25)
    ladder = np.stack([through_lens(light, radius) for radius in radii])

    def frame(k):
        place = np.abs(depth - k) * blur_px / 0.25
        lower, upper = (
            np.take_along_axis(ladder, place.astype(int)[None] + n, 0)[0] for n in (0, 1)
        )
        return exposed(lower + place % 1 * (upper - lower), 100 + k, noise)

    return [frame(k) for k in range(frames)]


def scanned(frames, **options):
    """On a stage, with 0.01 mm to a step and to a pixel."""
    return focusrange.process(frames, step_mm=0.01, pixel_size_um=10, align=False, **options)


def within(row, column, radius):
    return np.hypot(ROWS - row, COLUMNS - column) < radius
