"""Exposures of one light, joined and tone-mapped in one step.

Each exposure gives the band of brightness that it saw best: from where the next longer one begins
to clip, up to where it does so itself. With share(v) as that band's soft window,

    joined = Σ exposures ∫₀^value share(v) / σ(v) dv

The sum rises smoothly with the light, and its noise is the same in black plastic and on bright
metal. It needs neither the exposure times nor the camera's response: a value of one exposure
stands for that of another which has the same rank among the pixels.
"""

from collections.abc import Sequence

import numpy as np

from focusrange.processing.combining.samples import CLIPPED, SweepSample
from focusrange.processing.intake.noise import fit_noise

KNEE = 0.5  # of white: from here up, the next shorter exposure takes over
FEWEST_BLOCKS = 20
LEAST_SIGMA = 0.4  # of a stored value: what rounding alone leaves
WHITE = 2**16 - 1


class ToneCurves:
    def __init__(self, samples: Sequence[SweepSample], white: int) -> None:
        self.samples = sorted(samples, key=lambda sample: -sample.brightness)
        """From the longest exposure to the shortest."""
        values = np.arange(np.iinfo(samples[0].pixels.dtype).max + 1, dtype=np.float32)
        fading = KNEE * white, CLIPPED * white
        tables, onset = [], (-2.0, -1.0)
        bands, scale = [], 1.0
        for sample, shorter in zip(self.samples, [*self.samples[1:], None], strict=True):
            share = _ramp(values, *onset) * (1 - _ramp(values, *fading) if shorter else 1)
            sigma = _noise(sample, onset[0], fading[1], values)
            tables.append(np.cumsum(share * (values <= white) / sigma))
            own = np.arange(max(int(onset[1]), 0), int(fading[0] if shorter else white) + 1)
            bands.append((sum(table[-1] for table in tables[:-1]) + tables[-1][own], scale * own))
            if shorter:
                ranks = [np.mean(sample.pixels < level) for level in fading]
                low, high = np.quantile(shorter.pixels, ranks)
                onset = min(low, white - 1), min(max(high, low + 1), white)
                scale *= max(fading[1] / onset[1], 1)
        # The longest exposure keeps its share of the range, so that an area's tiles look alike.
        span = max(sum(table[-1] for table in tables), len(tables) * tables[0][-1])
        self._tables = [(table * (WHITE / span)).astype(np.uint16) for table in tables]
        tones, unclipped = np.maximum.accumulate(np.hstack(bands), 1)
        self.unclipped = np.interp(np.arange(WHITE + 1), tones * (WHITE / span), unclipped)
        """For each joined value, that of the longest exposure if the camera could not clip."""
        self.white = sum(int(table[-1]) for table in self._tables)

    def joined(self, frames: Sequence[np.ndarray]) -> np.ndarray:
        """uint16, from a frame of each of `samples`."""
        total = self._tables[0].take(frames[0])
        for table, frame in zip(self._tables[1:], frames[1:], strict=True):
            total += table.take(frame)
        return total


def _ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    share = np.clip((values - low) / (high - low), 0, 1)
    return share * share * (3 - 2 * share)


def _noise(sample: SweepSample, low: float, high: float, values: np.ndarray) -> np.ndarray:
    """At each of `values`, by the places that lie between `low` and `high`."""
    blocks = sample.noise_blocks
    level = np.median(blocks[:, 1], 0)
    within = (low <= level) & (level < high)
    own = blocks[..., within] if within.sum() > FEWEST_BLOCKS else blocks
    return fit_noise(own, LEAST_SIGMA).sigma(values)
