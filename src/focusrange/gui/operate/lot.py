"""The parts of one lot so far, as their records have them. It outlasts a restart."""

import json
import math
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from focusrange.errors import InputError
from focusrange.gui.widgets.memory import recall, remember
from focusrange.io.reports.record_blocks import history_warnings
from focusrange.io.verdicts.history import read_history
from focusrange.io.verdicts.revision import WRONG_PART, VerdictRecord
from focusrange.processing.inspection.readings import Reading
from focusrange.processing.inspection.recipe import AnyMark

NO_RECORD = "no record"


@dataclass(frozen=True)
class ScannedPart:
    record: VerdictRecord
    remark: str = ""
    """What has happened to its verdict since the scan."""

    @classmethod
    def of(cls, folder: Path) -> "ScannedPart":
        """One whose result has gone stays in the lot, so that its count does not improve."""
        with suppress(InputError, OSError):
            history = read_history(folder)
            if history.latest:
                record = history.latest.record
                return cls(record, " ".join(history_warnings(history, record.verdict)))
        return cls(VerdictRecord(sample=folder.parent.name, verdict=NO_RECORD))

    def reading(self, mark: AnyMark) -> Reading | None:
        """As far as a table and a chart need it."""
        for one in self.record.readings:
            if one.name == mark.name and one.value is not None:
                plus_minus = math.nan if one.plus_minus is None else one.plus_minus
                return Reading(
                    mark, one.unit, one.value, plus_minus, one.verdict, upper_bound=one.upper_bound
                )
        return None


@dataclass(frozen=True)
class Lot:
    recipe: Path
    name: str

    def parts(self) -> list[ScannedPart]:
        """In the order of their scans. It reads files."""
        return [ScannedPart.of(Path(folder)) for folder in self._folders()]

    def add(self, folder: Path) -> None:
        """One that is there already keeps its place."""
        remember(self._key, json.dumps([*dict.fromkeys([*self._folders(), str(folder.resolve())])]))

    @property
    def _key(self) -> str:
        """In hexadecimal, since Qt's keys drop slashes and, on Windows, case."""
        return f"lots/{self.recipe}/{self.name.encode().hex() or 'unnamed'}"

    def _folders(self) -> list[str]:
        with suppress(ValueError, TypeError):  # there is none, or someone has edited the file
            return [*map(str, json.loads(recall(self._key)))]
        return []


def lot_tally(parts: list[ScannedPart]) -> str:
    """Every scan counts, so that scanning a part again does not hide its failure."""
    counts = Counter(part.record.verdict for part in parts)
    order = "pass", "fail", "unsure", WRONG_PART, NO_RECORD
    words = ", ".join(f"{counts[verdict]} {verdict}" for verdict in order if counts[verdict])
    return f"{len(parts)} scan{'s' * (len(parts) != 1)}: {words}" if parts else "No part so far"
