"""The tools' buttons, undo and redo."""

from functools import partial

from PyQt5.QtWidgets import QFrame, QMenu, QPushButton, QWidget

from focusrange.gui.explore.editing.tools import COMMON, CORRECTING, FURTHER, RETOUCH, Hand, Tool
from focusrange.gui.explore.editing.workbench import Workbench
from focusrange.gui.widgets import theme
from focusrange.gui.widgets.number import Number
from focusrange.gui.widgets.parts import Elided, button, frame, label, row


class ToolBar(QFrame):
    def __init__(self, bench: Workbench, hand: Hand, view_controls: QWidget) -> None:
        super().__init__()
        self.setProperty("role", "bar")
        self._bench, self._hand = bench, hand
        self.buttons = {tool.name: self._tool_button(tool) for tool in COMMON}
        self._menus = {"More": FURTHER, "Correct": CORRECTING}
        self.buttons |= {name: self._menu_button(name) for name in self._menus}
        self.undo = button("", "Undo (Ctrl+Z)", bench.undo, "flat")
        self.redo = button("", "Redo (Ctrl+Shift+Z)", bench.redo, "flat")
        self.undo.setIcon(theme.icon("undo"))
        self.redo.setIcon(theme.icon("redo"))
        self.radius = Number("The brush's radius", "In the picture's pixels", (1, 2000), "px")
        self.radius.set_value(hand.brush_px)
        self.radius.changed.connect(partial(setattr, hand, "brush_px"))
        self._brush = frame(row(label("Radius", "muted"), self.radius))
        self._brush.setFixedWidth(110)
        self._brush.layout().setStretch(1, 1)
        self.instruction = Elided("muted")
        self.instruction.setContentsMargins(12, 0, 0, 0)
        parts = *self.buttons.values(), self.undo, self.redo, self._brush, self.instruction
        self.setLayout(row(*parts, view_controls, margins=(8, 4), spacing=2))
        self.layout().setStretch(len(parts) - 1, 1)
        hand.changed.connect(self._refresh)
        bench.changed.connect(self._refresh)
        self._refresh()

    def _tool_button(self, tool: Tool) -> QPushButton:
        tip = f"{tool.instruction} ({tool.key})"
        made = button(f" {tool.name}", tip, partial(self._hand.take, tool), "flat")
        made.setIcon(theme.icon(tool.name.lower()))
        made.setCheckable(True)
        made.setShortcut(tool.key)
        return made

    def _menu_button(self, name: str) -> QPushButton:
        made, menu = button(name, "", lambda: None, "menu"), QMenu(self)
        for tool in self._menus[name]:
            self.addAction(menu.addAction(tool.name, partial(self._hand.take, tool), tool.key))
        made.setMenu(menu)
        made.setCheckable(True)
        return made

    def _refresh(self) -> None:
        tool = self._hand.tool
        for name, made in self.buttons.items():
            made.setChecked(name == tool.name or tool in self._menus.get(name, ()))
        self.instruction.setText(f"{tool.name}: " * (tool not in COMMON) + tool.instruction)
        self._brush.setVisible(tool is RETOUCH)
        self.undo.setEnabled(self._bench.can_undo())
        self.redo.setEnabled(self._bench.can_redo())
