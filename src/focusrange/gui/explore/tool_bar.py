"""The measuring tools."""

from functools import partial

from PyQt5.QtWidgets import QButtonGroup, QFrame

from focusrange.gui.explore.marks import Marks, Tool
from focusrange.gui.explore.panes import Panes
from focusrange.gui.widgets import theme
from focusrange.gui.widgets.parts import Elided, button, row


class ToolBar(QFrame):
    def __init__(self, marks: Marks, panes: Panes) -> None:
        super().__init__()
        self.setProperty("role", "bar")
        self._marks, self._panes, self._group = marks, panes, QButtonGroup(self)
        self.buttons = {}
        for tool in Tool:
            key, instruction = tool.value
            made = button(
                f" {tool.name.title()}", f"{instruction} ({key})", partial(self.take, tool), "flat"
            )
            made.setIcon(theme.icon(tool.name.lower()))
            made.setCheckable(True)
            made.setShortcut(key)
            self._group.addButton(made)
            self.buttons[tool] = made
        self.instruction = Elided("muted")
        line = row(
            *self.buttons.values(), self.instruction, panes.controls, margins=(8, 4), spacing=2
        )
        line.setStretch(len(Tool), 1)
        line.insertSpacing(len(Tool), 14)
        self.setLayout(line)
        self.take(Tool.INSPECT)

    def take(self, tool: Tool) -> None:
        self.buttons[tool].setChecked(True)
        self.instruction.setText(tool.value[1])
        self._panes.set_drawing(tool is not Tool.INSPECT)
        self._marks.tool = tool
        self._marks.changed.emit()
