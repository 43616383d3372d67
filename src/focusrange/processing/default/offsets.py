"""How far each site lies from a supposed depth, by the diffusion between the nearby layers."""

from typing import NamedTuple

import numpy as np

from focusrange.processing.default.evidence import Evidence
from focusrange.processing.default.uneven import pair_weights
from focusrange.processing.imaging.compiled import kernel
from focusrange.processing.imaging.threads import in_bands
from focusrange.processing.intake.layers import Layers

# By the size of a site, for the fine band and the coarse: the blur in pixels out to which layers
# count, by how much each round's move is damped, and the share of independent samples.
BANDS = {
    1: [(4.0, 2.0, 0.5), (6.0, 3.4, 0.05)],
    2: [(2.0, 1.0, 0.5), (3.6, 1.0, 0.2)],
}
FEWEST_GAPS = 1.5  # however coarse the sweep, layers count out to here
LEAST_STEP_PX = 0.8
RUN = 64  # sites along a row, which mostly need the same few pairs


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
    focus = layers.focus
    for band, rate, (reach_px, damping, share) in zip(
        evidence.bands, evidence.rates, BANDS[evidence.site], strict=True
    ):
        moments = band.sharpening, band.detail, band.change
        model = np.array([band.detail_noise, band.change_noise, rate * damping, share], np.float32)
        reach = np.maximum(reach_px / layers.blur_per_step, FEWEST_GAPS * np.diff(focus))
        table = pair_weights(focus, reach)
        in_bands(_regress, len(depth), *moments, model, focus, reach, table, depth, sums)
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
    reach: np.ndarray,
    table: np.ndarray,
    depth: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Least squares on change = slope × (depth − focus) × Laplacian, over the pairs in reach."""
    detail_noise, change_noise, rate, share = model[0], model[1], model[2], model[3]
    zero, one, two, tiny = np.float32(0), np.float32(1), np.float32(2), np.float32(1e-12)
    moment, signal = np.empty(RUN, np.float32), np.empty(RUN, np.float32)
    misfit, total = np.empty(RUN, np.float32), np.empty(RUN, np.float32)
    peak, chance = np.empty(RUN, np.float32), np.empty(RUN, np.float32)
    factor, last_place = np.ones(RUN, np.float32), table.shape[1] - 1
    for row in range(top, bottom):
        for left in range(0, depth.shape[1], RUN):
            z = depth[row, left : left + RUN]
            nearest, farthest = z[0], z[0]
            for x in range(len(z)):
                nearest, farthest = min(nearest, z[x]), max(farthest, z[x])
            for x in range(RUN):
                moment[x] = signal[x] = misfit[x] = total[x] = peak[x] = chance[x] = zero
            for k in range(len(reach)):
                middle, slope = (focus[k + 1] + focus[k]) / two, rate * (focus[k + 1] - focus[k])
                if middle + reach[k] < nearest or middle - reach[k] > farthest:
                    continue
                for x in range(len(z) if last_place else 0):
                    place = int(z[x] / focus[-1] * last_place + 0.5)
                    factor[x] = table[k, min(max(place, 0), last_place)]
                ns, ms, ds = sharpening[k, row, left:], detail[k, row, left:], change[k, row, left:]
                narrowness = one / reach[k] ** 2
                for x in range(len(z)):
                    n, m, d, away = ns[x], ms[x], ds[x], z[x] - middle
                    near = max(one - away * away * narrowness, zero)
                    weight, expected = near * near * near * factor[x], slope * away
                    moment[x] += weight * slope * (n - expected * (m - detail_noise))
                    signal[x] += weight * slope * slope * (m - detail_noise)
                    misfit[x] += weight * (d - expected * (two * n - expected * m))
                    total[x] += weight * slope * slope
                    peak[x] += near * away * n
                    chance[x] += (near * away) ** 2 * (m + detail_noise) * (d + change_noise)
            pull, precision, peaking = sums[0, row, left:], sums[1, row, left:], sums[2, row, left:]
            for x in range(len(z)):
                real = max(signal[x], zero)
                gain = share * real / (real + total[x] * detail_noise + tiny)
                gain /= misfit[x] + change_noise
                pull[x] += gain * moment[x]
                precision[x] += gain * real
                peaking[x] = peak[x] / np.sqrt(chance[x] + tiny)
