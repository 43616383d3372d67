"""The colour range, the scale bar, detail on zooming, and the 3-D view."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest

from focusrange import load_result
from tests.gui.driving import ON_DISC, PAD_UM, Qt
from tests.gui.needs import needs_x11


def pixels_of(image):
    flat = np.frombuffer(image.bits().asstring(image.byteCount()), "u1")
    return flat.reshape(image.height(), -1, 4)[..., 2::-1].astype(int)


def colour_at(view, pixel):
    place = view.screen_place(pixel)
    return pixels_of(view.grab().toImage())[place.y(), place.x()]


def test_the_colour_range_is_typed_and_its_ticks_are_round(operator, scan):
    pane = operator.start(scan).explore.result.panes.all[1]
    ticks = pane.bar.scale.ticks()
    assert len(ticks) >= 4 and all(tick % 10 == 0 for tick in ticks)
    assert colour_at(pane.view, ON_DISC).argmax() == 0  # the nearest is red
    operator.type(pane.bar.top, "200")
    operator.type(pane.bar.bottom, "600")
    assert colour_at(pane.view, ON_DISC).argmax() == 2


def test_the_uncertainty_layer_is_in_the_unit_of_depth(part):
    from focusrange.gui.explore.views import quantities
    from focusrange.gui.explore.views.layers import Window

    result = load_result(part / "result")
    shown = quantities.plus_minus(result).in_handy_unit()
    values = shown.values(Window.whole((240, 320)))
    assert shown.scale.unit == "µm" and np.array_equal(np.isnan(values), ~result.measured)
    assert values[20, 20] == pytest.approx(1.96 * 50 * result.uncertainty[20, 20], rel=0.01)


def test_the_scale_bar_is_as_long_as_it_says(operator, part):
    view = operator.start(part).explore.result.panes.all[1].view
    for zoom, length_um in ((1, 500), (4, 100)):
        view.magnify(zoom)
        white = (pixels_of(view.grab().toImage()) == 255).all(2).sum(1).max()
        assert white == pytest.approx(length_um / 8 * view.viewport.scale(view.size()), abs=2)


def test_a_large_result_is_sampled_and_zooming_shows_every_pixel(operator, scan):
    page = operator.start(scan).explore.result
    small, shape = page.document.result, (20_000, 20_000)
    stripes = np.broadcast_to(np.arange(shape[1]).astype("u1") % 2 * 255, shape)
    large = replace(
        small,
        all_in_focus=stripes,
        geometry=msgspec.structs.replace(small.geometry, shape=shape),
        **{
            name: np.broadcast_to(getattr(small, name)[ON_DISC], shape)
            for name in ("range_class", "confidence", "segments", "uncertainty")
        },
    )
    page.display(replace(page.document, result=large, stack=None))
    operator.settle()
    view = page.panes.all[0].view
    assert max(view.picture.shape) <= 1600
    view.magnify(8 / view.device_scale)
    operator.wait(lambda: colour_at(view, (10_000, 10_001))[0] == 255)
    assert colour_at(view, (10_000, 10_002))[0] == 0 and not operator.message


def test_the_surface_lays_a_tilted_part_flat(qapp, part):
    from focusrange import level
    from focusrange.gui.explore.views.layers import Look, Window
    from focusrange.gui.explore.views.surface import surface_of

    result = load_result(part / "result")
    tilted = replace(
        result, range_class=result.range_class + np.linspace(-1.5, 1.5, 320, dtype="f4")
    )
    plane = level(tilted, [(5, 5, 305, 25), (5, 212, 305, 23)])
    heights = surface_of(tilted, plane, Look(Window.whole((240, 320)))).points[..., 2]
    places = np.s_[10:25, 10:40], np.s_[215:230, 280:310], np.s_[65:85, 60:95]
    found_um = [1000 * np.median(heights[place]) for place in places]
    assert found_um == pytest.approx([0, 0, PAD_UM], abs=6)


def test_without_opengl_the_3d_view_says_so(operator, scan, monkeypatch):
    monkeypatch.setattr("PyQt5.QtGui.QOpenGLContext.create", lambda _: False)
    pane = operator.start(scan).explore.result.panes.all[1]
    operator.choose(pane.choice, "3-D")
    operator.wait(
        lambda: pane.surface.notice.isVisible() and "OpenGL" in pane.surface.notice.text()
    )
    operator.choose(pane.choice, "Depth")
    assert pane.view.isVisible() and pane.bar.scale.unit == "mm"


@needs_x11
def test_the_3d_view_turns_exaggerates_and_shows_the_marks(operator, part, monkeypatch):
    from PyQt5.QtWidgets import QApplication

    page = operator.start(part).explore.result
    pane = page.panes.all[1]
    operator.choose(pane.choice, "3-D")
    operator.wait(lambda: pane.surface.ready)
    scene = pane.surface.scene

    def rise_px():
        foot, top = scene.project(np.array([[1, 1, 0], [1, 1, 0.1]]))
        return foot[1] - top[1]

    operator.choose(pane.surface.stretch, "Z ×1")
    true_px = rise_px()
    operator.choose(pane.surface.stretch, "Z ×5")
    assert rise_px() == pytest.approx(5 * true_px, rel=0.1)

    views = [pixels_of(scene.grab().toImage())]  # as a screenshot takes it
    assert np.mean(views[0].max(2) > 60) > 0.1
    operator.press(page.tools.buttons["Profile"])
    QApplication.processEvents()
    renderings, paint = [], type(scene).paintGL
    monkeypatch.setattr(type(scene), "paintGL", lambda view: renderings.append(paint(view)))
    operator.drag(page.panes.all[0].view, (76, 10), (76, 300))
    assert not renderings  # a mark lies over the mesh, which is slow to render
    views.append(pixels_of(scene.grab().toImage()))
    scene.orbit(30, 10)
    views.append(pixels_of(scene.grab().toImage()))
    assert renderings and np.diff(views, axis=0).any(axis=(1, 2, 3)).all()


def test_help_opens_the_manual_and_follows_its_links(operator, scan):
    from PyQt5.QtCore import QUrl

    from focusrange.gui.app.manual import Manual

    window = operator.start(scan)
    operator.shortcut(Qt.Key_F1)
    manual = window.findChild(Manual)
    assert manual.isVisible() and manual.page.toPlainText().startswith("The viewer")
    manual.follow(QUrl("viewer.md#calibrate"))
    assert manual.page.textCursor().block().text() == "Calibrate"
    manual.follow(QUrl("rig-file.md"))
    assert "rig file" in manual.page.toPlainText().split("\n")[0].lower()
