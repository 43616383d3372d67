"""Outlines redrawn: beside a step, is a site on the near side or the far?

An outline belongs to the nearer surface, and is sharp in that surface's layer.
"""

from typing import NamedTuple

import numpy as np

from focusrange.processing.default.evidence import TINT, Evidence
from focusrange.processing.default.margin import Margin
from focusrange.processing.default.offsets import least_step
from focusrange.processing.default.sides import choose_sides
from focusrange.processing.imaging.threads import aside
from focusrange.processing.intake.layers import Layers


class Rules(NamedTuple):
    reach: float
    """How far an outline may move, in sites."""
    likeness: tuple[float, float, float, float]
    """Votes for the side that a site resembles: in near detail, far detail, colour, contrast."""
    sharper: float
    """The vote for the near side where its layer has the more detail."""
    pressure: float
    """A standing vote for the far side, since an outline's own detail spreads outwards."""
    holding: float
    """The vote to stay near before a busier background, which shows through a blurred rim."""
    cut: float
    """The cost of an outline where the picture has no edge."""
    clutter: float
    """An edge counts against this share of the edges around it."""
    quiet: float
    """Detail under this share of the noise is none."""


RULES = {  # by the size of a site in the evidence, and in the map that is redrawn
    (1, 1): Rules(4, (0.25, 0.15, 0.06, 0.1), 0.3, 0.7, 0.0, 0.8, 0.3, 0.1),
    (2, 2): Rules(8, (0.85, 0.24, 0.125, 0.16), 0.17, 0.3, 0.3, 5.0, 0.54, 0.06),
    (2, 1): Rules(1.6, (0.5, 0.15, 0.1, 0.16), 0.3, 0.03, 0.0, 14.0, 0.3, 1.0),
}
CUT_AT_EDGE = 0.03  # of the cost elsewhere
LEAK = 0.036  # of one layer's detail into the other's
INERTIA = 0.1

# The links down, right, down right and down left: filters on 3 × 3 sites, and shares of a cut.
EDGES = np.array(
    [
        [0, 0, 0, -0.25, -0.5, -0.25, 0.25, 0.5, 0.25],
        [0, -0.25, 0.25, 0, -0.5, 0.5, 0, -0.25, 0.25],
        [0, 0, 0, 0, -1, 0, 0, 0, 1],
        [0, 0, 0, 0, -1, 0, 1, 0, 0],
    ],
    np.float32,
)
SHARES = np.array([[1], [1], [0.65], [0.65]], np.float32)


def redraw(
    layers: Layers, evidence: Evidence, depth: np.ndarray, segments: np.ndarray, site: int
) -> tuple[np.ndarray, np.ndarray]:
    """`site` is the size of the maps' sites. One that changes sides takes its rival's values."""
    rules, noise = RULES[evidence.site, site], layers.noise**2
    margin = Margin(depth, segments, least_step(layers), rules.reach)
    if not margin.size:
        return depth, segments
    near_layer, far_layer = map(layers.nearest_layer, (margin.near_depth, margin.far_depth))
    images = evidence.site_images if site == evidence.site else evidence.images
    tints = evidence.site_tints if site == evidence.site else ()
    colours = [margin.view(volume, near_layer) for volume in (images, *tints)]

    cutting = aside(_cuts, margin, colours, noise, rules)
    votes = _votes(margin, colours, margin.view(images, far_layer), noise, rules)
    cuts = cutting.result()
    staying = INERTIA * margin.distance / rules.reach + margin.held(cuts)
    votes += np.where(margin.is_near, staying, -staying)
    near = choose_sides(votes.astype(np.float32), margin.links(), cuts.T.copy())

    switched = near != margin.is_near
    depth, segments = depth.copy(), segments.copy()
    for image in (depth, segments):
        image.put(margin.sites[switched], image.take(margin.rivals[switched]))
    return depth, segments


def _votes(
    margin: Margin, colours: list[np.ndarray], far_view: np.ndarray, noise: float, rules: Rules
) -> np.ndarray:
    """Positive for the near side."""
    near, far = (margin.smoothed(_laplacian(view) ** 2) for view in (colours[0], far_view))
    near, far = (np.log(a + LEAK * b + rules.quiet * noise) for a, b in ((near, far), (far, near)))
    contrast = np.log(margin.smoothed(colours[0].var((0, 1))) + 0.02 * noise)
    busier = np.clip(margin.side_means(far)[1] - margin.side_means(near)[0], 0, 2)
    by_near, by_far, by_colour, by_contrast = rules.likeness
    return (
        by_near * _likeness(margin, near, 0.3, lowest_gap=0)
        + by_far * _likeness(margin, -far, 0.3, lowest_gap=0)
        + by_colour * np.sum([_likeness(margin, view[1, 1], 0.1 * noise) for view in colours], 0)
        + by_contrast * _likeness(margin, contrast, 0.3)
        + rules.sharper * np.clip(near - far, -0.5, 3)
        + rules.holding * busier * margin.is_near
        - rules.pressure
    )


def _likeness(
    margin: Margin, feature: np.ndarray, least_variance: float, lowest_gap: float = -np.inf
) -> np.ndarray:
    """The log odds of the near side, if the feature is Gaussian on each side around here."""
    near, far = margin.side_means(feature)
    variance = margin.wide_mean((feature - np.where(margin.is_near, near, far)) ** 2)
    gap = np.maximum(near - far, lowest_gap)
    return np.clip(gap * (feature - (near + far) / 2) / (variance + least_variance), -3, 3)


def _cuts(margin: Margin, colours: list[np.ndarray], noise: float, rules: Rules) -> np.ndarray:
    """The cost of an outline on each of each site's onward links."""
    edges = np.zeros((len(EDGES), margin.size), np.float32)
    for view, weight in zip(colours, (1, TINT, TINT), strict=False):
        edges += weight * (EDGES @ view.reshape(9, -1)) ** 2
    usual = 0.05 * noise + rules.clutter * margin.close_mean(edges[0] + edges[1]) / 2
    return rules.cut * SHARES * (CUT_AT_EDGE + usual / (usual + edges))


def _laplacian(view: np.ndarray) -> np.ndarray:
    return view[0, 1] + view[2, 1] + view[1, 0] + view[1, 2] - 4 * view[1, 1]
