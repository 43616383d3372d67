"""Range classification: the layer in which each pixel is sharpest.

    U = Σ pixels −vote(class) + Σ links min(slope cost × change of depth, jump cost)

Each pixel has one vote of bounded size, so that a strong edge cannot outvote the faint surface
beside it. An outline belongs to the nearer surface and is sharp in that surface's layer, so a jump
is nearly free along the crest of an edge there, and costly anywhere else. This is the energy of Yim
and Bovik's equation 18, on single pixels and with occlusion.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from focusrange.processing.default.depth.bands import Band
from focusrange.processing.default.depth.chunks import Chroma, Chunk
from focusrange.processing.default.depth.diffusion import add_votes
from focusrange.processing.default.depth.parameters import DEPTH
from focusrange.processing.default.message_passing import (
    MOST_COST,
    ClassMap,
    Cost,
    Costs,
    cheapest_classes,
)
from focusrange.processing.imaging.compiled import Maps, kernel, scratch
from focusrange.processing.imaging.grids import blurred, second_nearest, shrink, square

F = np.float32
COST_UNIT = MOST_COST / DEPTH.jump_cost  # the integer cost that stands for 1
BLOCK, WIDE_BLOCKS = 4, 8  # pixels, and blocks, over which votes are averaged
FINER = 256  # times the cost's unit, in which the first vote is kept until the second is added


@dataclass(frozen=True)
class Classes:
    """Maps are (rows, columns) of a chunk."""

    layer: np.ndarray
    """uint16: each pixel's class."""
    focus: np.ndarray
    """Where each class is focused."""
    edges: list[np.ndarray]
    """float32, for the links down and across: 1 on the crest of a sharp edge, and 0 off it."""


def votes(chunk: Chunk, bands: list[Band]) -> np.ndarray:
    """int16 (rows, layers, columns): the cost of each class, in COST_UNIT."""
    cost, unit = np.zeros(chunk.usable.swapaxes(0, 1).shape, Cost), -COST_UNIT
    gate, shares = np.full(chunk.shape, DEPTH.fine_gate, F), (0.0, FINER * unit * DEPTH.fine_vote)
    height = add_votes(chunk, chunk.bands[0], bands[0], (np.inf, 0.0), gate, shares, cost)
    # The coarse band reaches farther sideways, so fine detail within that reach masks it.
    gate = F(DEPTH.coarse_gate) + F(DEPTH.masking) * blurred(cv2.dilate(height, square(2)), 1.5)
    # In a coarse sweep a surface lies far from even its nearest pair, and is no halo for that.
    halo = DEPTH.vote_reach * bands[1].coarseness, DEPTH.vote_allowance
    shares = 1 / FINER, unit * DEPTH.coarse_vote
    add_votes(chunk, chunk.bands[1], bands[1], halo, gate, shares, cost)
    return cost


def near_classes(chunk: Chunk, classes: Classes) -> Chunk:
    """With only those layers usable that lie near the classes around each pixel.

    A focus curve drifts on wherever shading spreads, however blurred the picture is. Over a long
    sweep that outgrows a faint peak, which is then left with little of the pixel's one vote.
    """
    depth, focus = classes.focus.take(classes.layer), chunk.focus[:, None, None]
    reach = vote_window(chunk)
    nearest, farthest = cv2.erode(depth, square(2)) - reach, cv2.dilate(depth, square(2)) + reach
    return replace(chunk, usable=chunk.usable & (focus >= nearest) & (focus <= farthest))


def vote_window(chunk: Chunk) -> float:
    """Pixels of blur on either side of a focus, within which its peak has risen and fallen."""
    return max(DEPTH.vote_window, DEPTH.least_vote_window * chunk.gap)


def block_costs(cost: np.ndarray) -> np.ndarray:
    """float32 (layers, rows, columns) of blocks: the mean cost, as a share of the coarse vote."""
    rows, count, columns = cost.shape
    means = np.empty((count, -(-rows // BLOCK), -(-columns // BLOCK)), F)
    _block_means(cost, 1 / (COST_UNIT * DEPTH.coarse_vote), means)
    return means


@kernel
def _block_means(cost: Costs, scale: float, means: Maps) -> None:
    """Blocks that overhang the edge repeat its pixels."""
    rows, count, width = cost.shape
    line = scratch(BLOCK * means.shape[2], np.int16)
    for i in range(means.shape[1]):
        for k in range(count):
            line[:] = 0
            for row in range(BLOCK * i, BLOCK * (i + 1)):
                for x in range(width):
                    line[x] += cost[min(row, rows - 1), k, x]
            line[width:] = line[width - 1]
            for j in range(means.shape[2]):
                total = 0
                for n in range(BLOCK):
                    total += line[BLOCK * j + n]
                means[k, i, j] = scale / F(BLOCK * BLOCK) * F(np.int16(total))


def _contenders(cost: np.ndarray) -> slice:
    """The run of layers that holds every class which a block clearly prefers, or a wide one at all.
    Most of a long sweep is far from focus all over a chunk, and need not be weighed."""
    blocks = block_costs(cost)
    clear = blocks.mean(0) - blocks.min(0) > DEPTH.clear_vote
    wide = np.stack([shrink(plane, WIDE_BLOCKS) for plane in blocks])
    preferred = np.append(blocks[:, clear].argmin(0), wide.argmin(0))
    return slice(max(preferred.min() - 1, 0), preferred.max() + 2)


def classify(chunk: Chunk, cost: np.ndarray, contrast: float) -> Classes:
    run, focus = _contenders(cost), chunk.focus
    chunk, cost = chunk.of_layers(run), np.ascontiguousarray(cost[:, run])
    down, across = np.empty_like(cost), np.empty_like(cost)
    # In a stack of low contrast an outline may show no edge, so a jump costs less.
    most = MOST_COST * float(np.clip(contrast, 0.2, 1))
    terms = DEPTH.flank_share, DEPTH.edge_noise, most
    _jump_costs(chunk.bands[0], chunk.chroma, terms, down, across)
    slope = np.minimum(COST_UNIT * DEPTH.slope_cost * np.diff(chunk.focus), MOST_COST).astype(Cost)
    layer = cv2.medianBlur(cheapest_classes(cost, slope, down, across, DEPTH.damping), 3)
    edges = np.empty((2, *chunk.shape), F)
    _edges(down, across, cv2.erode(layer, square(1)), most, edges)
    return Classes(layer + int(run.start), focus, list(edges))


@kernel
def _edges(down: Costs, across: Costs, nearer: ClassMap, most: float, edges: Maps) -> None:
    for row in range(len(nearer)):
        for x in range(nearer.shape[1]):
            edges[0, row, x] = 1.0 - F(down[row, nearer[row, x], x]) / most
            edges[1, row, x] = 1.0 - F(across[row, nearer[row, x], x]) / most


@kernel
def _jump_costs(
    images: Maps,
    chroma: Chroma,
    terms: tuple[float, float, float],
    down: Costs,
    across: Costs,
) -> None:
    """`steps` holds the squared rises down of the last three rows, and `sides` those across."""
    rows, layers, width = down.shape
    steps, sides = scratch((3, width), F), scratch(width + 2, F)
    colours, line = scratch((2, 2, width + 2), F), scratch(chroma.shape[3] + 2, F)
    for k in range(layers):
        steps[:], sides[:], image = 1e20, 1e20, images[k]
        for row in range(rows + 1):
            step, y = steps[row % 3], min(row, rows - 1)
            for x in range(width):
                own, beside = image[y + 1, x + 1], image[y + 1, x + 2]
                below, corner = image[y + 2, x + 1], image[y + 2, x + 2]
                step[x] = _edge(image[y + 2, x] - image[y + 1, x], below - own, corner - beside)
                above = image[y, x + 2] - image[y, x + 1]
                sides[x + 1] = _edge(above, beside - own, corner - below)
            for channel in range(chroma.shape[1]):
                half = chroma[k, channel]
                for new in range(row + 1 if row else 0, row + 2):  # each row is doubled once
                    _doubled_row(half, min(new, rows - 1), line, colours[channel, new % 2])
                here, beneath = colours[channel, row % 2], colours[channel, (row + 1) % 2]
                here[width] = here[width - 1]
                for x in range(width):
                    step[x] += (beneath[x] - here[x]) * (beneath[x] - here[x])
                    sides[x + 1] += (here[x + 1] - here[x]) * (here[x + 1] - here[x])
            for x in range(width):
                across[y, k, x] = _jump_cost(sides[x], sides[x + 1], sides[x + 2], terms)
            before, edge = steps[(row + 1) % 3], steps[(row + 2) % 3]
            for x in range(width if row else 0):
                down[row - 1, k, x] = _jump_cost(before[x], edge[x], step[x], terms)


def _edge(one: float, own: float, other: float) -> float:
    """The square of a link's rise, averaged with those of the two links beside it."""
    rise = 0.25 * (one + other) + 0.5 * own
    return rise * rise


def _jump_cost(before: float, edge: float, after: float, terms: tuple[float, ...]) -> np.int32:
    """Only what an edge has over its two flanks counts, so that outlines follow its crest."""
    flank_share, noise, most = terms
    return np.int32(most * noise / (noise + max(edge - flank_share * max(before, after), 0.0)))


def _doubled_row(half: np.ndarray, row: int, line: np.ndarray, out: np.ndarray) -> None:
    """A row of a plane at twice its size, by linear interpolation."""
    width, other = half.shape[1], second_nearest(row, len(half))
    for x in range(width):
        line[x + 1] = 0.75 * half[row // 2, x] + 0.25 * half[other, x]
    line[0], line[width + 1] = line[1], line[width]
    for x in range(width):
        out[2 * x] = 0.75 * line[x + 1] + 0.25 * line[x]
        out[2 * x + 1] = 0.75 * line[x + 1] + 0.25 * line[x + 2]
