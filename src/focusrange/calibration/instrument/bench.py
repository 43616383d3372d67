"""A rig that sweeps standards. On the simulator, it also puts them in place.

Each standard has its own thickness, so the rig's sweep gives only a length and a step. The sweep
lies around wherever the focus stands, and follows the standard from there by a few depths of
field. It never searches farther, since that could run the objective into a thick standard.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

import numpy as np

from focusrange.calibration.equipment import Equipment
from focusrange.calibration.history import now
from focusrange.calibration.instrument.findings import Standard
from focusrange.calibration.instrument.listing import Certificate
from focusrange.calibration.instrument.measuring import SweptStandard
from focusrange.errors import InputError
from focusrange.processing.geometry import Geometry
from focusrange.processing.settings import Direction
from focusrange.processing.stack import Stack
from focusrange.progress import Progress, silent
from focusrange.rig.capture.detail import detail, sharpest_positions
from focusrange.rig.capture.sweep import sweep_in_memory
from focusrange.rig.plan import FRAMES_PER_DEPTH_OF_FIELD, MOST_FRAMES, even_positions
from focusrange.rig.rig import Rig

REACH = 4.0, 8.0  # depths of field on either side of a standard: the fewest and the most
SLACK = 0.4  # of the reach. A sweep that falls so much short on one side still serves
MOST_SWEEPS = 3
BLOCKS = 8
STRAY = 0.1  # of the blocks, at either end


class StandardsBench:
    def __init__(
        self,
        rig: Rig,
        start: float | None = None,
        stop: float | None = None,
        frames: int | None = None,
        direction: Direction | None = None,
    ) -> None:
        """What is not given of the sweep comes from the rig file. It moves nothing."""
        rig.settings.require_objective()
        rig.require_movable()
        self.rig = rig
        self._shape: tuple[int, int] | None = None
        self._mm_per_unit, self._near_first = _travel(rig, direction)
        depth = (rig.lens.depth_of_field_mm or 0) / self._mm_per_unit
        fewest, most = (count * depth for count in REACH) if depth else (0, math.inf)
        if depth and rig.settings.lacks_sweep(start, stop):  # its scans find their own ends
            frames = frames or round(2 * REACH[0] * FRAMES_PER_DEPTH_OF_FIELD) + 1
            usual = even_positions(-fewest, fewest, frames)
        else:
            usual = rig.settings.even_sweep(start, stop, frames, rig.lens, rig.position())
        self._step = usual[1] - usual[0]
        self._reach = min(max((usual[-1] - usual[0]) / 2, fewest), most)

    @property
    def equipment(self) -> Equipment:
        """With the picture's size, once there has been a sweep."""
        return Equipment.of_rig(self.rig, self._shape).for_any_sweep()

    def simulated_certificate(self, kind: Standard) -> Certificate | None:
        """None for a flat, and on a real rig."""
        with self._in_place(kind, placing=0) as certified:
            return certified

    def sweep(
        self,
        kind: Standard,
        certified: Certificate | None,
        progress: Progress = silent,
        cancel: Event | None = None,
    ) -> SweptStandard | None:
        """The focus returns afterwards. None if cancelled."""
        height = certified[0] / self._mm_per_unit if certified and kind == "step" else 0.0
        with self._in_place(kind):
            stack = self._sweep_around(kind, height, progress, cancel)
        if stack is None:
            return None
        self._shape = stack.shape
        return SweptStandard(kind, stack, self._geometry(stack), now(), *certified or (0.0, 0.0))

    def _sweep_around(
        self, kind: Standard, height: float, progress: Progress, cancel: Event | None
    ) -> Stack | None:
        levels = (self.rig.position(),) * 2
        for _ in range(MOST_SWEEPS):
            positions = self._positions(kind, levels, height)
            if (stack := sweep_in_memory(self.rig, positions, progress, cancel)) is None:
                return None
            details = [detail(stack.read(index), BLOCKS) for index in range(len(stack))]
            sharp = sharpest_positions(positions, details)
            if np.isnan(sharp).mean() > 1 - STRAY:
                break
            levels = tuple(np.nanquantile(sharp, [STRAY, 1 - STRAY]).tolist())
            low, high = _ends(levels, height, (1 - SLACK) * self._reach)
            if positions[0] <= low and high <= positions[-1]:
                return stack
        raise InputError(
            f"The {kind} does not come into focus between {positions[0]:g} and {positions[-1]:g} "
            f"{self.rig.drive.unit}. Focus on it first, and check that it shows texture."
        )

    def _positions(self, kind: Standard, levels: tuple[float, ...], height: float) -> list[float]:
        """Within the limits, with room below to take up the backlash."""
        rig = self.rig
        lowest, highest = rig.limits[0] + (rig.settings.focus.backlash or 0), rig.limits[1]
        low, high = _ends(levels, height, (1 - SLACK) * self._reach)
        if low < lowest or high > highest or high - low > self._step * MOST_FRAMES / 2:
            remedy = "Check its height and its unit, or put" if height else "Put"
            raise InputError(
                f"The {kind} needs a sweep from {low:.5g} to {high:.5g} {rig.drive.unit}, which is "
                f"too long or too near the focus limits. {remedy} it at another level."
            )
        low, high = _ends(levels, height, self._reach)
        low, high = max(low, lowest), min(high, highest)
        frames = math.ceil((high - low) / self._step - 1e-6) + 1
        return sorted({rig.reachable(place) for place in np.linspace(low, high, frames).tolist()})

    def _geometry(self, stack: Stack) -> Geometry:
        assert stack.positions
        depths = self._mm_per_unit * np.subtract(stack.positions, stack.positions[0])
        return Geometry(
            shape=stack.shape,
            classes=tuple(map(float, range(len(stack)))),
            axis=tuple(depths.tolist()),
            pixel_size_um=self.rig.lens.pixel_size_um,
        ).running(self._near_first)

    @contextmanager
    def _in_place(self, kind: Standard, placing: int | None = None) -> Iterator[Certificate | None]:
        if (camera := self.rig.simulator) is None:
            yield None
            return
        here = self.rig.position()
        try:
            placed = self.rig.place_standard(
                kind, (here - self._reach, here + self._reach), placing
            )
            yield (placed.size_mm, placed.plus_minus_mm or 0.0) if placed.size_mm else None
        finally:
            camera.show(None)


def _ends(levels: tuple[float, ...], height: float, margin: float) -> tuple[float, float]:
    """Of a sweep past the levels that were seen. A step's other level may lie on either side."""
    low, high = levels
    margin += max(height - (high - low), 0)
    return low - margin, high + margin


def _travel(rig: Rig, direction: Direction | None) -> tuple[float, bool]:
    """The nominal mm for a unit of position, and whether the focus then moves away."""
    mm_per_unit, near_first = rig.travel
    if not mm_per_unit:
        raise InputError(
            "Standards are for a stage or a rail whose travel is known. If this is one, set "
            "moves_optic = true in [focus]. A lens that refocuses is calibrated on targets."
        )
    given = None if direction is None else direction == "near-to-far"
    if near_first is None and given is None:
        raise InputError(
            "A flat cannot tell which way the focus moves. Set direction in the rig file's [focus]."
        )
    if None not in (near_first, given) and near_first != given:
        raise InputError(f"The rig contradicts the direction {direction}. Leave that out.")
    return mm_per_unit, bool(near_first or given)
