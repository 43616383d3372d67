"""The registered grey frames on which depth is found."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from msgspec import structs

from focusrange.processing.geometry import Geometry
from focusrange.processing.imaging.grids import rescaled, shrink
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.intake.chain import Chain
from focusrange.processing.intake.estimates import BLOCK, blur_per_step_of, noise_of
from focusrange.processing.intake.first_pass import Glance
from focusrange.processing.intake.resampling import resample_evenly

CELL = 8  # pixels


@dataclass(frozen=True)
class Layers:
    images: np.ndarray
    """float32 (layers, rows, columns), at the working size, on the reference frame's grid."""
    tints: np.ndarray
    """float32 (2 or 0, layers, rows, columns): colour differences, at half that size."""
    detail: np.ndarray
    """A rough focus measure, on cells of CELL pixels."""
    indices: np.ndarray
    """Each layer's index in the stack."""
    focus: np.ndarray
    """Where each layer is focused: rising, linear in blur, and about 1 a step.
    The methods give depth on this scale."""
    views: np.ndarray
    """(layers, 4): the left, top, right and bottom of what each layer's frame saw."""
    whites: np.ndarray
    """The value from which each layer may be clipped."""
    gamma: float
    """The power of the values that is taken to be linear in light."""
    factor: int
    """Frame pixels to a working pixel."""
    geometry: Geometry
    sectioned: bool
    noise: float
    """The standard deviation that noise leaves in a layer's Laplacian."""
    blur_per_step: float
    """The growth of the blur's radius, in working pixels, for each unit of `focus`."""

    def __len__(self) -> int:
        return len(self.images)

    @property
    def shape(self) -> tuple[int, int]:
        return self.images.shape[1], self.images.shape[2]

    def reversed(self) -> "Layers":
        turned = {name: getattr(self, name)[::-1].copy() for name in _BY_LAYER}
        focus = self.focus[-1] - self.focus[::-1]
        geometry = structs.replace(self.geometry, near_first=not self.geometry.near_first)
        tints = self.tints[:, ::-1].copy()
        return replace(self, **turned, tints=tints, focus=focus, geometry=geometry)

    def range_class(self, depth: np.ndarray) -> np.ndarray:
        return np.interp(depth, self.focus, self.indices).astype(np.float32)

    def nearest_layer(self, depth: np.ndarray) -> np.ndarray:
        return np.searchsorted((self.focus[1:] + self.focus[:-1]) / 2, depth)

    def sees(self, layer: np.ndarray, site: int) -> np.ndarray:
        """Whether each site lies within the frame of a layer of its own."""
        seen = np.ones(layer.shape, bool)
        for k, (left, top, right, bottom) in enumerate(np.maximum(self.views, 0) // site):
            for outside in np.s_[:top], np.s_[bottom + 1 :], np.s_[:, :left], np.s_[:, right + 1 :]:
                seen[outside] &= layer[outside] != k
        return seen

    def xyz(self, depth: np.ndarray, site: int) -> np.ndarray:
        """The 3-D point of each site, for sites that are `site` working pixels wide."""
        rows, columns = (np.indices(depth.shape) + 0.5) * site * self.factor - 0.5
        return self.geometry.xyz(self.range_class(depth), rows, columns)


_BY_LAYER = ("images", "detail", "indices", "views", "whites")


def build_layers(
    glances: list[Glance], chain: Chain, axis: np.ndarray, factor: int, geometry: Geometry
) -> Layers:
    """`axis` is each frame's focus on any scale along which blur grows evenly."""
    indices = np.array(sorted(chain.links)[:: 1 if geometry.runs_near_to_far else -1])
    links, shape = [chain.links[index] for index in indices], glances[0].grey.shape
    images = np.empty((len(indices), *shape), np.float32)
    rows, columns = ((side + 1) // 2 for side in shape)
    tints = np.empty((len(glances[0].tints), len(indices), rows, columns), np.float32)

    def place(layer: int) -> np.ndarray:
        link, glance = links[layer], glances[indices[layer]]
        resample_evenly(glance.grey, link.warp, np.float32(link.gain), images[layer])
        for tint, out in zip(glance.tints, tints[:, layer], strict=True):
            resample_evenly(tint, rescaled(link.warp, 0.5), np.float32(link.gain), out)
        detail = cv2.Laplacian(cv2.GaussianBlur(images[layer], (5, 5), 1), -1)
        return shrink(shrink(cv2.multiply(detail, detail, detail), 2), CELL // 2)

    detail = np.stack(list(threaded(place, range(len(indices)))))
    curves = np.stack([shrink(cells, BLOCK // CELL).ravel() for cells in detail])
    gaps = np.abs(np.diff(axis))
    focus = np.abs(axis[indices] - axis[indices[0]]) / np.median(gaps[gaps > 0])
    extremes = [glances[index].extremes for index in indices]
    black, white = np.min(extremes), np.max(extremes)
    return Layers(
        images=images,
        tints=tints,
        detail=detail,
        indices=indices,
        focus=focus.astype(np.float32),
        views=np.array([_view(link.warp, shape) for link in links]),
        whites=np.array([link.gain * (white - 0.01 * (white - black)) for link in links], "f4"),
        gamma=glances[0].gamma,
        factor=factor,
        geometry=geometry,
        sectioned=chain.sectioned,
        noise=noise_of(images),
        blur_per_step=blur_per_step_of(curves, focus),
    )


def _view(warp: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    right, bottom = shape[1] - 0.5, shape[0] - 0.5
    corners = [[-0.5, right, -0.5, right], [-0.5, -0.5, bottom, bottom], [1, 1, 1, 1]]
    x, y, _ = np.sort(np.linalg.solve(warp, np.array(corners)))
    return np.array([np.ceil(x[1]), np.ceil(y[1]), np.floor(x[2]), np.floor(y[2])], np.int32)
