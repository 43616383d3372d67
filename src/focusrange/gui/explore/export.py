"""Ask where a result should go, and with which further files."""

from collections.abc import Mapping
from itertools import count
from pathlib import Path

from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtWidgets import QCheckBox, QDialog, QLineEdit, QWidget

from focusrange.errors import InputError
from focusrange.gui.widgets.memory import ask_for_folder, recall, remember
from focusrange.gui.widgets.parts import STRETCH, button, column, label, row
from focusrange.io.results.extras import check_extras
from focusrange.io.stacks import stored_at
from focusrange.processing.geometry import Geometry

EXTRAS = {
    "jpeg": "The picture as a JPEG file too",
    "mesh": "A textured mesh (glTF)",
    "objects": "A cut-out and a point cloud for each object",
    "x3p": "An X3P surface, for metrology software",
}


class ExportDialog(QDialog):
    chosen = pyqtSignal(Path, list)

    def __init__(
        self, parent: QWidget, source: Path, contents: str, geometry: Geometry | None = None
    ) -> None:
        """The further files are offered only with a geometry."""
        super().__init__(parent, windowTitle="Export", minimumWidth=560)
        self.setAttribute(Qt.WA_DeleteOnClose)
        self._beside = Path(recall("folders/exports") or stored_at(source).resolve().parent)
        self._name = f"{source.stem if source.is_file() else source.name}-export"
        self.folder = QLineEdit(str(self._vacant(self._beside)))
        self.notice = label(role="warning", wrap=True)
        self.extras = _offer_extras(geometry) if geometry else {}
        self.export = button("Export", "Write the files", self._confirm, "primary")
        self.export.setDefault(True)
        browse = button("Browse…", "Choose where the new folder goes", self._browse)
        layout = column(
            label(contents, wrap=True),
            row(label("Folder", "muted"), self.folder, browse),
            *self.extras.values(),
            self.notice,
            row(STRETCH, button("Cancel", "Write nothing", self.reject), self.export),
            margins=(16, 16),
            spacing=10,
        )
        self.setLayout(layout)
        self.folder.textChanged.connect(self._check)

    @property
    def _path(self) -> Path:
        return self._beside / Path(self.folder.text().strip().strip('"')).expanduser()

    def _vacant(self, parent: Path) -> Path:
        names = (self._name if number == 1 else f"{self._name}-{number}" for number in count(1))
        return next(parent / name for name in names if not (parent / name).exists())

    def _browse(self) -> None:
        if parent := ask_for_folder(self, "Export into"):
            self.folder.setText(str(self._vacant(parent)))

    def _check(self) -> None:
        self.export.setEnabled(bool(self.folder.text().strip()))
        taken = self.export.isEnabled() and self._path.exists()
        self.notice.setText("That folder exists. An earlier export in it will be replaced." * taken)

    def _confirm(self) -> None:
        remember("folders/exports", str(self._path.parent))
        self.chosen.emit(self._path, [name for name, box in self.extras.items() if box.isChecked()])
        self.accept()


def _offer_extras(geometry: Geometry) -> Mapping[str, QCheckBox]:
    boxes = {name: QCheckBox(text) for name, text in EXTRAS.items()}
    for name, box in boxes.items():
        try:
            check_extras([name], geometry)
        except InputError:
            box.setEnabled(False)
            box.setText(f"{box.text()} (needs X, Y and depth in mm)")
    return boxes
