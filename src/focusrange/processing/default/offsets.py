"""How far each site lies from a supposed depth, by the diffusion between the nearby layers."""

from typing import NamedTuple

import numpy as np

from focusrange.processing.compiled import kernel
from focusrange.processing.default.evidence import Evidence
from focusrange.processing.default.uneven import pair_weights
from focusrange.processing.layers import Layers
from focusrange.processing.parallel import in_bands

# By the size of a site, for the fine band and the coarse: the blur in pixels out to which layers
# count, by how much each round's move is damped, and the share of independent samples.
BANDS = {
    1: [(4.0, 2.0, 0.5), (6.0, 3.4, 0.05)],
    2: [(2.0, 1.0, 0.5), (3.6, 1.0, 0.2)],
}
FEWEST_GAPS = 1.5  # however coarse the sweep, layers count out to here
LEAST_STEP_PX = 0.8


class Offsets(NamedTuple):
    pull: np.ndarray
    """The offset times its precision."""
    precision: np.ndarray
    """One over the offset's variance."""
    peaking: np.ndarray
    """How well the picture sharpens up to the depth and softens after: 0 for noise, up to 2."""

    def offset(self, limit: float) -> np.ndarray:
        return np.clip(self.pull / (self.precision + np.float32(1e-9)), -limit, limit)


def least_step(layers: Layers) -> float:
    """The least difference in depth that parts two surfaces. It must show in the blur."""
    blur = layers.blur_per_step
    return max(LEAST_STEP_PX / blur, min(1.1, 0.18 * blur))


def measure_offsets(layers: Layers, evidence: Evidence, depth: np.ndarray) -> Offsets:
    sums = np.zeros((3, *depth.shape), np.float32)
    blur = layers.blur_per_step
    for band, rate, (reach_px, damping, share) in zip(
        evidence.bands, evidence.rates, BANDS[evidence.site], strict=True
    ):
        moments = band.sharpening, band.detail, band.change
        model = band.detail_noise, band.change_noise, rate * damping, reach_px / blur, share
        focus = layers.focus
        reach = np.maximum(reach_px / blur, FEWEST_GAPS * np.diff(focus))
        weights = pair_weights(focus, depth, reach)
        in_bands(
            _regress, len(depth), *moments, np.array(model, "f4"), focus, depth, *weights, sums
        )
    return Offsets(*sums)


@kernel
def _regress(
    top: int,
    bottom: int,
    sharpening: np.ndarray,
    detail: np.ndarray,
    change: np.ndarray,
    model: np.ndarray,
    focus: np.ndarray,
    depth: np.ndarray,
    factors: np.ndarray,
    places: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Least squares on change = slope × (depth − focus) × Laplacian, over the pairs in reach."""
    detail_noise, change_noise, rate, least_reach, share = model
    width = depth.shape[1]
    zero, one, two, tiny = np.float32(0), np.float32(1), np.float32(2), np.float32(1e-12)
    moment, signal = np.empty(width, np.float32), np.empty(width, np.float32)
    misfit, total = np.empty(width, np.float32), np.empty(width, np.float32)
    peak, chance = np.empty(width, np.float32), np.empty(width, np.float32)
    for row in range(top, bottom):
        z = depth[row]
        nearest, farthest = z[0], z[0]
        for x in range(width):
            nearest, farthest = min(nearest, z[x]), max(farthest, z[x])
            moment[x] = signal[x] = misfit[x] = total[x] = peak[x] = chance[x] = zero
        for k in range(len(focus) - 1):
            gap, middle = focus[k + 1] - focus[k], (focus[k + 1] + focus[k]) / two
            slope, reach = rate * gap, max(least_reach, np.float32(FEWEST_GAPS) * gap)
            if middle + reach < nearest or middle - reach > farthest:
                continue
            ns, ms, ds = sharpening[k, row], detail[k, row], change[k, row]
            for x in range(width):
                n, m, d, away = ns[x], ms[x], ds[x], z[x] - middle
                near = max(one - away * away / (reach * reach), zero)
                weight, expected = near * near * near * factors[k, places[row, x]], slope * away
                moment[x] += weight * slope * (n - expected * (m - detail_noise))
                signal[x] += weight * slope * slope * (m - detail_noise)
                misfit[x] += weight * (d - expected * (two * n - expected * m))
                total[x] += weight * slope * slope
                peak[x] += near * away * n
                chance[x] += (near * away) ** 2 * (m + detail_noise) * (d + change_noise)
        pull, precision, peaking = sums[0, row], sums[1, row], sums[2, row]
        for x in range(width):
            real = max(signal[x], zero)
            gain = share * real / (real + total[x] * detail_noise + tiny)
            gain /= misfit[x] + change_noise
            pull[x] += gain * moment[x]
            precision[x] += gain * real
            peaking[x] = peak[x] / np.sqrt(chance[x] + tiny)
