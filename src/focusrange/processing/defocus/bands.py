"""A local power spectrum: the energy of an image in half-octave bands, on a coarse grid of cells.

Energies are scaled so that white noise gives its variance in every band. Their unit is a squared
grey level of an 8-bit picture that uses its whole range, whatever the image's own type.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np

from focusrange.processing.imaging.filters import to_grey

SMALLEST_SIDE_PX = 32
SMALLEST_CELL_PX = 4
BANDS_PER_LEVEL = 2
NOISE_QUANTILE = 0.2
COLOURED_NOISE = 15.0
"""Demosaicing and JPEG leave up to this much more noise in the coarser bands than in the finest."""
ARTEFACTS = 2.0
"""Rounding and compression add about this much energy here and there."""
LOUDEST_NOISE = 0.08
"""Grain stronger than this share of the type's range is the subject's own texture."""
DIMMEST_SPAN = 160
"""In grey levels. The mask of a dimmer picture is drawn as if it were this bright."""

_RIM_PX = 4  # how far the filters feel the mirrored border


@dataclass(frozen=True)
class Bands:
    energy: np.ndarray
    """(bands, rows, columns), the finest band first."""
    noise: np.ndarray
    """(bands,)"""
    cell_px: float
    grey_level: float
    """One grey level, in the image's own values."""
    span: float
    """The picture's range in grey levels: 255, or less if it has fewer whole numbers than that."""

    @property
    def levels(self) -> int:
        return len(self.energy) // BANDS_PER_LEVEL

    @cached_property
    def structured(self) -> np.ndarray:
        """The cells with more than noise and hot pixels, both of which have a flat spectrum."""
        floor = 8 * (self.noise + ARTEFACTS)[:, None, None] + 3 * self._spikes
        return np.any(self.energy[1:] > floor[1:], axis=0)

    @cached_property
    def pairs(self) -> np.ndarray:
        """(pairs, 2, rows, columns): each band and the next coarser one, averaged over a window.

        Both share the coarser one's window, so that an edge counts equally in both.
        """
        coarser = range(1, len(self.energy))
        return np.array([[self._pooled(self.energy[b + d], b) for d in (-1, 0)] for b in coarser])

    @property
    def brightened(self) -> np.ndarray:
        """`energy`, as it would be if the picture spanned at least `DIMMEST_SPAN`."""
        return self.energy * max(DIMMEST_SPAN / max(self.span, 8), 1) ** 2

    @property
    def strength(self) -> np.ndarray:
        """(rows, columns): the log of a middle band over its noise. Edges have it, shading not."""
        return np.log1p(self.pairs[2, 0] / (self.noise[2] + ARTEFACTS))

    @property
    def blank(self) -> bool:
        """Whether even the fullest window of every band could be noise and hot pixels."""
        spikes = self._spikes
        for band, energy in enumerate(self.pairs[:, 1], 1):
            scatter = 5 * (1 + band // BANDS_PER_LEVEL)  # coarse windows hold few samples
            chance = scatter * (self.noise[band] + ARTEFACTS) + 3 * self._pooled(spikes, band).max()
            if energy.max() > chance:
                return not self.structured.any()
        return True

    @property
    def _spikes(self) -> np.ndarray:
        return np.maximum(self.energy[0] - np.median(self.energy[0]), 0)

    def _pooled(self, cells: np.ndarray, band: int) -> np.ndarray:
        reach = max(1, round(1.5 * 2 ** (band // BANDS_PER_LEVEL) / self.cell_px))
        return cv2.blur(cells, (2 * reach + 1, 2 * reach + 1))


def measure_bands(image: np.ndarray, cells: int) -> Bands:
    """The spectrum of a grey, RGB or RGBA image in about `cells` cells."""
    rows, columns = image.shape[:2]
    # One block, used again and again: fresh memory would take as long as the filters do.
    plane, scratch = np.empty((2, rows, columns), np.float32)
    plane[:] = to_grey(image)
    cell_px = max(SMALLEST_CELL_PX, round((rows * columns / cells) ** 0.5))
    grid = (max(columns // cell_px, 1), max(rows // cell_px, 1))
    # Large pictures hold large blurs, so they get more levels.
    levels = max(4, round(np.log2((rows * columns) ** 0.5 / 32)))
    levels = min(levels, int(np.log2(min(rows, columns) / 8)))

    hidden = _transparent(image)
    energies = []
    for _ in range(levels):
        detail, plane = plane, cv2.pyrDown(plane)
        scratch = scratch.ravel()[: detail.size].reshape(detail.shape)
        for _ in range(2):
            detail -= _smooth(detail, scratch)
        if hidden is not None:  # the outline of a cut-out is sharp, whatever the focus
            detail[cv2.dilate(hidden, None, iterations=_RIM_PX) > 0] = 0
            hidden = cv2.pyrDown(hidden)
        energies += [_mean_squares(band, grid) for band in (detail, _smooth(detail, scratch))]

    whole_numbers = image.dtype.kind in "iu"
    resolution = 1.0 if whole_numbers else 1e-5 * float(abs(plane).max()) or 1.0
    grey_level = max(float(np.ptp(plane)) / 255, resolution)
    unit = _filters(levels)[1].sum(axis=1) * grey_level**2
    energy = (np.array(energies) / unit[:, None, None]).astype(np.float32)
    noise = _noise(energy)
    if whole_numbers:
        noise = np.minimum(noise, (LOUDEST_NOISE * np.iinfo(image.dtype).max / grey_level) ** 2)
    return Bands(energy, noise, cell_px, grey_level, float(np.ptp(plane)) / grey_level)


def brightness(image: np.ndarray) -> np.ndarray:
    """float32 (rows, columns) luma, in the image's own values."""
    return to_grey(image).astype(np.float32)


def _transparent(image: np.ndarray) -> np.ndarray | None:
    """255 where alpha is 0. None if that is nowhere, or everywhere as in an unused channel."""
    if image.ndim < 3 or image.shape[2] < 4:
        return None
    hidden = image[..., 3] == 0
    return hidden * np.uint8(255) if hidden.any() and not hidden.all() else None


@cache
def band_responses(levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Radial frequencies, in cycles a pixel, and the weight of each in each band's energy."""
    radius, power = _filters(levels)
    return radius, power / power.sum(axis=1, keepdims=True)


@cache
def _filters(levels: int) -> tuple[np.ndarray, np.ndarray]:
    """The filters of `measure_bands` over one quadrant of frequencies, sampled densely near 0."""
    edges = 0.5 * np.linspace(0, 1, 65) ** 3
    fx, fy = (axis.ravel() for axis in np.meshgrid(*[(edges[1:] + edges[:-1]) / 2] * 2))
    passed = 4 * np.outer(np.diff(edges), np.diff(edges)).ravel()
    power = []
    for level in range(levels):
        smooth = (np.cos(np.pi * fx * 2**level) * np.cos(np.pi * fy * 2**level)) ** 2
        detail = passed * (1 - smooth) ** 4
        power += [detail, detail * smooth**2]
        passed = passed * smooth**4
    return np.hypot(fx, fy), np.array(power)


def _smooth(plane: np.ndarray, out: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(plane, (3, 3), 0, dst=out)  # the binomial 1 2 1


def _mean_squares(band: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    """Mean squares. The band is overwritten."""
    power = cv2.multiply(band, band, dst=band)
    # A mirrored slope is a crease, which would pass for detail.
    for view in (power, power.T):
        view[:_RIM_PX], view[-_RIM_PX:] = view[_RIM_PX], view[-_RIM_PX - 1]
    return cell_means(power, grid)


def cell_means(image: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    """Means over the cells of a grid, given as (columns, rows).

    uint8 and uint16 keep their type, and any other becomes float32.
    """
    if image.dtype not in (np.uint8, np.uint16):
        image = image.astype(np.float32, copy=False)
    while image.shape[1] >= 6 * grid[0] and image.shape[0] >= 6 * grid[1]:
        image = cv2.resize(image, None, None, 0.5, 0.5, cv2.INTER_AREA)  # 20 times faster
    return cv2.resize(image, grid, interpolation=cv2.INTER_AREA)


def _noise(energy: np.ndarray) -> np.ndarray:
    """What the emptiest parts of the picture hold, leaving out those that are clipped flat."""
    unclipped = energy[0] > 1e-3
    if not unclipped.any():
        return np.zeros(len(energy), np.float32)
    pooled = [cv2.blur(band, (5, 5))[unclipped] for band in energy]
    quietest = np.quantile(pooled, NOISE_QUANTILE, axis=1)
    return np.minimum(quietest, quietest[0] + COLOURED_NOISE).astype(np.float32)
