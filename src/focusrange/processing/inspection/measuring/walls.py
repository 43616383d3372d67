"""Where a wall stands, to a fraction of a pixel.

Depth finds a wall to a pixel or two. Its rim is sharp in the all-in-focus picture, as a line or a
change of brightness, which the mean along the wall brings out of the grain. The wall stands at the
centre of that mean's squared slope. A chamfer spreads the slope, and the error grows with it.
"""

import math
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from focusrange.processing.imaging.filters import to_grey
from focusrange.processing.inspection.measuring.fitting import least_squares

REACH_PX = 12.0  # on either side of where depth puts a wall
SHARP_PX = 0.9  # the spread of the squared slope at a clean edge
LEAST_ERROR_PX = 0.15  # a camera's tone curve moves an edge toward its dark side
LEAST_SLOPE = 4.0  # times the grain's
FAINT = 0.2  # of the strongest squared slope: anything fainter is no part of the wall
USUAL_SHIFT_PX = 1.5  # by so much an outline spills over what lies behind it
AGREEMENT_PX = 2.5  # between depth and picture, besides their errors
MOST_SECTORS = 12
HALF_LENGTH_PX = 16  # of the stretch that stands for a wall where a line crosses it


class Wall(NamedTuple):
    """In pixels, along the normals."""

    shift: float
    error: float
    strength: float = 0.0
    """The steepest slope, over the grain's. 0 where the picture shows no wall."""


def placed(picture: np.ndarray, stations: np.ndarray, normals: np.ndarray, room: float) -> Wall:
    """`stations` and `normals` are (n, 2) columns and rows along the wall that depth found. No
    other wall is within `room` pixels."""
    reach = min(REACH_PX, room / 2)
    offsets = np.arange(-2 * REACH_PX, 2 * REACH_PX + 0.1, 0.5)
    profile = _sampled(picture, stations + offsets[:, None, None] * normals).mean(1)
    slope, offsets = np.abs(profile[2:] - profile[:-2]), offsets[1:-1]
    close = np.abs(offsets) <= reach
    grain = 1.48 * float(np.median(slope[np.abs(offsets) > reach / 2])) + 1e-3 * np.ptp(profile)
    if (strength := float(slope[close].max()) / (grain + 1e-30)) < LEAST_SLOPE:
        return Wall(0.0, math.inf)
    floor = max(FAINT * slope[close].max() ** 2, (0.75 * LEAST_SLOPE * grain) ** 2)
    weights = np.maximum(slope**2 - floor, 0) * close
    shift = float(np.average(offsets, weights=weights))
    spread = float(np.average((offsets - shift) ** 2, weights=weights))
    chamfer = 0.6 * math.sqrt(max(spread - SHARP_PX**2, 0))
    return Wall(shift, math.hypot(LEAST_ERROR_PX, chamfer, 1 / strength), strength)


def crossed(picture: np.ndarray, place: np.ndarray, normal: np.ndarray, room: float) -> Wall:
    """Of a wall through one column and row, which may bend, and whose normal is known roughly."""
    along = np.arange(-HALF_LENGTH_PX, HALF_LENGTH_PX + 1.0)[:, None]
    tangent, normals = normal[::-1] * [1, -1], np.tile(normal, (len(along), 1))
    courses = product(np.linspace(-0.2, 0.2, 9), np.linspace(-0.012, 0.012, 5))
    walls = (
        placed(
            picture, place + along * tangent + (turn + bend * along) * along * normal, normals, room
        )
        for turn, bend in courses
    )
    return max(walls, key=lambda wall: wall.strength)


class Ring(NamedTuple):
    """In pixels. The centre's shift is along the first ray, and the one a quarter turn on."""

    wall: Wall
    centre: np.ndarray
    centre_error: float = math.inf
    is_round: bool = False
    """Whether the picture shows the wall nearly all around, and on one circle."""


def circled(picture: np.ndarray, hub: np.ndarray, rays: np.ndarray, radius: float) -> Ring:
    """Of the wall around `hub`. `rays` are (n, 2) steps of one pixel outward, evenly around."""
    turns, changes = np.linspace(0, 2 * math.pi, len(rays), endpoint=False), np.zeros(3)
    terms = np.column_stack([np.ones(len(rays)), np.cos(turns), np.sin(turns)])
    sectors = np.array_split(np.arange(len(rays)), int(np.clip(radius / 5, 4, MOST_SECTORS)))
    for _ in range(3):  # at first it may look askew
        stations = hub + (radius + terms @ changes)[:, None] * rays
        found = [placed(picture, stations[one], rays[one], 2 * radius) for one in sectors]
        seen = [index for index, wall in enumerate(found) if wall.strength]
        if len(seen) < max(4, 0.6 * len(sectors)):
            return Ring(placed(picture, hub + radius * rays, rays, 2 * radius), np.zeros(2))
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
    """A stain has an edge too. Where picture and depth disagree, depth holds, and half the
    difference is added to its error."""
    if not wall.strength:
        return Wall(0.0, depth_error)
    if abs(wall.shift) > AGREEMENT_PX + 2 * math.hypot(wall.error, depth_error):
        return Wall(0.0, math.hypot(depth_error, wall.shift / 2))
    return wall._replace(error=math.hypot(wall.error, max(abs(wall.shift) - USUAL_SHIFT_PX, 0) / 2))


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
