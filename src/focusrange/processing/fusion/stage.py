"""The all-in-focus picture, in one pass over the frames."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from focusrange.processing.fusion.blend import Blend
from focusrange.processing.fusion.composite import Composite
from focusrange.processing.fusion.correction import correct
from focusrange.processing.fusion.outlines import fill_backdrop, find_outlines
from focusrange.processing.fusion.placing import Placing, as_picture
from focusrange.processing.fusion.sharp_regions import FrameParts, SharpRegions
from focusrange.processing.fusion.traits import FrameTraits
from focusrange.processing.imaging.grids import interpolated
from focusrange.processing.imaging.threads import submit, threaded
from focusrange.processing.intake.chain import Chain
from focusrange.processing.intake.frame_cache import FrameCache
from focusrange.processing.intake.reduction import plain
from focusrange.progress import Progress, silent

BATCH_BYTES = 560 * 2**20  # of frames' parts, which are then blended together


def fuse(
    frames: FrameCache,
    chain: Chain,
    traits: FrameTraits,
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
    shares, noise, hot = traits.shares, traits.noise, traits.hot
    channels = math.prod(traits.shape[2:])
    depth = interpolated(range_class, indices, [focus_px[index] for index in indices])
    fill_backdrop(depth, max(focus_px.values()))
    outlines = None if chain.sectioned else find_outlines(depth)
    green = int(np.argmax(shares)) if outlines else None
    blending, compositing = (
        submit(Blend, depth, channels, shares, noise),
        submit(Composite, depth, channels, focus_px, green),
    )
    regions = SharpRegions(depth, focus_px, chain)

    def read(index: int) -> FrameParts:
        frame = plain((stack.read_all or frames.take)(index))
        mesh = chain.links[index].mesh(shape)
        return regions.parts(index, Placing(hot.mended(frame) if hot else frame, mesh, traits.lit))

    batch: list[FrameParts] = []
    for done, parts in enumerate(threaded(read, indices), 1):
        batch.append(parts)
        if done == len(indices) or sum(one.bytes for one in batch) > BATCH_BYTES:
            blending.result().add(batch, compositing.result())
            batch.clear()
        progress("Fusing", done, len(indices))
    on_blended()
    gamma = 2 if traits.dtype == np.uint8 else 1
    picture = np.empty(traits.shape, traits.dtype)
    finish = partial(as_picture, dtype=picture.dtype, dimensions=picture.ndim, white=traits.white)
    blend, drawn = blending.result().finish(), outlines.result() if outlines else None
    correct(blend, compositing.result(), drawn, shares, noise, gamma, finish, picture)
    return picture
