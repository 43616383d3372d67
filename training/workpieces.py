"""Random scenes for the audit, full of what a depth may be wrong about.

A hole and a flat stain are drawn alike and as often, so nothing but their texture and its focus
tells them apart. Depths are in pixels of blur, and grow away from the camera.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from benchmarks.yardstick.microscope import grain, inside
from training.textures import log_uniform, smooth_field, texture

SIDE_PX = 384


@dataclass
class Sheet:
    """float32 (rows, columns) of one surface."""

    depth: np.ndarray
    light: np.ndarray
    """Linear, with three channels."""
    cover: np.ndarray
    mirrored: bool = False
    """It is a lamp's image, which adds its light and hides nothing."""
    flaws: np.ndarray | float = 0
    """At each pixel of a stain, a hole or a pin on it, one over the area of that."""


def workpiece(rng: Generator, sweep: float) -> list[Sheet]:
    """From the back to the front, for a sweep from 0 to `sweep`."""
    whole = np.ones((SIDE_PX, SIDE_PX), np.float32)
    if rng.random() < 0.15:  # things before a backdrop that is never sharp
        back = _finish(rng) if rng.random() < 0.5 else _finish(rng).mean((0, 1)) * whole[..., None]
        sheets = [Sheet(whole * (sweep + rng.uniform(3, 10)), back, whole)]
        return sheets + _things(rng, sweep, whole * sweep, rng.integers(2, 7))
    level = sweep * (rng.uniform(0.1, 0.6) if rng.random() < 0.7 else rng.uniform(0.6, 1.02))
    top = Sheet(level + _relief(rng, sweep), _finish(rng), whole.copy())
    floor = Sheet(top.depth.copy(), _finish(rng) if rng.random() < 0.4 else top.light[::-1], whole)
    floor.light, top.flaws = floor.light.copy(), np.zeros_like(whole)
    sheets, cell = [floor, top], rng.choice([64, 64, 96, 128])
    busy = rng.choice([0, 0.4, 0.9, 0.9, 0.9])
    for row, column in cell * np.argwhere(rng.random((SIDE_PX // cell,) * 2) < busy):
        box = np.s_[row : row + cell, column : column + cell]
        sheets += _flaw(rng, top, floor, box, _spot(rng, cell))
    if rng.random() < 0.45:
        sheets += _things(rng, sweep, top.depth, rng.integers(1, 5))
    return sheets


def machined(rng: Generator, sweep: float) -> list[Sheet]:
    """A plate under inspection: well lit, mostly flat, and with flaws that the sweep takes in."""
    whole = np.ones((SIDE_PX, SIDE_PX), np.float32)
    depth = sweep * rng.uniform(0.2, 0.5) + _relief(rng, sweep) * rng.choice([0.05, 0.3, 1])
    kind, contrast, level = rng.choice([0, 1, 1, 4, 4, 5]), *rng.uniform((0.12, 0.15), 0.4)
    top, floor = (
        Sheet(np.float32(depth), np.float32(level * np.exp(contrast * logs)), whole.copy())
        for logs in (np.dstack([_grain(rng, kind)] * 3) for _ in range(2))
    )
    sheets, top.flaws = [floor, top], np.zeros_like(whole)
    for row, column in 64 * np.argwhere(rng.random((SIDE_PX // 64,) * 2) < 0.7):
        sheets += _flaw(
            rng, top, floor, np.s_[row : row + 64, column : column + 64], _spot(rng, 64)
        )
    return sheets


def cluttered(rng: Generator, sweep: float) -> list[Sheet]:
    """Many small things, little apart in depth."""
    whole = np.ones((SIDE_PX, SIDE_PX), np.float32)
    back = Sheet(sweep * rng.uniform(0.7, 1) + _relief(rng, sweep) / 2, _finish(rng), whole)
    return [back, *_things(rng, sweep / 2, back.depth, rng.integers(12, 36), share=0.4)]


def with_steep_relief(rng: Generator, sheets: list[Sheet], sweep: float) -> list[Sheet]:
    """All of it lifted by ramps, domes or deep roughness."""
    shape, height = sheets[0].depth.shape, sweep * rng.uniform(0.1, 0.4)
    field, steepness = smooth_field(rng, shape, rng.integers(3, 8)), log_uniform(rng, 1, 12)
    relief = (
        np.tanh(steepness * field) / 2,
        0.3 - np.sqrt(np.maximum(field, 0) + 0.02),
        0.3 * field + 0.1 * smooth_field(rng, shape, rng.integers(15, 50)),
    )[rng.integers(3)]
    relief = height * relief + rng.uniform(0, 0.3) * smooth_field(rng, shape, rng.integers(20, 60))
    return [replace(sheet, depth=np.float32(sheet.depth + relief)) for sheet in sheets]


def with_reflection(rng: Generator, sheets: list[Sheet]) -> list[Sheet]:
    """Much of it mirrors something else."""
    where = (3 * smooth_field(rng, sheets[0].depth.shape, 3) + 1).clip(0, 1)
    depth = sheets[1].depth + rng.choice([-1, 1]) * rng.uniform(3, 10)
    return [*sheets, Sheet(np.float32(depth), _finish(rng), where, mirrored=True)]


def _flaw(rng: Generator, top: Sheet, floor: Sheet, box: tuple, spot: np.ndarray) -> list[Sheet]:
    """Put a stain, a hole, a pin or a mirror image in a cell. The last two are new sheets."""
    shade = rng.choice([log_uniform(rng, 0.005, 0.15), *rng.uniform(0.15, 0.9, 3), 1, 1.8])
    height = rng.choice([log_uniform(rng, 1, 4), *rng.uniform(2.5, 9, 3), rng.uniform(9, 24)])
    kind = rng.choice(["stain", "hole", "pin", "mirror"], p=[0.42, 0.44, 0.11, 0.03])
    blank = rng.random() < 0.12
    top.flaws[box] = spot / spot.sum()

    def shaded(light: np.ndarray) -> np.ndarray:
        return np.float32(shade) * (light.mean((0, 1)) + 0 * light if blank else light)

    if kind == "hole":
        top.cover[box] -= spot
        floor.depth[box] += height
        floor.light[box] = shaded(floor.light[box])
    if kind == "stain":
        top.light[box] += spot[..., None] * (shaded(top.light[box]) - top.light[box])
    if kind in ("hole", "stain"):
        return []
    new = Sheet(top.depth - height, floor.light.copy(), np.zeros_like(top.cover))
    new.cover[box], new.light[box] = spot, shaded(floor.light[box])
    if kind == "mirror":
        top.light[box] *= 1 - rng.uniform(0.3, 0.9) * _spot(rng, len(spot), 0.8)[..., None]
        sparse = smooth_field(rng, spot.shape, len(spot) // rng.integers(4, 12)) > 0.7
        new.cover[box] = _spot(rng, len(spot), rng.uniform(0.3, 0.6)) * sparse
        new.depth = top.depth + rng.choice([-1, 1, 1]) * rng.uniform(3, 13)
        new.light[:], new.mirrored = log_uniform(rng, 0.3, 3), True
    return [new]


def _spot(rng: Generator, cell: int, share: float | None = None) -> np.ndarray:
    """The cover of a disc that is this share of a cell wide, or of any shape in the cell."""
    y, x = np.indices((cell, cell), np.float32) - cell / 2 + rng.uniform(-2, 2, (2, 1, 1))
    if share:
        return inside(np.hypot(x, y) - share * cell / 2)
    place = (x + 1j * y) * np.exp(2j * np.pi * rng.random())
    radius, kind = log_uniform(rng, 2, 0.36 * cell), rng.random()
    if kind < 0.3:  # a scratch
        across = abs(place.imag + rng.normal(0, 0.003) * place.real**2) - rng.uniform(1.5, 5.5)
        return inside(np.maximum(across, abs(place) - rng.uniform(0.25, 0.42) * cell))
    if kind < 0.45:
        return inside(np.maximum(abs(place.real), abs(place.imag) * rng.uniform(1, 2)) - radius)
    ragged = smooth_field(rng, x.shape, 9) * rng.choice([0, 0, 0.15])
    return inside(abs(place) - radius * (1 + ragged))


def _things(
    rng: Generator, sweep: float, behind: np.ndarray, count: int, share: float = 1
) -> list[Sheet]:
    """Plates, meshes, bars, hairs and bodies with legs, each before the last. `share` scales their
    sizes, and the room between them."""
    y, x = np.indices(behind.shape, np.float32)
    sheets = []
    for _ in range(count):
        centre, turn = complex(*rng.uniform(0.15, 0.85, 2)) * SIDE_PX, 2j * np.pi * rng.random()
        place, size = (x + 1j * y - centre) * np.exp(turn), share * rng.uniform(20, 85)
        ragged = abs(place) - size * (1 + rng.uniform(0, 0.3) * smooth_field(rng, x.shape, 8))
        legs, thick = rng.integers(5, 24), rng.uniform(0.7, 4)
        leg = abs(np.sin(np.angle(place) * legs / 2)) * abs(place) * 2 / legs - thick
        pitch = rng.uniform(5, 16)
        mesh = np.minimum(*(abs(along % pitch - pitch / 2) for along in (place.real, place.imag)))
        outline = (
            ragged,
            np.maximum(mesh - pitch * rng.uniform(0.12, 0.25), abs(place) - 1.5 * size),
            np.maximum(abs(place.real), abs(place.imag) * rng.uniform(1, 2)) - size,
            abs(place.imag) - share * log_uniform(rng, 1.5, 20),
            abs(place.imag + rng.normal(0, 0.001) * place.real**2) - rng.uniform(0.8, 3),
            np.minimum(abs(place) - 0.6 * size, np.maximum(leg, abs(place) - 1.6 * size)),
        )[rng.integers(6)]
        cover = inside(outline)
        if cover.sum() < 20:
            continue
        depth = _relief(rng, sweep) + rng.choice([0, 0, 0.02, 0.08]) * np.maximum(outline, -30)
        depth = depth + (behind - depth)[cover > 0].min() - 0.5 * share
        depth = depth - share**2 * rng.uniform(0, 1) ** 1.5 * max(np.median(depth[cover > 0]), 1.5)
        sheets.append(Sheet(depth.astype(np.float32), _finish(rng), cover))
        behind = np.where(cover > 0, depth, behind)
    return sheets


def _relief(rng: Generator, sweep: float) -> np.ndarray:
    """A tilt, with waves, roughness or low terraces on it."""
    shape = SIDE_PX, SIDE_PX
    y, x = np.indices(shape, np.float32) / SIDE_PX - 0.5
    depth = sweep * rng.choice([0.02, 0.02, 0.2, 0.6]) * (rng.normal(0, 0.5) * x + rng.random() * y)
    kind = rng.random()
    if kind < 0.2:
        depth = depth + sweep * rng.uniform(0.02, 0.2) * smooth_field(
            rng, shape, rng.integers(2, 9)
        )
    elif kind < 0.45:
        slope = log_uniform(rng, 0.01, 0.12)
        for waves in rng.choice([6, 12, 24, 48, 96], rng.integers(1, 5), replace=False):
            depth = depth + min(slope * 120 / waves, sweep / 10) * smooth_field(rng, shape, waves)
    elif kind < 0.55:
        terraces = np.floor(smooth_field(rng, shape, rng.integers(2, 6)))
        depth = depth + log_uniform(rng, 0.15, 2) * terraces
    return depth.astype(np.float32)


def _finish(rng: Generator) -> np.ndarray:
    """A machined finish or a picture, from bold to all but blank."""
    shape = SIDE_PX, SIDE_PX
    if rng.random() < 0.5:
        picture = np.maximum(texture(rng, shape, 0.5), 0.02)
        logs = 2.2 * np.log(picture / picture.mean((0, 1)))
        logs *= rng.choice([1, 1, 0.6, 0.3, 0.1, 0.03])
    else:
        logs = _grain(rng)[..., None] * rng.choice([0.4, 0.3, 0.3, 0.2, 0.1, 0.04, 0.015])
    uneven = rng.choice([0, 0, 0.3, 1]) * smooth_field(rng, shape, rng.integers(2, 10))
    light = np.exp(logs * np.exp(np.minimum(uneven, 0.3))[..., None])
    tint = np.exp(rng.normal(0, rng.choice([0.02, 0.3]), 3))
    level = rng.uniform(0.1, 0.4) if rng.random() < 0.9 else log_uniform(rng, 0.005, 0.1)
    return np.float32(light / light.mean() * tint * level)


def _grain(rng: Generator, kind: int | None = None) -> np.ndarray:
    """Of unit variance. Kind 0 is coarse, 4 is ground, 5 is turned, and the others are matt."""
    y, x = np.indices((SIDE_PX, SIDE_PX), np.float32) - rng.uniform(0, SIDE_PX, (2, 1, 1))
    place = (x + 1j * y) * np.exp(2j * np.pi * rng.random()) * rng.uniform(0.6, 1.05)
    start, kind = rng.uniform(0, 1500), rng.integers(6) if kind is None else kind
    even = grain(place.real + start, place.imag, "coarse" if kind == 0 else "fine")
    if kind < 4:
        return even
    along = (place.real, place.imag) if kind == 4 else (244 * np.angle(place), abs(place))
    return grain(along[0], along[1] + start, "streaks") + rng.uniform(0.1, 0.3) * even
