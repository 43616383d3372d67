"""The layers: registered grey frames, from near to far, on which depth is found.

They are reduced only as far as the lens's own blur allows, and frames that differ by far less than
the depth of field are averaged into one layer.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from focusrange.processing.geometry import Geometry
from focusrange.processing.imaging.compiled import kernel
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.intake.blur import blur_per_step
from focusrange.processing.intake.frame_cache import FrameCache
from focusrange.processing.intake.noise import Noise, block_noise, fit_noise, quiet_pairs
from focusrange.processing.intake.reduction import reduced
from focusrange.processing.intake.resampling import resample, valid_box
from focusrange.processing.intake.sampling import pools, reduction_factor
from focusrange.processing.intake.stage import Intake, take_in
from focusrange.processing.stack import Stack

POOLED_PX = 0.3  # of blur: frames within this of each other share a layer
CODES = 2**16 - 1
CHROMA_UNITS = 4  # of the grey's, so that a pure colour fits in 16 bits

Box = tuple[slice, slice]
"""Rows and columns, each with a start and a stop."""


@dataclass(frozen=True)
class Layers:
    """Pixels here are working pixels, `factor` frame pixels wide, on the reference's grid.

    Depth and focus are in pixels of blur: a surface at depth z is blurred by a disc of radius
    |z − focus| in a layer.
    """

    codes: np.ndarray
    """uint16 (layers, rows, columns). `image` and `window` give their values."""
    chroma: np.ndarray
    """int16 (layers, 2 or 0, rows, columns): red and blue less green, at half that size."""
    scales: np.ndarray
    """(layers, 2): the value of code 0, and of one step of a code."""
    focus: np.ndarray
    """float32: where each layer is focused. It rises from about 0."""
    frame_focus: dict[int, float]
    """The same for each frame that is used, by its index in the stack, from near to far."""
    valid_boxes: np.ndarray
    """(layers, 4): the left, top, right and bottom pixel that each layer saw."""
    clip_levels: np.ndarray
    """The value from which each layer may be clipped, in units of noise."""
    noise: Noise
    factor: int
    geometry: Geometry
    sectioned: bool

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def shape(self) -> tuple[int, int]:
        return self.codes.shape[1], self.codes.shape[2]

    @property
    def sweep(self) -> tuple[float, float]:
        """The nearest and the farthest focus."""
        return min(self.frame_focus.values()), max(self.frame_focus.values())

    @property
    def step(self) -> float:
        """The blur between two frames."""
        return float(np.median(np.diff(list(self.frame_focus.values()))))

    def image(self, layer: int, box: Box = np.s_[:, :]) -> np.ndarray:
        """float32, in units of noise: that in its Laplacian has a standard deviation of 1."""
        codes, (zero, unit), noise = self.codes[layer][box], self.scales[layer], self.noise
        image = np.empty(codes.shape, np.float32)
        terms = np.array([zero - noise.black, unit, noise.floor, noise.gain], np.float32)
        _stabilise(np.ascontiguousarray(codes), terms, image)
        return image

    def without_pixels(self) -> "Layers":
        return replace(self, codes=self.codes[:, :0].copy(), chroma=self.chroma[:, :, :0].copy())

    def range_class(self, depth: np.ndarray) -> np.ndarray:
        """float32: the fractional index of the frame that is focused at each depth."""
        focus, indices = list(self.frame_focus.values()), list(self.frame_focus)
        return np.interp(depth, focus, indices).astype(np.float32)

    def nearest_layer(self, depth: np.ndarray) -> np.ndarray:
        return np.searchsorted((self.focus[1:] + self.focus[:-1]) / 2, depth)

    def xyz(self, depth: np.ndarray, site: int) -> np.ndarray:
        """The 3-D point of each site, for sites that are `site` working pixels wide."""
        rows, columns = (np.indices(depth.shape) + 0.5) * site * self.factor - 0.5
        return self.geometry.xyz(self.range_class(depth), rows, columns)


def layers_of(stack: Stack) -> Layers:
    """A layer a frame, for trying the later stages one by one."""
    return build_layers(take_in(FrameCache(stack)), pooled=False)


def build_layers(intake: Intake, *, pooled: bool = True) -> Layers:
    frames, links, rough = intake.frames, intake.chain.links, intake.rough
    focus = rough.focus * blur_per_step(rough.images, rough.focus)
    factor = reduction_factor(intake, rough.factor * float(np.quantile(np.diff(focus), 0.25)))
    indices, focus = sorted(links), focus * rough.factor / factor
    if not intake.geometry.runs_near_to_far:
        indices, focus = indices[::-1], focus[-1] - focus[::-1]
    groups = pools(focus, POOLED_PX if pooled and not intake.chain.sectioned else 0)

    like = frames.read(indices[0])
    shape = -(-like.shape[0] // factor), -(-like.shape[1] // factor)
    half = (shape[0] + 1) // 2, (shape[1] + 1) // 2
    codes = np.empty((len(groups), *shape), np.uint16)
    chroma = np.empty((len(groups), 2 * (like.ndim == 3 and like.shape[2] >= 3), *half), np.int16)
    scales, brightest = np.empty((len(groups), 2)), []

    def place(layer: int) -> None:
        total: list[np.ndarray] = []
        for index in indices[groups[layer]]:
            grey, differences = reduced(frames.read(index), factor)
            brightest.append(float(grey.max()))
            planes = [np.empty_like(plane) for plane in (grey, *differences)]
            for n, (plane, out) in enumerate(zip((grey, *differences), planes, strict=True)):
                resample(links[index], plane, 2 * factor if n else factor, out)
            total = [*map(cv2.add, total, planes)] or planes
        low, high = cv2.minMaxLoc(total[0])[:2]
        unit = max(high - low, 1e-3 * abs(high), 1e-20) / CODES
        cv2.addWeighted(total[0], 1 / unit, total[0], 0, -low / unit, codes[layer], cv2.CV_16U)
        for plane, out in zip(total[1:], chroma[layer], strict=True):
            cv2.addWeighted(plane, 1 / (CHROMA_UNITS * unit), plane, 0, 0, out, cv2.CV_16S)
        scales[layer] = np.array([low, unit]) / len(indices[groups[layer]])

    list(threaded(place, range(len(groups))))
    boxes = np.array([valid_box(links[index], shape, factor) for index in indices])
    noise = _measure_noise(codes, scales, like.dtype, factor**2 * len(indices) / len(groups))
    white = 255 if like.dtype == np.uint8 else max(brightest)
    white -= 0.01 * (white - noise.black)
    gains = np.array([np.mean([links[k].gain for k in indices[group]]) for group in groups])
    return Layers(
        codes=codes,
        chroma=chroma,
        scales=scales,
        focus=np.array([focus[group].mean() for group in groups], np.float32),
        frame_focus=dict(zip(indices, focus.tolist(), strict=True)),
        valid_boxes=np.array([[*boxes[g, :2].max(0), *boxes[g, 2:].min(0)] for g in groups]),
        clip_levels=noise.stabilised(gains * white),
        noise=noise,
        factor=factor,
        geometry=intake.geometry,
        sectioned=intake.chain.sectioned,
    )


def _measure_noise(codes: np.ndarray, scales: np.ndarray, kind: np.dtype, pixels: float) -> Noise:
    """`pixels` of the frames went into each pixel of a layer."""
    # Strips of a large picture are as good as all of it.
    rows = np.flatnonzero(np.arange(codes.shape[1]) // 32 % -(-codes[0].size // 500_000) == 0)

    def blocks(first: int) -> np.ndarray:
        pair = [
            codes[k, rows] * np.float32(scales[k, 1]) + np.float32(scales[k, 0])
            for k in (first, first + 1)
        ]
        return block_noise(*pair)

    rounding = 0.4 / np.sqrt(pixels) if kind.kind in "iu" else 0
    least = max(rounding, 4 * scales[:, 1].max(), 1e-15)
    return fit_noise(np.stack(list(threaded(blocks, quiet_pairs(len(codes))))), least)


@kernel
def _stabilise(codes: np.ndarray, terms: np.ndarray, out: np.ndarray) -> None:
    """`Noise.stabilised`, on a layer's codes."""
    zero, unit, floor, gain = terms[0], terms[1], terms[2], terms[3]
    source, values, root = codes.ravel(), out.ravel(), np.sqrt(floor)
    for n in range(len(source)):
        value = zero + unit * np.float32(source[n])
        sigma = np.sqrt(floor + gain * max(value, np.float32(0)))
        values[n] = (value + value) / (sigma + root)
