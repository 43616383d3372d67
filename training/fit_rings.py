"""Fit the network that reads a blur's shape and width from a patch's spectrum."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from focusrange.processing.defocus.rings import ring_spectra
from focusrange.processing.defocus.spectrum import PIXEL_SIGMA_PX, SHAPES
from training.fitting import NETWORKS, export, fit
from training.flats import flat, photographed
from training.textures import log_uniform

PICTURES, STEPS, BATCH = 8000, 3000, 512
SIDE_PX, RINGS, WIDTH = 144, 28, 96


def example(seed: int) -> np.ndarray:
    """float32 (patches, RINGS + 2): each patch's spectrum, its log sigma and its shape."""
    rng = np.random.default_rng([1, seed])
    sigma, shape = log_uniform(rng, 0.7, 9) - 0.5, int(rng.integers(2))
    even = np.full((SIDE_PX, SIDE_PX), sigma, np.float32)
    image = photographed(rng, flat(rng, SIDE_PX), even, SHAPES[shape])
    spectra = ring_spectra(image, rng.uniform(0.7, 1.2), stride_px=29).reshape(RINGS, -1).T
    truth = np.tile([np.log(np.hypot(sigma, PIXEL_SIGMA_PX)), shape], (len(spectra), 1))
    return np.hstack([spectra, truth]).astype(np.float32)


def fitted(examples: np.ndarray, steps: int) -> nn.Module:
    """Its planes are log sigma and the log of its error if the blur is a disc, the same if it is
    a Gaussian, and the log odds of a Gaussian."""
    torch.manual_seed(0)
    layers = [nn.Conv2d(before, WIDTH, 1) for before in (RINGS, WIDTH, WIDTH)]
    network = nn.Sequential(*(one for layer in layers for one in (layer, nn.ReLU())))
    network.append(nn.Conv2d(WIDTH, 5, 1))
    table = torch.from_numpy(examples)

    def next_loss() -> Tensor:
        batch = table[torch.randint(len(table), (BATCH,))].T
        found = network(batch[None, :RINGS, None])[0, :, 0]
        log_sigma, gaussian = batch[RINGS:]
        mean, log_error = torch.where(gaussian > 0, found[2:4], found[:2])
        likelihood = ((mean - log_sigma).abs() * torch.exp(-log_error) + log_error).mean()
        return likelihood + functional.binary_cross_entropy_with_logits(found[4], gaussian)

    fit(network, next_loss, steps, rate=0.02)
    return network


if __name__ == "__main__":
    examples = np.vstack([example(seed) for seed in range(PICTURES)])
    export(fitted(examples, STEPS), torch.zeros(1, RINGS, 4, 4), NETWORKS / "rings.onnx")
