"""Surfaces that are given as height maps, traced by marching each ray down to them.

The microscope has pixels of 1 µm, a numerical aperture of 0.3, and spherical aberration.
"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numba
import numpy as np
from scipy import ndimage

from . import camera
from .camera import bilinear

SIDE_PX, FRAMES, STEP_UM, NUMERICAL_APERTURE = 640, 32, 2.5, 0.3
PREFILTERS_PX = (0, 0.7, 1.4)
"""Blurs of the texture, which hide the gaps between the rays where they spread."""


def render(kind: str, seed: int, scene: Path) -> None:
    """`part` is a machined part, `coarse` the same in triple steps, and `rough` a rough surface."""
    rng = np.random.default_rng([seed, len(kind)])
    frames, step_um = (FRAMES // 3 + 2, 3 * STEP_UM) if kind == "coarse" else (FRAMES, STEP_UM)
    y, x = np.indices((SIDE_PX, SIDE_PX)) - SIDE_PX / 2
    if kind == "rough":
        height, truth = 5 * _noise(rng, 1.9, 6, 160), {"broadband": np.array(True)}
    else:
        height, features = _part(rng)
        truth = {"features": features / (1, 1, 1, step_um)}
    height = height + np.dot(np.dstack([x, y]), rng.uniform(-0.02, 0.02, 2))
    surface = frames / 2 + (rng.uniform(0, 5) - height) / step_um

    slope = np.hypot(*np.gradient(ndimage.gaussian_filter(height, 1)))
    contrast = rng.uniform(0.15, 0.4) * np.exp(0.4 * _noise(rng, 2, 60, 300))
    grain = _noise(rng, 0.5, 2.5, 40)
    grain += 4.5 * ndimage.gaussian_filter(rng.normal(size=x.shape), (0.6, 12))  # tool marks
    light = 0.25 * np.exp(contrast * grain) / (1 + 0.7 * np.minimum(slope, 1.5) ** 2)
    blur_per_step = NUMERICAL_APERTURE * step_um
    sharp = _sweep(rng, scene, light[..., None], surface, frames, blur_per_step, 0.7, 9000)
    (scene / "options.txt").write_text(f"--step {step_um / 1000} --pixel-size 1\n")
    truth |= {"range_class": surface.astype(np.float32), "all_in_focus": sharp}
    np.savez_compressed(scene / "truth.npz", **truth)


def widen(source: Path, scene: Path) -> None:
    """The same optics on a sensor of 4.9 megapixels, by mirroring."""

    def mirrored(image: np.ndarray) -> np.ndarray:
        return np.pad(image, ((0, 2 * SIDE_PX), (0, 3 * SIDE_PX)), "symmetric")

    for index, path in enumerate(sorted((source / "frames").iterdir())):
        camera.save_frame(scene, index, mirrored(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)))
    (scene / "options.txt").write_text((source / "options.txt").read_text())
    truth = dict(np.load(source / "truth.npz"))
    truth |= {name: mirrored(truth[name]) for name in ("range_class", "all_in_focus")}
    np.savez_compressed(scene / "truth.npz", **truth)


def render_rgbd(source: Path, scene: Path, frames: int = 15, blur_per_step: float = 1.2) -> None:
    """A lens's sweep of a folder's image.png and disparity.png, such as a Middlebury scene.

    An unknown disparity takes its farther neighbour's for the trace, and is not scored.
    """
    photo = cv2.imread(str(source / "image.png"))
    every = 2 if photo.shape[1] > 1000 else 1
    light = (photo[..., ::-1] / 255) ** camera.GAMMA
    light = cv2.resize(light, None, fx=1 / every, fy=1 / every, interpolation=cv2.INTER_AREA)
    disparity = cv2.imread(str(source / "disparity.png"), cv2.IMREAD_GRAYSCALE)
    disparity = disparity[::every, ::every].astype(np.float32)
    unknown = disparity == 0
    while (holes := disparity == 0).any():
        farthest = ndimage.minimum_filter(np.where(holes, np.inf, disparity), 3)
        disparity = np.where(holes & np.isfinite(farthest), farthest, disparity)
    disparity = cv2.bilateralFilter(disparity, 7, 2, 2)
    far, near = np.percentile(disparity, (0.2, 99.8))
    surface = (1 + (frames - 3) * (near - disparity) / (near - far)).clip(0, frames - 1)
    rng = np.random.default_rng(0)
    sharp = _sweep(rng, scene, 0.9 * light, surface, frames, blur_per_step, 0.5, 6000)
    (scene / "options.txt").write_text("--direction near-to-far\n")
    classes = np.where(unknown, np.nan, surface).astype(np.float32)
    np.savez_compressed(scene / "truth.npz", range_class=classes, all_in_focus=sharp)


def _noise(rng: np.random.Generator, slope: float, shortest: float, longest: float) -> np.ndarray:
    """Of unit variance. Its amplitude falls as frequency ** -slope between two wavelengths."""
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(SIDE_PX), np.fft.fftfreq(SIDE_PX)))
    in_band = (frequency > 0) & (frequency < 1 / shortest)
    weight = np.maximum(frequency, 1 / longest) ** -slope * in_band
    field = np.fft.ifft2(np.fft.fft2(rng.normal(size=(SIDE_PX, SIDE_PX))) * weight).real
    return field / field.std()


def _part(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Heights in µm over the base, and the row, column, width and height of each small feature."""
    y, x = np.indices((SIDE_PX, SIDE_PX)) - SIDE_PX / 2
    turn = rng.uniform(-0.08, 0.08)
    x, y = x * np.cos(turn) + y * np.sin(turn), y * np.cos(turn) - x * np.sin(turn)
    height, features = np.zeros((SIDE_PX, SIDE_PX)), []
    for n, rise in enumerate(np.array([0.5, 1, 2, 5, 12]) * rng.uniform(0.9, 1.1, 5)):
        height += rise * ((x > -250 + 100 * n) & (x < 250) & (abs(y + 240) < 32))  # terraces
    height -= rng.uniform(15, 22) * (np.hypot(x + 180, y + 115) < 55)  # a hole
    height += np.maximum(np.sqrt(np.maximum(95**2 - x**2 - (y + 115) ** 2, 0)) - 65, 0)  # a dome
    height += np.maximum(0.45 * (65 - np.hypot(x - 180, y + 115)), 0)  # a cone
    ridge, groove, bump, pit = (15, 5, 30), (105, -5, 30), (190, 8, 0), (255, -8, 0)
    for n, width in enumerate((32, 24, 16, 12, 8, 6, 4)):
        for down, rise, half_length in (ridge, groove, bump, pit):
            across = x + 225 - 75 * n
            away = np.hypot(across, np.maximum(abs(y - down) - half_length, 0))
            height += rise * (away < width / 2)
            centre = np.unravel_index(np.hypot(across, y - down).argmin(), x.shape)
            features.append((*centre, width, rise))
    return height, np.array(features)


def _sweep(
    rng: np.random.Generator,
    scene: Path,
    light: np.ndarray,
    surface: np.ndarray,
    frames: int,
    blur_per_step: float,
    optics_px: float,
    electrons: float,
) -> np.ndarray:
    """Write the frames, and return the all-in-focus picture.

    `light` is (rows, columns, channels), and `surface` is in range classes. `optics_px` is the
    Gaussian blur that remains in focus.
    """
    light, surface = np.ascontiguousarray(light, np.float32), surface.astype(np.float32)
    levels = [ndimage.gaussian_filter(light, (sigma, sigma, 0)) for sigma in PREFILTERS_PX]
    paint = np.ascontiguousarray(np.array(levels).transpose(0, 3, 1, 2))
    nearest = ndimage.minimum_filter(surface, 2 * int(blur_per_step * frames) + 5)
    rays = camera.aperture_rays(0, 64)
    rays -= rays.mean(0)

    def expose(focus: float, blur: float = blur_per_step) -> np.ndarray:
        traced = trace(paint, surface, nearest, rays, float(focus), blur, 0.6 / blur_per_step)
        return ndimage.gaussian_filter(traced, (optics_px, optics_px, 0))

    with ThreadPoolExecutor() as pool:
        for k, traced in enumerate(pool.map(expose, range(frames))):
            camera.save_frame(
                scene, k, camera.develop(camera.sensed(rng, traced, electrons, 0.005))
            )
    return camera.develop(expose(0, 0.0))


@numba.njit(nogil=True, fastmath=True)
def trace(
    paint: np.ndarray,
    surface: np.ndarray,
    nearest: np.ndarray,
    rays: np.ndarray,
    focus: float,
    blur_per_step: float,
    spherical: float,
) -> np.ndarray:
    """The mean, over the aperture, of where each ray first dips below the surface.

    Depths are in range classes. A ray starts at `nearest`, the least depth within its reach. One
    that meets a cliff takes the colour at its foot. `spherical` shifts the focus of the rim.
    """
    height, width = surface.shape
    out = np.zeros((height, width, paint.shape[1]), np.float32)
    stride = 0.7 / max(blur_per_step, 0.1)
    for row in range(height):
        for column in range(width):
            for k in range(len(rays)):
                ax, ay = rays[k, 0] * blur_per_step, rays[k, 1] * blur_per_step
                # The zone at 0.8 of the radius stays put, and with it the best focus.
                sharp = focus + spherical * (rays[k, 0] ** 2 + rays[k, 1] ** 2 - 0.64)
                x, y, t = column + rays[k, 2], row + rays[k, 3], nearest[row, column] - 0.01
                above = bilinear(surface, x + ax * (t - sharp), y + ay * (t - sharp)) - t
                while True:
                    defocus = t + stride - sharp
                    below = bilinear(surface, x + ax * defocus, y + ay * defocus)
                    below -= t + stride
                    if below <= 0:
                        break
                    t, above = t + stride, below
                is_cliff = above - below > 3 * stride
                t += 0 if is_cliff else stride * above / (above - below + 1e-9)
                level = min(int(blur_per_step * abs(t - sharp) / 6 + (k * 0.618) % 1), 2)
                x, y = x + ax * (t - sharp), y + ay * (t - sharp)
                for channel in range(paint.shape[1]):
                    out[row, column, channel] += bilinear(paint[level, channel], x, y)
    return out / len(rays)
