"""Moving frames onto the reference grid without favouring any of them."""

import cv2
import numpy as np

from focusrange.processing.imaging.compiled import kernel
from focusrange.processing.intake.link import Link, nodes

SPLINE = np.array([1, 6, 1], np.float32) / 8  # a quadratic B-spline, centred on a pixel


def resample(link: Link, image: np.ndarray, factor: int, out: np.ndarray) -> None:
    """Put a frame on the reference's grid, as bright as the reference.

    `image` and `out` are float32 (rows, columns), reduced from the frames' size by `factor`. The
    quadratic B-spline blurs by a variance of 1/4 pixel² wherever a sample falls between pixels, so
    the reference, which does not move, comes out no sharper than the rest.
    """
    if link.moves or link.shading is not None:
        sample_spline(image, _mesh(link, image.shape, factor), image.shape, 0, 0, out)
    else:
        cv2.sepFilter2D(image, -1, SPLINE * link.gain, SPLINE, out, borderType=cv2.BORDER_REPLICATE)


def valid_box(link: Link, shape: tuple[int, ...], factor: int = 1) -> np.ndarray:
    """int32: the left, top, right and bottom pixel of the reference that a frame saw, inclusive.
    `shape` is reduced by `factor`, and so is the box, which may reach outside the picture."""
    mesh = _mesh(link, shape, factor)
    shift = (mesh - nodes(shape, mesh.shape))[..., :2] / link.warp.diagonal()[:2]
    near = [-0.5 - shift[:, 0, 0].min(), -0.5 - shift[0, :, 1].min()]
    far = [shape[1] - 0.5 - shift[:, -1, 0].max(), shape[0] - 0.5 - shift[-1, :, 1].max()]
    return np.array([*np.ceil(near), *np.floor(far)], np.int32)


def _mesh(link: Link, shape: tuple[int, ...], factor: int) -> np.ndarray:
    mesh = link.mesh((shape[0] * factor, shape[1] * factor))
    mesh[..., :2] = (mesh[..., :2] + 0.5) / factor - 0.5
    return mesh


@kernel
def sample_spline(
    image: np.ndarray,
    mesh: np.ndarray,
    shape: tuple[int, int],
    top: int,
    left: int,
    out: np.ndarray,
) -> None:
    """Sample `image` through a quadratic B-spline where `mesh` leads, times the mesh's gain. The
    mesh spans a picture of `shape`, and `out` is the part of it that starts at `top` and `left`."""
    rows, columns = image.shape
    half, one = np.float32(0.5), np.float32(1)
    across = (mesh.shape[1] - 1) / shape[1]
    line = np.empty((mesh.shape[1], 3))
    for row in range(len(out)):
        place = (top + row + 0.5) * (len(mesh) - 1) / shape[0]
        node = int(place)
        for m in range(len(line)):
            for n in range(3):
                above = mesh[node, m, n]
                line[m, n] = above + (place - node) * (mesh[node + 1, m, n] - above)
        column = 0
        while column < out.shape[1]:
            place = (left + column + 0.5) * across
            node = int(place)
            dx, dy = line[node + 1, 0] - line[node, 0], line[node + 1, 1] - line[node, 1]
            x = line[node, 0] + (place - node) * dx - 0.5
            y = line[node, 1] + (place - node) * dy - 0.5
            rise = line[node + 1, 2] - line[node, 2]
            gain, dg = np.float32(line[node, 2] + (place - node) * rise), np.float32(rise * across)
            x_in, y_in = min(max(x, 0), columns - 2.001), min(max(y, 0), rows - 2.001)
            j, i = int(x_in), int(y_in)
            u0, v0 = np.float32(x_in - j), np.float32(y_in - i)
            du, dv = np.float32(dx * across - 1), np.float32(dy * across * (y == y_in))
            # Along a run, samples keep their place among the pixels, so the loop vectorises.
            steps = min(
                (one - u0 if du > 0 else u0) / (abs(du) + 1e-9),
                (one - v0 if dv > 0 else v0) / (abs(dv) + 1e-9),
                (node + 1 - place) / across,
                min(out.shape[1] - column, columns - 2 - j) - 1,
                columns if y == y_in else abs(y - y_in) / (abs(dy * across) + 1e-9),
            )
            run = 1 + int(steps) if x == x_in else 1
            a, b, c, values = image[i, j:], image[i + 1, j:], image[i + 2, j:], out[row, column:]
            for n in range(run):
                u, v = u0 + du * np.float32(n), v0 + dv * np.float32(n)
                west, east = half * (one - u) * (one - u), half * u * u
                upper, lower = half * (one - v) * (one - v), half * v * v
                middle = one - west - east
                total = upper * (west * a[n] + middle * a[n + 1] + east * a[n + 2])
                total += lower * (west * c[n] + middle * c[n + 1] + east * c[n + 2])
                total += (one - upper - lower) * (west * b[n] + middle * b[n + 1] + east * b[n + 2])
                values[n] = (gain + dg * np.float32(n)) * total
            column += run
