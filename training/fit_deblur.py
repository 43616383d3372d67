"""Fit the network that turns four Wiener deconvolutions into one clean one."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from focusrange.processing.defocus.deblur import features, noise_and_grey_level, softened
from focusrange.processing.defocus.spectrum import PIXEL_SIGMA_PX, SHAPES
from training.fitting import NETWORKS, export, fit
from training.flats import flat, photographed
from training.textures import log_uniform, smooth_field

PICTURES, STEPS, BATCH = 3600, 5000, 12
SIDE_PX, MARGIN_PX, PATCH_PX = 128, 16, 56
FINE, COARSE = 32, 48


def layer(before: int, after: int, side: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(before, after, side, stride, (side - 1) // 2), nn.ReLU())


class Network(nn.Module):
    """From `features` to the change to each pixel. It works at a half and a quarter of the size."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(layer(8, FINE, 2, 2), layer(FINE, FINE))
        self.down = layer(FINE, COARSE, 2, 2)
        self.coarse = nn.Sequential(layer(COARSE, COARSE), layer(COARSE, COARSE))
        self.up = nn.Conv2d(COARSE, FINE, 1)
        self.mix = nn.Sequential(layer(FINE, FINE), layer(FINE, FINE))
        self.last = nn.Conv2d(FINE, 4, 1)
        self.direct = nn.Conv2d(8, 4, 2, 2)

    def forward(self, planes: Tensor) -> Tensor:
        fine = self.fine(planes)
        coarse = self.down(fine)
        coarse = self.up(coarse + self.coarse(coarse))
        mixed = fine + self.mix(fine + functional.interpolate(coarse, scale_factor=2.0))
        return functional.pixel_shuffle(self.last(mixed) + self.direct(planes), 2)


def example(seed: int) -> np.ndarray:
    """float16 (10, rows, columns): the features, the true change, and each pixel's weight."""
    rng = np.random.default_rng([2, seed])
    size, shape = (SIDE_PX, SIDE_PX), int(rng.random() < 0.4)
    usual = log_uniform(rng, 0.7, 2.8) if rng.random() < 0.8 else log_uniform(rng, 2.5, 6)
    sigma = usual * np.exp(smooth_field(rng, size, 1) * rng.uniform(0, 0.1))
    sharp = flat(rng, SIDE_PX)
    image = photographed(rng, sharp, sigma, SHAPES[shape])
    if rng.random() < 0.15:  # something sharp that the map missed: a hair, or a subject's rim
        cover = np.zeros(size, np.uint8)
        ends = rng.integers(SIDE_PX, size=(2, 2)).tolist()
        cv2.line(cover, *ends, 255, int(log_uniform(rng, 1, 40)), cv2.LINE_AA)
        front, share = flat(rng, SIDE_PX), cover / np.float32(255)
        sharp += share * (front - sharp)
        image = np.rint(image + share * (front - image)).clip(0, 255).astype(np.uint8)

    error = rng.normal(0.02, 0.07) + 0.06 * smooth_field(rng, size, 3)
    error *= (1.3 if shape else 0.8) * (3 if rng.random() < 0.1 else 1)
    believed = softened(
        (np.hypot(sigma, PIXEL_SIGMA_PX) * np.exp(error)).clip(max=6.5).astype("f4")
    )
    noise = noise_and_grey_level(image)[0]
    seen = image.astype(np.float32)
    planes, contrast = features(seen, believed, SHAPES[shape ^ (rng.random() < 0.1)], noise)
    # Errors count against the picture's own, as they do in a gain in decibels.
    weight = contrast / np.sqrt(np.mean((sharp - seen) ** 2) + 10)
    whole = np.concatenate([planes, [(sharp - seen) / contrast, weight]])
    return whole[:, MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX].astype(np.float16)


def varied(rng: np.random.Generator, examples: np.ndarray) -> Tensor:
    """A batch of patches, turned and mirrored."""
    patches = []
    for index in rng.integers(len(examples), size=BATCH):
        top, left = rng.integers(examples.shape[-1] - PATCH_PX + 1, size=2)
        patch = torch.from_numpy(examples[index, :, top : top + PATCH_PX, left : left + PATCH_PX])
        patch = patch.float().flip([axis for axis in (1, 2) if rng.random() < 0.5])
        patches.append(patch.mT if rng.random() < 0.5 else patch)
    return torch.stack(patches)


def fitted(examples: np.ndarray, steps: int) -> Network:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    network = Network().to(memory_format=torch.channels_last)

    def next_loss() -> Tensor:
        batch = varied(rng, examples)
        found = network(batch[:, :8].contiguous(memory_format=torch.channels_last))[:, 0]
        error = ((found - batch[:, 8]) * batch[:, 9])[:, 3:-3, 3:-3]
        return torch.log(error.square().mean((1, 2)) + 0.1).mean()

    fit(network, next_loss, steps, rate=0.012)
    return network


if __name__ == "__main__":
    examples = np.array([example(seed) for seed in range(PICTURES)])
    export(fitted(examples, STEPS), torch.zeros(1, 8, 64, 64), NETWORKS / "deblur.onnx")
