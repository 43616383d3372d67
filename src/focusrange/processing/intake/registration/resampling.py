"""Moving frames onto the reference grid without favouring any of them."""

from typing import Annotated, Any

import numpy as np

from focusrange.processing.imaging.compiled import Maps, kernel, scratch
from focusrange.processing.intake.registration.link import Link, nodes

VECTOR = 8  # runs are rounded up to this. What one writes past its end, the next overwrites


def resample(link: Link, image: np.ndarray, factor: int, out: np.ndarray) -> None:
    """Put a frame on the reference's grid, as bright as the reference.

    `image` and `out` are float32 (rows, columns), reduced from the frames' size by `factor`. The
    quadratic B-spline blurs by a variance of 1/4 pixel² wherever a sample falls between pixels, so
    the reference, which does not move, comes out no sharper than the rest.
    """
    sample_spline(
        image[None], reduced_mesh(link, image.shape, factor), image.shape, (0, 0), 1, out[None]
    )


def valid_box(link: Link, shape: tuple[int, ...], factor: int = 1) -> np.ndarray:
    """int32: the left, top, right and bottom pixel of the reference that a frame saw, inclusive.
    `shape` is reduced by `factor`, and so is the box, which may reach outside the picture."""
    mesh = reduced_mesh(link, shape, factor)
    shift = (mesh - nodes(shape, mesh.shape))[..., :2] / link.warp.diagonal()[:2]
    near = [-0.5 - shift[:, 0, 0].min(), -0.5 - shift[0, :, 1].min()]
    far = [shape[1] - 0.5 - shift[:, -1, 0].max(), shape[0] - 0.5 - shift[-1, :, 1].max()]
    return np.array([*np.ceil(near), *np.floor(far)], np.int32)


def reduced_mesh(link: Link, shape: tuple[int, ...], factor: int) -> np.ndarray:
    """The link's mesh for pictures that are reduced by `factor`, to this shape."""
    mesh = link.mesh((shape[0] * factor, shape[1] * factor))
    mesh[..., :2] = (mesh[..., :2] + 0.5) / factor - 0.5
    return mesh


@kernel
def sample_spline(
    planes: Maps,
    mesh: Annotated[np.ndarray, np.float64, 3],
    shape: tuple[int, int],
    corner: tuple[int, int],
    lit: int,
    out: Maps,
) -> None:
    """Sample `planes` through a quadratic B-spline where `mesh` leads, and give the first `lit` of
    them its gain. The mesh spans a picture of `shape`, whose part from `corner` on is `out`.

    Each row is sampled down and then across (Catmull and Smith 1980). Both passes go in runs, along
    which samples keep their place among the pixels, so that the loops vectorise.
    """
    (top, left), columns = corner, planes.shape[2]
    knots = scratch((mesh.shape[1], 3), np.float64)
    rim = out.shape[2] + 2  # on both sides of a line, for its edge to repeat in
    lines = scratch((len(planes), columns + 2 * rim), np.float32)
    for row in range(out.shape[1]):
        place = (top + row + 0.5) * (len(mesh) - 1) / shape[0]
        above = int(place)
        for m in range(len(knots)):
            for n in range(3):
                value = mesh[above, m, n]
                knots[m, n] = value + (place - above) * (mesh[above + 1, m, n] - value)
        _sample_down(planes, knots, rim, lines)
        _sample_across(lines, rim, knots, shape[1] / (len(knots) - 1), left, lit, row, out)


def _spline(before: float, middle: float, after: float, share: Any) -> float:
    """A `share` of the way across the middle pixel."""
    rest = 1.0 - share
    return middle + 0.5 * (rest * rest * (before - middle) + share * share * (after - middle))


def _sample_down(planes: np.ndarray, knots: np.ndarray, rim: int, lines: np.ndarray) -> None:
    last, columns, j = planes.shape[1] - 1, planes.shape[2], 0
    for m in range(len(knots) - 1):
        x0, y0, x1 = knots[m, 0], knots[m, 1], knots[m + 1, 0]
        slope = (knots[m + 1, 1] - y0) / max(x1 - x0, 1.0)
        stop = columns if m == len(knots) - 2 else min(int(x1), columns)
        reach = 1 / (abs(slope) + 1e-9)
        while j < stop:
            y = y0 + (j - x0) * slope + 0.5
            i = int(np.floor(y))
            v0, dv = np.float32(y - i), np.float32(slope)
            run = 1 + int(min((1 - v0 if slope > 0 else v0) * reach, stop - j - 1))
            a, b, c = max(min(i - 1, last), 0), max(min(i, last), 0), max(min(i + 1, last), 0)
            for k in range(len(planes)):
                for n in range(min((run + VECTOR - 1) & -VECTOR, columns - j)):
                    v, x = v0 + dv * np.float32(np.int32(n)), j + n
                    sample = _spline(planes[k, a, x], planes[k, b, x], planes[k, c, x], v)
                    lines[k, rim + j + n] = sample
            j += run


def _sample_across(
    lines: np.ndarray,
    rim: int,
    knots: np.ndarray,
    pitch: float,
    left: int,
    lit: int,
    row: int,
    out: np.ndarray,
) -> None:
    j, width, end = 0, out.shape[2], lines.shape[1] - rim
    for m in range(len(knots) - 1):
        origin = m * pitch - 0.5 - left
        stop = min(int(np.ceil(origin + pitch)), width)
        slope = (knots[m + 1, 0] - knots[m, 0]) / pitch
        rise = (knots[m + 1, 2] - knots[m, 2]) / pitch
        reach, du = 1 / (abs(slope - 1) + 1e-9), np.float32(slope - 1)
        while j < stop:
            x = knots[m, 0] + (j - origin) * slope + 0.5
            i = int(np.floor(x))
            u0, gain = np.float32(x - i), np.float32(knots[m, 2] + (j - origin) * rise)
            run = 1 + int(min((1 - u0 if slope > 1 else u0) * reach, stop - j - 1))
            count = min((run + VECTOR - 1) & -VECTOR, width - j)
            first = max(min(rim + i - 1, lines.shape[1] - count - 2), 0)
            for k in range(len(lines)):
                line, (g0, dg) = lines[k], (gain, np.float32(rise)) if k < lit else (1.0, 0.0)
                for n in range(first, min(first + count + 2, rim)):
                    line[n] = line[rim]
                for n in range(max(first, end), first + count + 2):
                    line[n] = line[end - 1]
                for n in range(count):
                    steps, at = np.float32(np.int32(n)), first + n
                    sample = _spline(line[at], line[at + 1], line[at + 2], u0 + du * steps)
                    out[k, row, j + n] = (g0 + dg * steps) * sample
            j += run
