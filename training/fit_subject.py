"""Fit the network that finds what is in focus, to the scenes of scenes.py."""

from itertools import pairwise

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from focusrange.processing.defocus.bands import cell_means, measure_bands
from focusrange.processing.defocus.propagation import cell_colours
from focusrange.processing.defocus.subject import BANDS, features
from training import scenes
from training.fitting import NETWORKS, export, fit
from training.textures import log_uniform, smooth_field

SCENES, PLAIN_STEPS, ROUGH_STEPS, BATCH = 2600, 4600, 1200, 8
WIDTHS = (12, 24, 32, 48, 48)


def layer(before: int, after: int, side: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(before, after, side, stride, (side - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


class Network(nn.Module):
    """A U-Net from `features` to the log odds of focus and the logarithm of sigma.

    Focus is relative, so every scale also hears a summary of the whole picture.
    """

    def __init__(self) -> None:
        super().__init__()
        pairs = list(pairwise(WIDTHS))
        self.first = layer(12, 16, 1)
        self.skip = nn.Conv2d(16, 8, 1)
        self.down = nn.ModuleList(
            nn.Sequential(layer(max(fine, 16), coarse, 2, 2), layer(coarse, coarse))
            for fine, coarse in pairs
        )
        self.summary = nn.Sequential(nn.Conv2d(2 * WIDTHS[2], 32, 1), nn.ReLU())
        self.hear = nn.ModuleList(nn.Conv2d(32, width, 1) for width in WIDTHS[1:])
        self.mix = nn.ModuleList(
            nn.Sequential(*(layer(width, width) for _ in range(1 + (width > 24))))
            for width in WIDTHS[1:]
        )
        self.up = nn.ModuleList(
            nn.Conv2d(coarse, fine if fine > 12 else 8, 1) for fine, coarse in pairs
        )
        self.last = nn.Sequential(layer(8, 8), nn.Conv2d(8, 2, 1))

    def forward(self, planes: Tensor) -> Tensor:
        scales = [self.first(planes)]
        for down in self.down:
            scales.append(down(scales[-1]))
        pooled = [pool(scales[2], (2, 3), keepdim=True) for pool in (torch.mean, torch.amax)]
        summary = self.summary(torch.cat([pooled[0], pooled[1] / 4], 1))
        rising = None
        for index in reversed(range(len(self.down))):
            # OpenCV 5 cannot add a convolution to planes of another size, but it can subtract.
            heard = scales[index + 1] - self.hear[index](summary)
            mixed = self.mix[index](heard if rising is None else heard + rising)
            rising = functional.interpolate(self.up[index](mixed), scale_factor=2.0)
        return self.last(self.skip(scales[0]) + rising)


def example(seed: int) -> np.ndarray:
    """float16 (13, rows, columns): log energies, Lab, the share in focus, and log sigma."""
    image, sigma, in_focus = scenes.scene(seed)
    energy = measure_bands(image, sigma.size // 25).energy
    grid = energy.shape[:0:-1]
    truth = [cell_means(one, grid) for one in (in_focus, np.log(sigma))]
    colours = np.moveaxis(cell_colours(image, grid), -1, 0)
    return np.concatenate([np.log(energy + 0.3), colours, truth]).astype(np.float16)


def roughened(rng: Generator, energy: np.ndarray, in_focus: np.ndarray) -> np.ndarray:
    """The bands as real subjects and cameras might give them. Drawn ones are too regular."""
    shape, band = in_focus.shape, np.arange(BANDS, dtype=np.float32)[:, None, None]
    # Photographers focus on what has detail, and materials differ in how fine theirs is.
    gain = rng.uniform(0, 1.2) * (cv2.blur(cv2.dilate(in_focus, None), (3, 3)) - 0.5)
    gain = gain + rng.uniform(0, 0.7) * smooth_field(rng, shape, rng.integers(2, 12))
    fineness = rng.uniform(0, 0.35) * smooth_field(rng, shape, rng.integers(2, 16))
    energy = energy * np.exp(gain + fineness * np.maximum(1.5 - band / 2, 0))
    if rng.random() < 0.4:  # noise reduction wipes out faint detail
        energy *= energy / (energy + log_uniform(rng, 0.3, 6))
    if rng.random() < 0.65:  # demosaicing and resizing make grain coarse, so it looks like texture
        grain = log_uniform(rng, 0.05, 3) * rng.uniform(1, 2.4) ** np.minimum(
            band, rng.uniform(1, 5)
        )
        uneven = 0.4 * smooth_field(rng, shape, 5) + 0.5 * smooth_field(rng, shape, 40)
        energy += grain * np.exp(uneven)
    return energy


def varied(rng: Generator, example: np.ndarray, rough: bool) -> np.ndarray:
    """float32 (14, rows, columns): the features and the truth, mirrored and with hues turned."""
    one = example[:, :: rng.choice([1, 1, 1, -1]), :: rng.choice([1, -1])].astype(np.float32)
    energy = np.maximum(np.exp(one[:BANDS]) - 0.3, 0)
    turn, vivid = rng.uniform(0, 2 * np.pi), rng.uniform(0.4, 1.2) * (rng.random() > 0.1)
    chroma = (one[9] + 1j * one[10]) * np.complex64(vivid * np.exp(1j * turn))
    colours = np.dstack([one[8], chroma.real, chroma.imag])
    planes = features(roughened(rng, energy, one[11]) if rough else energy, colours)
    planes[:7] += rng.normal(0, 0.08, (7, 1, 1))  # other lenses and textures
    planes[7:9] += rng.normal(0, 0.15)
    return np.concatenate([planes, one[11:]], dtype=np.float32)


def teach(network: Network, examples: np.ndarray, steps: int, rough: bool) -> None:
    rng = np.random.default_rng(int(rough))

    def next_loss() -> Tensor:
        chosen = examples[rng.integers(len(examples), size=BATCH)]
        batch = torch.from_numpy(np.array([varied(rng, one, rough) for one in chosen]))
        batch = batch.mT if rng.random() < 0.2 else batch
        found = network(batch[:, :12].contiguous(memory_format=torch.channels_last))
        focus_loss = functional.binary_cross_entropy_with_logits(found[:, 0], batch[:, 12])
        # Learning sigma as well teaches the network to tell blur from blankness.
        return focus_loss + functional.l1_loss(found[:, 1], batch[:, 13]) / 3

    fit(network.to(memory_format=torch.channels_last), next_loss, steps, rate=0.02)


if __name__ == "__main__":
    examples = np.array([example(seed) for seed in range(SCENES)])
    torch.manual_seed(0)
    network = Network()
    teach(network, examples, PLAIN_STEPS, rough=False)
    teach(network, examples, ROUGH_STEPS, rough=True)
    export(network, torch.zeros(1, 12, 64, 80), NETWORKS / "subject.onnx")
