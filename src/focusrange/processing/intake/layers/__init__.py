"""The layers: registered grey frames, from near to far, on which depth is found.

They are reduced only as far as the lens's own blur allows, and frames that differ by far less than
the depth of field are averaged into one layer.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from msgspec.structs import replace

from focusrange.processing.allowances import DEPTH_OF_FIELD_PX
from focusrange.processing.geometry import Geometry
from focusrange.processing.imaging.compiled import Map, kernel
from focusrange.processing.imaging.grids import interpolated
from focusrange.processing.imaging.labels import Slices
from focusrange.processing.imaging.threads import in_parallel
from focusrange.processing.intake.blur import fine_gap
from focusrange.processing.intake.frame_cache import FrameCache
from focusrange.processing.intake.layers.sampling import (
    SAMPLED_SIGMA_PX,
    is_mosaic,
    least_blur_px,
    pools,
    reduction_factor,
)
from focusrange.processing.intake.layers.volume import BUDGET_BYTES, CHROMA_UNITS, Volume
from focusrange.processing.intake.noise import NoiseModel, block_noise, fit_noise, sampled_pairs
from focusrange.processing.intake.overlays import Overlays
from focusrange.processing.intake.registration.resampling import valid_box
from focusrange.processing.intake.stage import Intake, take_in
from focusrange.processing.stack import Stack

POOLED_PX = 0.3  # of blur: frames within this of each other share a layer


@dataclass(frozen=True)
class Layers:
    """Pixels here are working pixels, `factor` frame pixels wide, on the reference's grid.

    Depth and focus are in pixels of blur: a surface at depth z is blurred by a disc of radius
    |z − focus| in a layer.
    """

    volume: Volume
    focus: np.ndarray
    """float32: where each layer is focused. It rises from about 0."""
    frame_focus: dict[int, float]
    """The same for each frame that is used, by its index in the stack, from near to far."""
    slip_suspected: bool
    """Whether the drive may have slipped, on too little evidence for a doubt."""
    valid_boxes: np.ndarray
    """(layers, 4): the left, top, right and bottom pixel that each layer saw."""
    clip_levels: np.ndarray
    """The value from which each layer may be clipped, in units of noise."""
    noise: NoiseModel
    factor: int
    geometry: Geometry
    sectioned: bool
    overlays: Overlays

    def __len__(self) -> int:
        return len(self.focus)

    @property
    def shape(self) -> tuple[int, int]:
        return self.volume.shape

    @property
    def sweep(self) -> tuple[float, float]:
        """The nearest and the farthest focus."""
        return min(self.frame_focus.values()), max(self.frame_focus.values())

    @cached_property
    def step(self) -> float:
        """The blur between two frames."""
        return float(np.median(np.diff(list(self.frame_focus.values()))))

    def image(self, layer: int, box: Slices | None = None) -> np.ndarray:
        """float32, in units of noise: that in its Laplacian has a standard deviation of 1.
        The volume must hold the box's rows."""
        rows, columns = box or np.s_[0 : self.shape[0], 0 : self.shape[1]]
        image = np.empty((rows.stop - rows.start, columns.stop - columns.start), np.float32)
        corner = rows.start - self.volume.rows.start, columns.start
        _stabilise(self.volume.codes[layer], corner, self._scale(layer), image)
        return image

    def sample(self, layer: int) -> np.ndarray:
        """The same for strips from all over the picture, one below the other."""
        image = np.empty(self.volume.sample.shape[1:], np.float32)
        _stabilise(self.volume.sample[layer], (0, 0), self._scale(layer), image)
        return image

    def chroma(self, box: Slices) -> np.ndarray:
        """float32 (layers, 2 or 0, rows, columns) at half the size, in units of the noise at
        mid-grey."""
        volume, (rows, columns) = self.volume, box
        half = np.s_[
            ...,
            (rows.start - volume.rows.start) // 2 : (rows.stop - volume.rows.start + 1) // 2,
            columns.start // 2 : (columns.stop + 1) // 2,
        ]
        units = (CHROMA_UNITS * volume.scales[:, 1] / self.chroma_unit).astype(np.float32)
        chroma = volume.chroma[half].astype(np.float32)
        chroma *= units[:, None, None, None]
        return chroma

    @property
    def chroma_unit(self) -> float:
        """The noise at mid-grey, in the frames' values."""
        return float(self.noise.sigma(self.volume.scales[len(self) // 2] @ (1, 2**15)))

    def _scale(self, layer: int) -> tuple[float, ...]:
        (zero, unit), noise = self.volume.scales[layer], self.noise
        return tuple(map(float, (zero - noise.black, unit, noise.floor, noise.gain)))

    def range_class(self, depth: np.ndarray) -> np.ndarray:
        """float32: the fractional index of the frame that is focused at each depth."""
        focus, indices = list(self.frame_focus.values()), list(self.frame_focus)
        return interpolated(depth, focus, indices)

    def xyz(self, depth: np.ndarray, site: int) -> np.ndarray:
        """The 3-D point of each site, for sites that are `site` working pixels wide."""
        rows, columns = (np.indices(depth.shape) + 0.5) * site * self.factor - 0.5
        return self.geometry.xyz(self.range_class(depth), rows, columns)


def layers_of(stack: Stack) -> Layers:
    """A layer a frame, for trying the later stages one by one."""
    return build_layers(take_in(FrameCache(stack)), plain=True)


def build_layers(intake: Intake, *, plain: bool = False) -> Layers:
    """`plain` layers are one a frame, and all held at once, as the method of 1998 needs them."""
    links, focus = intake.chain.links, intake.focus_px
    lens_px = least_blur_px(intake)
    factor = reduction_factor(lens_px, fine_gap(focus))
    if is_mosaic(intake.frames.read(intake.chain.reference)):
        factor = max(factor - factor % 2, 2)  # its filters would turn coarse detail into fine
    geometry = _with_depth_of_field(intake, lens_px)
    indices, focus = sorted(links), focus / factor
    if not intake.geometry.runs_near_to_far:
        indices, focus = indices[::-1], focus[-1] - focus[::-1]
    runs = pools(focus, 0 if plain or intake.chain.sectioned else POOLED_PX)
    groups = [{index: links[index] for index in indices[run]} for run in runs]
    volume = Volume(intake.frames, groups, factor, np.inf if plain else BUDGET_BYTES)

    noise = _measure_noise(volume, factor**2 * len(indices) / len(groups))
    white = volume.brightest.max() - 0.01 * (volume.brightest.max() - noise.black)
    gains = np.array([np.mean([link.gain for link in group.values()]) for group in groups])
    boxes = np.array([valid_box(links[index], volume.shape, factor) for index in indices])
    if view := intake.overlays.view:
        rows, columns = (slice(-(-side.start // factor), side.stop // factor) for side in view)
        height, width = volume.shape
        boxes += columns.start, rows.start, columns.stop - width, rows.stop - height
    return Layers(
        volume=volume,
        focus=np.array([focus[run].mean() for run in runs], np.float32),
        frame_focus=dict(zip(indices, focus.tolist(), strict=True)),
        slip_suspected=intake.slip_suspected,
        valid_boxes=np.array([[*boxes[run, :2].max(0), *boxes[run, 2:].min(0)] for run in runs]),
        clip_levels=noise.stabilised(gains * white),
        noise=noise,
        factor=factor,
        geometry=geometry,
        sectioned=intake.chain.sectioned,
        overlays=intake.overlays,
    )


def _with_depth_of_field(intake: Intake, lens_px: float) -> Geometry:
    geometry, indices = intake.geometry, sorted(intake.chain.links)
    sweep = np.ptp(geometry.on_axis(indices) if geometry.metric else indices)
    blur_px = DEPTH_OF_FIELD_PX * max(lens_px / SAMPLED_SIGMA_PX, 1)
    rate = float(np.ptp(intake.focus_px) / sweep)
    depth_of_field = geometry.depth_of_field or blur_px / rate
    return replace(geometry, depth_of_field=depth_of_field, blur_rate=rate)


def _measure_noise(volume: Volume, pixels: float) -> NoiseModel:
    """`pixels` of the frames went into each pixel of a layer."""
    scales = volume.scales.astype(np.float32)

    def blocks(first: int) -> np.ndarray:
        return block_noise(
            *(volume.sample[k] * scales[k, 1] + scales[k, 0] for k in (first, first + 1))
        )

    rounding = 0.4 / np.sqrt(pixels) if volume.kind.kind in "iu" else 0
    least = max(rounding, 4 * float(scales[:, 1].max()), 1e-15)
    return fit_noise(np.stack(in_parallel(blocks, sampled_pairs(len(scales)))), least)


@kernel
def _stabilise(
    codes: Annotated[np.ndarray, np.uint16, 2],
    corner: tuple[int, int],
    scale: tuple[float, float, float, float],
    out: Map,
) -> None:
    """`NoiseModel.stabilised`, on the part of a layer's codes that starts at a corner."""
    (top, left), (zero, unit, floor, gain) = corner, scale
    for row in range(len(out)):
        line = codes[top + row, left:]
        for x in range(out.shape[1]):
            value: Any = zero + unit * np.float32(line[x])
            out[row, x] = 2.0 * value / (np.sqrt(floor + gain * max(value, 0.0)) + np.sqrt(floor))
