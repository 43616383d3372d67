"""One press for an area: each tile's own heights, and exposures that suit them all."""

from collections.abc import Callable, Sequence
from functools import partial
from threading import Event

import numpy as np

from focusrange.errors import InputError
from focusrange.progress import Progress
from focusrange.rig.area import AreaManifest
from focusrange.rig.capture.survey.approach import DEEPEST_PROBE, Approach, Sighting
from focusrange.rig.capture.survey.choices import (
    NOTHING,
    lightings_for,
    patterns_of,
    positions_over,
)
from focusrange.rig.lighting import Lighting
from focusrange.rig.rig import Rig
from focusrange.rig.stages.stage import Stage


def survey_area(
    rig: Rig,
    corners: tuple[float, float, float, float],
    lightings: Sequence[Lighting],
    frames: int | None,
    lay: Callable[[list[float]], AreaManifest],
    progress: Progress,
    cancel: Event,
) -> AreaManifest:
    """`lay` gives the tiles, by a trial sweep in the middle. Corners often lie off the sample."""
    stage = rig.require_stage()
    stage.require_movable()
    with rig.keeping_lighting():
        approach = Approach(rig, patterns_of(lightings), cancel)
        approach.retract()
        stage.move_to(sum(corners[::2]) / 2, sum(corners[1::2]) / 2, cancel)
        middle = approach.sight(partial(progress, "Finding the part", 0, 0))
        if cancel.is_set():
            return lay(positions_over(approach, (approach.clear, approach.clear)))
        if middle is None:
            approach.retract()
            raise InputError(NOTHING.replace("the limits", "the limits in the middle of the area"))
        top = middle.ends[approach.toward < 0]
        approach.retract(top)
        rig.illuminate(*lightings_for([middle], lightings, approach.meter)[:1])
        manifest = lay(positions_over(approach, middle.ends))
        _survey_tiles(approach, stage, manifest, middle, frames, progress, cancel)
    manifest.exposure_ms = rig.camera.exposure_ms
    return manifest


def _survey_tiles(
    approach: Approach,
    stage: Stage,
    manifest: AreaManifest,
    middle: Sighting,
    frames: int | None,
    progress: Progress,
    cancel: Event,
) -> None:
    """Give the manifest its lightings, and each tile its sweep.

    The stage moves only with the focus above all that has been seen. Over a tile that shows
    nothing, the focus goes hardly deeper than the rest lies.
    """
    sightings, ends = [middle], []
    room = approach.toward * DEEPEST_PROBE * approach.depth_of_field

    def heights() -> list[float]:
        """The ends of all that has been seen, from the top down."""
        return sorted(np.ravel([seen.ends for seen in sightings]).tolist())[:: approach.toward]

    for number, tile in enumerate(manifest.tiles):
        above = heights()[0] - room
        approach.retract(above)
        stage.move_to(tile.x, tile.y, cancel)
        report = partial(progress, "Finding the heights", number, len(manifest.tiles))
        seen = approach.sight(report, above, floor=heights()[-1] + room / 3)
        if cancel.is_set():
            return
        sightings += [seen] if seen else []
        ends.append(seen.ends if seen else (heights()[0], heights()[0]))
    for tile, own in zip(manifest.tiles, ends, strict=True):
        positions = positions_over(approach, own, frames)
        tile.sweep = positions[0], positions[-1], len(positions)
    manifest.clear_at = approach.within_range(heights()[0] - room)
    manifest.lightings = lightings_for(sightings, manifest.lightings, approach.meter)
    approach.retract(manifest.clear_at)
