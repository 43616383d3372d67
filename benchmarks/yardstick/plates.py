"""Textured plates that float before a wall, traced through a thin lens that refocuses.

Occlusion, the aperture's shape and breathing all come from the trace, and not from a blur kernel.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numba
import numpy as np

from . import camera
from .camera import MARGIN_PX, TEXTURES, bilinear


@dataclass(frozen=True)
class Setup:
    """A camera, a lens and a sweep."""

    width: int
    height: int
    frames: int
    focal_length_mm: float
    f_number: float
    pixel_pitch_mm: float
    near_mm: float
    far_mm: float
    objects: int
    electrons: float
    """At white. It sets the shot noise."""
    colour: bool
    blades: int = 0
    flat_wall: float | None = None
    """The range class of a wall that is square to the lens. By default it is slanted."""


SETUPS = {
    # The rig of Yim and Bovik (1998), with objects from about 0.9 to 3.7 m.
    "room": Setup(512, 480, 8, 35, 4, 0.015, 700, 5000, objects=3, electrons=8000, colour=False),
    "bench": Setup(1024, 768, 16, 25, 5.6, 0.0069, 330, 1100, 6, electrons=10000, colour=True),
    "dim": Setup(640, 480, 12, 16, 2.8, 0.0074, 260, 1200, 4, 500, colour=False, blades=6),
}


def mixed_setup(seed: int) -> Setup:
    """Its own aperture, frame count and noise. The blur grows by 0.45 to 5 pixels a step."""
    rng = np.random.default_rng(seed)
    frames, f_number = ((5, 2.8), (6, 8), (9, 2), (12, 11), (16, 5.6), (30, 4))[seed % 6]
    return replace(
        SETUPS["dim"],
        width=512,
        height=384,
        frames=frames,
        f_number=f_number,
        objects=3,
        electrons=rng.choice((700, 3000, 10000)),
        colour=rng.random() < 0.6,
        blades=rng.choice((0, 5, 8)),
    )


def render(setup: Setup, seed: int, scene: Path, textures: tuple[str, ...] = TEXTURES) -> None:
    rng = np.random.default_rng([seed, setup.width, setup.frames])
    covers, classes = _plates(setup, rng)
    colours = np.array(camera.textures(rng, textures, len(covers), covers.shape[1:])[::-1])
    if not setup.colour:
        colours = colours.mean(-1, keepdims=True)

    focus = np.linspace(1 / setup.near_mm, 1 / setup.far_mm, setup.frames)
    nearness = (focus[0] + classes * (focus[1] - focus[0])).astype(np.float32)
    image_distance = 1 / (1 / setup.focal_length_mm - focus)
    zoom = image_distance / image_distance[setup.frames // 2]
    aperture_radius = setup.focal_length_mm / setup.f_number / 2
    parallax = aperture_radius * image_distance[setup.frames // 2] / setup.pixel_pitch_mm
    reach = parallax * (focus[0] - focus[-1]) + 2
    spans = [(np.flatnonzero(cover.any(0)), np.flatnonzero(cover.any(1))) for cover in covers]
    boxes = np.array([(x[0] - reach, x[-1] + reach, y[0] - reach, y[-1] + reach) for x, y in spans])
    paint = np.ascontiguousarray(colours.transpose(0, 3, 1, 2), np.float32)
    rays = camera.aperture_rays(setup.blades, 96)
    world = (paint, covers.astype(np.float32), nearness, boxes, rays)
    vignette = camera.vignette((setup.height, setup.width), 0.4)

    def expose(focus: float, parallax: float, zoom: float) -> np.ndarray:
        light = _trace(*world, focus, parallax, zoom, setup.height, setup.width)
        return cv2.GaussianBlur(light, (0, 0), 0.5).reshape(light.shape) * vignette

    for k in range(setup.frames):
        light = camera.sensed(rng, expose(focus[k], parallax, zoom[k]), setup.electrons, 0.01)
        camera.save_frame(scene, k, camera.develop(light))
    np.savetxt(scene / "distances.txt", 1 / focus, "%.3f")

    inside, seen = np.s_[MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX], covers.argmax(0)
    np.savez_compressed(
        scene / "truth.npz",
        range_class=np.take_along_axis(classes, seen[None], 0)[0][inside],
        depth=1 / np.take_along_axis(nearness, seen[None], 0)[0][inside],
        objects=seen[inside].astype(np.uint8),
        all_in_focus=camera.develop(expose(0.0, 0.0, 1.0)),
        zoom=zoom,
        focal_length=setup.focal_length_mm,
        pixel_pitch=setup.pixel_pitch_mm,
    )


def render_targets(setup: Setup, folder: Path) -> None:
    """Ten walls across the sweep, and targets.csv with their distances, as read off a tape."""
    lines = ["stack,distance_mm"]
    for n, share in enumerate(np.linspace(0.05, 0.95, 10)):
        wall = replace(setup, objects=0, flat_wall=share * (setup.frames - 1))
        render(wall, n, folder / f"wall-{n}", ("gravel", "grass"))
        distance_mm = 1 / (1 / setup.near_mm + share * (1 / setup.far_mm - 1 / setup.near_mm))
        lines.append(f"wall-{n}/frames,{distance_mm:.0f}")
    (folder / "targets.csv").write_text("\n".join(lines) + "\n")


def enlarge(source: Path, scene: Path, factor: int = 4) -> None:
    """The same scene on a sensor with finer pixels than its lens resolves."""
    rng = np.random.default_rng(0)
    for index, path in enumerate(sorted((source / "frames").iterdir())):
        frame = cv2.imread(str(path))
        frame = cv2.resize(frame, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)
        noisy = frame + 1.5 * rng.standard_normal(frame.shape, np.float32)
        camera.save_frame(scene, index, np.rint(noisy.clip(0, 255)).astype(np.uint8), 95)
    classes = np.load(source / "truth.npz")["range_class"].repeat(factor, 0).repeat(factor, 1)
    np.savez_compressed(scene / "truth.npz", range_class=classes)


def _plates(setup: Setup, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each plate's mask and range classes as (plates, rows, columns), with the wall last.

    Plates are slanted and domed, so most span several classes. Any two that touch in the picture
    are at least one class apart there.
    """
    shape = (setup.height + 2 * MARGIN_PX, setup.width + 2 * MARGIN_PX)
    rows, columns = np.indices(shape, np.float32) - MARGIN_PX
    last = setup.frames - 1
    wall = last - 0.9 + 0.4 * (columns / setup.width - 0.5) + 0.3 * (rows / setup.height - 0.5)
    if setup.flat_wall is not None:
        wall = np.full(shape, setup.flat_wall)
    covers, classes, front = [np.ones(shape, bool)], [wall], wall
    while len(covers) <= setup.objects:
        radius = setup.height * rng.uniform(0.09, 0.27)
        x = (columns - setup.width * rng.uniform(0.12, 0.88)) / radius
        y = (rows - setup.height * rng.uniform(0.15, 0.85)) / radius
        cover = _outline(rng, x, y)
        slope = rng.normal(0, 0.07 * last, 2)
        dome = rng.choice((0, 0.08 * last)) * np.minimum(x * x + y * y, 4)
        surface = rng.uniform(0.5, last - 2) + slope[0] * x + slope[1] * y + dome
        halo = cv2.dilate(cover.astype(np.uint8), np.ones((17, 17), np.uint8)) > 0
        hides_another = any((cover & other).sum() > 0.35 * other.sum() for other in covers[1:])
        if surface[cover].min() < 0.3 or (front - surface)[halo].min() < 1 or hides_another:
            continue
        covers.append(cover)
        classes.append(np.clip(surface, 0, last))
        front = np.where(cover, surface, front)
    return np.array(covers[::-1]), np.array(classes[::-1], np.float32)


def _outline(rng: np.random.Generator, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A box, a lobed blob or an ellipse, of radius about 1."""
    turn = rng.uniform(0, np.pi)
    u, v = x * np.cos(turn) + y * np.sin(turn), y * np.cos(turn) - x * np.sin(turn)
    v = v * rng.uniform(1, 1.6)
    kind = rng.integers(3)
    if kind == 0:
        return np.maximum(abs(u), abs(v)) < 0.9
    lobes = 0.2 * np.cos(rng.integers(3, 6) * np.arctan2(v, u)) if kind == 1 else 0
    return np.hypot(u, v) < 1 + lobes


@numba.njit(parallel=True, fastmath=True)
def _trace(
    paint: np.ndarray,
    covers: np.ndarray,
    nearness: np.ndarray,
    boxes: np.ndarray,
    rays: np.ndarray,
    focus: float,
    parallax: float,
    zoom: float,
    height: int,
    width: int,
) -> np.ndarray:
    """The mean, over the aperture, of the first plate that each ray meets.

    `nearness` and `focus` are in 1/mm. `parallax` is how many pixels a ray from the aperture's rim
    strays for each 1/mm between them. `boxes` bound where each plate can be met.
    """
    out = np.zeros((height, width, paint.shape[1]), np.float32)
    cx, cy = (width - 1) / 2, (height - 1) / 2
    for row in numba.prange(height):
        for column in range(width):
            for ax, ay, jx, jy in rays:
                x0 = (column + jx - cx) / zoom + cx + MARGIN_PX
                y0 = (row + jy - cy) / zoom + cy + MARGIN_PX
                for n in range(len(boxes)):
                    if not (boxes[n, 0] <= x0 <= boxes[n, 1] and boxes[n, 2] <= y0 <= boxes[n, 3]):
                        continue
                    # Where the ray meets the plate depends on its depth there, so look twice.
                    shift = parallax * (nearness[n, int(y0), int(x0)] - focus)
                    x, y = x0 + ax * shift, y0 + ay * shift
                    shift = parallax * (bilinear(nearness[n], x, y) - focus)
                    x, y = x0 + ax * shift, y0 + ay * shift
                    if bilinear(covers[n], x, y) >= 0.5:
                        for channel in range(paint.shape[1]):
                            out[row, column, channel] += bilinear(paint[n, channel], x, y)
                        break
    return out / len(rays)
