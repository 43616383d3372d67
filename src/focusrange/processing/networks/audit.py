"""The audit's U-Net. training/fit_audit.py fits it, and checks this against what it fitted."""

from functools import cache
from importlib.resources import files

import numpy as np

from focusrange.processing.networks.convolution import convolved

HALVINGS = 3


def embedded(cues: np.ndarray) -> np.ndarray:
    """The first layer, after which the cues' memory can go. Its last planes are left empty for
    the features that rise from the coarser scales."""
    first, finest = _layers()[:2]
    features = np.empty((len(first[0]) + len(finest[0]), *cues.shape[1:]), np.float32)
    convolved(cues, *first, out=features[: len(first[0])])
    return features


def judged(features: np.ndarray) -> np.ndarray:
    """The planes that `audit` reads, from the `embedded` cues."""
    first, *others = _layers()
    own, layers = len(first[0]), iter(others)
    scales = [features[:own]]
    for _ in range(1 + HALVINGS):
        scales.append(convolved(convolved(scales[-1], *next(layers)), *next(layers)))
    rising = scales.pop()
    while len(scales) > 1:
        coarse, fine = convolved(rising, *next(layers), rectified=False), scales.pop()
        fine.reshape(*coarse.shape[:2], 2, -1)[:] += coarse.repeat(2, 2)[:, :, None]
        rising = convolved(fine, *next(layers), out=None if scales[1:] else features[own:])
    return convolved(convolved(features, *next(layers)), *next(layers), rectified=False)


@cache
def _layers() -> list[tuple[np.ndarray, np.ndarray]]:
    """The weights and the biases of each, in the order in which they run."""
    with (files(__package__) / "audit.npz").open("rb") as file:
        arrays = list(np.load(file).values())
    return list(zip(arrays[::2], arrays[1::2], strict=True))
