"""Focal stacks of the workpieces, through three kinds of optics.

Each is a folder, as the yardstick's scenes are: `frames/`, and `truth.npz` with `range_class`.
"""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.yardstick import camera, microscope, reliefs
from training.camera import disc, gaussian, quick, recorded, varying
from training.textures import log_uniform, smooth_field
from training.workpieces import (
    SIDE_PX,
    Sheet,
    cluttered,
    machined,
    with_reflection,
    with_steep_relief,
    workpiece,
)

RIM = microscope.MARGIN
ODD, CLUTTERED, MACHINED, FINE, SCENES = 1100, 1500, 1900, 2900, 3200
"""The first seed of each kind. Odd scenes are steep, glossy or transparent, or have no optics.
Fine ones are cluttered, and swept in small steps through a shallow depth."""
VIEW = np.s_[RIM:-RIM, RIM:-RIM]


def drawn(seed: int) -> tuple[Generator, float, int, list[Sheet]]:
    """The blur of a step, the number of frames and the workpiece."""
    rng = np.random.default_rng([2, seed])
    step = rng.choice([log_uniform(rng, 0.3, 0.7), *rng.uniform(0.7, 1.6, 3), rng.uniform(1.6, 4)])
    frames = int(np.clip(rng.uniform(8, 22) / step, 5, 26))
    if seed >= FINE:
        step, frames = rng.uniform(0.2, 0.45), int(rng.integers(20, 32))
        return rng, step, frames, cluttered(rng, step * (frames - 1))
    if seed >= MACHINED:
        step = rng.uniform(0.6, 1.4)
        frames = round(rng.uniform(13, 22) / step)
    kind = machined if seed >= MACHINED else cluttered if seed >= CLUTTERED else workpiece
    return rng, step, frames, kind(rng, step * (frames - 1))


def stack(folder: Path, seed: int) -> tuple[Path, np.ndarray]:
    """The scene, which is rendered when first asked for, and its `Sheet.flaws`."""
    scene = folder / f"workpiece-{seed}"
    if not (scene / "truth.npz").exists():
        render(seed, scene)
    return scene, sum((sheet.flaws for sheet in drawn(seed)[3]), np.zeros((SIDE_PX,) * 2))[VIEW]


def render(seed: int, scene: Path) -> None:
    rng, step, frames, sheets = drawn(seed)
    odd = ODD <= seed < CLUTTERED
    if odd and seed % 5 == 0:
        sheets = with_reflection(rng, sheets)
    elif odd:
        sheets = with_steep_relief(rng, sheets, step * frames)
    if odd and seed % 10 == 1:
        sheets = [Sheet(0 * sheets[0].depth + step * frames * rng.uniform(0.2, 0.8), 0, 1)]
        _develop(rng, _cells(rng, step * np.arange(frames) - sheets[0].depth[0, 0]), scene)
    elif seed >= FINE:
        _drawn_blur(rng, _seen_from_above(sheets), step * np.arange(frames), scene)
    elif seed >= ODD and seed % 5 > (3 if seed >= MACHINED else 2):
        step, frames = (step, frames) if seed % 2 else (step / 2, 2 * frames)
        _drawn_blur(rng, _seen_from_above(sheets), step * np.arange(frames), scene)
    elif (seed >= MACHINED and seed % 5 < 3) or (seed % 6 < 3 and seed < CLUTTERED):
        _through_waves(rng, sheets, step, frames, scene)
    else:
        trace = _relief if seed % 6 == 3 else _sheets
        _develop(rng, trace(rng, sheets, step * np.arange(frames)), scene)
    truth = _seen_from_above(sheets).depth[VIEW] / step
    np.savez_compressed(scene / "truth.npz", range_class=truth.astype(np.float32))


def _seen_from_above(sheets: list[Sheet]) -> Sheet:
    depth, light = sheets[0].depth, sheets[0].light
    for sheet in sheets[1:]:
        if not sheet.mirrored:
            depth = np.where(sheet.cover > 0.5, sheet.depth, depth)
            light = light + sheet.cover[..., None] * (sheet.light - light)
    return Sheet(depth, light, sheets[0].cover)


def _through_waves(
    rng: Generator, sheets: list[Sheet], step: float, frames: int, scene: Path
) -> None:
    aperture, colour = rng.uniform(0.2, 0.42), rng.random() < 0.5
    scope = microscope.Scope(
        size=SIDE_PX - 2 * RIM,
        na=aperture,
        frames=frames,
        step=step / aperture,
        top=0,
        spherical=rng.uniform(-0.25, 0.25),
        astigmatism=rng.uniform(0, 0.06),
        vignetting=rng.uniform(0, 0.35),
        bayer=colour,
        sharpen=rng.uniform(0, 0.9) * colour,
        jpeg=int(rng.choice([0, 0, 0, 85, 95])),
        shake_px=rng.uniform(0, 0.2),
        gamma=rng.choice([2.2, 2.2, 1]),
        full_well=rng.choice([1500, 5000, 10000, 10000, 30000]),
    )
    layers = []
    for sheet in sheets:
        tint = sheet.light.mean((0, 1))
        radiance = sheet.light.mean(2) * (sheet.cover if sheet.mirrored else 1)
        coat = microscope.Coat(radiance, tuple(tint / tint.mean()))
        cover = sheet.cover if layers and not sheet.mirrored else None
        layers.append(microscope.Layer(-sheet.depth / np.float32(aperture), [coat], cover))
    if rng.random() < 0.1:
        layers[-1].glints = np.full_like(sheets[0].depth, log_uniform(rng, 3e-4, 5e-3))
    microscope.render(lambda x, y: layers, scope, scene / "frames", seed=rng.integers(2**31))


def _sheets(rng: Generator, sheets: list[Sheet], focus: np.ndarray) -> list[np.ndarray]:
    """The sheets float, and have no walls. Each is blurred by a disc."""
    frames = []
    for z in focus:
        light = np.zeros_like(sheets[0].light)
        for sheet in sheets:
            rows, columns = np.nonzero(sheet.cover)
            if rows.size:
                box = tuple(slice(max(at.min() - 30, 0), at.max() + 30) for at in (rows, columns))
                cover = sheet.cover[box][..., None]
                sigma = np.float32(0.54 * abs(sheet.depth[box] - z))
                seen = varying(
                    quick(disc), np.dstack([sheet.light[box] * cover, cover]), sigma, 1.2
                )
                light[box] = (
                    light[box] * (1 if sheet.mirrored else 1 - seen[..., 3:]) + seen[..., :3]
                )
        frames.append(light[VIEW].clip(0))
    return frames


def _relief(rng: Generator, sheets: list[Sheet], focus: np.ndarray) -> list[np.ndarray]:
    """The scene is one surface, with walls."""
    seen, rays = _seen_from_above(sheets), camera.aperture_rays(0, 48)
    levels = [cv2.GaussianBlur(seen.light, (0, 0), sigma + 0.01) for sigma in reliefs.PREFILTERS_PX]
    paint = np.ascontiguousarray(np.array(levels, np.float32).transpose(0, 3, 1, 2))
    depth, spherical = seen.depth.astype(np.float32), rng.uniform(-0.7, 0.7)
    nearest, rays = cv2.erode(depth, np.ones((41, 41), np.uint8)), rays - rays.mean(0)
    return [reliefs.trace(paint, depth, nearest, rays, z, 1.0, spherical)[VIEW] for z in focus]


def _cells(rng: Generator, defocus: np.ndarray) -> list[np.ndarray]:
    """In bright field they mostly delay the light, and show the least contrast in focus."""
    shape = SIDE_PX, SIDE_PX
    body = (smooth_field(rng, shape, rng.integers(10, 40)) - rng.uniform(0, 1.3)).clip(0, 0.5) * 2
    body *= 1 + rng.uniform(0, 0.5) * smooth_field(rng, shape, rng.integers(60, 200))
    wave = np.fft.fft2(np.exp(body * complex(-log_uniform(rng, 0.01, 0.5), rng.uniform(0.2, 1.5))))
    frequency = np.add.outer(*[np.fft.fftfreq(SIDE_PX) ** 2] * 2)
    wave *= frequency < rng.uniform(0.25, 0.45) ** 2
    turn, condenser = rng.choice([-1j, 1j]) * np.pi * rng.uniform(2, 6), rng.uniform(0.1, 0.5)
    lights = (
        np.float32(abs(np.fft.ifft2(wave * np.exp(turn * z * frequency))) ** 2) for z in defocus
    )
    return [
        np.dstack([0.4 * disc(light, condenser * abs(z))[VIEW]] * 3)
        for light, z in zip(lights, defocus, strict=True)
    ]


def _drawn_blur(rng: Generator, seen: Sheet, focus: np.ndarray, scene: Path) -> None:
    """As a program blurs a picture: nothing hides anything, and there is hardly any noise."""
    blur, noise = quick(gaussian if rng.random() < 0.5 else disc), rng.choice([0, 0, 0.5, 1.5])
    softness, quality = rng.uniform(0, 0.7), rng.choice([None, None, 95])
    light = gaussian(np.float32(seen.light.mean(2)), softness)
    for index, z in enumerate(focus):
        blurred = varying(blur, light, np.float32(0.54 * abs(seen.depth - z)), 1.1)[VIEW]
        picture = recorded(rng, 255 * blurred.clip(0, 1) ** (1 / camera.GAMMA), noise, quality)
        camera.save_frame(scene, index, picture)


def _develop(rng: Generator, frames: list[np.ndarray], scene: Path) -> None:
    """Through a camera that may denoise, sharpen and compress."""
    softness, electrons = rng.uniform(0.4, 1.2), rng.choice([500, 2000, 6000, 10000, 40000])
    colour, denoised = rng.random(2) < (0.5, 0.25)
    sharpening, quality = rng.choice([0, 0, 0.5, 1]), int(rng.choice([0, 0, 0, 80, 92]))
    for index, light in enumerate(frames):
        light = cv2.GaussianBlur(light, (0, 0), softness)
        light = light if colour else light.mean(2, keepdims=True)
        picture = np.ascontiguousarray(camera.develop(camera.sensed(rng, light, electrons, 0.005)))
        if denoised:
            picture = cv2.bilateralFilter(picture, 5, 400 / electrons**0.5, 2)
        soft = cv2.GaussianBlur(picture, (0, 0), 1.2)
        picture = cv2.addWeighted(picture, 1 + sharpening, soft, -sharpening, 0)
        camera.save_frame(scene, index, picture, quality)
