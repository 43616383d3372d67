"""The all-in-focus picture, in one pass over the frames."""

import math
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

import numpy as np

from focusrange.processing.fusion.bands import grey
from focusrange.processing.fusion.blend import Blend
from focusrange.processing.fusion.composite import Composite
from focusrange.processing.fusion.correction import correct
from focusrange.processing.fusion.hot_pixels import HotPixels
from focusrange.processing.fusion.noise import measure_band_noise
from focusrange.processing.fusion.outlines import Outlines, fill_backdrop, find_outlines
from focusrange.processing.fusion.placing import (
    Placing,
    as_picture,
    dimmed_white,
    lit_channels,
)
from focusrange.processing.fusion.sharp_regions import FrameParts, SharpRegions
from focusrange.processing.imaging.filters import LUMA
from focusrange.processing.imaging.grids import interpolated
from focusrange.processing.imaging.threads import in_parallel, submit, threaded
from focusrange.processing.intake.chain import Chain
from focusrange.processing.intake.frame_cache import FrameCache
from focusrange.processing.intake.reduction import plain
from focusrange.progress import Progress, silent

COARSEST_SIDE = 8  # pixels of the pyramid's top level
NOISE_PIXELS = 250_000  # a strip of this many across the middle shows the noise
BATCH_BYTES = 560 * 2**20  # of frames' parts, which are then blended together


def fuse(
    frames: FrameCache,
    chain: Chain,
    range_class: np.ndarray,
    focus_px: dict[int, float],
    progress: Progress = silent,
    on_blended: Callable[[], object] = lambda: None,
) -> np.ndarray:
    """The picture, with the frames' channels and type.

    `range_class` is float32, at the frames' size. `focus_px` gives the focus of each frame that is
    used, as a radius of blur in frame pixels that rises away from the camera. `on_blended` is
    called once the frames' memory is free.
    """
    stack, shape, indices = frames.stack, range_class.shape, sorted(focus_px)
    guiding = submit(_guides, range_class, focus_px, chain)
    ends = [*indices[:2], *indices[-2:]]
    samples = in_parallel(stack.read_all or frames.read, ends)
    dtype, dimensions, lit = samples[0].dtype, samples[0].ndim, lit_channels(stack, samples[0])
    samples, channels = [plain(sample) for sample in samples], np.atleast_3d(samples[0]).shape[2]
    shares = LUMA if lit == 3 and not stack.channel_names else (1 / lit,) * lit
    if measured := stack.measured_channels:
        shares = tuple((channel in measured) / len(measured) for channel in range(lit))
    meshes = {index: chain.links[index].mesh(shape) for index in indices}
    hot = None if chain.still else HotPixels(samples[0], samples[-1])

    top = max(0, (shape[0] - NOISE_PIXELS // shape[1]) // 2)
    middle = np.s_[top : max(shape[0] - top, top + 1), :]

    def across_middle(index: int, sample: np.ndarray) -> np.ndarray:
        return grey(Placing(sample, meshes[index], lit).piece(middle).planes(), shares)

    greys = list(map(across_middle, ends, samples))
    span = max(float(sample[::3].max()) - float(sample[::3].min()) for sample in samples)
    levels = max(2, int(math.log2(min(shape) / COARSEST_SIDE)))
    noise = measure_band_noise(
        greys, span, levels, float(np.median(np.diff(sorted(focus_px.values()))))
    )
    white = dimmed_white(samples, [link.gain for link in chain.links.values()])
    samples.clear()

    depth, outlines, regions = guiding.result()
    green = int(np.argmax(shares)) if outlines else None
    blending, compositing = (
        submit(Blend, depth, channels, shares, noise),
        submit(Composite, depth, channels, focus_px, green),
    )

    def read(index: int) -> FrameParts:
        frame = plain((stack.read_all or frames.take)(index))
        return regions.parts(
            index, Placing(hot.mended(frame) if hot else frame, meshes[index], lit)
        )

    batch: list[FrameParts] = []
    for done, parts in enumerate(threaded(read, indices), 1):
        batch.append(parts)
        if done == len(indices) or sum(one.bytes for one in batch) > BATCH_BYTES:
            blending.result().add(batch, compositing.result())
            batch.clear()
        progress("Fusing", done, len(indices))
    on_blended()
    gamma = 2 if dtype == np.uint8 else 1
    finish = partial(as_picture, dtype=dtype, dimensions=dimensions, white=white)
    picture = np.empty((*shape, channels)[:dimensions], dtype)
    blend, drawn = blending.result().finish(), outlines.result() if outlines else None
    correct(blend, compositing.result(), drawn, shares, noise, gamma, finish, picture)
    return picture


def _guides(
    range_class: np.ndarray, focus_px: dict[int, float], chain: Chain
) -> tuple[np.ndarray, Future[Outlines] | None, SharpRegions]:
    """The depth in pixels of blur, and what follows from it alone."""
    indices = sorted(focus_px)
    depth = interpolated(range_class, indices, [focus_px[index] for index in indices])
    fill_backdrop(depth, max(focus_px.values()))
    outlines = None if chain.sectioned else find_outlines(depth)
    return depth, outlines, SharpRegions(depth, focus_px, chain)
