"""Fit the network of the default method's audit, to the stacks of stacks.py and to the yardstick's.

    python -m training.fit_audit SCENES

Missing scenes are rendered into SCENES.
"""

import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.yardstick import scenes
from focusrange.processing.default.depth.audit import LEAST_SPREAD_PX, OUTPUTS
from focusrange.processing.networks.audit import embedded, judged
from training import stacks
from training.examples import Example, examples
from training.fitting import NETWORKS, fit

STEPS, BATCH, CROP_CELLS = 80_000, 8, 80
FAMILIES = ("plates", "mixed", "table", "hand", "rail", "part", "coarse", "rough")
YARDSTICK_SHARE = 0.2  # of each batch
WIDTHS = (16, 24, 32, 32)
CHOICE_WEIGHT = 4  # a wrong choice is rare, and would else be drowned by the spreads of the flats
DETAIL_COST = 0.04  # so that the surface stays smooth where its detail would gain next to nothing
ANYWHERE = 1 / 12  # the density, for each pixel of blur, of a depth that is none of the candidates


def layer(before: int, after: int, side: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(before, after, side, stride, (side - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


class Network(nn.Module):
    """A U-Net from the cues to the planes that `audit` reads."""

    def __init__(self, cues: int) -> None:
        super().__init__()
        self.first = layer(cues, 32, 1)
        self.finest = nn.Sequential(layer(32, WIDTHS[0], 1), layer(WIDTHS[0], WIDTHS[0]))
        self.down = nn.ModuleList(
            nn.Sequential(layer(fine, coarse, 2, 2), layer(coarse, coarse))
            for fine, coarse in pairwise(WIDTHS)
        )
        self.up = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(WIDTHS))
        self.mix = nn.ModuleList(layer(width, width) for width in WIDTHS[:-1])
        self.last = nn.Sequential(layer(32 + WIDTHS[0], 32, 1), nn.Conv2d(32, 4 * OUTPUTS, 1))

    def forward(self, cues: Tensor) -> Tensor:
        first = self.first(cues)
        scales = [self.finest(first)]
        for down in self.down:
            scales.append(down(scales[-1]))
        rising = scales.pop()
        for up, mix in zip(self.up[::-1], self.mix[::-1], strict=True):
            rising = mix(scales.pop() + functional.interpolate(up(rising), scale_factor=2.0))
        return self.last(torch.cat([first, rising], 1))


def negative_log_likelihood(planes: Tensor, candidates: Tensor, truth: Tensor) -> Tensor:
    """Of the truth, under the mixture that `audit` describes, by expectation-maximisation."""
    odds, (detail, own, other) = planes[:, :4], planes[:, 4:].unbind(1)
    chances = functional.pad(odds, (0, 0, 0, 0, 1, 0)).log_softmax(1)
    depths = torch.cat([(detail.sigmoid() * candidates[:, 0])[:, None], candidates[:, 1:]], 1)
    spreads = torch.stack([own, other, other, other], 1).clamp(max=6).exp() + 1
    spreads = LEAST_SPREAD_PX * spreads
    laplace = -(truth[:, None] - depths).abs() / spreads - (2 * spreads).log()
    anywhere = torch.full_like(truth[:, None], np.log(ANYWHERE))
    densities = torch.cat([laplace, anywhere], 1)
    blame = (chances + densities).detach().softmax(1)
    return DETAIL_COST * detail.sigmoid() - (blame * (CHOICE_WEIGHT * chances + densities)).sum(1)


def fitted(workpieces: list[Example], yardstick: list[Example], steps: int) -> nn.Module:
    torch.manual_seed(0)
    rng, network = np.random.default_rng(0), Network(len(workpieces[0][0]))
    network.to(memory_format=torch.channels_last)
    with torch.no_grad():  # at first the smoothed surface is mostly right, to 0.1 pixels of blur
        network.last[-1].bias.copy_(torch.tensor([-4.0] * 4 + [-1, 2, 3]).repeat_interleave(4))

    def crop() -> list[np.ndarray]:
        pool = yardstick if rng.random() < YARDSTICK_SHARE else workpieces
        cues, *maps = pool[rng.integers(len(pool))]
        corner = rng.integers(0, cues.shape[1] - CROP_CELLS + 1, 2)
        cells = [slice(start, start + CROP_CELLS) for start in corner]
        pixels = [slice(2 * side.start, 2 * side.stop) for side in cells]
        return [cues[:, *cells], *(part[..., *pixels] for part in maps)]

    def next_loss() -> Tensor:
        batch = zip(*(crop() for _ in range(BATCH)), strict=True)
        cues, candidates, truth, weight = (torch.from_numpy(np.array(part)) for part in batch)
        with torch.autocast("cpu", torch.bfloat16):
            planes = network(cues.to(torch.bfloat16, memory_format=torch.channels_last))
        planes = functional.pixel_shuffle(planes.contiguous().float(), 2)
        return (
            negative_log_likelihood(planes, candidates.float(), truth.float()) * weight.float()
        ).mean()

    fit(network, next_loss, steps, rate=0.01)
    return network.to(memory_format=torch.contiguous_format)


def save(network: nn.Module) -> None:
    """Write each layer's weights and biases in the order in which they run, with the batch
    normalisation folded in."""
    layers: list[nn.Module] = []

    def note(module: nn.Module, *_: object) -> None:
        is_norm = isinstance(module, nn.BatchNorm2d)
        layers.append(nn.utils.fuse_conv_bn_eval(layers.pop(), module) if is_norm else module)

    for module in network.eval().modules():
        if isinstance(module, nn.Conv2d | nn.BatchNorm2d):
            module.register_forward_hook(note)
    cues = torch.randn(1, network.first[0].in_channels, 16, 24)
    expected = network(cues)[0].detach().numpy()
    arrays = [part.detach().numpy() for layer in layers for part in (layer.weight, layer.bias)]
    np.savez(NETWORKS / "audit.npz", *arrays)
    np.testing.assert_allclose(judged(embedded(cues[0].numpy())), expected, 1e-3, 1e-3)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    made = [one for seed in range(stacks.SCENES) for one in examples(*stacks.stack(folder, seed))]
    known = [
        one
        for fresh in (0, 1)
        for family in FAMILIES
        for scene in scenes.family(folder, family, fresh=fresh)
        for one in examples(scene)
    ]
    save(fitted(made, known, STEPS))
