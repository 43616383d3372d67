"""A single image: its defocus map, what is in focus, and the deblurred picture."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt5.QtCore import pyqtSignal
from PyQt5.QtWidgets import QWidget

from focusrange.api.defocus import defocus, save_defocus
from focusrange.gui.explore.export import ExportDialog
from focusrange.gui.explore.options import METHODS
from focusrange.gui.explore.views.layers import SURVEY_SIDE, Layer, Look, Window, photograph
from focusrange.gui.explore.views.panes import Panes
from focusrange.gui.explore.views.quantities import Quantity, value_range
from focusrange.gui.widgets.banner import Banner
from focusrange.gui.widgets.choices import Choice
from focusrange.gui.widgets.colour_bar import ColourScale
from focusrange.gui.widgets.parts import (
    Elided,
    FormSection,
    button,
    column,
    frame,
    label,
    row,
    sidebar,
)
from focusrange.gui.widgets.picture import Legend, Picture
from focusrange.gui.widgets.workers import Task, Worker
from focusrange.io.reports.defocus_report import in_focus_picture
from focusrange.processing.defocus.result import DefocusResult
from focusrange.processing.imaging.pictures import stretch

CONTENTS = "The defocus map, the in-focus mask, the deblurred image, and a report."
USUAL_LAYERS = ("Image", "Defocus", "In focus", "Deblurred")


class ImagePage(QWidget):
    reprocessed = pyqtSignal(DefocusResult)

    def __init__(self, worker: Worker, painter: Worker, banner: Banner) -> None:
        super().__init__()
        self._worker, self._painter, self._banner = worker, painter, banner
        self.result: DefocusResult | None = None
        self.panes = Panes("image", USUAL_LAYERS, painter)
        self.sigma, self.state, self.summary = Elided("figure"), Elided("muted"), label(wrap=True)
        self.method = Choice("The paper's is that of Tai and Brown (2009)", METHODS)
        point, whole = map(FormSection, ("Under the pointer", "Whole image"))
        options = FormSection("Processing", folded=True)
        point.add_whole(self.sigma)
        point.add_whole(self.state)
        whole.add_whole(self.summary)
        options.add("Method", self.method)
        options.add(" ", button("Reprocess", "With this method (Ctrl+R)", self.reprocess))
        export = button("Export…", "Save these maps (Ctrl+E)", self.ask_to_export, "primary")
        note = label("One image gives blur, not depth. For depth, open its folder.", "muted")
        bar = frame(row(note, None, self.panes.controls, margins=(10, 4)), "bar")
        side = sidebar(point, whole, options, foot=row(export))
        self.setLayout(row(column(bar, self.panes), side, spacing=0))
        self.panes.hovered.connect(self._hover)

    def display(self, result: DefocusResult) -> None:
        self.result = result
        renderers: dict[str, Callable[[Look], Picture]] = {
            "Image": lambda look: Picture(photograph(result.image, look.window)),
            "Defocus": partial(_defocus, result),
            "In focus": partial(_in_focus, result),
            "Deblurred": lambda look: Picture(photograph(result.deblurred, look.window)),
        }
        layers = [Layer(name, result.image.shape[:2], draw) for name, draw in renderers.items()]
        self.panes.offer(layers[:1] if result.score is None else layers)
        self.method.choose(result.method)
        self._painter.run("Drawing", lambda _: result.summary, self._summarise)
        self._hover(None)

    def reprocess(self) -> None:
        assert self.result
        source, method = self.result.source, self.method.currentData()

        def work(task: Task) -> DefocusResult:
            return defocus(source, method=method, progress=task.progress)

        self._worker.run("Processing", work, self.reprocessed.emit)

    def ask_to_export(self) -> ExportDialog:
        assert self.result
        dialog = ExportDialog(self, Path(self.result.source), CONTENTS)
        dialog.chosen.connect(partial(self._export, self.result))
        dialog.open()
        return dialog

    def _export(self, result: DefocusResult, folder: Path, _: list[str]) -> None:
        saved = partial(self._banner.announce_saved, folder)
        self._worker.run(
            "Exporting",
            lambda _: save_defocus(result, folder),
            lambda _: saved(),
            cancellable=False,
        )

    def _summarise(self, summary: str) -> None:
        self.summary.setText("\n".join(part.capitalize() for part in summary.split(", ")))

    def _hover(self, pixel: tuple[int, int] | None) -> None:
        if self.result and pixel and self.result.score is not None:
            self.sigma.setText(f"σ = {self.result.sigma[pixel]:.2f} px")
            self.state.setText("In focus" if self.result.in_focus[pixel] else "Out of focus")
        else:
            self.sigma.setText("–")
            self.state.setText("Point at a picture to read its blur")


def _defocus(result: DefocusResult, look: Look) -> Picture:
    top_px = value_range(Window.whole(result.sigma.shape, SURVEY_SIDE).of_map(result.sigma))[1]
    blur = Quantity(
        lambda window: window.of_map(result.sigma), ColourScale("px", max(top_px, 1), 0)
    )
    rgb, scale = blur.coloured(look)
    return Picture(rgb, Legend("Blur, as a Gaussian σ", scale))


def _in_focus(result: DefocusResult, look: Look) -> Picture:
    rgb = photograph(result.image, look.window)
    sharp = stretch(look.window.of_map(result.in_focus), rgb.shape)
    return Picture(in_focus_picture(rgb, sharp), Legend("What is out of focus is dimmed"))
