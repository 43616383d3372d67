"""From a stack to one sweep: registered, matched in brightness, in order and with a direction."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from focusrange.processing.doubts import Doubt
from focusrange.processing.geometry import Geometry
from focusrange.processing.imaging.threads import submit, threaded
from focusrange.processing.intake.blur import blur_rate_by_diffusion, fine_gap
from focusrange.processing.intake.chain import Chain
from focusrange.processing.intake.disturbances import disturbances
from focusrange.processing.intake.first_pass import FirstPass
from focusrange.processing.intake.frame_cache import FrameCache
from focusrange.processing.intake.ordering.direction import orient
from focusrange.processing.intake.ordering.disorder import find_disorder
from focusrange.processing.intake.ordering.frame_list import FrameList
from focusrange.processing.intake.overlays import Overlays
from focusrange.processing.intake.registration.lighting import is_sectioned, with_shading
from focusrange.processing.intake.registration.link import SAME, Link
from focusrange.processing.intake.registration.rough_depth import CELL, RoughDepth
from focusrange.processing.intake.spacing import Slips, find_slips
from focusrange.processing.result import DirectionOrigin
from focusrange.processing.settings import Settings
from focusrange.processing.stack import Stack
from focusrange.progress import Progress, silent

_DEFAULT = Settings()
POSSIBLE_TANGENTS = 0.001, 20.0  # lenses lie between 0.01 and 3
LEAST_SWEEP_PX = 3.0  # of blur, over the sweep


@dataclass(frozen=True)
class Intake:
    """Every frame index here and after counts in `frames.stack`, which may have been reordered."""

    frames: FrameCache
    chain: Chain
    geometry: Geometry
    """It runs in the direction that was given or found."""
    focus_px: np.ndarray
    """Where each frame of `chain.links` is focused, in frame pixels of blur from the first."""
    direction_origin: DirectionOrigin
    warnings: list[str]
    doubts: list[Doubt]
    slip_suspected: bool
    rough: RoughDepth
    """Its frames are those of `chain.links`, by rising index. They take memory: let it go early."""
    overlays: Overlays


def take_in(
    frames: FrameCache,
    geometry: Geometry | None = None,
    settings: Settings = _DEFAULT,
    progress: Progress = silent,
    first_pass: FirstPass | None = None,
) -> Intake:
    """`first_pass` holds what was done on the frames as they were captured."""
    stack, seen = frames.stack, first_pass or FirstPass(settings.align, len(frames.stack))
    geometry, axis = _with_axis(stack, geometry or Geometry(shape=stack.shape), settings)
    listed = FrameList(frames, settings)
    if overlays := Overlays.find(frames, listed.used):
        frames = listed.frames = overlays.painted(frames)
    unseen = [k for k in listed.used if listed.positions[k] not in seen.frames]
    adding = threaded(lambda k: seen.add(listed.positions[k], frames.read(k)), unseen)
    for done, _ in enumerate(adding, 1):
        progress("Registering", done, len(unseen))

    sectioned = is_sectioned([seen.frames[listed.positions[k]].grey for k in listed.used])
    if not sectioned:  # sections may be quite unlike each other, or all black
        listed.drop_repeats(seen)
        listed.drop_strays(seen)
    sweep = listed.sweep(seen, axis)
    links = [SAME] * len(listed.used) if sectioned else sweep.composed()
    rough = sweep.rough_depth(links)
    # A drive's positions fix the order.
    if not sectioned and stack.positions is None and (disorder := find_disorder(rough)):
        listed.mend(disorder, geometry.metric)
        sweep = listed.sweep(seen, axis)
        rough = sweep.rough_depth(links := sweep.composed())

    if still := sweep.is_still(links, rough):
        links = [Link(SAME.warp, link.gain) for link in links]
    else:
        on_rail = not geometry.perspective if geometry.metric else None
        links, rough = sweep.with_parallax(links, rough, on_rail)
    given = bool(settings.direction) or (geometry.metric and not geometry.direction_open)
    orienting = submit(
        orient, geometry, None if sectioned else rough, given, bool(settings.direction)
    )
    if not sectioned:
        links = with_shading(links, rough, stack.shape, seen.gamma)
    blur = blur_rate_by_diffusion(rough.images, rough.focus, np.ptp(rough.detail, axis=0))
    geometry, origin, doubts = orienting.result()
    by_frame = dict(zip(listed.used, links, strict=True))
    sharp = dict(zip(listed.used, rough.sharp_cells(), strict=True))
    chain = Chain(listed.reference, by_frame, still, sectioned, sharp, CELL * rough.factor)
    geometry = geometry.focused_at(chain.reference)
    if geometry.lateral and geometry.metric and not geometry.perspective:
        warps = np.array([link.warp[:2] for link in links])
        lateral = geometry.lateral.in_frames(geometry.on_axis(listed.used), warps)
        geometry = replace(geometry, lateral=lateral)
    focus_px = rough.focus * rough.factor * blur
    doubts += _impossible_aperture(geometry, listed.used, focus_px)
    slips = Slips()
    if not sectioned:
        names = [listed.frames.stack.names[k] for k in listed.used]
        found = disturbances(rough, names, fine_gap(focus_px))
        if geometry.metric and not found:  # a disturbed frame is a kink too
            slips = find_slips(rough, names, fine_gap(focus_px))
        doubts += [*found, *slips.doubts]
    told = overlays.warnings + listed.warnings
    return Intake(
        listed.frames,
        chain,
        geometry,
        focus_px,
        origin,
        told,
        doubts,
        slips.suspected,
        rough,
        overlays,
    )


def _impossible_aperture(geometry: Geometry, used: list[int], focus_px: np.ndarray) -> list[Doubt]:
    """Blur grows by the aperture's tangent for each length of travel. A slip between mm and µm, in
    the step or in the pixel size, puts that a thousand times off."""
    if not (geometry.metric and geometry.pixel_size_um and np.ptp(focus_px) > LEAST_SWEEP_PX):
        return []
    tangent = np.ptp(focus_px) * geometry.pixel_size_um / 1000 / np.ptp(geometry.on_axis(used))
    if POSSIBLE_TANGENTS[0] < tangent < POSSIBLE_TANGENTS[1]:
        return []
    found = f"By the given lengths, blur grows by {tangent:.2g} mm for each mm, as through no lens."
    return [Doubt("units", {"found": found})]


def _with_axis(stack: Stack, geometry: Geometry, settings: Settings) -> tuple[Geometry, np.ndarray]:
    if geometry.metric:
        return geometry, geometry.on_axis(range(len(stack)))
    near_first = settings.direction != "far-to-near"
    geometry = replace(geometry, classes=(0.0, len(stack) - 1.0), near_first=near_first)
    return geometry, np.array(stack.positions or range(len(stack)), float)
