"""Choose, edit and connect a rig."""

from html import escape
from pathlib import Path

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QWidget

from focusrange.gui.app.setup.editor import RigEditor
from focusrange.gui.app.setup.wizard import RigWizard
from focusrange.gui.live.station import Station
from focusrange.gui.widgets.choices import Choice
from focusrange.gui.widgets.memory import ask_to_open, recall, remember
from focusrange.gui.widgets.parts import Elided, button, label, row, set_role
from focusrange.rig.rig_file import shipped_rigs

RECENT_RIGS = 6


class RigBar(QWidget):
    def __init__(self, station: Station) -> None:
        super().__init__()
        self._station = station
        self.state = Elided("muted")
        self.rigs = Choice("The camera and the focus drive to use")
        self.rigs.setFixedWidth(190)
        self.rigs.activated.connect(self._pick)
        self.edit = button("Edit…", "Edit the rig file", self.open_editor)
        self.new = button("Set up…", "Choose your devices, and try them", self.open_wizard)
        self.link = button("", "Connect or disconnect the rig (Ctrl+K)", self.toggle_connection)
        self.link.setFixedWidth(100)
        self.setLayout(
            row(self.state, label("   Rig", "muted"), self.rigs, self.edit, self.new, self.link)
        )
        station.chosen.connect(self._list_rigs)
        station.changed.connect(self._refresh)

    def choose(self, rig: str) -> None:
        self._station.choose(rig)
        if self._station.simulated:
            self._station.connect_rig()

    def browse(self) -> None:
        if path := ask_to_open(self, "Open a rig file", "Rig files (*.toml)"):
            self.choose(str(path))

    def open_editor(self) -> RigEditor:
        editor = RigEditor(self._station.name, self)
        editor.saved.connect(self.choose)
        editor.open()
        return editor

    def open_wizard(self, blank: bool = False) -> RigWizard:
        """It shows the rig in use, if that is the operator's own."""
        station = self._station
        own = station.settings and station.name not in shipped_rigs() and not blank
        wizard = RigWizard(station, self, Path(station.name) if own else None)
        wizard.saved.connect(self.choose)
        wizard.open()
        return wizard

    def toggle_connection(self) -> None:
        if self._station.connected:
            self._station.disconnect_rig()
        else:
            self._station.connect_rig()

    def _pick(self) -> None:
        rig = self.rigs.currentData()
        self.rigs.choose(self._station.name)
        if rig is None:
            self.browse()
        elif rig != self._station.name or not self._station.connected:
            self.choose(rig)

    def _list_rigs(self) -> None:
        name, shipped = self._station.name, shipped_rigs()
        earlier = [path for path in recall("rig/recent", []) if Path(path).is_file()]
        own = [rig for rig in dict.fromkeys([name, *earlier]) if rig not in shipped][:RECENT_RIGS]
        remember("rig/recent", own)
        remember("rig/last", name)
        self.rigs.offer({})
        simulators_first = sorted(shipped, key=lambda rig: not rig.startswith("simulator"))
        for group in filter(None, (own, simulators_first)):
            for rig in group:
                self.rigs.addItem(Path(rig).name, rig)
                self.rigs.setItemData(
                    self.rigs.count() - 1, f"<p>{escape(rig)}</p>", Qt.ToolTipRole
                )
            self.rigs.insertSeparator(self.rigs.count())
        self.rigs.addItem("Open a rig file…")
        self.rigs.choose(name)

    def _refresh(self) -> None:
        station = self._station
        self.state.setText(f"● {station.readings.camera}" if station.readings else "Not connected")
        set_role(self.state, "good" if station.connected else "muted")
        self.link.setText("Disconnect" if station.connected else "Connect")
        set_role(self.link, "" if station.connected else "primary")
        self.link.setEnabled(bool(station.settings) and not station.busy)
        self.rigs.setEnabled(not station.busy)
        self.edit.setEnabled(not station.busy)
        self.new.setEnabled(not station.busy)
