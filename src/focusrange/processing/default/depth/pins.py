"""Pins and pits that are narrower than the depth's window, such as a burr of 5 × 5 pixels.

The surface around one fills the window, so the depth stays level, and the audit may see no cause
for doubt. But its finest texture is sharp at its own depth. One surface gives one peak of power,
the same before it and behind it, and of the same shape as in the cells around:

    spill(z) = max(power(2 level − z), the surround's power(z), noise)

A power that exceeds the spill by more than chance is another surface's. What chance gives is read
from the chunk itself, so glints and clutter raise the bar. Beside a wall the mirrored depth may
hold the other level, and the outline's own focus, as a Gaussian, stands in for it.

A clear pin is measured, and a faint one doubted. A pit is only doubted, since a mirror image looks
like one. All of this works on cells of 2 × 2 pixels.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from focusrange.processing.default.depth.audit import Audit
from focusrange.processing.default.depth.chunks import Chunk
from focusrange.processing.default.depth.parameters import DEPTH
from focusrange.processing.imaging.compiled import Map, Maps, kernel, scratch
from focusrange.processing.imaging.grids import enlarge, quantile, square
from focusrange.processing.imaging.labels import Slices

F = np.float32
GRID_PX = 0.7  # of blur. The layers are pooled over this, which is half the width of a focus
PIN_CELLS, SURROUND_CELLS = 3, 6  # from a pin's middle
SAMPLED, LEAST_WEIGHT = 3, 1e-3  # every third cell tells of chance
MOST_PINS = 32  # in a chunk, the clearest first
DROP, FOCUS = DEPTH.least_drop / GRID_PX, DEPTH.focus_width / GRID_PX  # for the kernel
WALL_SPILL = DEPTH.wall_spill

Cell = tuple[int, int]


class Pin(NamedTuple):
    cell: Cell
    place: float
    """Its depth, as an index of the grid."""
    excess: np.ndarray
    """Its power less the spill, in the cells within PIN_CELLS."""
    is_clear: bool


def add_pins(found: Audit, chunk: Chunk, amplitudes: np.ndarray) -> None:
    """Changes `found` in place. `amplitudes` is the finest texture: (layers, rows, columns)."""
    focus = chunk.focus
    depths = np.arange(focus[0], focus[-1], GRID_PX)
    if len(depths) <= DROP + 2:
        return
    away = (depths[:, None] - focus) / max(GRID_PX, np.diff(focus).max() / 2)
    pooling = np.exp(-np.square(away) / 2).astype(F)
    powers = np.empty((len(depths), *amplitudes.shape[1:]), F)
    strongest = np.empty(amplitudes.shape[1:], F)
    _pooled(amplitudes, pooling / pooling.sum(1, keepdims=True), powers, strongest)
    strongest = cv2.dilate(strongest, square(PIN_CELLS))
    surface = ((found.smooth[::2, ::2] - focus[0]) / GRID_PX).astype(F)
    for pin in _pins(powers, strongest, surface, toward=1):
        depth = depths[0] + GRID_PX * pin.place
        _enter(found, pin, depth, pin.is_clear and not _is_glint(found, chunk, pin.cell, depth))
    for pit in _pins(powers, strongest, surface, toward=-1):
        if pit.is_clear or GRID_PX * (pit.place - surface[pit.cell]) < DEPTH.pit_reach:
            _enter(found, pit, depths[0] + GRID_PX * pit.place, is_measured=False)


@kernel
def _pooled(amplitudes: Maps, pooling: Map, powers: Maps, strongest: Map) -> None:
    """Each depth's power as a weighted mean of the layers', and each cell's highest."""
    count, rows, width = powers.shape
    for row in range(rows):
        strongest[row] = 0.0
        for k in range(count):
            powers[k, row] = 0.0
            for layer in range(len(amplitudes)):
                weight = pooling[k, layer]
                for x in range(width if weight > LEAST_WEIGHT else 0):
                    amplitude = amplitudes[layer, row, x]
                    powers[k, row, x] += weight * amplitude * amplitude
            for x in range(width):
                strongest[row, x] = max(strongest[row, x], powers[k, row, x])


def _pins(
    powers: np.ndarray, strongest: np.ndarray, surface: np.ndarray, toward: int
) -> Iterator[Pin]:
    """`surface` is each cell's depth, as an index of `powers`. With `toward` at −1, the pits."""
    level = cv2.morphologyEx(toward * surface, cv2.MORPH_CLOSE, square(PIN_CELLS))
    top, foot = (pick(level, square(SURROUND_CELLS)) for pick in (cv2.erode, cv2.dilate))
    by_wall = foot - top > DEPTH.pin_level / GRID_PX
    level = (toward * np.where(by_wall, top, level)).clip(0, len(powers) - 1)
    outline = strongest * by_wall
    ratios, places = np.empty((2, *level.shape), F)
    _over_spill(powers, level, outline, (toward, SAMPLED), 0.0, ratios, places)
    least = _beyond_chance(ratios[::SAMPLED, ::SAMPLED])
    _over_spill(powers, level, outline, (toward, 1), least, ratios, places)
    if not places.any():
        return
    peaks = (places > 0) & (ratios == cv2.dilate(ratios, square(PIN_CELLS)))
    for row, column in np.argwhere(peaks)[np.argsort(-ratios[peaks], kind="stable")[:MOST_PINS]]:
        cell, own, k = (row, column), powers[:, row, column], int(places[row, column])
        alike = _surround(powers, cell, None if by_wall[cell] else round(level[cell]))
        spill = max(own[k] / ratios[cell], alike[k])
        if own[k] > least * spill:
            near = np.arange(k - 2, k + 3)
            place = np.average(near, weights=np.square((own - alike)[near].clip(0)))
            excess = powers[k][_around(cell, PIN_CELLS)] - spill
            grain = 0 if by_wall[cell] else DEPTH.pin_grain * alike.max()
            is_clear = own[k] > max(DEPTH.pin_margin * least * spill, grain)
            yield Pin(cell, float(place), excess, is_clear)


@kernel
def _over_spill(
    powers: Maps,
    level: Map,
    outline: Map,
    way: tuple[int, int],
    least: float,
    ratios: Map,
    places: Map,
) -> None:
    """The highest ratio of power to spill on one side of each cell's level, and its place on the
    grid. `outline` is the strongest power beside a wall, and 0 elsewhere. `way` is that side,
    and the stride of the cells. A cell that stays under `least` gets that, and the place 0."""
    (count, rows, width), (toward, stride) = powers.shape, way
    end = 1 if toward > 0 else count - 2  # a peak needs room to fall
    steps = scratch(width, F)  # from the end, that hold too little power to matter
    for i in range(int(F(rows - 1) / F(stride)) + 1):
        steps[:] = F(count)
        for step in range(count - 2, -1, -1):
            line = powers[end + toward * step, i * stride]
            for x in range(width):
                steps[x] = F(step) if line[x] > least else steps[x]
        for j in range(int(F(width - 1) / F(stride)) + 1):
            row, x = i * stride, j * stride
            at, wall = level[row, x], outline[row, x]
            best, place, valley = least, 0, 1e30
            first = int(at) + (toward < 0)
            for step in range(toward * (first - end) - max(int(steps[x]) - 1, 0)):
                k = first - toward * step
                power, mirror = powers[k, row, x], 2.0 * at - F(k)
                valley = spill = min(valley, power)
                if power <= best or abs(at - F(k)) < DROP:
                    continue
                if wall > 0.0:
                    flank = np.exp(-0.5 * (at - F(k)) * (at - F(k)) / (FOCUS * FOCUS))
                    spill = 1.0 + wall * max(flank, WALL_SPILL)
                elif 0.0 <= mirror < F(count - 1):
                    low, high = powers[int(mirror), row, x], powers[int(mirror) + 1, row, x]
                    spill = low + (mirror - F(int(mirror))) * (high - low)
                if power > best * max(spill, 1.0):
                    best, place = power / max(spill, 1.0), k
            ratios[row, x], places[row, x] = best, place


def _beyond_chance(ratios: np.ndarray) -> float:
    """Their logarithms scatter about as a Gaussian does."""
    tried = ratios[ratios > 1e-3]
    usual, high = np.quantile(tried, [0.5, 0.9]) if tried.size else (1, 1)
    return max(float(usual * (high / usual) ** DEPTH.pin_chance), DEPTH.least_pin)


def _surround(powers: np.ndarray, cell: Cell, level: int | None) -> np.ndarray:
    """The power at each depth in a ring of cells. On a level it is scaled up to the cell's own
    there. Beside a wall it is the outline's, which runs on through the ring."""
    rows, columns = wide = _around(cell, SURROUND_CELLS)
    square_of_cells = powers[:, rows, columns]
    down, across = (
        np.abs(side.start + np.arange(length) - middle)
        for side, length, middle in zip(wide, square_of_cells.shape[1:], cell, strict=True)
    )
    ring = square_of_cells[:, np.maximum.outer(down, across) > PIN_CELLS]
    if level is None:
        return quantile(ring, DEPTH.wall_quantile)
    texture = (ring.mean(1) - 1).clip(0)
    return 1 + texture * max((powers[level][cell] - 1) / max(texture[level], 1), 1)


def _is_glint(found: Audit, chunk: Chunk, cell: Cell, depth: float) -> bool:
    """A curved facet's image of the lamp floats over it, and is brighter than any grain."""
    pin, wide = (_pixels(_around(cell, reach)) for reach in (1, SURROUND_CELLS))
    own, level = (np.abs(chunk.focus - z).argmin() for z in (depth, np.median(found.depth[wide])))
    greys = chunk.bands[0][:, 1:-1, 1:-1]
    usual, bright = np.quantile(greys[level][wide], [0.5, 0.9])
    is_clipped = not chunk.usable[own][pin].all()
    return is_clipped or greys[own][pin].max() - usual > DEPTH.glint_light * (bright - usual)


def _enter(found: Audit, pin: Pin, depth: float, is_measured: bool) -> None:
    """The pooling has widened it, so only its middle is measured, and the rest is in doubt."""
    pixels = _pixels(_around(pin.cell, PIN_CELLS))
    risk = found.risk[pixels]
    share = enlarge(pin.excess / pin.excess.max(), 2, risk.shape, smooth=True)
    seen = (np.abs(found.depth[pixels] - depth) < DEPTH.least_drop / 2) & (risk < DEPTH.most_risk)
    if seen.sum() > DEPTH.pin_seen * np.count_nonzero(share > 0.5):
        return
    risk[(share > 0.5) & ~seen] = 1
    if is_measured:
        core = (share > DEPTH.pin_core) | seen
        found.depth[pixels][core] = found.smooth[pixels][core] = depth
        found.error[pixels][core] = DEPTH.floor_error
        risk[core], found.found[pixels][core] = 0, 1


def _around(cell: Cell, reach: int) -> Slices:
    rows, columns = (slice(max(middle - reach, 0), middle + reach + 1) for middle in cell)
    return rows, columns


def _pixels(cells: Slices) -> Slices:
    rows, columns = (slice(2 * side.start, 2 * side.stop) for side in cells)
    return rows, columns
