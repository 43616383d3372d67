"""Photographs of imagined scenes, with the blur of every pixel and what is in focus.

A scene is a backdrop, often a floor, and things that stand before them. Each is a layer with its
own defocus, blurred in linear light and laid over those behind it. Defocus is a signed Gaussian
sigma in pixels: positive behind the plane of focus, and negative before it.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from training import camera
from training.textures import log_uniform, smooth_field, texture

ROWS, COLUMNS = 320, 400
MARGIN_PX = 12


class Layer(NamedTuple):
    box: tuple[slice, slice]
    colour: np.ndarray
    """float32 (rows, columns, 3) of the box, as displayed, from 0 to about 1."""
    cover: np.ndarray
    """float32 (rows, columns), from 0 to 1."""
    defocus: np.ndarray
    """float32 (rows, columns)."""
    whole: bool = False
    """Whether a viewer would call it in focus or not as one thing."""


class Scene(NamedTuple):
    image: np.ndarray
    sigma: np.ndarray
    in_focus: np.ndarray


def scene(seed: int) -> Scene:
    rng = np.random.default_rng(seed)
    farthest = log_uniform(rng, 0.6, 10) if rng.random() > 0.03 else 0.0
    softness = rng.uniform(0, 0.5) if rng.random() < 0.75 else rng.uniform(0.5, 0.9)
    farthest *= 1 + max(softness - 0.4, 0)
    # The more blurred the rest, the more softness a viewer forgives.
    limit = max(0.33 * farthest**0.55, 0.27) * (1 + max(softness - 0.4, 0))
    blur = camera.quick(camera.disc if rng.random() < 0.7 else camera.gaussian)

    light = np.zeros((ROWS, COLUMNS, 3), np.float32)
    sigma, in_focus = np.zeros((ROWS, COLUMNS), np.float32), np.zeros((ROWS, COLUMNS), bool)
    for box, colour, cover, defocus, whole in _layers(rng, farthest):
        spread, shown = abs(defocus), cover > 0.5
        if not shown.any():
            continue
        layer = cv2.merge([colour * colour * cover[..., None], cover])
        layer = camera.varying(blur, layer, spread, ratio=1.6)
        light[box] = layer[..., :3] + (1 - layer[..., 3:]) * light[box]
        sharp = spread < limit
        if whole and sharp[shown].mean() > 0.55:
            sharp = spread < 2.5 * limit
        np.copyto(sigma[box], spread, where=shown)
        np.copyto(in_focus[box], sharp, where=shown)

    picture = cv2.sqrt(camera.gaussian(light, softness).clip(0, 1)) * 255
    if rng.random() < 0.6:  # most cameras and editors sharpen
        picture += rng.uniform(0, 1) * (picture - camera.gaussian(picture, rng.uniform(0.6, 1.2)))
    quality = rng.integers(72, 99) if rng.random() < 0.7 else None
    image = camera.recorded(rng, picture, log_uniform(rng, 0.2, 3.5), quality)
    return Scene(image, np.hypot(sigma, np.float32(np.hypot(softness, 0.3))), in_focus)


def _layers(rng: Generator, farthest: float) -> list[Layer]:
    """From the back to the front."""
    everything, shape = np.s_[:, :], (ROWS, COLUMNS)
    palette = [_colour(rng) for _ in range(rng.integers(2, 7))]
    full = np.ones(shape, np.float32)
    layers = [Layer(everything, _surface(rng, shape, palette, 3, 0.01), full, farthest * full)]
    focus_row, slope = rng.uniform(0.5, 0.95) * ROWS, 0.0
    if has_floor := rng.random() < 0.55:
        y, x = np.indices(shape, np.float32)
        y += (x - COLUMNS / 2) * rng.normal(0, rng.choice([0.03, 0.4]))
        horizon = focus_row - rng.uniform(0.15, 1.1) * ROWS
        slope = farthest * rng.uniform(0.5, 1.2) / (focus_row - max(horizon, 0))
        y += smooth_field(rng, shape, 5) * log_uniform(rng, 1, 25)
        cover, defocus = (y - horizon).clip(0, 1), (slope * (focus_row - y)).clip(-8, farthest)
        floor = _surface(rng, shape, palette, parts=1, faintest=0.15)
        layers.append(Layer(everything, floor, cover, defocus))

    things = []
    for _ in range(rng.choice([0, 1, 2, 4, 6, 9])):
        size = log_uniform(rng, 25, 130)
        row, defocus = rng.uniform(0, ROWS), farthest * rng.uniform(0.2, 1)
        if has_floor:
            defocus = min(slope * (focus_row - row - 0.7 * size), farthest)
        elif rng.random() < 0.12:
            defocus = -defocus
        things.append((defocus, (rng.uniform(0, COLUMNS), row), size))
    for index in range(rng.choice([0, 1, 1, 1, 2, 3]) if has_floor else rng.choice([1, 1, 2, 3])):
        size = log_uniform(rng, 55, 175) * (0.7 if index else 1)
        row = focus_row - 0.7 * size if has_floor else rng.normal(0.58, 0.16) * ROWS
        column = rng.normal(0.5, 0.3 if index else 0.17) * COLUMNS
        things.append((rng.normal(0, 0.08), (column, row), size))
    for defocus, centre, size in sorted(things, reverse=True):
        own = palette if rng.random() < 0.4 else [_colour(rng) for _ in range(rng.integers(1, 4))]
        cover = _silhouette(rng, centre, size)
        left, top, width, height = cv2.boundingRect(cover)
        if min(width, height) < 4:
            continue
        box = np.s_[
            max(top - MARGIN_PX, 0) : top + height + MARGIN_PX,
            max(left - MARGIN_PX, 0) : left + width + MARGIN_PX,
        ]
        cover = cover[box].astype(np.float32) / 255
        colour = _surface(rng, cover.shape, own, parts=5, faintest=0.02)
        rounded = cv2.blur(cover, (int(size / 3), int(size / 3)))
        rounded += rng.normal(0, size / 12) * cv2.Sobel(rounded, -1, 1, 0) / 8  # light from a side
        colour *= (1 + rng.uniform(-0.2, 0.7) * (rounded - 1))[..., None]
        depth = farthest**0.7 * log_uniform(rng, 0.04, 0.4) if abs(defocus) < 1.5 else 0
        relief = defocus + depth * smooth_field(rng, cover.shape, 1)
        layers.append(Layer(box, colour, cover, relief.astype(np.float32), whole=True))
    return layers


def _colour(rng: Generator) -> np.ndarray:
    tint = np.exp(rng.normal(0, rng.choice([0.05, 0.2, 0.6]), 3))
    return (rng.uniform(0.08, 1) * tint / tint.max()).astype(np.float32)


def _surface(
    rng: Generator,
    shape: tuple[int, ...],
    palette: list[np.ndarray],
    parts: int,
    faintest: float,
) -> np.ndarray:
    """Up to so many patches of textured or blank material, under uneven light."""
    surface = None
    for _ in range(rng.integers(1, parts + 1)):
        base = palette[rng.integers(len(palette))]
        contrast = log_uniform(rng, faintest, 1) if rng.random() < 0.5 else rng.uniform(0.6, 1.3)
        tint = base * 2 * contrast
        if contrast > 0.6 and rng.random() < 0.4:  # the texture's own colours
            tint = np.full(3, tint.mean())
        patch = cv2.transform(texture(rng, shape), np.c_[np.diag(tint), base - 0.47 * tint])
        if rng.random() < 0.25:  # many materials are soft in themselves
            patch = camera.quick(camera.gaussian)(patch, log_uniform(rng, 0.4, 1.5 * parts - 0.7))
        if surface is None:
            surface = patch
        else:
            field = smooth_field(rng, shape, rng.integers(1, 5)) - rng.uniform(0, 0.8)
            share = (field * log_uniform(rng, 2, 300)).clip(0, 1)
            surface = cv2.blendLinear(patch, surface, share, 1 - share)
    shading = smooth_field(rng, shape, rng.integers(1, 7)) * rng.uniform(0.02, 0.3)
    if rng.random() < 0.4:  # shadows and reflections are soft, whatever the focus
        edges = smooth_field(rng, shape, rng.integers(2, 9)) * log_uniform(rng, 1, 8)
        shading += rng.uniform(0.05, 0.4) * edges.clip(-1, 1)
    return np.maximum(surface, 0.01) * np.exp(shading)[..., None]


def _silhouette(rng: Generator, centre: tuple[float, float], size: float) -> np.ndarray:
    """uint8 (ROWS, COLUMNS): a body with a few limbs, stalks or hairs."""
    canvas = np.zeros((2 * ROWS, 2 * COLUMNS), np.uint8)
    middle, size = 2 * complex(*centre), 2 * size
    corners, roughness = rng.choice([4, 6, 200, 200, 200]), log_uniform(rng, 0.02, 0.25)
    turns = np.linspace(0, 2 * np.pi, corners, endpoint=False) + np.pi / 4
    harmonics = np.arange(2, 40)[:, None]
    for part in range(rng.choice([1, 2, 3, 5, 9])):
        waves = np.cos(harmonics * turns + rng.uniform(0, 7, harmonics.shape))
        radius = np.exp(roughness * (waves * rng.normal(size=(38, 1)) * 2 / harmonics).sum(0))
        radius *= size * (rng.uniform(0.2, 0.7) if part else 1)
        outline = radius * (
            np.cos(turns) + 1j * rng.uniform(0.15 if part else 0.4, 1) * np.sin(turns)
        )
        outline *= np.exp(1j * rng.choice([0, np.pi / 2, rng.uniform(0, 7)]))
        outline += middle + (complex(*rng.normal(0, 0.55 * size, 2)) if part else 0)
        cv2.fillPoly(canvas, [np.stack([outline.real, outline.imag], -1).astype(np.int32)], 255)
    stalks = rng.choice([0, 0, 0, 1, 2, 6, 40])
    for _ in range(stalks):
        start = middle + complex(*rng.normal(0, 0.25 * size, 2))
        end = start + size * rng.uniform(1, 1.3 + 3 / stalks) * np.exp(1j * rng.uniform(0, 7))
        ends = [(int(point.real), int(point.imag)) for point in (start, end)]
        cv2.line(canvas, *ends, 255, int(log_uniform(rng, 2, 4 + 70 / stalks)))
    return cv2.resize(canvas, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)
