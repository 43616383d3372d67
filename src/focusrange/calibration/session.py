"""The guided session: place the target, give its distance, repeat. It neither prints nor draws."""

from collections.abc import Iterable
from pathlib import Path
from threading import Event

from msgspec.structs import replace

from focusrange.calibration.equipment import Equipment, require_zero
from focusrange.calibration.history import now
from focusrange.calibration.model import Calibration
from focusrange.calibration.point import MOST_POINTS, Choices, TargetPoint, require_distance
from focusrange.calibration.report.beside import require_room
from focusrange.calibration.report.wording import describe_point
from focusrange.calibration.store import earlier_calibration, write_calibration
from focusrange.calibration.targets.advice import Advice, advise
from focusrange.calibration.targets.bench import Bench
from focusrange.errors import InputError
from focusrange.progress import Progress, silent

USUAL_POINTS = 10
OWN_FILE = "Name another file for this rig."


class Session:
    """Every change is saved at once, and a session on an existing file goes on from its points.

    One thread at a time calls its methods, which block. Any thread may read `calibration`.
    After an InputError, such as a blank target, the session is as it was.
    """

    def __init__(
        self, bench: Bench, path: Path, choices: Choices, wanted: int = USUAL_POINTS
    ) -> None:
        """It moves nothing."""
        if not 4 <= wanted <= MOST_POINTS:
            raise InputError(f"A session takes 4 to {MOST_POINTS} points, not {wanted}.")
        self.bench, self.path, self.wanted = bench, path, wanted
        equipment = Equipment.of_rig(bench.rig)
        earlier = earlier_calibration(path) or Calibration(equipment=equipment)
        earlier.equipment.require_same(equipment, "the rig", OWN_FILE)
        require_room(path)
        self._require_zero(earlier)
        choices = earlier.choices.updated(choices).with_lens(equipment.lens)
        self.calibration = replace(earlier, choices=choices).with_points(earlier.points)

    def advice(self) -> Advice:
        """On the simulator, its distance is always known."""
        advice = advise(self.calibration, self.bench.sweep, self.wanted)
        if advice.position is not None and self.bench.rig.simulator:
            distance_mm = self.bench.simulated_distance(advice.position)
            return Advice(advice.text, advice.position, distance_mm)
        return advice

    def take(
        self,
        distance_mm: float,
        redo: int | None = None,
        progress: Progress = silent,
        cancel: Event | None = None,
    ) -> int | None:
        """Sweep the target, and add its point or put it in the place of the point `redo`.

        Returns the point's index, or None if cancelled.
        """
        calibration, points = self.calibration, list(self.calibration.points)
        index = len(points) if redo is None else self._existing(redo)
        self._require_zero(calibration)
        taken = self.bench.measure(distance_mm, calibration.choices.square_mm, progress, cancel)
        if taken is None:
            return None
        point, equipment = taken
        calibration.equipment.require_same(equipment, "the rig", OWN_FILE)
        if calibration.fit:
            calibration.check_growth(
                point.growth, point.sweep.first, point.sweep.last, "this sweep"
            )
        if not points:
            calibration = replace(calibration, zero_id=self.bench.rig.zero_id, zeros=(), checks=())
        points[index : index + 1] = [point.shifted(-calibration.zero_at().shift)]
        self._keep(replace(calibration, equipment=equipment), points)
        return index

    def point(self, index: int) -> TargetPoint:
        return self.calibration.points[self._existing(index)]

    def retype(self, index: int, distance_mm: float) -> None:
        """Correct a point's distance, with no new sweep."""
        points = list(self.calibration.points)
        points[index] = replace(self.point(index), distance_mm=require_distance(distance_mm))
        self._keep(self.calibration, points)

    def drop(self, index: int) -> None:
        points = list(self.calibration.points)
        del points[self._existing(index)]
        self._keep(self.calibration, points)

    def describe(self, index: int) -> str:
        """How good a point is, in a line. It changes as other points come."""
        return describe_point(self.calibration, index)

    def finish(self) -> Calibration:
        """Write the report and the table beside the file. Raises InputError without a fit."""
        from focusrange.calibration.report.writing import publish

        self.calibration = publish(self.calibration, self.path)
        return self.calibration

    def _keep(self, calibration: Calibration, points: Iterable[TargetPoint]) -> None:
        calibration = calibration.with_points(points)
        write_calibration(calibration, self.path)
        self.calibration = calibration

    def _existing(self, index: int) -> int:
        if not 0 <= index < len(self.calibration.points):
            raise InputError(f"There is no point {index + 1}. Choose one from the list.")
        return index

    def _require_zero(self, calibration: Calibration) -> None:
        rig = self.bench.rig
        if calibration.fit:
            calibration.check_rig(rig)
        require_zero(rig, "Home it, or move it to a mark and set its zero there.")
        if calibration.points and not calibration.zero_for(rig.zero_id, now()):
            raise InputError(
                f"The drive's zero has been set anew since the points of {self.path} were taken, "
                "and they are too few to restore it. Begin again in another file."
            )
