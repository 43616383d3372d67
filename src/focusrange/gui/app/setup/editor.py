"""Edit a rig file, with each mistake named as it is typed."""

from pathlib import Path

from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtGui import QFontDatabase
from PyQt5.QtWidgets import QDialog, QPlainTextEdit, QWidget

from focusrange.errors import InputError
from focusrange.gui.widgets import theme
from focusrange.gui.widgets.memory import ask_to_save
from focusrange.gui.widgets.parts import STRETCH, button, column, confirm, label, row, set_role
from focusrange.io.safe_writing import write_safely
from focusrange.io.text import read_text
from focusrange.rig.rig_file import parse_rig, shipped_rigs


class RigEditor(QDialog):
    saved = pyqtSignal(str)

    def __init__(self, rig: str, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WA_DeleteOnClose)
        self._path = shipped_rigs().get(rig, Path(rig))
        self._shipped = rig in shipped_rigs()
        self.setWindowTitle(f"Edit {self._path.name}")
        self.resize(820, 600)

        self.text = QPlainTextEdit(read_text(self._path), lineWrapMode=QPlainTextEdit.NoWrap)
        self._original = self.text.toPlainText()
        font = QFontDatabase.systemFont(QFontDatabase.FixedFont)
        font.setPixelSize(theme.FONT_PX)
        self.text.setFont(font)
        self.text.textChanged.connect(self._check)
        self.verdict = label(wrap=True)
        self.verdict.setMinimumHeight(32)
        self.save = button("Save", "Save, and use this rig", lambda: self._save(self._path))
        self.save_as = button("Save as…", "Save a copy, and use that", self._save_copy)
        set_role(self.save_as if self._shipped else self.save, "primary")
        cancel = button("Cancel", "Discard the changes", self.reject)
        buttons = row(STRETCH, cancel, self.save_as, self.save)
        self.setLayout(column(self.text, self.verdict, buttons, margins=(12, 12), spacing=8))
        self.save.setVisible(not self._shipped)
        self._check()

    def reject(self) -> None:
        """Cancel, Esc and the window's own button all come here."""
        question = f"The changes to {self._path.name} are not saved."
        edited = self.text.toPlainText() != self._original
        if not edited or confirm(self, "Edit", question, "Discard them", "Go on editing"):
            super().reject()

    def _check(self) -> None:
        problem = None
        try:
            parse_rig(self.text.toPlainText(), self._path)
        except InputError as error:
            problem = str(error).replace(str(self._path), self._path.name)
        advice = " It is an example that ships with focusrange, so save a copy." * self._shipped
        self._say(problem or f"This is a valid rig file.{advice}", good=not problem)
        self.save.setEnabled(not problem)
        self.save_as.setEnabled(not problem)

    def _save_copy(self) -> None:
        if path := ask_to_save(self, "Save the rig file", f"my-{self._path.name}"):
            self._save(path)

    def _save(self, path: Path) -> None:
        try:
            write_safely(path, self.text.toPlainText().encode())
        except OSError as error:
            self._say(f"Cannot save {path}: {error.strerror}. Save it elsewhere.", good=False)
            return
        self.saved.emit(str(path))
        self.accept()

    def _say(self, text: str, good: bool) -> None:
        self.verdict.setText(text)
        set_role(self.verdict, "good" if good else "warning")
