"""One table of a rig file as a form, built from the struct that describes the table."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import inspect
from PyQt5.QtCore import pyqtSignal
from PyQt5.QtWidgets import QCheckBox, QComboBox, QLineEdit, QWidget

from focusrange.gui.live.readings import position_unit
from focusrange.gui.widgets.choices import Choice
from focusrange.gui.widgets.number import Number
from focusrange.gui.widgets.parts import FormSection

KEYS = {
    "name": ("Name", "Such as 10x"),
    "config": ("Configuration", "The lab's Micro-Manager file"),
    "port": ("Port", "Choose one that was found, or type its name"),
    "device": ("Device", "Its number or its name, where there are several"),
    "serial_number": ("Serial no.", "Needed only where there are several cameras"),
    "axis": ("Axis", "The controller's axis that moves the focus"),
    "microstep_um": ("Microstep", "With it, positions are in mm"),
    "limits": ("Limits", "No move ever leaves them"),
    "x_limits": ("X limits", "No move ever leaves them"),
    "y_limits": ("Y limits", "No move ever leaves them"),
    "home_on_connect": ("Home it on connecting", "Only where homing is safe"),
    "zero_on_connect": ("Zero it where it is found", "For a stand that is focused by its knob"),
    "moves_optic": ("It moves the whole optic or the sample", "Its travel is then depth in mm"),
    "direction": ("Direction", "Which way the focus goes as the position rises"),
    "pixel_size_um": ("Pixel size", "On the object, for a microscope or a macro rail"),
    "numerical_aperture": ("Aperture, NA", "With the pixel size, it sets the step of a sweep"),
    "focal_length_mm": ("Focal length", "The focal length of a lens that refocuses"),
    "f_number": ("f-number", "Of that lens"),
    "pixel_pitch_um": ("Pixel pitch", "Of the sensor's pixels"),
    "span": ("Span", "The length of a sweep around wherever the focus stands"),
    "start": ("Or from", "A sweep between fixed ends, in place of a span"),
    "stop": ("to", "Its other end"),
}
"""The keys that a first rig file needs. A key that a table requires is shown in any case."""
POSITIONS = ("limits", "x_limits", "y_limits", "span", "start", "stop")
"""The keys that are in the drive's own unit. Any other has its unit in its name."""
NAME_PX = 96


class TableForm(FormSection):
    edited = pyqtSignal()

    def __init__(
        self,
        table: type,
        found: Mapping[str, Sequence[str]],
        own: Mapping[str, Any] | None = None,
        unit: str = "",
    ) -> None:
        """`found` holds the values to offer for a key, such as the ports.

        `own` is the table as a rig file has it. Its keys that the form lacks are handed on. `unit`
        is that of its positions, if it names no drive itself.
        """
        super().__init__("", name_px=NAME_PX)
        described: Any = inspect.type_info(table)
        self._own = dict(own or {}) | ({"kind": described.tag} if described.tag else {})
        self.fields: dict[str, list[QWidget]] = {}
        self._defaults = {field.name: field.default for field in described.fields}
        self.unit = unit or position_unit(self._own)
        order = [*KEYS, *self._defaults]
        for field in sorted(described.fields, key=lambda field: order.index(field.name)):
            if field.required or field.name in KEYS:
                self._add_field(field, found.get(field.name, ()))
        if "microstep_um" in self.fields:
            microstep = self.fields["microstep_um"][0]
            microstep.changed.connect(
                lambda um: self.set_unit(position_unit(self._own | {"microstep_um": um}))
            )
        self.set_unit(self.unit)

    def set_unit(self, unit: str, clear: bool = False) -> None:
        """Of its positions. A number that was typed in another unit would be a wrong limit."""
        for key in self.fields.keys() & POSITIONS:
            for field, end in zip(self.fields[key], ("lowest", "highest"), strict=False):
                field.unit = unit
                if clear or unit != self.unit:
                    field.set_value(None)
                field.show_value(field.value)
                hint = end if key.endswith("limits") else "optional"
                field.setPlaceholderText(f"{hint}, {unit}".rstrip(", "))
        self.unit = unit
        self.edited.emit()

    def table(self) -> dict[str, Any]:
        """Without the keys that are blank or as by default. An InputError names a bad number."""
        table = {key: value for key, value in self._own.items() if key not in self.fields}
        for key, widgets in self.fields.items():
            values = [_value_of(widget) for widget in widgets]
            value = values[0] if len(values) == 1 else values
            if values != [None] * len(values) and value != self._defaults[key]:
                table[key] = [w.number() for w in widgets] if len(values) > 1 else value
        return table

    def _add_field(self, field: inspect.Field, offered: Sequence[str]) -> None:
        name, tip = KEYS.get(field.name, (field.name, ""))
        kinds = getattr(field.type, "types", (field.type,))
        kind, usual = kinds[0], None if field.required else field.default
        blank = None if field.required else "optional" if usual is None else str(usual)
        own = self._own.get(field.name)
        usual = usual if own is None else own
        if isinstance(kind, inspect.BoolType):
            widgets, name = [QCheckBox(name, toolTip=tip, checked=bool(usual))], ""
        elif isinstance(kind, inspect.LiteralType):
            unknown = {"Not known": None} if field.default is None else {}
            widgets = [Choice(tip, unknown | {str(value): value for value in kind.values})]
            widgets[0].choose(usual)
        elif isinstance(kind, inspect.TupleType):
            ends = ("lowest", "highest") if field.name in POSITIONS else "XY"
            widgets = [Number(f"{name}, {end}", tip, blank=end) for end in ends]
            for widget, at in zip(widgets, usual or (), strict=False):
                widget.set_value(at)
        elif isinstance(kind, inspect.IntType | inspect.FloatType) and not isinstance(own, str):
            unit = {"_um": "µm", "_mm": "mm"}.get(field.name[-3:], "")
            whole = isinstance(kind, inspect.IntType)
            widgets = [Number(name, tip, unit=unit, whole=whole, blank=blank)]
            widgets[0].setPlaceholderText(", ".join(filter(None, (blank, unit))))
            widgets[0].set_value(own)
        elif not offered:
            widgets = [QLineEdit(own or "", toolTip=tip, placeholderText=blank or "")]
        else:
            widgets = [QComboBox(editable=True, toolTip=tip, minimumContentsLength=8)]
            widgets[0].setSizeAdjustPolicy(QComboBox.AdjustToMinimumContentsLength)
            widgets[0].addItems(offered)
            widgets[0].setCurrentIndex(0 if field.required else -1)
            widgets[0].setEditText(own or widgets[0].currentText())
            widgets[0].lineEdit().setPlaceholderText(blank or "")
        for widget in widgets:
            if isinstance(widget, Number):
                widget.changed.connect(self.edited)
        self.fields[field.name] = widgets
        self.add(name, *widgets).layout().setStretch(2, 1)


def _value_of(widget: QWidget) -> Any:
    if isinstance(widget, Number):
        value = widget.entered()
        return int(value) if value is not None and value == int(value) else value
    if isinstance(widget, QCheckBox):
        return widget.isChecked()
    if isinstance(widget, Choice):
        return widget.currentData()
    return (
        widget.text() if isinstance(widget, QLineEdit) else widget.currentText()
    ).strip() or None
