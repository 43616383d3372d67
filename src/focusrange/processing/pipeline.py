"""From a stack to its result: the stages, in order."""

import time
from collections.abc import Sequence
from importlib import import_module
from threading import Thread
from typing import TYPE_CHECKING

import numpy as np

from focusrange.errors import InputError
from focusrange.processing.chain import FEWEST_FRAMES
from focusrange.processing.first_pass import FirstPass
from focusrange.processing.frame_cache import FrameCache
from focusrange.processing.geometry import Geometry
from focusrange.processing.parallel import threaded
from focusrange.processing.result import Result
from focusrange.processing.settings import Settings
from focusrange.processing.stack import Stack
from focusrange.progress import Progress, silent


def reconstruct(stack, geometry, settings, progress=silent, first_pass=None):
    from msgspec.structs import replace
    from focusrange.processing.chain import chain_frames
    from focusrange.processing.layers import build_layers
    from focusrange.processing import paper
    from focusrange.processing.fusion import fuse
    from focusrange.processing.grids import enlarge
    from focusrange.processing.objects import describe_objects, number_by_depth
    from focusrange.processing.result import Stage

    geometry = geometry or Geometry(shape=stack.shape)
    positions = stack.positions or range(len(stack))
    frames = FrameCache(stack)
    fp = first_pass or FirstPass(settings.align, len(stack))
    todo = [k for k in range(len(stack)) if positions[k] not in fp.glances]
    for k, g in zip(todo, threaded(lambda k: fp.glance_at(frames.read(k)), todo)):
        fp.admit(positions[k], g)
        progress("Reading frames", k + 1, len(stack))
    chain = chain_frames(fp, positions, stack.names, settings.reference)
    geometry = geometry.focused_at(chain.reference)
    if not geometry.metric:
        geometry = replace(
            geometry,
            classes=(0.0, len(stack) - 1.0),
            near_first=settings.direction != "far-to-near",
        )
    axis = (
        geometry.on_axis(np.arange(len(stack))) if geometry.metric else np.array(positions, float)
    )
    layers = build_layers([fp.glances[p] for p in positions], chain, axis, fp.factor, geometry)
    if not geometry.runs_near_to_far:
        layers = layers.reversed()
    m = paper.method(settings)
    ev = m.measure_focus(layers)
    cl = m.classify(layers, ev)
    sg = m.merge(layers, ev, cl)
    s = m.refine(layers, ev, cl, sg)
    f = fp.factor
    to = np.array([[f, 0, (f - 1) / 2], [0, f, (f - 1) / 2], [0, 0, 1]])
    warps = np.array(
        [
            (to @ (chain.links[k].warp if k in chain.links else np.eye(3)) @ np.linalg.inv(to))[:2]
            for k in range(len(stack))
        ]
    )
    seg = number_by_depth(s.segments, s.depth)
    rc = layers.range_class(s.depth)
    conf = np.ones_like(rc)
    return Result(
        enlarge(rc, f, stack.shape),
        enlarge(conf, f, stack.shape),
        enlarge(seg, f, stack.shape),
        fuse(frames, layers, s.depth, warps, None),
        describe_objects(seg, rc, conf, conf * 0.03, f, geometry),
        geometry,
        settings,
        chain.reference,
        stack.source,
        list(stack.names),
        "given" if geometry.metric else "assumed",
        [
            Stage("Range classes", "classes", cl.astype("f4")),
            Stage("Merged segments", "segments", sg.astype("i4")),
        ],
        ev.focus_curves,
        warps,
        stack.warnings + chain.warnings,
    )
