"""The registered grey frames on which depth is found."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from focusrange.processing.geometry import Geometry
from focusrange.processing.imaging.grids import shrink
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.intake.chain import Chain
from focusrange.processing.intake.estimates import BLOCK, blur_per_step_of, noise_of
from focusrange.processing.intake.frame_cache import FrameCache
from focusrange.processing.intake.reduction import reduced
from focusrange.processing.intake.resampling import resample, valid_box

CELL = 8  # pixels
WORKING_PIXELS = 1_350_000  # larger frames are reduced to find depth: lenses seldom resolve more
WORKING_VOXELS = 48_000_000  # and further in a long stack, so that any length fits in memory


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


def build_layers(frames: FrameCache, chain: Chain, axis: np.ndarray, geometry: Geometry) -> Layers:
    """`axis` is each frame's focus on any scale along which blur grows evenly."""
    indices = np.array(sorted(chain.links)[:: 1 if geometry.runs_near_to_far else -1])
    links, like = [chain.links[index] for index in indices], frames.read(indices[0])
    most_pixels = min(WORKING_PIXELS, WORKING_VOXELS / len(frames.stack))
    factor = math.ceil(math.sqrt(like.shape[0] * like.shape[1] / most_pixels))
    shape = -(-like.shape[0] // factor), -(-like.shape[1] // factor)
    colours, extremes = like.ndim == 3 and like.shape[2] >= 3, []
    images = np.empty((len(indices), *shape), np.float32)
    rows, columns = ((side + 1) // 2 for side in shape)
    tints = np.empty((2 * colours, len(indices), rows, columns), np.float32)

    def place(layer: int) -> np.ndarray:
        grey, differences = reduced(frames.read(indices[layer]), factor)
        extremes.append(cv2.minMaxLoc(grey)[:2])
        resample(links[layer], grey, factor, images[layer])
        for tint, out in zip(differences, tints[:, layer], strict=True):
            resample(links[layer], tint, 2 * factor, out)
        detail = cv2.Laplacian(cv2.GaussianBlur(images[layer], (5, 5), 1), -1)
        return shrink(shrink(cv2.multiply(detail, detail, detail), 2), CELL // 2)

    detail = np.stack(list(threaded(place, range(len(indices)))))
    curves = np.stack([shrink(cells, BLOCK // CELL).ravel() for cells in detail])
    gaps = np.abs(np.diff(axis))
    focus = np.abs(axis[indices] - axis[indices[0]]) / np.median(gaps[gaps > 0])
    black, white = np.min(extremes), np.max(extremes)
    return Layers(
        images=images,
        tints=tints,
        detail=detail,
        indices=indices,
        focus=focus.astype(np.float32),
        views=np.array([valid_box(link, shape, factor) for link in links]),
        whites=np.array([link.gain * (white - 0.01 * (white - black)) for link in links], "f4"),
        gamma=2 if like.dtype == np.uint8 else 1,
        factor=factor,
        geometry=geometry,
        sectioned=chain.sectioned,
        noise=noise_of(images),
        blur_per_step=blur_per_step_of(curves, focus),
    )
