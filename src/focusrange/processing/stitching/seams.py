"""What makes overlapping tiles differ, in depth and in brightness, solved for all together.

Where tiles i and j show the same spot, at the places p and q of their views,

    value_i(p) - value_j(q) = offset_i - offset_j + field(p) - field(q)

The field is a polynomial that all tiles share: the objective's field curvature for depth, and its
shading for the logarithm of brightness. The fit is least squares on the medians of small blocks,
reweighted against outliers.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from focusrange.processing.imaging.labels import Slices
from focusrange.processing.imaging.robust import cauchy
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.result import MEASURED
from focusrange.processing.stitching.tile import Pair, Tile, connected_groups, neighbours, overlap

Powers = Sequence[tuple[int, int]]
"""Of the row and of the column, for each term of a field."""

CURVATURE: Powers = ((2, 0), (1, 1), (0, 2))  # a shared tilt cannot be told from the sample's
SHADING: Powers = ((1, 0), (0, 1), *CURVATURE, (4, 0), (2, 2), (0, 4))
MARGIN_PX, MARGIN_SHARE = 2, 0.2
"""Left out at each side of an overlap, since a window that a tile's edge cuts is biased."""
BLOCK = 4  # samples a side
BLOCKS = 200  # in an overlap
LEAST_BLOCKS = 3
GAIN_STIFFNESS = 0.02
"""Shading that slopes evenly looks just like a lamp that dims from tile to tile. This pull of the
gains toward 1, relative to an overlap's weight, decides for the shading."""
SIGNIFICANT = 4.0  # standard errors that a field must reach to be taken out


class _Overlap(NamedTuple):
    pair: Pair
    differences: np.ndarray
    terms: np.ndarray
    """(blocks, terms): each term at the block in the first tile, less that in the second."""


@dataclass(frozen=True)
class SeamFit:
    """What is to be subtracted from each tile."""

    offsets: np.ndarray
    powers: Powers
    weights: np.ndarray
    tied: np.ndarray
    """For each tile, whether measured overlaps tie it to the largest group of tiles."""
    misfit: float = 0.0
    """The root mean square step that is left between two tiles."""

    def field(self, shape: tuple[int, int]) -> np.ndarray:
        """float32, on a tile's grid. It is zero at the centre."""
        row, column = (axis.astype(np.float32) for axis in np.ogrid[: shape[0], : shape[1]])
        total = np.zeros(shape, np.float32)
        for weight, term in zip(self.weights, _terms(self.powers, shape, row, column), strict=True):
            total += np.float32(weight) * term
        return total


def level_depths(
    tiles: Sequence[Tile],
    corners: np.ndarray,
    shape: tuple[int, int],
    classes_of: Callable[[int, Slices], np.ndarray],
) -> SeamFit:
    """`classes_of` gives a box of a tile's depth, in the range classes of the whole."""

    def measured(index: int, box: Slices) -> np.ndarray:
        trusted = tiles[index].read().confidence[box] >= MEASURED
        return np.where(trusted, classes_of(index, box), np.nan)

    samples = _sampled(corners, shape, measured, CURVATURE)
    free = _fitted(len(tiles), samples, CURVATURE, 1e-6)
    # Offsets no larger than the misfit are mostly noise, and are drawn toward zero.
    stiffness = free.misfit**2 / (np.var(free.offsets) + 1e-9)
    return _fitted(len(tiles), samples, CURVATURE, float(np.clip(stiffness, 1e-6, 10)))


def even_light(
    tiles: Sequence[Tile], corners: np.ndarray, shape: tuple[int, int], channel: int
) -> SeamFit:
    """The logarithm of each tile's gain and of the shading, in one channel."""

    def brightness(index: int, box: Slices) -> np.ndarray:
        values = np.atleast_3d(tiles[index].read().all_in_focus[box])[..., channel]
        top = np.inf if values.dtype.kind == "f" else np.iinfo(values.dtype).max
        return np.log(np.where((values > 0) & (values < top), values, np.nan), dtype=np.float32)

    samples = _sampled(corners, shape, brightness, SHADING, np.nanmean)
    return _fitted(len(tiles), samples, SHADING, GAIN_STIFFNESS)


def _sampled(
    corners: np.ndarray,
    shape: tuple[int, int],
    values: Callable[[int, Slices], np.ndarray],
    powers: Powers,
    summary: Callable[..., np.ndarray] = np.nanmedian,
) -> list[_Overlap]:
    def sample(pair: Pair) -> _Overlap:
        shift = corners[pair[1]] - corners[pair[0]]
        width = np.min(np.subtract(shape, np.abs(shift)))
        boxes = overlap(shape, shift, max(MARGIN_PX, int(MARGIN_SHARE * width)))
        assert boxes
        area = np.prod([span.stop - span.start for span in boxes[0]])
        stride = max(1, int((area / BLOCKS) ** 0.5 / BLOCK))
        rows, columns = (np.arange(span.start, span.stop, stride) for span in boxes[0])
        counts = len(rows) // BLOCK, len(columns) // BLOCK

        def in_blocks(index: int, offset: np.ndarray) -> np.ndarray:
            (top, left), (down, across) = np.add(offset, (rows[0], columns[0])), counts
            height, width = down * BLOCK * stride, across * BLOCK * stride
            stops = min(top + height, shape[0]), min(left + width, shape[1])
            found = values(index, np.s_[top : stops[0] : stride, left : stops[1] : stride])
            return found.reshape(down, BLOCK, across, BLOCK).swapaxes(1, 2).reshape(-1, BLOCK**2)

        # The second tile is interpolated, since on a slope half a pixel is a step in depth.
        whole, fraction = np.floor(-shift).astype(int), -shift % 1
        second = sum(
            np.prod(np.where(step, fraction, 1 - fraction)) * in_blocks(pair[1], whole + step)
            for step in np.ndindex(2, 2)
        )
        differences = in_blocks(pair[0], np.zeros(2, int)) - second
        good = np.isfinite(differences).mean(1) > 0.5
        row, column = (
            axis[: count * BLOCK].reshape(count, BLOCK).mean(1)
            for axis, count in zip((rows, columns), counts, strict=True)
        )
        row, column = (axis.ravel()[good] for axis in np.meshgrid(row, column, indexing="ij"))
        here = _terms(powers, shape, row, column)
        there = _terms(powers, shape, row - shift[0], column - shift[1])
        found = summary(differences[good], axis=1) if good.any() else np.zeros(0)
        return _Overlap(pair, found, np.transpose(np.subtract(here, there)))

    pairs = neighbours(corners, shape, 2 * MARGIN_PX + BLOCK)
    return [one for one in threaded(sample, pairs) if len(one.differences) >= LEAST_BLOCKS]


def _terms(
    powers: Powers, shape: tuple[int, int], row: np.ndarray, column: np.ndarray
) -> list[np.ndarray]:
    """A tile's corners lie at radius 1."""
    radius = float(np.hypot(*shape)) / 2
    v, u = (row - (shape[0] - 1) / 2) / radius, (column - (shape[1] - 1) / 2) / radius
    return [v**down * u**across for down, across in powers]


def _fitted(count: int, samples: list[_Overlap], powers: Powers, stiffness: float) -> SeamFit:
    """With the field only if the overlaps clearly show one. `stiffness` pulls offsets to zero."""
    with_field, significance = _solve(count, samples, powers, stiffness)
    if significance >= SIGNIFICANT:
        return with_field
    return _solve(count, [one._replace(terms=one.terms[:, :0]) for one in samples], (), stiffness)[
        0
    ]


def _solve(
    count: int, samples: list[_Overlap], powers: Powers, stiffness: float
) -> tuple[SeamFit, float]:
    """Also returns the field's significance, in standard errors."""
    shared = count + np.arange(len(powers))
    solution, tied = np.zeros(count + len(powers)), _tied(count, [one.pair for one in samples])
    if not samples:
        return SeamFit(solution[:count], powers, solution[count:], tied), 0.0
    designs = [
        np.column_stack([np.tile([1, -1], (len(one.terms), 1)), one.terms]) for one in samples
    ]
    unknowns = [np.concatenate([one.pair, shared]) for one in samples]
    residuals = [one.differences - np.median(one.differences) for one in samples]
    for _ in range(6):
        spread = 1.5 * float(np.median(np.abs(np.concatenate(residuals)))) + 1e-4
        weights = [cauchy((residual / (2.5 * spread)) ** 2) for residual in residuals]
        typical = np.mean([weight.sum() for weight in weights])
        normal = np.diag(typical * np.where(np.arange(len(solution)) < count, stiffness, 1e-5))
        right_side = np.zeros(len(solution))
        for one, design, at, weight in zip(samples, designs, unknowns, weights, strict=True):
            normal[np.ix_(at, at)] += design.T * weight @ design
            right_side[at] += design.T * weight @ one.differences
        solution = np.linalg.solve(normal, right_side)
        fitted = zip(samples, designs, unknowns, strict=True)
        residuals = [one.differences - design @ solution[at] for one, design, at in fitted]
    field, offsets = solution[count:], solution[:count] - np.median(solution[:count][tied])
    # The blocks of one overlap share their errors, so each overlap's influence counts too.
    inverse = np.linalg.inv(normal)[count:]
    every = zip(unknowns, designs, weights, residuals, strict=True)
    influences = np.array([inverse[:, at] @ (design.T @ (w * r)) for at, design, w, r in every])
    covariance = inverse[:, count:] * (2 * spread) ** 2 + 2 * influences.T @ influences
    significance = float(field @ np.linalg.solve(covariance, field)) ** 0.5
    misfit = float(np.sqrt(np.mean([np.median(residual) ** 2 for residual in residuals])))
    offsets[~tied] = solution[:count][~tied]
    return SeamFit(offsets, powers, field, tied, misfit), significance


def _tied(count: int, pairs: list[Pair]) -> np.ndarray:
    """For each tile, whether it is in the largest group."""
    group = connected_groups(count, pairs)
    return group == np.bincount(group).argmax()
