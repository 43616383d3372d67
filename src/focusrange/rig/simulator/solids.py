"""Solids on a floor, found by casting a ray through each pixel.

Points are rows of (right, away, up) in mm, from the floor's point in the picture's centre. A ray's
parameter is its depth from the lens along the optical axis.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.rig.simulator.description import Floor, Solid
from focusrange.rig.simulator.optics import SimulatedOptics
from focusrange.rig.simulator.surface import TexturedSurface, painted
from focusrange.rig.simulator.textures import RANDOM_TEXTURES

RAYS_PER_SIDE = 2
"""Of a solid's pixel, for a smooth outline."""
TEXTURE_PX = 512
TOWARD_LAMP = np.array([-0.45, -0.55, 0.7])

# Each shape fills x and y from -1 to 1, and z from 0 to 1. These are negative inside it.
_OUTSIDE: dict[str, Callable[..., np.ndarray]] = {
    "box": lambda x, y, z: np.maximum.reduce([abs(x), abs(y), abs(2 * z - 1)]) - 1,
    "cylinder": lambda x, y, z: np.maximum(np.hypot(x, y), abs(2 * z - 1)) - 1,
    "ball": lambda x, y, z: np.sqrt(x * x + y * y + (2 * z - 1) ** 2) - 1,
    "cone": lambda x, y, z: np.maximum(np.hypot(x, y) + z - 1, -z),
}
# Its curved side is x² + y² + a z² + b z + c = 0.
_QUADRIC = {"cylinder": (0, 0, -1), "ball": (4, -4, 0), "cone": (-1, 2, -1)}


class _Rays(NamedTuple):
    origin: np.ndarray
    direction: np.ndarray

    def at(self, depth: np.ndarray) -> np.ndarray:
        return self.origin + depth[..., None] * self.direction


def floor_surfaces(
    floor: Floor, optics: SimulatedOptics, shape: tuple[int, int]
) -> list[TexturedSurface]:
    """The floor with its wall, and then each solid."""
    rays = _rays(floor, optics, shape, *np.mgrid[: shape[0], : shape[1]])
    solids = enumerate(floor.solids, 1)
    return [
        _floor(floor, optics, rays),
        *(_solid(solid, number, floor, optics, rays) for number, solid in solids),
    ]


def _rays(
    floor: Floor,
    optics: SimulatedOptics,
    shape: tuple[int, ...],
    rows: np.ndarray,
    columns: np.ndarray,
) -> _Rays:
    sine, cosine = np.sin(np.radians(floor.look_down_deg)), np.cos(np.radians(floor.look_down_deg))
    ahead, up = np.array([0, cosine, -sine]), np.array([0, sine, cosine])
    pixels = np.multiply.outer(columns - (shape[1] - 1) / 2, [1, 0, 0])
    pixels = pixels + np.multiply.outer((shape[0] - 1) / 2 - rows, up)
    on_plane = pixels * optics.pixel_size_mm(floor.distance_mm)
    from_lens = floor.distance_mm - optics.settings.tape_offset_mm
    spread = 0 if optics.settings.stage_pixel_um else 1 / from_lens  # a stage's rays are parallel
    direction = ahead + spread * on_plane
    return _Rays(on_plane - from_lens * direction, direction)


def _floor(floor: Floor, optics: SimulatedOptics, rays: _Rays) -> TexturedSurface:
    offset, shape = optics.settings.tape_offset_mm, rays.origin.shape[:2]
    wall_mm = floor.wall_mm or 1.5 * floor.distance_mm
    depth = rays.origin[..., 2] / np.maximum(-rays.direction[..., 2], 1e-9)
    on_wall = depth > wall_mm - offset
    depth[on_wall] = wall_mm - offset
    rng = np.random.default_rng([optics.settings.seed, 0])
    texel_mm = 1.5 * optics.pixel_size_mm(floor.distance_mm)  # coarser, since it is foreshortened
    texture = _texture_at(rays.at(depth)[..., :2] / texel_mm, floor.texture, rng)
    light = painted(floor.contrast * texture, floor.colour)
    light[on_wall] = painted(RANDOM_TEXTURES["bricks"](shape, rng), "#b3a08c")[on_wall]
    box, nearness = np.s_[0 : shape[0], 0 : shape[1]], optics.nearness(depth + offset)
    cover = np.ones(shape, np.float32)
    return TexturedSurface(
        "floor", box, light, cover, nearness, ("wall",), on_wall.astype(np.uint16)
    )


def _solid(
    solid: Solid, number: int, floor: Floor, optics: SimulatedOptics, all_rays: _Rays
) -> TexturedSurface:
    name, shape = solid.name or f"{solid.shape} {number}", all_rays.origin.shape[:2]
    width = solid.width_mm
    length, height = solid.length_mm or width, solid.height_mm or width
    foot, size = np.array([*solid.at_mm, 0]), np.array([width / 2, length / 2, height])
    turn = cv2.Rodrigues(np.radians([0, 0, solid.turn_deg]))[0]

    # Only the pixels whose rays pass through a sphere around it are looked at closely.
    to_middle = np.cross(foot + size * (0, 0, 0.5) - all_rays.origin, all_rays.direction)
    near = np.linalg.norm(to_middle, axis=2) / np.linalg.norm(all_rays.direction, axis=2)
    radius = np.linalg.norm([width, length, height]) / 2
    left, top, columns, rows = cv2.boundingRect((near < radius).astype(np.uint8))
    within = (np.mgrid[: rows * RAYS_PER_SIDE, : columns * RAYS_PER_SIDE] + 0.5) / RAYS_PER_SIDE
    rays = _rays(floor, optics, shape, top + within[0] - 0.5, left + within[1] - 0.5)
    rays = _Rays((rays.origin - foot) @ turn / size, rays.direction @ turn / size)
    depth = _first_hit(solid.shape, rays)
    hit = np.isfinite(depth)
    if not hit.any():
        raise InputError(f"The simulated {name} is out of view. Bring its at_mm nearer to 0.")
    depth[~hit] = 0

    points = rays.at(depth)
    normal = _normal(solid.shape, points) / size
    normal /= np.maximum(np.linalg.norm(normal, axis=2, keepdims=True), 1e-12)
    # Each place takes its texture from the plane that it faces most.
    across = np.array([[1, 2], [0, 2], [0, 1]])[abs(normal).argmax(axis=2)]
    texels = np.take_along_axis(points * size, across, 2) / optics.pixel_size_mm(floor.distance_mm)
    rng = np.random.default_rng([optics.settings.seed, 0, number])
    texture = _texture_at(texels, solid.texture, rng)
    shading = 0.45 + 0.75 * np.maximum(normal @ turn.T @ TOWARD_LAMP, 0)
    light = painted(solid.contrast * texture, solid.colour) * (shading * hit)[..., None]

    light, cover, depth = (
        cv2.resize(fine.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA)
        for fine in (light, hit, depth)
    )
    share = np.maximum(cover, 1e-6)
    depth = _filled(depth / share, cover > 0) + optics.settings.tape_offset_mm
    box = np.s_[top : top + rows, left : left + columns]
    return TexturedSurface(name, box, light / share[..., None], cover, optics.nearness(depth))


def _first_hit(shape: str, rays: _Rays) -> np.ndarray:
    """The least depth at which a ray crosses one of the shape's faces within it. Else infinite."""
    (x, y, z), (dx, dy, dz) = np.moveaxis(rays.origin, 2, 0), np.moveaxis(rays.direction, 2, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        crossings = [(1 - z) / dz]
        if shape == "box":
            crossings += [(-np.sign(dx) - x) / dx, (-np.sign(dy) - y) / dy]
        else:
            a, b, c = _QUADRIC[shape]
            square, half = dx * dx + dy * dy + a * dz * dz, x * dx + y * dy + (a * z + b / 2) * dz
            root = np.sqrt(half**2 - square * (x * x + y * y + a * z * z + b * z + c))
            crossings += [(-half - root) / square, (-half + root) / square]
        depths = np.array(crossings)
        valid = (_OUTSIDE[shape](*np.moveaxis(rays.at(depths), 3, 0)) < 1e-6) & (depths > 0)
    return np.where(valid, depths, np.inf).min(axis=0)


def _normal(shape: str, points: np.ndarray) -> np.ndarray:
    nudged = [_OUTSIDE[shape](*np.moveaxis(points + 1e-4 * step, 2, 0)) for step in np.eye(3)]
    return np.dstack(nudged) - _OUTSIDE[shape](*np.moveaxis(points, 2, 0))[..., None]


def _texture_at(texels: np.ndarray, texture: str, rng: np.random.Generator) -> np.ndarray:
    table = RANDOM_TEXTURES[texture]((TEXTURE_PX, TEXTURE_PX), rng)
    place = ((texels + TEXTURE_PX / 2) % (2 * TEXTURE_PX)).astype(np.float32)
    return cv2.remap(table, place, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _filled(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each pixel with the value of the nearest known one."""
    unknown = (~known).astype(np.uint8)
    _, nearest = cv2.distanceTransformWithLabels(
        unknown, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return values[known][nearest - 1]
