"""One revision of a part's verdict. Its number ends in the start of its file's own checksum."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from focusrange.io.verdicts.checksums import Checksums
from focusrange.io.versioned import json_bytes
from focusrange.processing.result import CalibrationUsed

if TYPE_CHECKING:
    from focusrange.processing.inspection.readings import Inspection, Reading

FORMAT_VERSION = 1
NUMBER_DIGITS = 10
WRONG_PART = "wrong part"
REPORT_NUMBER = "report number"  # the note that holds the lab's own


class RecordedReading(msgspec.Struct, frozen=True):
    """A row of measurements.csv, to its seven digits."""

    name: str
    value: float | None
    plus_minus: float | None
    unit: str
    low: float | None
    high: float | None
    verdict: Literal["pass", "fail", "unsure", ""]
    note: str = ""
    upper_bound: bool = False

    @classmethod
    def of(cls, reading: "Reading") -> "RecordedReading":
        limits = reading.mark.limits or (math.nan, math.nan)
        value, plus_minus, low, high = (
            float(f"{number:.7g}") if math.isfinite(number) else None
            for number in (reading.value, reading.plus_minus, *limits)
        )
        judged = reading.verdict, reading.note, bool(reading.upper_bound)
        return cls(reading.name, value, plus_minus, reading.unit, low, high, *judged)


class VerdictRecord(msgspec.Struct, frozen=True, kw_only=True):
    """docs/formats.md lists its keys."""

    format_version: int = FORMAT_VERSION
    revision: int = 1
    replaces: tuple[str, ...] = ()
    report_number: str = ""
    change: str = ""
    time: str = ""
    operator: str = ""
    judged_by: str = ""
    account: str = ""
    software: str = ""
    sample: str = ""
    processed: str = ""
    verdict: str = ""
    refusal: str = ""
    recipe: dict[str, Any] = {}
    recipe_files: Checksums = {}
    recipe_edited: bool = False
    readings: tuple[RecordedReading, ...] = ()
    calibration: CalibrationUsed | None = None
    data: Checksums = {}
    nominals: Checksums = {}

    @property
    def author(self) -> str:
        return self.judged_by or (self.account and f"account {self.account}")


@dataclass(frozen=True)
class Revision:
    record: VerdictRecord
    content: bytes
    """Its file, which is copied but never written anew."""

    @classmethod
    def of(cls, record: VerdictRecord) -> "Revision":
        return cls(record, json_bytes(record))

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @property
    def number(self) -> str:
        return number_of(self.record.time, self.sha256)


def number_of(time: str, sha256: str) -> str:
    """Unique with no counter, which two benches could not share."""
    return f"{time[:10].replace('-', '')}-{sha256[:NUMBER_DIGITS].upper()}"


def verdict_of(inspection: "Inspection | None") -> str:
    return "" if inspection is None else WRONG_PART if inspection.refusal else inspection.verdict
