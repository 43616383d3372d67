"""The first stage for a confocal microscope's sections, in which the brightest plane is in focus.

Merging and 3-D MRS are those of the default method, with the dark as their backdrop.
"""

from dataclasses import replace

import cv2
import numpy as np

from focusrange.processing import default
from focusrange.processing.default.depth.chunks import by_chunks
from focusrange.processing.default.depth.estimate import DepthEstimate, stride_for
from focusrange.processing.default.segments.merging import Merged, merge
from focusrange.processing.imaging.grids import blurred, square
from focusrange.processing.imaging.labels import Slices
from focusrange.processing.intake.layers import Layers
from focusrange.processing.result import MEASURED

F = np.float32
SIGMA_PX = 1.2
BRIGHT, LEAST_PEAK = 0.25, 3.0  # of the highest peak, and in units of noise: under it lies the dark
TOP = 0.7  # of a profile's peak. Its centre is taken above this level


def estimate_sections(layers: Layers) -> DepthEstimate:
    def solve(box: Slices) -> list[np.ndarray]:
        profiles = np.stack([blurred(layers.image(k, box), SIGMA_PX) for k in range(len(layers))])
        profiles -= profiles.min(0)
        peak = profiles.max(0)
        top = np.maximum(profiles - F(TOP) * peak, F(1e-20))
        top /= top.sum(0)
        depth = np.tensordot(layers.focus, top, 1)
        spread = np.sqrt(np.maximum(np.tensordot(layers.focus**2, top, 1) - depth**2, 0))
        return [profiles.argmax(0), depth, peak, spread]

    brightest, depth, peak, spread = by_chunks(layers, solve, [1] * 4)
    gap = F(np.median(np.diff(layers.focus)))
    strength = peak / F(max(BRIGHT * np.quantile(peak, 0.999), LEAST_PEAK))
    beyond = ((brightest == len(layers) - 1).astype(np.int8) - (brightest == 0)) * (strength > 1)
    confidence = (1 - 1 / (1 + strength**6)) / (1 + 3 * np.abs(beyond))
    step = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, square(1))
    error = np.sqrt(
        ((spread + gap) / (peak + 1)) ** 2 + (F(0.25) * step) ** 2 + (F(0.03) * gap) ** 2
    )
    appearance, window = np.stack([strength**2, peak]), np.full_like(depth, 2.4 * SIGMA_PX)
    others = (
        depth,
        layers.focus.take(brightest),
        1 - confidence,
        confidence,
        0.2 * confidence,
        window,
        appearance,
        beyond,
    )
    stride = stride_for(depth.shape)
    samples = (part[..., ::stride, ::stride].astype(F) for part in others)
    return DepthEstimate(depth, error, confidence.astype(F), peak, *samples)


def _merge(layers: Layers, found: DepthEstimate) -> Merged:
    dark = (found.belief < MEASURED) & (found.beyond == 0)
    return merge(found, backdrop=cv2.medianBlur(dark.view(np.uint8), 3).view(bool))


SECTIONS = replace(
    default.METHOD, evidence="optical sections", classify=estimate_sections, merge=_merge
)
