"""The viewer's colours. The surroundings are dark and neutral, so that the pictures stand out."""

from functools import cache
from pathlib import Path
from string import Template

import pyqtgraph as pg
from PyQt5.QtGui import QColor, QIcon, QPalette
from PyQt5.QtWidgets import QApplication

HERE = Path(__file__).parent

CANVAS = "#121417"
WINDOW = "#1c1f24"
FIELD = "#14171b"
BUTTON = "#2d323a"
LINE = "#363c46"
TEXT = "#e3e6ea"
MUTED = "#97a0ad"
DISABLED = "#5c6470"
ACCENT = "#2f7de1"
BRIGHT = "#6db3ff"
GOOD = "#4cc38a"
WARNING = "#f2b84b"
DANGER = "#e5534b"

FONT_PX = 12


def apply(application: QApplication) -> None:
    application.setStyle("Fusion")
    application.setWindowIcon(icon("focusrange"))
    font = application.font()
    font.setPixelSize(FONT_PX)
    application.setFont(font)

    palette = QPalette(QColor(BUTTON), QColor(WINDOW))
    for colour, roles in {
        MUTED: (QPalette.PlaceholderText,),
        TEXT: (QPalette.WindowText, QPalette.Text, QPalette.ButtonText, QPalette.HighlightedText),
        FIELD: (QPalette.Base,),
        ACCENT: (QPalette.Highlight,),
        BRIGHT: (QPalette.Link,),
    }.items():
        for role in roles:
            palette.setColor(role, QColor(colour))
    for role in (QPalette.WindowText, QPalette.Text, QPalette.ButtonText):
        palette.setColor(QPalette.Disabled, role, QColor(DISABLED))
    application.setPalette(palette)

    colours = {name: value for name, value in globals().items() if name.isupper()}
    sheet = Template((HERE / "style.qss").read_text("utf-8"))
    application.setStyleSheet(sheet.substitute(colours, ICONS=(HERE / "icons").as_posix()))
    pg.setConfigOptions(background=CANVAS, foreground=MUTED, antialias=True)


@cache
def icon(name: str) -> QIcon:
    return QIcon(str(HERE / "icons" / f"{name}.svg"))
