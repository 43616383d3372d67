"""Range classification: the layer in which each pixel is sharpest.

    U = Σ pixels −vote(class) + Σ links min(slope cost × change of depth, jump cost)

Each pixel has one vote of bounded size, so that a strong edge cannot outvote the faint surface
beside it. An outline belongs to the nearer surface and is sharp in that surface's layer, so a jump
is nearly free along the crest of an edge there, and dear anywhere else. This is the energy of Yim
and Bovik's equation 18, on single pixels and with occlusion.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from focusrange.processing.default.bands import Band
from focusrange.processing.default.diffusion import focus_curves
from focusrange.processing.default.messages import MOST_COST, Cost, cheapest_classes
from focusrange.processing.default.parameters import Parameters
from focusrange.processing.default.tiles import Tile
from focusrange.processing.imaging.compiled import kernel
from focusrange.processing.imaging.grids import blurred, square

F = np.float32
LOW_CURVE = 0.3  # in units of its noise: a coarse curve this high has half a vote


@dataclass(frozen=True)
class Classes:
    """Maps are (rows, columns) of a tile."""

    layer: np.ndarray
    """uint16: each pixel's class."""
    focus: np.ndarray
    """Where each class is focused."""
    edges: list[np.ndarray]
    """float32, for the links down and across: 1 on the crest of a sharp edge, and 0 off it."""


def votes(tile: Tile, bands: list[Band], model: Parameters) -> np.ndarray:
    """int16 (rows, layers, columns): the cost of each class, in `cost_unit`."""
    fine, height = focus_curves(tile, tile.bands[0], bands[0], np.inf, 0)
    coarse, coarse_height = focus_curves(
        tile, tile.bands[1], bands[1], model.vote_reach, model.vote_allowance
    )
    # The coarse band reaches farther sideways, so fine detail within that reach masks it.
    coarse_height += F(model.masking) * blurred(cv2.dilate(height, square(2)), 1.5)
    unit = -cost_unit(model)
    weight = F(unit * model.fine_vote) / (height + F(model.fine_gate))
    coarse_weight = F(unit * model.coarse_vote) / (coarse_height + F(LOW_CURVE))
    cost = np.empty(fine.swapaxes(0, 1).shape, Cost)
    _mix(fine, weight, coarse, coarse_weight, cost)
    return cost


def cost_unit(model: Parameters) -> float:
    """The integer cost that stands for 1."""
    return MOST_COST / model.jump_cost


def classify(tile: Tile, cost: np.ndarray, contrast: float, model: Parameters) -> Classes:
    unit, down, across = cost_unit(model), np.empty_like(cost), np.empty_like(cost)
    # In a stack of low contrast an outline may show no edge, and must still be affordable.
    most = MOST_COST * np.clip(contrast, 0.2, 1)
    terms = model.flank_share, model.edge_noise, most
    for k, image in enumerate(tile.bands[0]):
        _jump_costs(image, tile.full_chroma(k), np.array(terms, F), k, down, across)
    slope = np.minimum(unit * model.slope_cost * np.diff(tile.focus), MOST_COST).astype(Cost)
    layer = cv2.medianBlur(cheapest_classes(cost, slope, down, across, model.damping), 3)
    nearer = cv2.erode(layer, square(1))
    return Classes(
        layer,
        tile.focus,
        [1 - at_class(jump, nearer) * F(1 / most) for jump in (down, across)],
    )


def at_class(volume: np.ndarray, layer: np.ndarray) -> np.ndarray:
    """From a (rows, layers, columns) volume, each pixel's value in its own layer."""
    rows, count, columns = volume.shape
    return volume.take((layer + count * np.arange(rows)[:, None]) * columns + np.arange(columns))


@kernel
def _mix(
    fine: np.ndarray,
    weight: np.ndarray,
    coarse: np.ndarray,
    coarse_weight: np.ndarray,
    cost: np.ndarray,
) -> None:
    for k in range(len(fine)):
        for row in range(len(cost)):
            first, second, out = fine[k, row], coarse[k, row], cost[row, k]
            one, other = weight[row], coarse_weight[row]
            for x in range(len(out)):
                out[x] = Cost(np.int32(np.rint(first[x] * one[x] + second[x] * other[x])))


@kernel
def _jump_costs(
    image: np.ndarray,
    chroma: np.ndarray,
    terms: np.ndarray,
    k: int,
    down: np.ndarray,
    across: np.ndarray,
) -> None:
    """Only what an edge has over its two flanks counts, so that outlines follow its crest."""
    flank_share, noise, most = terms[0], terms[1], terms[2]
    rows, _, width = down.shape
    steps, sideways = np.full((3, width), F(1e20)), np.full(width + 2, F(1e20))
    for row in range(rows + 1):
        step, at = steps[row % 3], min(row, rows - 1)
        above, level, below, side = image[at], image[at + 1], image[at + 2], sideways[1:]
        for x in range(width):
            flanks = below[x] - level[x] + below[x + 2] - level[x + 2]
            rise = F(0.25) * flanks + F(0.5) * (below[x + 1] - level[x + 1])
            step[x] = rise * rise
        for x in range(width):
            flanks = above[x + 2] - above[x + 1] + below[x + 2] - below[x + 1]
            rise = F(0.25) * flanks + F(0.5) * (level[x + 2] - level[x + 1])
            side[x] = rise * rise
        for channel in range(len(chroma)):
            here, beneath = chroma[channel, at], chroma[channel, min(at + 1, rows - 1)]
            for x in range(width):
                step[x] += (beneath[x] - here[x]) * (beneath[x] - here[x])
            for x in range(width - 1):
                side[x] += (here[x + 1] - here[x]) * (here[x + 1] - here[x])
        for link in range(2 if row else 1):
            before, edge = (
                (steps[(row + 1) % 3], steps[(row + 2) % 3]) if link else (sideways, side)
            )
            after, out = (step, down[row - 1, k]) if link else (sideways[2:], across[at, k])
            for x in range(width):
                crest = max(edge[x] - flank_share * max(before[x], after[x]), F(0))
                out[x] = Cost(np.int32(most * noise / (noise + crest)))
