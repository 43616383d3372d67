"""The all-in-focus picture, in one pass over the frames."""

import math
from functools import partial

import numpy as np

from focusrange.processing.fusion.bands import LUMA, grey
from focusrange.processing.fusion.blend import Blend
from focusrange.processing.fusion.correction import corrected
from focusrange.processing.fusion.cut import Cut
from focusrange.processing.fusion.hot_pixels import HotPixels
from focusrange.processing.fusion.noise import measure_noise
from focusrange.processing.fusion.outlines import Outlines, find_outlines, without_backdrop
from focusrange.processing.fusion.placing import (
    Box,
    Placing,
    as_picture,
    channels_of,
    dimmed_white,
    lit_channels,
)
from focusrange.processing.fusion.tiling import Tiling
from focusrange.processing.imaging.threads import submit, threaded
from focusrange.processing.intake.chain import Chain
from focusrange.processing.intake.frame_cache import FrameCache
from focusrange.processing.intake.reduction import plain
from focusrange.processing.intake.resampling import valid_box
from focusrange.progress import Progress, silent

COARSEST_SIDE = 8  # pixels of the pyramid's top level
NOISE_PIXELS = 250_000  # a strip of this many across the middle shows the noise
FINEST_CLASS = 1 / 16


def fuse(
    frames: FrameCache,
    chain: Chain,
    range_class: np.ndarray,
    focus_px: dict[int, float],
    progress: Progress = silent,
) -> np.ndarray:
    """The picture, with the frames' channels and type.

    `range_class` is float32, at the frames' size. `focus_px` gives the focus of each frame that is
    used, as a radius of blur in frame pixels that rises away from the camera.
    """
    stack, shape, indices = frames.stack, range_class.shape, sorted(focus_px)
    guiding = submit(_guides, range_class, focus_px, chain)
    ends = [*indices[:2], *indices[-2:]]
    samples = list(threaded(stack.read_all or frames.read, ends))
    dtype, dimensions, lit = samples[0].dtype, samples[0].ndim, lit_channels(stack, samples[0])
    samples, channels = [plain(sample) for sample in samples], np.atleast_3d(samples[0]).shape[2]
    shares = LUMA if lit == 3 and not stack.channel_names else (1 / lit,) * lit
    if measured := stack.measured_channels:
        shares = tuple((channel in measured) / len(measured) for channel in range(lit))
    meshes = {index: chain.links[index].mesh(shape) for index in indices}
    hot = None if chain.still else HotPixels(samples[0], samples[-1])

    top = max(0, (shape[0] - NOISE_PIXELS // shape[1]) // 2)
    middle = slice(top, max(shape[0] - top, top + 1))
    greys = [
        grey(Placing(channels_of(sample), meshes[index], lit).planes(np.s_[middle, :]), shares)
        for index, sample in zip(ends, samples, strict=True)
    ]
    span = max(float(np.ptp(sample[::3, ::3].astype(np.float32))) for sample in samples)
    levels = max(2, int(math.log2(min(shape) / COARSEST_SIDE)))
    noise = measure_noise(greys, span, levels, float(np.median(np.diff(sorted(focus_px.values())))))
    white = dimmed_white(samples, [link.gain for link in chain.links.values()])
    samples.clear()

    depth, outlines, tiling = guiding.result()
    blending = submit(Blend, depth, channels, shares, noise)
    cut = Cut(depth, channels, focus_px, outlines is not None, int(np.argmax(shares)))
    blend = blending.result()

    def read(index: int) -> tuple[int, Placing, list[Box], np.ndarray | None]:
        planes = channels_of((stack.read_all or frames.take)(index))
        frame = Placing(hot.mended(planes) if hot else planes, meshes[index], lit)
        boxes, whole = tiling.boxes(index)
        return index, frame, boxes, None if whole else frame.halved().planes()

    def place(index: int, frame: Placing, seen: np.ndarray, box: Box) -> np.ndarray:
        planes = frame.planes(box)
        cut.add(index, planes, box, seen)
        return planes

    for done, (index, frame, boxes, rest) in enumerate(threaded(read, indices), 1):
        seen = valid_box(chain.links[index], shape)
        blend.add(partial(place, index, frame, seen), boxes, rest, focus_px[index], seen)
        progress("Fusing", done, len(indices))
    cut.finish()
    gamma = 2 if dtype == np.uint8 else 1
    finish = partial(as_picture, dtype=dtype, dimensions=dimensions, white=white)
    return np.concatenate(corrected(blend.finish(), cut, outlines, shares, noise, gamma, finish))


def _guides(
    range_class: np.ndarray, focus_px: dict[int, float], chain: Chain
) -> tuple[np.ndarray, Outlines | None, Tiling]:
    """The depth in pixels of blur, and what follows from it alone."""
    depth = _depth_px(range_class, focus_px)
    outlines = None if chain.sectioned else find_outlines(depth)
    return depth, outlines, Tiling(depth, focus_px, chain)


def _depth_px(range_class: np.ndarray, focus_px: dict[int, float]) -> np.ndarray:
    """The depth on the scale of `focus_px`. A table is several times faster than `np.interp`."""
    indices = sorted(focus_px)
    classes = np.arange(0, indices[-1] + FINEST_CLASS, FINEST_CLASS)
    table = np.interp(classes, indices, [focus_px[index] for index in indices]).astype(np.float32)
    depth = np.empty_like(range_class)
    for top in range(0, len(depth), 64):  # `take` widens its indices to 64 bits
        places = range_class[top : top + 64] / np.float32(FINEST_CLASS) + np.float32(0.5)
        table.take(places.astype(np.int32), out=depth[top : top + 64], mode="clip")
    return without_backdrop(depth, float(table.max()))
