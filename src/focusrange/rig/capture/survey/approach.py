"""The coarse pass. It starts clear of the sample, and stops once the pictures show no more to come.

While all is blurred it takes long strides. It ends when every block has been sharp and none is
getting sharper. A patch that never was may be a hole, and is looked into a little further.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import Event

import cv2
import numpy as np

from focusrange.errors import InputError, PositionLost
from focusrange.rig.capture.frame_count import suggest_frames
from focusrange.rig.capture.survey.meter import BLUR_PX, Meter
from focusrange.rig.capture.survey.peaks import TRACE, FocusCurves, solid, without_lone_rims
from focusrange.rig.capture.survey.texture import BLOCK
from focusrange.rig.plan import FRAMES_PER_DEPTH_OF_FIELD
from focusrange.rig.rig import Rig
from focusrange.rig.settings import RigSettings

LENS_DRIVES = "optotune", "birger", "genicam", "simulator"

# These are in depths of field.
STRIDES = 2.0, 2.0, 2.0, 3.0, 6.0, 12.0
"""By the finest octave that shows anything. The last is for a blank picture."""
DEEPEST_PROBE = 15.0
FOLLOWED = 9.0  # how far a sign that is not sure is followed
CLOSE = 0.6  # a surface that is so near to a look shows its finest detail there

MOST_CHECKS = 8  # further looks at the ends
RISING = 1.3  # times the contrast at the look before
FEWEST_SHARP = 4  # blocks
WIDE = 0.1  # of the picture: so much is a surface even without the finest detail

NO_DIRECTION = (
    "The sweep lacks its ends, and the rig file does not say which way the sample lies. "
    "Give both ends, or set direction in [focus]."
)


@dataclass(frozen=True)
class Sighting:
    """What a coarse pass saw of a part."""

    ends: tuple[float, float]
    """The lowest and the highest position at which some of it is sharp."""
    light: np.ndarray
    brightest: np.ndarray
    gains: np.ndarray
    """Of each block that came into focus, where it did so. The last is (patterns, blocks)."""


def require_surveyable(settings: RigSettings) -> None:
    """Only with its direction and its depth of field can a stage approach a sample safely."""
    lens = settings.fitted_lens
    if _refocuses(settings):
        return
    if not (settings.travel[0] and lens.aperture):
        raise InputError(
            "The sweep lacks its ends. Give both, or set start and stop in [sweep]. To find them, "
            "a stage needs moves_optic and numerical_aperture."
        )
    if settings.travel[1] is None and settings.focus.kind != "micromanager":
        raise InputError(NO_DIRECTION)


class Approach:
    """Use it within `rig.keeping_lighting()`."""

    def __init__(self, rig: Rig, patterns: Sequence[str | None], cancel: Event) -> None:
        rig.require_movable()
        self._rig, self._patterns, self._cancel = rig, patterns, cancel
        (mm_per_unit, farther), (low, high) = rig.travel, rig.limits
        if mm_per_unit and farther is None:
            raise InputError(NO_DIRECTION)
        self.toward = -1 if farther is False else 1
        """The sign of a move toward the sample."""
        self.meter, self.range = Meter(rig), (min(low + rig.backlash, high), high)
        self.meter.require_light()
        if mm_per_unit:
            self.depth_of_field = (rig.lens.depth_of_field_mm or 0) / mm_per_unit
        else:
            frames = suggest_frames(rig, low, high, cancel=cancel) or 2
            self.depth_of_field = FRAMES_PER_DEPTH_OF_FIELD * (high - low) / (frames - 1)
        self.depth_of_field = max(self.depth_of_field, 2 * rig.drive.resolution)

    @property
    def clear(self) -> float:
        """The position that is farthest from the sample."""
        return self.range[self.toward < 0]

    def within_range(self, position: float) -> float:
        return self._rig.reachable(float(np.clip(position, *self.range)))

    def retract(self, position: float | None = None) -> None:
        self._rig.move_to(
            self.within_range(self.clear if position is None else position), self._cancel
        )

    def sight(
        self, report: Callable[[], None], start: float | None = None, floor: float | None = None
    ) -> Sighting | None:
        """None if nothing came into focus, or if it was cancelled.

        A `start` saves the way from the limit, unless something may stand above it. Past `floor`
        it goes on only while the pictures show something coming.
        """
        position = last_sign = self.within_range(self.clear if start is None else start)
        seen = FocusCurves()
        while self._look(position, seen):
            report()
            maybe_more, surely_more = _more_to_come(seen)
            if surely_more:
                last_sign = position
            past = abs(position - last_sign) / self.depth_of_field
            if found := self._has_surface(seen):
                probe = _probe_depth(seen.sharp)
                enough = max(probe + STRIDES[0], FOLLOWED) if maybe_more else probe
                done = past > enough - 0.5
            else:
                done = floor is not None and self.toward * (position - floor) >= 0
            stride = STRIDES[0] if found else _stride(seen.contrasts[-1])
            following = self.within_range(position + self.toward * stride * self.depth_of_field)
            if (done and not surely_more) or following == position:
                break
            position = following
        else:
            return None
        from_the_limit = seen.positions[0] == self.within_range(self.clear)
        if not from_the_limit and _may_hide_more(seen):
            return self.sight(report, None, floor)
        return (
            self._confirmed(seen) if len(seen.positions) > 2 and self._has_surface(seen) else None
        )

    def _look(self, position: float, seen: FocusCurves) -> bool:
        """False if it was cancelled."""
        rig, was_referenced = self._rig, self._rig.referenced
        rig.move_to(position, self._cancel)
        if self._cancel.is_set():
            return False
        if was_referenced and not rig.referenced:
            raise PositionLost("The drive lost its position during the survey. Home it.")
        readings = [self.meter.look(self._patterns[0])]
        near = readings[0].contrast[:2].any()  # farther off, the other lights add nothing
        readings += [self.meter.look(one) if near else readings[0] for one in self._patterns[1:]]
        seen.add(position, readings)
        return True

    def _has_surface(self, seen: FocusCurves) -> bool:
        fine = seen.sharp & seen.was_fine & ~seen.rims(self.depth_of_field)
        return bool(fine.sum() > FEWEST_SHARP or seen.in_patches(seen.sharp).mean() > WIDE)

    def _confirmed(self, seen: FocusCurves) -> Sighting | None:
        """A top or a bottom that lay between two looks gets a look of its own."""
        depth = self.depth_of_field
        for checks_left in reversed(range(MOST_CHECKS + 1)):
            peaks, crisp, rims = seen.peaks(), seen.crisp(), seen.rims(depth)
            if not crisp.any():
                return None
            crisp, sharp = (
                without_lone_rims(mask, peaks / depth, rims) for mask in (crisp, seen.sharp)
            )
            ends = float(peaks[crisp].min()), float(peaks[crisp].max())
            beyond = peaks[sharp & ((peaks < ends[0]) | (peaks > ends[1]))]
            unseen = np.append(
                _farther_than(CLOSE * depth, beyond, seen.positions),
                # After a long stride, an end is only a guess.
                _farther_than(STRIDES[0] / 2 * depth, np.array(ends), seen.positions),
            )
            if not (unseen.size and checks_left):
                break
            farthest = unseen[abs(unseen - sum(ends) / 2).argmax()]
            if not self._look(self.within_range(farthest), seen):
                return None
        return Sighting(ends, seen.light[crisp], seen.brightest[crisp], seen.gains[:, crisp])


def _more_to_come(seen: FocusCurves) -> tuple[bool, bool]:
    """Whether some blocks are sharper than ever or, having never been, are less blurred. And
    whether that is surely a surface, and not the rim of a bright thing's blur."""
    if len(seen.contrasts) < 2:
        return True, True
    record = seen.sharp & (seen.best == len(seen.positions) - 1)
    rising = (seen.contrasts[-1] > RISING * seen.contrasts[-2] + TRACE)[:4].any(0)
    # What borders on a sharp place only sees that place's blur spread.
    rising &= ~cv2.dilate(seen.sharp.view(np.uint8), None).view(bool)
    sure = solid(record | rising) | (record & seen.crisp())
    return bool((record | rising).any()), bool(sure.any())


def _may_hide_more(seen: FocusCurves) -> bool:
    """Whether something may stand above where the pass began."""
    return bool(solid(~seen.sharp).any() or (seen.sharp & (seen.best == 0)).any())


def _farther_than(gap: float, places: np.ndarray, positions: Sequence[float]) -> np.ndarray:
    """Those of `places` that lie so far from every one of `positions`."""
    return places[abs(np.subtract.outer(places, positions)).min(1) > gap]


def _refocuses(settings: RigSettings) -> bool:
    """Whether the drive turns a lens's own focus, and so can touch nothing."""
    return settings.focus.kind in LENS_DRIVES and not settings.travel[0]


def _probe_depth(sharp: np.ndarray) -> float:
    """In depths of field: until the rim's blur fills the widest patch that was never sharp."""
    if sharp.all():
        return 0.0
    blocks = cv2.distanceTransform((~sharp).view(np.uint8), cv2.DIST_C, 3).max()
    return min((float(blocks) - 0.4) * BLOCK / BLUR_PX, DEEPEST_PROBE)


def _stride(contrast: np.ndarray) -> float:
    shown = [*((contrast > TRACE / 4).sum((1, 2)) > 0), True]
    return STRIDES[shown.index(True)]
