"""What the picture needs to know of the frames, which is found without the depth."""

import math
from dataclasses import dataclass

import numpy as np

from focusrange.processing.fusion.bands import grey
from focusrange.processing.fusion.hot_pixels import HotPixels
from focusrange.processing.fusion.noise import BandNoise, measure_band_noise
from focusrange.processing.fusion.placing import Placing, dimmed_white, lit_channels
from focusrange.processing.imaging.filters import LUMA
from focusrange.processing.imaging.threads import in_parallel
from focusrange.processing.intake.chain import Chain
from focusrange.processing.intake.frame_cache import FrameCache
from focusrange.processing.intake.reduction import plain

COARSEST_SIDE = 8  # pixels of the pyramid's top level
NOISE_PIXELS = 250_000  # a strip of this many across the middle shows the noise


@dataclass(frozen=True)
class FrameTraits:
    dtype: np.dtype
    shape: tuple[int, ...]
    """With the channels, unless a frame is a plain grey one."""
    lit: int
    """How many of the channels hold light."""
    shares: tuple[float, ...]
    """They make grey of the channels."""
    hot: HotPixels | None
    noise: BandNoise
    white: float
    """The share of white to which a gain may have dimmed a blown highlight."""


def frame_traits(frames: FrameCache, chain: Chain, focus_px: dict[int, float]) -> FrameTraits:
    """From the first two and the last two of the frames in `focus_px`."""
    stack, indices = frames.stack, sorted(focus_px)
    ends = [*indices[:2], *indices[-2:]]
    samples = in_parallel(stack.read_all or frames.read, ends)
    dtype, shape, lit = samples[0].dtype, samples[0].shape, lit_channels(stack, samples[0])
    samples = [plain(sample) for sample in samples]
    shares = LUMA if lit == 3 and not stack.channel_names else (1 / lit,) * lit
    if measured := stack.measured_channels:
        shares = tuple((channel in measured) / len(measured) for channel in range(lit))
    hot = None if chain.still else HotPixels(samples[0], samples[-1])

    top = max(0, (shape[0] - NOISE_PIXELS // shape[1]) // 2)
    middle = np.s_[top : max(shape[0] - top, top + 1), :]

    def across_middle(index: int, sample: np.ndarray) -> np.ndarray:
        placing = Placing(sample, chain.links[index].mesh(shape[:2]), lit)
        return grey(placing.piece(middle).planes(), shares)

    span = max(float(sample[::3].max()) - float(sample[::3].min()) for sample in samples)
    levels = max(2, int(math.log2(min(shape[:2]) / COARSEST_SIDE)))
    step_px = float(np.median(np.diff(sorted(focus_px.values()))))
    noise = measure_band_noise(list(map(across_middle, ends, samples)), span, levels, step_px)
    white = dimmed_white(samples, [link.gain for link in chain.links.values()])
    return FrameTraits(dtype, shape, lit, shares, hot, noise, white)
