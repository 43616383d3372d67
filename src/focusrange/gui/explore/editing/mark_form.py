"""The selected mark's name, limits and options."""

import math
from collections.abc import Callable
from functools import partial
from itertools import zip_longest
from typing import Any

import msgspec
from PyQt5.QtWidgets import QLineEdit

from focusrange.errors import InputError
from focusrange.gui.explore.editing.edits import revised
from focusrange.gui.explore.editing.workbench import Workbench
from focusrange.gui.widgets.choices import Choice
from focusrange.gui.widgets.number import Number
from focusrange.gui.widgets.parts import (
    STRETCH,
    FormSection,
    button,
    label,
    refusing,
    row,
    say,
    set_role,
)
from focusrange.io.reports.numbers import budget_text
from focusrange.processing.inspection.recipe import DATUM_LETTERS, FACES

CHOICES = {
    "parameter": ("Gives", "Which figure this mark reads"),
    "feature": ("Feature", "Whether it is of the hole or of the boss"),
    "form": ("Form", "The shape that is taken out first"),
    "snap": ("Snap", "The ends that move along the line onto the nearest wall"),
}
LENGTHS = {
    "height_mm": ("From height", "A pit or a bump counts from this height on", "Half its height"),
    "width_mm": ("From width", "Narrower pits, bumps or gaps do not count", "Any"),
    "s_filter_mm": ("S-filter", "Detail finer than this wavelength is smoothed away", "None"),
    "l_filter_mm": ("L-filter", "Waviness longer than this wavelength is taken out", "None"),
    "depth_mm": ("Cut", "How far Rmr's cut lies below the highest peak", "Its depth"),
    "x_mm": ("True X", "The drawing's position, in the datums' axes", "X"),
    "y_mm": ("True Y", "The drawing's position, in the datums' axes", "Y"),
    "edge_mm": ("Skip edges", "What lies within this of the nominal's walls is left out", "None"),
}
UNNAMED = {"feature": "What fills the box", "snap": "Neither end"}
MOST_DATUMS = 3
UNSET = {"limits": None, "target": None}
NOTICED_SHARE = 0.005


class MarkForm(FormSection):
    def __init__(self, bench: Workbench, save_profile: Callable[[], object]) -> None:
        super().__init__("")
        self._bench = bench
        self._shown: object = None
        self._per_unit = 1.0
        """What the limits' fields show for one of the reading's own unit."""
        self.name = QLineEdit(toolTip="As the report and the tables call it")
        self.name.editingFinished.connect(refusing(self._rename))
        self.low = Number("The lower limit", "The lowest value that passes", blank="lowest")
        self.high = Number("The upper limit", "The highest value that passes", blank="highest")
        self._lines = {
            "name": self.add("Name", self.name),
            "limits": self.add("Limits", self.low, self.high),
        }
        self._lines["limits"].layout().setStretch(2, 1)
        for end in (self.low, self.high):
            end.changed.connect(refusing(self._limit))
        self.choices = {key: Choice(tip) for key, (_, tip) in CHOICES.items()}
        for key, choice in self.choices.items():
            self._lines[key] = self.add(CHOICES[key][0], choice)
            choice.activated.connect(refusing(partial(self._choose, key)))
        self.lengths = {
            key: Number(name, tip, unit="mm", blank=blank)
            for key, (name, tip, blank) in LENGTHS.items()
        }
        for key, field in self.lengths.items():
            self._lines[key] = self.add(LENGTHS[key][0], field)
            field.changed.connect(refusing(partial(self._set_length, key)))
        self.datums = [Choice("A mark that this one counts from") for _ in range(MOST_DATUMS)]
        self._lines["datums"] = self.add("Datums", *self.datums)
        for place, choice in enumerate(self.datums, 1):
            self._lines["datums"].layout().setStretch(place, 1)
            choice.activated.connect(refusing(self._set_datums))
        self.note = label(role="warning", wrap=True)
        self.save = button("Save profile…", "Write the profile as CSV", save_profile)
        self.delete = button("Delete", "Remove this mark (Delete)", bench.delete_selected)
        self.budget = label(role="muted", wrap=True)
        self.add_whole(self.note)
        self.add_whole(self.budget)
        self.add_whole(row(STRETCH, self.save, self.delete))
        bench.changed.connect(self._refresh)

    def _change(self, **changes: Any) -> None:
        bench = self._bench
        if (mark := bench.mark) and bench.selected is not None:
            changed = revised(mark, **changes)
            try:  # by the rules of a recipe file, so that what is saved can be read again
                msgspec.convert(msgspec.to_builtins(changed), type(mark))
            except msgspec.ValidationError as error:
                self._shown = None
                self._refresh()
                raise InputError("This mark needs a length above 0 there.") from error
            bench.put_mark(bench.selected, changed)

    def _rename(self) -> None:
        mark, name = self._bench.mark, self.name.text().strip()
        if mark and self.name.isModified():
            self.name.setText(mark.name)
            self._change(name=name or mark.name)

    def _limit(self) -> None:
        low, high = self.low.entered(), self.high.entered()
        ends = -math.inf if low is None else low, math.inf if high is None else high
        if ends[0] > ends[1]:
            raise InputError("The lower limit is above the upper one. Change either.")
        limits = tuple(float(f"{end / self._per_unit:.12g}") for end in ends)
        self._change(limits=None if (low, high) == (None, None) else limits)

    def _choose(self, key: str) -> None:
        """Limits are in the unit of one figure, and mean nothing for another."""
        value = self.choices[key].currentData()
        if value != getattr(self._bench.mark, key):
            self._change(**{key: value} | (UNSET if key == "parameter" else {}))

    def _set_length(self, key: str) -> None:
        self._change(**{key: self.lengths[key].value})

    def _set_datums(self) -> None:
        """A face goes first, wherever it was chosen."""
        kinds = {mark.name: mark.kind for mark in self._bench.marks.measure}
        names = filter(None, (choice.currentData() for choice in self.datums))
        self._shown = None
        try:
            self._change(datums=tuple(sorted(names, key=lambda name: kinds[name] not in FACES)))
        finally:
            self._refresh()

    def _refresh(self) -> None:
        bench = self._bench
        mark, reading = bench.mark, bench.reading(bench.mark)
        self.setVisible(bench.selected is not None)
        self.save.setVisible(bool(reading and reading.section))
        notes = [reading.note] if reading and reading.note else []
        if reading and reading.missing >= NOTICED_SHARE:
            notes.append(f"{reading.missing:.0%} of it was not measured.")
        say(self.note, " ".join(notes))
        sound = reading and not (reading.doubts or math.isnan(reading.value))
        set_role(self.note, "muted" if sound else "warning")
        terms = budget_text(bench.units.converted(reading)) if reading and reading.budget else ""
        say(self.budget, terms and f"The ± holds {terms}")
        for key, line in self._lines.items():
            line.setVisible(hasattr(mark, key))
        self._lines["depth_mm"].setVisible(bool(mark and mark.quantity == "Rmr"))
        self._lines["limits"].setEnabled(reading is not None)
        counts = not reading or reading.mark.kind == "defects"
        unit, per_unit = bench.units.for_unit(reading.unit if reading and not counts else "")
        if mark is None or (shown := (bench.selected, mark, unit)) == self._shown:
            return
        self._shown, self._per_unit = shown, per_unit
        self.name.setText(mark.name)
        limits = mark.limits or (math.inf, math.inf)
        for field, limit, side in zip((self.low, self.high), limits, ("low", "high"), strict=True):
            field.unit = unit
            field.setPlaceholderText(f"{side}, {unit}".rstrip(", "))
            field.set_value(limit * per_unit if math.isfinite(limit) else None)
        others = [one for one in bench.marks.measure if one.kind in DATUM_LETTERS and one != mark]
        for choice, name in zip_longest(self.datums, mark.datum_names):
            choice.offer({"–": None} | {one.name: one.name for one in others})
            choice.choose(name)
        unset = "Standard" if mark.quantity.startswith("R") else "None"
        self.lengths["l_filter_mm"].setPlaceholderText(unset)
        self.lengths["s_filter_mm"].setPlaceholderText(
            "Default" if mark.kind in ("flatness", "parallelism") else "None"
        )
        kind: Any = msgspec.inspect.type_info(type(mark))
        for described in kind.fields:
            if described.name in self.choices:
                choice = self.choices[described.name]
                literal, *optional = getattr(described.type, "types", [described.type])
                unnamed = {UNNAMED[described.name]: None} if optional else {}
                choice.offer(unnamed | {value: value for value in literal.values})
                choice.choose(getattr(mark, described.name))
            elif length := self.lengths.get(described.name):
                length.set_value(getattr(mark, described.name))
