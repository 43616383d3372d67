"""Outlines redrawn by a graph cut: beside a step, is a site on the near side or the far?

An outline belongs to the nearer surface, and is sharp in that surface's layer.
"""

from typing import NamedTuple

import numpy as np

from focusrange.processing.cuts import cheapest_switch
from focusrange.processing.default.evidence import Evidence
from focusrange.processing.default.margin import Margin
from focusrange.processing.default.offsets import least_step
from focusrange.processing.layers import Layers


class Rules(NamedTuple):
    reach: float
    """How far an outline may move, in sites."""
    likeness: tuple[float, float, float]
    """Votes for the side that a site resembles in near detail, far detail and colour."""
    sharper: float
    """The vote for the near side where its layer has the more detail."""
    pressure: float
    """A standing vote for the far side, since an outline's own detail spreads outwards."""
    cut: float
    """The cost of an outline where the picture has no edge."""
    clutter: float
    """An edge counts against this share of the edges around it."""
    quiet: float
    """Detail under this share of the noise is none."""


RULES = {  # by the size of a site in the evidence, and in the map that is redrawn
    (1, 1): Rules(4, (0.25, 0.15, 0.1), 0.3, 0.4, 0.8, 0.3, 0.1),
    (2, 2): Rules(8, (0.85, 0.15, 0.1), 0.17, 0.1, 3.0, 0.54, 0.06),
    (2, 1): Rules(2.5, (0.5, 0.15, 0.1), 0.3, 0.1, 1.6, 0.3, 1.0),
}
CUT_AT_EDGE = 0.03
EDGE_FILTERS = (
    np.array(
        [
            [0, 0, 0, -1, -2, -1, 1, 2, 1],
            [0, -1, 1, 0, -2, 2, 0, -1, 1],
            [0, 0, 0, 0, -4, 0, 0, 0, 4],
            [0, 0, 0, 0, -4, 0, 4, 0, 0],
        ],
        np.float32,
    )
    / 4
)
EN = 0.05
DIAG = 0.65
LOW = 0.5
GRAD = 0.1
VAR = 0.3
CVAR = 0.1
HIGH = 3
LEAK = 0.036  # of one layer's detail into the other's
INERTIA = 0.1
TINT = 0.5  # an edge in colour against one in brightness


def redraw(
    layers: Layers, evidence: Evidence, depth: np.ndarray, segments: np.ndarray, site: int
) -> tuple[np.ndarray, np.ndarray]:
    """`site` is the size of the maps' sites. One that changes sides takes its rival's values."""
    rules, noise = RULES[evidence.site, site], np.float32(layers.noise**2)
    margin = Margin(depth, segments, least_step(layers), rules.reach)
    if not margin.size:
        return depth, segments
    near_layer, far_layer = map(layers.nearest_layer, (margin.near_depth, margin.far_depth))
    images = evidence.site_images if site == evidence.site else evidence.images
    tints = evidence.site_tints if site == evidence.site else ()
    colours = [margin.view(volume, near_layer) for volume in (images, *tints)]

    votes = _votes(margin, colours, margin.view(images, far_layer), noise, rules)
    votes += np.where(margin.is_near, INERTIA, -INERTIA) * margin.distance / rules.reach
    first, second, parting, votes_from_outside = margin.links(_cuts(margin, colours, noise, rules))
    near = cheapest_switch(-(votes + votes_from_outside), first, second, parting)

    switched = near != margin.is_near
    depth, segments = depth.copy(), segments.copy()
    for image in (depth, segments):
        image.put(margin.sites[switched], image.take(margin.rivals[switched]))
    return depth, segments


def _votes(
    margin: Margin, colours: list[np.ndarray], far_view: np.ndarray, noise: np.float32, rules: Rules
) -> np.ndarray:
    """Positive for the near side."""
    near, far = (margin.smoothed(_laplacian(view) ** 2) for view in (colours[0], far_view))
    near, far = (np.log(a + LEAK * b + rules.quiet * noise) for a, b in ((near, far), (far, near)))
    by_near, by_far, by_colour = rules.likeness
    return (
        by_near * _likeness(margin, near, VAR, lowest_gap=0)
        + by_far * _likeness(margin, -far, VAR, lowest_gap=0)
        + by_colour * sum(_likeness(margin, view[1, 1], CVAR * noise) for view in colours)
        + rules.sharper * np.clip(near - far, -LOW, HIGH)
        + GRAD
        * _likeness(margin, np.log(margin.smoothed(colours[0].var((0, 1))) + 0.02 * noise), VAR)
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


def _cuts(
    margin: Margin, colours: list[np.ndarray], noise: np.float32, rules: Rules
) -> list[np.ndarray]:
    """The cost of an outline on each site's links down, right, down right and down left."""
    edges = np.zeros((4, margin.size), np.float32)
    for view, weight in zip(colours, (1, TINT, TINT), strict=False):
        edges += weight * (EDGE_FILTERS @ view.reshape(9, -1)) ** 2
    usual = EN * noise + rules.clutter * margin.close_mean(edges[0] + edges[1]) / 2
    return (
        rules.cut * np.float32([[1], [1], [DIAG], [DIAG]]) * (CUT_AT_EDGE + usual / (usual + edges))
    )


def _laplacian(view: np.ndarray) -> np.ndarray:
    return view[0, 1] + view[2, 1] + view[1, 0] + view[1, 2] - 4 * view[1, 1]
