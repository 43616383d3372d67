"""Flat grey subjects under a known blur, for the networks that measure it and undo it."""

import cv2
import numpy as np
from numpy.random import Generator

from focusrange.processing.defocus.spectrum import BlurShape
from training import camera
from training.textures import log_uniform, smooth_field, texture


def flat(rng: Generator, side: int) -> np.ndarray:
    """float32 (side, side), from 0 to about 255: patches of texture, some faint and some soft."""
    subject = None
    for _ in range(rng.integers(1, 4)):
        patch = texture(rng, (side, side), photographs=0.45)[..., 0]
        contrast = rng.uniform(0.6, 1.4) if rng.random() < 0.65 else log_uniform(rng, 0.02, 0.6)
        patch = (patch - patch.mean()) * np.float32(255 * contrast) + rng.uniform(40, 215)
        if rng.random() < 0.1:
            patch = camera.gaussian(patch, log_uniform(rng, 0.5, 2))
        if subject is None:
            subject = patch
        else:
            field = smooth_field(rng, (side, side), rng.integers(1, 5)) - rng.uniform(0, 0.8)
            distance = field / np.maximum(np.hypot(*np.gradient(field)), 1e-4)
            share = (distance / log_uniform(rng, 1, 2.5)).clip(0, 1)
            subject = cv2.blendLinear(patch, subject, share, 1 - share)
    subject *= np.exp(smooth_field(rng, (side, side), 4) * rng.uniform(0, 0.2))
    # No picture is perfectly sharp, even in focus.
    return camera.gaussian(subject.clip(2, 255), rng.uniform(0, 0.65))


def photographed(
    rng: Generator, sharp: np.ndarray, sigma: np.ndarray, shape: BlurShape
) -> np.ndarray:
    """uint8. Half are as a machine-vision camera records them, and half have a tone curve."""
    blur = camera.disc if shape == "disc" else camera.gaussian
    if rng.random() < 0.5:
        seen = camera.varying(blur, sharp, sigma, ratio=1.1)
    else:
        seen = np.sqrt(camera.varying(blur, sharp * sharp, sigma, ratio=1.1).clip(0))
    noise = log_uniform(rng, 0.4, 2) if rng.random() < 0.75 else log_uniform(rng, 2, 7)
    return camera.recorded(rng, seen, noise, rng.integers(75, 99) if rng.random() < 0.35 else None)
