"""Opens a path, and shows the page that suits what it held."""

from pathlib import Path

from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtWidgets import QStackedWidget

from focusrange.api.defocus import defocus
from focusrange.gui.explore.documents import Document, is_single_image, open_document
from focusrange.gui.explore.image_page import ImagePage
from focusrange.gui.explore.result_page import ResultPage
from focusrange.gui.widgets.banner import Banner
from focusrange.gui.widgets.memory import ask_for_folder, ask_to_open
from focusrange.gui.widgets.parts import STRETCH, button, column, frame, label, row
from focusrange.gui.widgets.workers import Task, Worker
from focusrange.processing.defocus.result import DefocusResult

INVITATION = (
    "Take a scan, or drop one here.\n"
    "A folder of frames, a TIFF, a video, a result or a single image will do too."
)


class ExplorePage(QStackedWidget):
    shown = pyqtSignal(str, Path)
    """With its title, and where it came from."""

    def __init__(self, banner: Banner) -> None:
        super().__init__()
        self._banner = banner
        self._opening: Task | None = None
        self.worker, self.painter = Worker("processing"), Worker("drawing")
        self.result = ResultPage(self.worker, self.painter, banner)
        self.image = ImagePage(self.worker, self.painter, banner)
        self._title, hint = label(role="title"), label(INVITATION, "muted")
        for text in (self._title, hint):
            text.setAlignment(Qt.AlignCenter)
        buttons = row(
            STRETCH,
            button("Open a folder…", "A scan, a result or frames", self.ask_for_folder, "primary"),
            button("Open a file…", "A TIFF, a video or a single image", self.ask_for_file),
            STRETCH,
        )
        empty = frame(column(STRETCH, self._title, hint, buttons, STRETCH, spacing=14), "canvas")
        for page in (empty, self.result, self.image):
            self.addWidget(page)
        for page in (self.result, self.image):
            page.reprocessed.connect(self.display)
        for worker in (self.worker, self.painter):
            worker.failed.connect(banner.report)
        self.worker.changed.connect(self._refresh)
        self._refresh()

    @property
    def open_page(self) -> ResultPage | ImagePage | None:
        return self.currentWidget() if self.currentIndex() else None

    def open(self, path: Path) -> None:
        def work(task: Task) -> Document | DefocusResult:
            if is_single_image(path):
                return defocus(path, progress=task.progress)
            return open_document(path, task.progress)

        if self._opening:
            self._opening.cancel.set()
        self._banner.hide()
        self._opening = self.worker.run("Opening", work, self.display)

    def ask_for_folder(self) -> None:
        if path := ask_for_folder(self, "Open a scan, a result or a folder of frames"):
            self.open(path)

    def ask_for_file(self) -> None:
        if path := ask_to_open(self, "Open a TIFF, a video or a single image"):
            self.open(path)

    def display(self, content: Document | DefocusResult) -> None:
        if isinstance(content, Document):
            self.result.display(content)
            self.setCurrentWidget(self.result)
            self.shown.emit(content.title, content.source)
        else:
            self.image.display(content)
            self.setCurrentWidget(self.image)
            self.shown.emit(Path(content.source).name, Path(content.source))

    def shut_down(self) -> None:
        """An export that is under way is finished first."""
        for worker in (self.worker, self.painter):
            worker.cancel_all()
            worker.close()

    def _refresh(self) -> None:
        self._title.setText("Opening…" if self.worker.tasks else "Nothing is open")
