"""The manual, in a window of its own. It needs no network and no other program."""

import re
from pathlib import Path
from typing import Any

from PyQt5.QtCore import QSize, Qt, QUrl
from PyQt5.QtGui import QDesktopServices, QImage, QTextCursor, QTextDocument, QTextFormat
from PyQt5.QtWidgets import QDialog, QListWidget, QTextBrowser, QWidget

import focusrange
from focusrange.errors import InputError
from focusrange.gui.widgets.parts import row

FIRST_PAGE = "viewer.md"
PICTURE_PX = 720


def manual_folder() -> Path:
    """A wheel holds the pages inside the package, and a clone holds them in docs/."""
    package = Path(focusrange.__file__).parent
    for folder in (package / "manual", package.parents[1] / "docs"):
        if (folder / FIRST_PAGE).is_file():
            return folder
    raise InputError("This installation lacks the manual. Install focusrange again.")


class _Page(QTextBrowser):
    def loadResource(self, kind: int, name: QUrl) -> Any:
        """Markdown cannot give a picture a size, and screenshots are wider than the page."""
        if kind != QTextDocument.ImageResource:
            return super().loadResource(kind, name)
        picture = QImage(str(manual_folder() / name.path()))
        if picture.width() <= PICTURE_PX:
            return picture
        return picture.scaledToWidth(PICTURE_PX, Qt.SmoothTransformation)


class Manual(QDialog):
    def __init__(self, parent: QWidget) -> None:
        paths = sorted(manual_folder().glob("*.md"), key=lambda p: (p.name != FIRST_PAGE, p.name))
        super().__init__(parent, windowTitle="The focusrange manual")
        self.setAttribute(Qt.WA_DeleteOnClose)
        self._pages = {path.name: path.read_text("utf-8") for path in paths}
        self.contents, self.page = QListWidget(maximumWidth=230), _Page(openLinks=False)
        self.contents.setGridSize(QSize(220, 26))
        self.contents.addItems(text.split("\n")[0].lstrip("# ") for text in self._pages.values())
        self.page.document().setDocumentMargin(20)
        self.setLayout(row(self.contents, self.page, spacing=1))
        self.resize(1000, int(0.85 * self.screen().availableSize().height()))
        self.contents.currentRowChanged.connect(self._turn_to)
        self.page.anchorClicked.connect(self.follow)
        self.contents.setCurrentRow(0)

    def follow(self, link: QUrl) -> None:
        if not link.isRelative():
            QDesktopServices.openUrl(link)
            return
        if link.path() in self._pages:
            self.contents.setCurrentRow(list(self._pages).index(link.path()))
        block = self.page.document().begin()
        while block.isValid():  # Qt gives Markdown's headings no anchors
            anchor = re.sub(r"[^\w -]", "", block.text().lower()).replace(" ", "-")
            if block.blockFormat().headingLevel() and anchor == link.fragment():
                self.page.moveCursor(QTextCursor.End)  # so that the heading comes to the top
                self.page.setTextCursor(QTextCursor(block))
                return
            block = block.next()

    def _turn_to(self, index: int) -> None:
        self.page.setMarkdown(list(self._pages.values())[index])
        block, together = self.page.document().begin(), QTextCursor(self.page.document())
        together.beginEditBlock()  # so that the page is laid out once
        while block.isValid():  # Qt leaves no room between Markdown's paragraphs
            cursor, layout = QTextCursor(block), block.blockFormat()
            in_code = layout.hasProperty(QTextFormat.BlockCodeLanguage)
            layout.setTopMargin(18 if layout.headingLevel() else 0 if in_code else 5)
            layout.setBottomMargin(0 if in_code else 5)
            cursor.setBlockFormat(layout)
            block = block.next()
        together.endEditBlock()
