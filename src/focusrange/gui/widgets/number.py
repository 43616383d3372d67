"""A field for a number. What is typed is taken whole or refused, and never altered to fit.

Qt's spin boxes drop each key that would leave their range, so that 12.5 becomes 1.5.
"""

import math
import re

from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtGui import QFocusEvent, QKeyEvent
from PyQt5.QtWidgets import QLineEdit, QSizePolicy

from focusrange.errors import InputError
from focusrange.gui.widgets.parts import refusing, set_role
from focusrange.io.lengths import conversion, number_and_unit

ANY = (-math.inf, math.inf)
_MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class Number(QLineEdit):
    """It takes a decimal point or comma, and a length in any unit. The arrow keys step it."""

    changed = pyqtSignal(object)
    """The operator has confirmed another value: a float, or None in a field that may be blank."""

    def __init__(
        self,
        name: str,
        tip: str,
        limits: tuple[float, float] = ANY,
        unit: str = "",
        *,
        whole: bool = False,
        blank: str | None = None,
        needs_enter: bool = False,
    ) -> None:
        """`blank` says what an empty field means, where it may be empty.

        With `needs_enter`, leaving the field drops what was typed. That suits one that moves a
        motor, since a switch to another window may come in the middle of a number.
        """
        super().__init__(toolTip=tip, placeholderText=blank or "", accessibleName=name)
        self.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Fixed)
        self.setMinimumWidth(48)
        self.name, self.limits, self.unit = name, limits, unit
        self.value: float | None = None
        """The last that was confirmed or shown."""
        self.decimals: int | None = None
        """Of a value that is shown. By default it has as many as it needs."""
        self.step: float | None = 1 if whole else None
        """For the arrow keys. By default it is the value's second digit."""
        self._whole, self._may_be_blank, self._needs_enter = whole, blank is not None, needs_enter
        confirmed = self.returnPressed if needs_enter else self.editingFinished
        confirmed.connect(refusing(self._confirm))
        self.textEdited.connect(lambda: set_role(self, ""))

    def configure(self, limits: tuple[float, float], unit: str, decimals: int | None) -> None:
        self.limits, self.unit, self.decimals = limits, unit, decimals
        self.show_value(self.value)

    def set_value(self, value: float | None) -> None:
        """Without a signal. Whatever was being typed goes."""
        self.value = value
        text = "" if value is None else self._written(value)
        if text != self.text():
            self.setText(text)
            self.setCursorPosition(0)
        self.setModified(False)
        set_role(self, "")

    def show_value(self, value: float | None) -> None:
        """As `set_value`, but it leaves alone what someone has typed."""
        if self.isModified():
            self.value = value
        else:
            self.set_value(value)

    def entered(self) -> float | None:
        """With whatever has been typed but not confirmed. An InputError if that is no good."""
        try:
            value = self._parsed(self.text()) if self.isModified() else self.value
            if value is not None or not self._may_be_blank:
                self._check(value)
        except InputError:
            set_role(self, "wrong")
            raise
        return value

    def number(self) -> float:
        """As `entered`, of a field that may not be blank."""
        return self._check(self.entered())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if direction := {Qt.Key_Up: 1, Qt.Key_Down: -1}.get(event.key()):
            refusing(lambda: self._step(direction))()
        else:
            super().keyPressEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if self._needs_enter and event.reason() != Qt.PopupFocusReason:
            self.set_value(self.value)

    def _confirm(self) -> None:
        if self.isModified():
            self._adopt(self.entered())

    def _step(self, direction: int) -> None:
        if (value := self.entered()) is not None:
            step = self.step or 10 ** (math.floor(math.log10(abs(value) or 10)) - 1)
            low, high = self.limits
            self._adopt(min(max(float(f"{value + direction * step:.12g}"), low), high))

    def _adopt(self, value: float | None) -> None:
        before = self.value
        self.set_value(value)
        if value != before:
            self.changed.emit(value)

    def _parsed(self, typed: str) -> float | None:
        if not (text := typed.strip()):
            return None
        number, unit = number_and_unit(text) or ("", "")
        if not (number and (factor := conversion(unit or self.unit, self.unit))):
            raise InputError(f"{self.name}: {text!r} is not a number. {self._advice}")
        value = float(number.replace(",", ".")) * factor
        if _MAY_BE_THOUSANDS.fullmatch(number) and self._within_limits(1000 * value):
            readings = number.replace(",", "."), number.replace(",", "")
            raise InputError(f"{self.name}: {text} could mean {' or '.join(readings)}. Type one.")
        return float(f"{value:.12g}")

    def _check(self, value: float | None) -> float:
        if value is None:
            raise InputError(f"{self.name} is empty. {self._advice}")
        if not self._within_limits(value) or (self._whole and value != int(value)):
            given = f"{value:.12g} {self.unit}".strip()
            raise InputError(f"{self.name} cannot be {given}. {self._advice}")
        return value

    def _within_limits(self, value: float) -> bool:
        return math.isfinite(value) and self.limits[0] <= value <= self.limits[1]

    @property
    def _advice(self) -> str:
        low, high = self.limits
        span = f" of {low:.12g} or more" if high == math.inf else f" from {low:.12g} to {high:.12g}"
        unit = f", in {self.unit}" if self.unit else ""
        return f"Type a {'whole ' * self._whole}number{span * (self.limits != ANY)}{unit}."

    def _written(self, value: float) -> str:
        shown = value if self.decimals is None else round(value, self.decimals)
        return f"{shown:z.12g} {self.unit}".strip()
