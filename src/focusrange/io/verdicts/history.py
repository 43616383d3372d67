"""All the revisions of a verdict, as the files of a folder's `verdicts/`.

A revision is only ever added. Each names those that it replaces, and a folder's manifest lists
them all, so one that has gone or was edited is known by its number from then on.
"""

import csv
import dataclasses
import getpass
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from focusrange import __version__
from focusrange.errors import InputError
from focusrange.io.output_folder import written_files
from focusrange.io.verdicts import checksums
from focusrange.io.verdicts.changes import change_between, is_recipe_edited
from focusrange.io.verdicts.revision import (
    FORMAT_VERSION,
    NUMBER_DIGITS,
    REPORT_NUMBER,
    RecordedReading,
    Revision,
    VerdictRecord,
    verdict_of,
)
from focusrange.io.versioned import json_bytes, read_versioned
from focusrange.processing.result import Result

if TYPE_CHECKING:
    from focusrange.processing.inspection.recipe import Recipe

FOLDER = "verdicts"
LONGEST_NUMBER = 40  # it shares each page's foot
_FILE = re.compile(rf"{FOLDER}/(\d*-[0-9A-F]{{{NUMBER_DIGITS}}})\.json")


@dataclass(frozen=True)
class History:
    revisions: tuple[Revision, ...] = ()
    """The oldest first."""
    lost: frozenset[str] = frozenset()
    """The numbers of those that are missing, or no longer match their checksum."""

    @classmethod
    def of(cls, revisions: Iterable[Revision], named: Iterable[str] = ()) -> "History":
        """`named` are numbers that ought to be among them."""
        found = {one.number: one for one in revisions}
        named = {*named, *(number for one in found.values() for number in one.record.replaces)}
        in_order = sorted(found.values(), key=lambda one: (one.record.revision, one.record.time))
        return cls(tuple(in_order), frozenset(named - found.keys()))

    def __bool__(self) -> bool:
        return bool(self.revisions or self.lost)

    def __or__(self, other: "History") -> "History":
        return History.of([*self.revisions, *other.revisions], self.lost | other.lost)

    @property
    def latest(self) -> Revision | None:
        return self.revisions[-1] if self.revisions else None

    def of_sample(self, sample: str) -> "History":
        """Within those of a batch. A lost one that no other names may have been any part's."""
        own, wanted = [], self.lost - self._replaced
        for one in reversed(self.revisions):
            if one.record.sample == sample or one.number in wanted:
                own.append(one)
                wanted |= {*one.record.replaces}
        return History.of(own, wanted)

    @property
    def _replaced(self) -> set[str]:
        return {number for one in self.revisions for number in one.record.replaces}

    def with_verdict(
        self, result: Result, data: checksums.Checksums, judged_by: str = ""
    ) -> "History":
        """With a new revision for the result's inspection, unless the latest says the same."""
        earlier = [one.record for one in self.revisions]
        record = _record_of(result, data)
        if earlier and record.refusal and record.refusal == earlier[-1].refusal:
            # A result keeps only why it was refused, and the record by which recipe.
            kept = {
                key: getattr(earlier[-1], key) for key in ("recipe", "recipe_files", "readings")
            }
            record = replace(record, **kept)
        if earlier and not record.report_number:
            record = replace(record, report_number=earlier[-1].report_number)
        heads = sorted(({one.number for one in self.revisions} | self.lost) - self._replaced)
        change = change_between(earlier[-1], record) if earlier else ""
        if self.latest and not change and heads == [self.latest.number]:
            return self
        record = replace(
            record,
            revision=1 + max([len(earlier) + len(self.lost), *(one.revision for one in earlier)]),
            replaces=tuple(heads),
            change=change or "Recorded again." * bool(self),
            recipe_edited=is_recipe_edited(earlier, record),
            judged_by=judged_by,
        )
        return History((*self.revisions, Revision.of(record)), self.lost)

    @property
    def files(self) -> dict[str, bytes]:
        return {f"{FOLDER}/{one.number}.json": one.content for one in self.revisions}

    def write(self, folder: Path, but: Iterable[str] = ()) -> None:
        """Into a folder that is being staged."""
        files = self.files
        for name in files.keys() - {*but}:
            (folder / FOLDER).mkdir(exist_ok=True)
            (folder / name).write_bytes(files[name])


def checked_number(report_number: str) -> str:
    number = report_number.strip()
    if len(number) > LONGEST_NUMBER or not number.isprintable():
        raise InputError(f"A report's number is one line of up to {LONGEST_NUMBER} characters.")
    return number


def numbered(result: Result, report_number: str) -> Result:
    """With the lab's own number for its report, which its next record takes."""
    return dataclasses.replace(result, notes=result.notes | {REPORT_NUMBER: report_number})


def read_history(folder: Path) -> History:
    there = [f"{FOLDER}/{path.name}" for path in (folder / FOLDER).glob("*.json")]
    numbers = {found[1] for n in [*there, *written_files(folder)] if (found := _FILE.fullmatch(n))}
    revisions = []
    for number in numbers:
        path = folder / FOLDER / f"{number}.json"
        if path.is_file() and checksums.of_file(path).startswith(number[-NUMBER_DIGITS:].lower()):
            record = read_versioned(path, VerdictRecord, "verdict", FORMAT_VERSION, "Restore it.")
            revisions.append(Revision(record, path.read_bytes()))
    return History.of(revisions, numbers)


def history_from_table(table: Path, known: VerdictRecord) -> History:
    """Earlier releases kept a verdict only in measurements.csv. It becomes the first revision."""
    readings: tuple[RecordedReading, ...] = ()
    with suppress(OSError, ValueError, csv.Error, msgspec.ValidationError):
        rows = csv.DictReader(table.read_text("utf-8-sig").splitlines(keepends=True))
        numbers = "value", "plus_minus", "low", "high"
        cells = [row | {key: row.get(key) or None for key in numbers} for row in rows]
        readings = msgspec.convert(cells, tuple[RecordedReading, ...], strict=False)
    verdicts = {one.verdict for one in readings if (one.low, one.high) != (None, None)}
    worst = next((one for one in ("fail", "unsure", "pass") if one in verdicts), "")
    record = replace(known, readings=readings, verdict=known.verdict or worst)
    return History((Revision.of(record),)) if record.verdict else History()


def _record_of(result: Result, data: checksums.Checksums) -> VerdictRecord:
    inspection = result.inspection
    record = VerdictRecord(
        report_number=result.notes.get(REPORT_NUMBER, ""),
        time=datetime.now().astimezone().isoformat(timespec="seconds"),
        operator=result.notes.get("operator", ""),
        account=_account(),
        software=f"focusrange {__version__}",
        sample=inspection.sample if inspection else result.notes.get("sample", ""),
        processed=result.created,
        verdict=verdict_of(inspection),
        refusal=inspection.refusal if inspection else "",
        recipe=_tables(inspection.recipe) if inspection else {},
        recipe_files=dict(inspection.recipe.read_from if inspection else ()),
        readings=tuple(map(RecordedReading.of, inspection.readings if inspection else ())),
        calibration=result.calibration,
        data=data,
        nominals=checksums.by_name(inspection.recipe.files if inspection else ()),
    )
    # As it will be read back, so that it compares with those that were.
    return msgspec.json.decode(json_bytes(record, lambda n: n.tolist()), type=VerdictRecord)


def _tables(recipe: "Recipe") -> dict[str, Any]:
    tables = msgspec.to_builtins(recipe, enc_hook=lambda number: number.tolist())
    return {key: value for key, value in tables.items() if value is not None and key != "read_from"}


def _account() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError, ImportError):  # a container's user may have no name
        return ""
