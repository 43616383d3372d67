"""Targets from stored stacks, listed in a CSV file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from focusrange.calibration.equipment import Equipment, require_scan_zero
from focusrange.calibration.history import same_zero
from focusrange.calibration.model import Calibration
from focusrange.calibration.point import MOST_POINTS, Choices, TargetPoint, require_distance
from focusrange.calibration.targets.target import measure_target
from focusrange.errors import InputError
from focusrange.io.tables import read_table
from focusrange.processing.stack import Stack
from focusrange.progress import Progress
from focusrange.rig.scan import Scan

Opener = Callable[[Path], tuple[Stack, Scan | None]]


@dataclass(frozen=True)
class StoredTarget:
    row: str
    """The file and the line, for messages."""
    name: str
    distance_mm: float
    stack: Stack
    scan: Scan | None

    @property
    def zero_id(self) -> str | None:
        return self.scan.manifest.zero_id if self.scan else None

    def measure(self, find_board: bool = False) -> TargetPoint:
        with _blaming(f"{self.row} ({self.name})"):
            point = measure_target(self.stack, self.distance_mm, find_board)
        return replace(point, source=self.name)


def open_targets(path: Path, open_stack: Opener) -> list[StoredTarget]:
    """Every stack is opened, but no frame is read."""
    table = read_table(path, ["stack", "distance_mm"])
    cells, distances = table.cells["stack"], table.lengths_mm("distance_mm")
    if not 0 < len(cells) <= MOST_POINTS:
        raise InputError(f"{path} lists {len(cells)} targets. List 4 to {MOST_POINTS}, one a row.")
    targets: list[StoredTarget] = []
    lines: dict[Path, tuple[int, float]] = {}
    for cell, distance_mm in zip(cells, distances, strict=True):
        row = f"{path}, line {cell.line}"
        place = path.parent / cell.text.replace("\\", "/")  # as typed on Windows
        with _blaming(row):
            first = lines.setdefault(place.resolve(), (cell.line, distance_mm))
            if first[1] != distance_mm:
                raise InputError(f"{cell.text} has another distance on line {first[0]}. Keep one.")
            if first[0] == cell.line:
                stack, scan = open_stack(place)
                targets.append(
                    StoredTarget(row, cell.text, require_distance(distance_mm), stack, scan)
                )
    return targets


def calibrate_from(
    targets: list[StoredTarget], choices: Choices, progress: Progress
) -> Calibration:
    first = targets[0]
    equipment = Equipment.of_stack(first.stack, first.scan)
    for target in targets:
        with _blaming(target.row):
            theirs = Equipment.of_stack(target.stack, target.scan)
            equipment.require_same(theirs, target.name, f"Take every target like {first.name}.")
            require_scan_zero(target.scan)
            if not same_zero(target.zero_id, first.zero_id):
                raise InputError(
                    f"{target.name} counts from another zero of the drive than {first.name}. "
                    "Take every target without setting the zero anew."
                )
    if not (choices.focal_length_mm or choices.optics == "lens"):
        choices = Choices(pixel_size_um=first.stack.pixel_size_um).updated(choices)
    points: list[TargetPoint] = []
    for target in targets:
        progress("Measuring targets", len(points), len(targets))
        points.append(target.measure(bool(choices.square_mm)))
    progress("Measuring targets", len(points), len(targets))
    empty = Calibration(
        equipment=equipment, choices=choices.with_lens(equipment.lens), zero_id=first.zero_id
    )
    return empty.with_points(points)


@contextmanager
def _blaming(row: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{row}: {error}") from None
    except UnicodeEncodeError:
        raise InputError(f"{row}: this locale cannot spell the name. Use a UTF-8 locale.") from None
