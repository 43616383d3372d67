"""Where a wall stands, to a fraction of a pixel.

Depth finds a wall to a pixel or two. Its rim is sharp in the all-in-focus picture, as a line or a
change of brightness, which the mean along the wall brings out of the grain. The wall stands at the
centre of that mean's squared slope. A chamfer or a shadow shows as a band with two flanks. The wall
is then the flank that is nearer to where depth puts it, and the band's width widens the error.
"""

import math
from functools import reduce
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from focusrange.processing.imaging.filters import to_grey
from focusrange.processing.imaging.pictures import blown_level
from focusrange.processing.inspection.measuring.fitting import MAD_TO_SIGMA, least_squares
from focusrange.processing.result import Result

REACH_PX = 12.0  # on either side of where depth puts a wall
OFFSETS = np.arange(-3 * REACH_PX, 3 * REACH_PX + 0.1, 0.5)
DEPTH_PX = 5.0  # how far depth errs, where the picture offers a choice of edges
SHARP_PX = 0.9  # the spread of the squared slope at a clean edge
LINE_PX = 4.5  # two flanks that are closer than this are one line
LEAST_ERROR_PX = 0.15  # a camera's tone curve moves an edge toward its dark side
TONE_PX = 0.25  # and by so much more at full contrast
BLOOM_PX = 0.5  # or where its bright side is overexposed
LEAST_SLOPE, GRAIN_SLOPE = 4.0, 2.0  # of a wall and of its outskirts, times the grain's
BAND_PX, BAND_SLOPE = 3.0, 1.6  # a band goes on while the slope, smoothed so far, is so steep
FAINT_SLOPE = 2.5  # of a part of a wall that has been found as a whole
OUTSKIRTS = 0.3  # of a wall's steepest slope: what is less does not move it
FAINT = 0.2  # of the strongest squared slope: anything fainter is no rival to the wall
USUAL_SHIFT_PX = 1.5  # by so much an outline spills over what lies behind it
AGREEMENT_PX = 2.5  # between depth and picture, besides their errors
MOST_SECTORS = 12
HALF_LENGTH_PX = 16  # of the stretch that stands for a wall where a line crosses it
FAINT_HALF_LENGTH_PX, CLEAR_SLOPE = 40, 7.0  # the same for a wall with less than that slope
TURNS = np.linspace(-0.2, 0.2, 21)  # against the normal that depth gives
SAGS_PX = np.linspace(-10, 10, 33)  # at the stretch's ends
MOST_STRAY = 6.0  # of a course from the step in depth, over that of the course that fits it best
PIXEL_RMS = 12**-0.5
STRAIGHT_ODDS = 20.0  # against any one sag


class Wall(NamedTuple):
    """In pixels, along the normals."""

    shift: float
    error: float
    strength: float = 0.0
    """The steepest slope, over the grain's. 0 where the picture shows no wall."""


def placed(
    picture: np.ndarray,
    stations: np.ndarray,
    normals: np.ndarray,
    room: float,
    least_slope: float = LEAST_SLOPE,
) -> Wall:
    """`stations` and `normals` are (n, 2) columns and rows along the wall that depth found. No
    other wall is within `room` pixels."""
    profile = _sampled(picture, stations + OFFSETS[:, None, None] * normals).mean(1)
    return _wall(profile[None], np.ones(1), room, least_slope, blown_level(picture))[0]


def crossed(
    result: Result, place: np.ndarray, normal: np.ndarray, room: float
) -> tuple[Wall, np.ndarray, float]:
    """Of a wall through one column and row, which may bend, and whose normal is known roughly.
    Also its course, as (n, 2) columns and rows from where it is crossed, and how far the step in
    depth strays from any smooth course, beyond what the pixels explain."""
    found: list[tuple[Wall, np.ndarray]] = []
    tangent, ragged = normal[::-1] * [1, -1], math.inf
    for half_length in (HALF_LENGTH_PX, FAINT_HALF_LENGTH_PX):
        along = np.arange(-half_length, half_length + 1)
        stations = place + along[:, None] * tangent
        turns, sags = np.array(list(product(TURNS, SAGS_PX))).T[..., None]
        courses = turns * along + sags * (along / half_length) ** 2
        # A streak of the grain may be plainer than the wall, but it leaves the course of the step.
        misfits = (courses - _steps(result.range_class, stations, normal, room)).std(1)
        ragged = min(ragged, misfits.min())
        if not (kept := misfits <= MOST_STRAY * max(ragged, PIXEL_RMS)).any():
            break
        profiles = _profiles(result.all_in_focus, stations, normal, courses[kept])
        odds = np.where(sags[kept, 0], 1, STRAIGHT_ODDS)
        wall, chances = _wall(profiles, odds, room, LEAST_SLOPE, blown_level(result.all_in_focus))
        found.append((wall, stations - place + (chances @ courses[kept])[:, None] * normal))
        if _merit(wall.strength, wall.shift) >= CLEAR_SLOPE:
            break
    wall, course = max(found, key=lambda one: float(_merit(one[0].strength, one[0].shift)))
    # Both walls of a groove share the tone curve's error, so it counts twice in their distance.
    wall = wall._replace(error=math.hypot(wall.error, LEAST_ERROR_PX * 2**0.5))
    return wall, course, max(ragged - 2 * PIXEL_RMS, 0)


def _steps(depth: np.ndarray, stations: np.ndarray, normal: np.ndarray, room: float) -> np.ndarray:
    """For each station, how far along the normal the depth steps from one level to the other."""
    reach = math.ceil(min(REACH_PX, room / 2))
    strip = _sampled(depth, stations + np.arange(-reach, reach + 1)[:, None, None] * normal)
    before, behind = np.median(strip[[0, -1]], axis=1)
    return ((strip - behind) / (before - behind or 1)).clip(0, 1).sum(0) - reach


def _profiles(
    picture: np.ndarray, stations: np.ndarray, normal: np.ndarray, courses: np.ndarray
) -> np.ndarray:
    """(courses, OFFSETS) of mean greys. One strip serves all, to the nearest quarter pixel."""
    side = math.ceil(4 * (OFFSETS[-1] + np.abs(courses).max()))
    strip = _sampled(picture, stations[:, None] + np.arange(-side, side + 1)[:, None] / 4 * normal)
    starts = np.rint(4 * (courses + OFFSETS[0])).astype(np.intp) + side
    cuts = np.lib.stride_tricks.sliding_window_view(strip, 2 * len(OFFSETS) - 1, 1)[..., ::2]
    return cuts[np.arange(len(stations)), starts].mean(1)


def _wall(
    profiles: np.ndarray, odds: np.ndarray, room: float, least: float, blown: float
) -> tuple[Wall, np.ndarray]:
    """From (courses, OFFSETS) of mean greys, and each course's prior odds. Also their chances."""
    offsets, slopes = OFFSETS[1:-1], profiles[:, 2:] - profiles[:, :-2]
    close = np.abs(offsets) <= min(REACH_PX, room / 2)
    grain = MAD_TO_SIGMA * np.median(np.abs(slopes[:, np.abs(offsets) > REACH_PX / 3]))
    slopes = slopes * (np.abs(offsets) <= room / 2) / (grain + 1e-3 * np.ptp(profiles) + 1e-30)
    sizes = np.abs(slopes)
    if (sizes * close).max() < least:  # over a faint floor, depth may be far off
        close, least = np.abs(offsets) <= 2 * REACH_PX, 1.25 * LEAST_SLOPE
    if (sizes * close).max() < least:
        return Wall(0.0, math.inf), odds / odds.sum()
    seed = _merit(sizes * (close & (sizes >= least)), offsets).max(0).argmax()
    course = sizes[:, np.abs(offsets - offsets[seed]) <= LINE_PX / 2].max(1).argmax()
    band = _band(sizes[course], seed)
    sign = _flank(slopes[course] * band, offsets)
    own = band * (np.maximum(sign * slopes, 0) if sign else sizes)
    least_counted = max(GRAIN_SLOPE, OUTSKIRTS * own.max())
    weights, strengths = np.maximum(own**2 - least_counted**2, 1e-9 * band), own.max(1)
    shifts = weights @ offsets / weights.sum(1)
    # A course is as likely as its slope is unlikely to be the grain's.
    chances = odds * np.exp((strengths**2 - strengths.max() ** 2) / 2)
    best, shift = int(chances.argmax()), float(np.average(shifts, weights=chances))
    scatter = math.sqrt(np.average((shifts - shift) ** 2, weights=chances))
    floor = max(FAINT * strengths[best] ** 2, (0.9 * LEAST_SLOPE) ** 2)
    rivals = np.maximum(sizes[best] ** 2 - floor, 0) * (band | close)
    spread = (offsets - shifts[best]) ** 2 @ rivals / max(rivals.sum(), floor)
    chamfer = 0.6 * math.sqrt(max(spread - SHARP_PX**2, 0))
    greys = np.abs(profiles[best, 1:-1][band])
    tone = math.hypot(LEAST_ERROR_PX, TONE_PX * np.ptp(greys) / (greys.max() + greys.min() + 1e-30))
    error = math.hypot(
        tone, BLOOM_PX * (greys.max() >= blown), chamfer, scatter, 1 / strengths[best]
    )
    return Wall(shift, error, float(strengths[best])), chances / chances.sum()


def _merit(slope: ArrayLike, offset: ArrayLike) -> np.ndarray:
    """An edge's slope, less as it lies farther from where depth puts the wall."""
    return np.multiply(slope, np.exp(-np.square(offset) / (2 * DEPTH_PX**2)))


def _band(sizes: np.ndarray, seed: int) -> np.ndarray:
    """A mask of the offsets around `seed` whose slopes belong together."""
    steep = cv2.GaussianBlur(sizes[None], (0, 0), 2 * BAND_PX)[0] > BAND_SLOPE
    steep |= np.abs(np.arange(len(sizes)) - seed) <= 3
    runs = np.cumsum(~steep)
    return steep & (runs == runs[seed])


def _flank(slopes: np.ndarray, offsets: np.ndarray) -> int:
    """The sign of the slope on a wide band's nearer flank. 0 for one edge, or a thin line."""
    rises = np.maximum([slopes - 1, -slopes - 1], 0)
    sizes = rises.sum(1)
    if sizes.min() <= FAINT * sizes.max():
        return 0
    up, down = rises @ offsets / sizes
    return 0 if abs(up - down) < LINE_PX else 1 if abs(up) < abs(down) else -1


class Ring(NamedTuple):
    """In pixels. The centre's shift is along the first ray, and the one a quarter turn on."""

    wall: Wall
    centre: np.ndarray
    centre_error: float = math.inf
    is_round: bool = False
    """Whether the picture shows the wall nearly all around, and on one circle."""


def circled(picture: np.ndarray, hub: np.ndarray, rays: np.ndarray, radius: float) -> Ring:
    """Of the wall around `hub`. `rays` are (n, 2) steps of one pixel outward, evenly around."""
    whole = placed(picture, hub + radius * rays, rays, 2 * radius)
    if whole.shift < -radius / 2:  # so near the hub, too few pixels average the grain away
        whole = Wall(0.0, math.inf)
    ring = _by_sectors(picture, hub, rays, radius, 0.0, 2 * radius, LEAST_SLOPE)
    if not ring and whole.strength:  # where the whole shows a faint wall, a part needs less slope
        ring = _by_sectors(picture, hub, rays, radius, whole.shift, 2 * AGREEMENT_PX, FAINT_SLOPE)
    return ring or Ring(whole, np.zeros(2))


def _by_sectors(
    picture: np.ndarray,
    hub: np.ndarray,
    rays: np.ndarray,
    radius: float,
    shift: float,
    room: float,
    least_slope: float,
) -> Ring | None:
    """None if too few of them show a wall."""
    turns, changes = np.linspace(0, 2 * math.pi, len(rays), endpoint=False), np.r_[shift, 0, 0]
    terms = np.column_stack([np.ones(len(rays)), np.cos(turns), np.sin(turns)])
    sectors = np.array_split(np.arange(len(rays)), int(np.clip(radius / 5, 4, MOST_SECTORS)))
    for _ in range(3):  # at first it may look askew
        stations = hub + (radius + terms @ changes)[:, None] * rays
        found = [placed(picture, stations[one], rays[one], room, least_slope) for one in sectors]
        seen = [index for index, wall in enumerate(found) if wall.strength]
        if len(seen) < max(4, 0.6 * len(sectors)):
            return None
        shifts, errors, strengths = np.array(found)[seen].T
        means = np.array([terms[sectors[index]].mean(0) for index in seen])
        fit = least_squares(means / errors[:, None], shifts / errors)
        changes += fit.coefficients
    misfit = max(math.sqrt(np.square(fit.residuals).sum() / (len(seen) - 3)), 1)
    spreads = misfit * np.sqrt(np.square(fit.sensitivity).sum(1))
    # An edge's own error is shared all around, so it widens the radius but leaves the centre.
    wall = Wall(changes[0], math.hypot(spreads[0], np.median(errors)), strengths.min())
    is_round = len(seen) > 0.8 * len(sectors) and misfit * np.median(errors) < 0.02 * radius
    return Ring(wall, changes[1:], spreads[1:].max(), is_round)


def reconciled(wall: Wall, depth_error: float) -> Wall:
    """A stain has an edge too. Where picture and depth disagree, depth holds, and the
    difference adds to its error."""
    if not wall.strength:
        return Wall(0.0, depth_error)
    if abs(wall.shift) > AGREEMENT_PX + 2 * math.hypot(wall.error, depth_error):
        return Wall(0.0, math.hypot(depth_error, wall.shift / 2**0.5))
    return wall._replace(error=math.hypot(wall.error, unusual(wall.shift) / 2))


def unusual(shift: float) -> float:
    """The part of a wall's shift from its step in depth that no spill explains."""
    return max(abs(shift) - USUAL_SHIFT_PX, 0)


def _sampled(picture: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The grey between pixels, of a picture that may be huge and on the disk."""
    last = np.subtract(picture.shape[1::-1], 1)
    places = places.clip(0, last)
    corner = np.minimum(places.astype(np.intp), np.maximum(last - 1, 0))
    (across, down), (columns, rows) = (
        np.moveaxis(places - corner, -1, 0),
        np.moveaxis(corner, -1, 0),
    )
    shares = (
        to_grey(picture[rows + i, columns + j]) * abs(1 - i - down) * abs(1 - j - across)
        for i, j in product((0, 1), repeat=2)
    )
    return reduce(np.add, shares)
