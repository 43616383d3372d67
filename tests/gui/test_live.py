from itertools import count
from threading import Event, current_thread, main_thread

import numpy as np
import pytest

from focusrange import load_recipe, save_marks
from focusrange.api.jobs.job import Job
from focusrange.rig.rig import Rig
from focusrange.rig.scan import open_scan
from tests.gui.driving import DISC_MM, ON_DISC, ON_WALL, WALL_MM, Qt, number_in


def frames_kept(operator):
    return len(open_scan(operator.scans[0]).manifest.frames) if operator.scans else 0


def traffic(window):
    return window.station._rig.log


def scan_part_way(operator):
    """The sweep waits at its third frame until it is stopped, however slow the machine."""
    station, held, shots = operator.window.station, Event(), count(1)
    show = station.previewer.offer

    def hold(*shot):
        if operator.scans and next(shots) == 3:
            held.set()
            station.worker.tasks[0].cancel.wait(60)
        show(*shot)

    station.previewer.offer = hold
    operator.press(operator.window.live.scan.scan, wait=False)
    operator.wait(held.is_set)


def test_a_first_start_shows_the_simulator(operator):
    window = operator.start()
    operator.wait(lambda: window.live.view.picture)
    assert window.rig_bar.rigs.currentText() == "simulator"
    assert window.minimumSizeHint().width() <= 1366 / 1.25  # a small laptop at 125%
    assert window.minimumSizeHint().height() <= 700 / 1.25


def test_jog_type_and_home_stay_within_the_limits(operator):
    window = operator.connect(focus="forgets = true")
    focus, station = window.live.focus, window.station
    assert focus.unreferenced.isVisible()
    operator.press(focus.home)
    assert station.readings.position == 0 and not focus.unreferenced.isVisible()
    operator.press(focus.down)
    assert station.readings.position == 0 and not operator.message
    operator.type(focus.position, "2,5")
    for _ in range(3):  # faster than the drive answers
        operator.press(focus.up, wait=False)
    operator.shortcut(Qt.Key_PageUp)
    operator.settle()
    assert station.readings.position == pytest.approx(2.9)


def test_click_to_focus_mark_the_ends_and_get_a_frame_count(operator):
    window = operator.connect()
    live, sweep = window.live, window.live.scan.sweep
    for pixel, mark in ((ON_DISC, sweep.mark_near), (ON_WALL, sweep.mark_far)):
        operator.click(live.view, pixel)
        operator.press(mark)
    assert sweep.near.value == pytest.approx(1000 / DISC_MM, abs=0.05)
    assert sweep.far.value == pytest.approx(1000 / WALL_MM, abs=0.05)
    assert sweep.direction == "far-to-near"
    operator.type(sweep.near, "5")
    operator.press(sweep.suggest)
    assert 20 < sweep.frames.value < 60  # the depth of field is about 0.23 positions


def test_exposure_clipping_and_peaking(operator):
    window = operator.connect()
    camera, sharpness = window.live.camera, window.live.sharpness
    operator.press(sharpness.peaking)

    def green_share():
        picture = window.live.view.grab().toImage()
        pixels = np.frombuffer(picture.bits().asstring(picture.byteCount()), "u1").reshape(-1, 4)
        return np.mean(pixels[:, 1] > pixels[:, 2].astype(int) + 100)

    operator.wait(lambda: green_share() > 0.005)  # the drive starts with the disc in focus
    reading, green = sharpness.meter.value(), green_share()
    operator.type(window.live.focus.position, "6")
    operator.wait(lambda: sharpness.meter.value() < 0.8 * reading and green_share() < green / 5)

    assert "shorten" not in camera.clipping.text()
    operator.type(camera.exposure, "60")
    assert window.station.readings.exposure_ms == 60
    operator.wait(lambda: "shorten the exposure" in camera.clipping.text())

    operator.press(window.rig_bar.link)
    assert not camera.clipping.text().strip() and sharpness.meter.value() == 0


def test_the_preview_drops_old_frames(operator):
    window = operator.start(rig=operator.rig_file())
    window.tabs.setCurrentIndex(1)
    operator.press(window.rig_bar.link)
    previewer, shown = window.station.previewer, []
    previewer.arrived.connect(lambda preview: shown.append(preview.picture.shape[1]))
    for width in range(40, 140):  # the event loop gets no turn meanwhile
        previewer.offer(np.zeros((40, width), np.uint16), 12)
    operator.wait(lambda: 139 in shown)
    assert len(shown) < 10


def test_a_scan_is_saved_and_shown_in_mm(operator):
    window = operator.connect()
    panel, previews = window.live.scan, []
    window.scanner.building.arrived.connect(previews.append)
    panel.details.sample.setText("../<b>Zähne</b>: 1/2")
    panel.details.notes.setPlainText("=cmd()")
    operator.shortcut(Qt.Key_F5)
    operator.settle()

    (folder,) = operator.scans
    manifest = open_scan(folder).manifest
    assert manifest.finished and (manifest.sample, manifest.notes) == (
        panel.details.sample.text(),
        "=cmd()",
    )
    assert "Zähne" in folder.name and (folder / "result" / "depth.tif").is_file() and previews
    page = window.explore.result
    assert page.isVisible()
    operator.point(page.panes.all[0].view, ON_DISC)
    assert number_in(page.point.depth.text()) == pytest.approx(DISC_MM, rel=0.03)


def test_devices_and_processing_stay_off_the_interfaces_thread(operator, monkeypatch):
    threads = {}

    def watch(owner, name):
        usual = getattr(owner, name)

        def watched(*arguments, **options):
            threads.setdefault(name, set()).add(current_thread())
            return usual(*arguments, **options)

        monkeypatch.setattr(owner, name, watched)

    for name in ("__init__", "preview", "grab", "move_to", "position", "close"):
        watch(Rig, name)
    watch(Job, "run")
    window = operator.connect()
    operator.type(window.live.scan.sweep.frames, "4")
    operator.press(window.live.scan.scan)
    operator.shortcut(Qt.Key_R, Qt.ControlModifier)
    operator.settle()
    operator.leave()
    assert len(threads) == 7 and all(main_thread() not in used for used in threads.values())


def test_stop_keeps_the_frames_and_resume_finishes(operator):
    window = operator.connect()
    scan_part_way(operator)
    operator.press(window.live.scan.stop)
    assert not open_scan(operator.scans[0]).manifest.finished
    assert f"{frames_kept(operator)} of 9 frames are kept" in operator.message

    assert window.banner.remedy.text() == "Resume"
    window.tabs.setCurrentIndex(3)  # the browser resumes it too
    operator.settle()
    window.browser.list.selectAll()
    operator.press(window.browser.resume)
    (folder,) = operator.scans
    assert open_scan(folder).manifest.finished and window.explore.result.isVisible()


def test_a_scan_shows_on_every_page_and_no_earlier_verdict_stands_for_it(operator, own_scan):
    mark = {"name": "Wide", "kind": "distance", "line": [5, 5, 105, 5], "limits": [0, 1000]}
    save_marks(own_scan / "result", load_recipe({"measure": [mark]}))
    window = operator.start(own_scan, operator.rig_file())
    page, position = window.explore.result, window.live.focus.position
    assert page.marks.verdict.text() == "PASS"
    before = position.value
    window.tabs.setCurrentIndex(0)
    scan_part_way(operator)
    operator.wait(lambda: position.value != before)
    assert np.isclose(position.value, np.linspace(1, 2.4, 9)).any()

    for index in (2, 3, 1):
        window.tabs.setCurrentIndex(index)
        assert window.scan_bar.stop.isVisible()
    operator.wait(lambda: "of 9" in window.scan_bar.activity.stage.text())
    operator.shortcut(Qt.Key_S)
    for _ in range(3):
        operator.shortcut(Qt.Key_Escape)
    assert page.hand.tool.name == "Select" and not window.station.worker.tasks[0].cancel.is_set()
    operator.press(window.scan_bar.stop)
    assert (
        page.marks.verdict.text().startswith("Not the latest") and not window.scan_bar.isVisible()
    )


def test_escape_stops_a_move_short(operator):
    window = operator.connect(focus="speed = 0.01")
    window.live.focus.move_to(9)
    operator.wait(lambda: "focus > move" in "".join(traffic(window).recent))
    operator.shortcut(Qt.Key_Escape)
    operator.settle()
    assert window.live.focus.position.value < 3


def test_stop_halts_homing_and_claims_no_reference(operator):
    window = operator.connect(focus="speed = 0.01\nforgets = true")
    operator.press(window.live.focus.home, wait=False)
    operator.wait(lambda: "focus > home" in "".join(traffic(window).recent))
    operator.press(window.live.scan.stop)
    assert window.live.focus.unreferenced.isVisible()


def test_closing_mid_scan_asks_and_the_next_start_resumes(operator):
    window = operator.connect()
    log = traffic(window)
    scan_part_way(operator)
    assert "scanning" in operator.answer("Go on scanning", window.close)
    assert window.isVisible() and window.scanner.scanning
    operator.answer("Stop and quit", window.close)

    scan = open_scan(operator.scans[0])
    assert not scan.manifest.finished and scan.read(scan.manifest.frames[1]).any()
    assert "focus > stop" in (scan.folder / "traffic.log").read_text()
    assert "focus > close" in "".join(log.recent)

    operator.press(operator.start().live.scan.resume)
    assert operator.scans == [scan.folder] and (scan.folder / "result" / "depth.tif").is_file()
    assert not operator.start().live.scan.resume.isVisible()


def test_a_fault_keeps_the_frames_and_allows_reconnecting(operator):
    window = operator.connect(focus='fault = "unplugged"\nfault_after = 7')
    operator.press(window.live.scan.scan)
    assert "unplugged" in operator.message and "--resume" not in operator.message
    assert frames_kept(operator) >= 3 and not window.station.connected

    operator.press(window.banner.remedy)
    assert window.station.connected and not operator.message
    operator.press(window.live.scan.resume)
    assert frames_kept(operator) == 9


def test_a_camera_that_is_unplugged_during_the_preview(operator):
    window = operator.start(rig=operator.rig_file(camera='fault = "unplugged"\nfault_after = 2'))
    operator.wait(lambda: "unplugged" in operator.message)
    assert window.banner.remedy.text() == "Reconnect" and window.rig_bar.link.text() == "Connect"


def test_repeated_scans_never_share_a_folder(operator):
    window = operator.connect()
    panel = window.live.scan
    operator.press(panel.repeating.heading)
    operator.press(panel.repeat)
    for field, text in ((panel.sweep.frames, "4"), (panel.interval, "0"), (panel.count, "3")):
        operator.type(field, text)
    operator.press(panel.scan, wait=False)
    operator.wait(lambda: not window.scanner.active)
    assert [(folder / "result").is_dir() for folder in operator.scans] == [True] * 3

    operator.type(panel.interval, "5")
    operator.press(panel.scan)
    assert panel.series.text().startswith("Scan 2 of 3 starts in")
    operator.press(panel.stop)
    assert len(operator.scans) == 4 and window.scanner.seconds_to_next is None


def test_a_refused_scan_leaves_nothing_behind(operator):
    window = operator.connect()
    operator.type(window.live.scan.sweep.near, "1")
    operator.press(window.live.scan.scan)
    assert "widen the sweep" in operator.message
    assert not list(operator.folder.glob("scans/*")) and window.station.connected


def test_the_rig_editor_names_mistakes_and_applies_a_change(operator):
    window = operator.connect()
    editor = window.rig_bar.open_editor()
    text = editor.text.toPlainText()
    editor.text.setPlainText(text.replace("frames = 9", "frame = 9"))
    assert "Did you mean 'frames'" in editor.verdict.text() and not editor.save.isEnabled()
    editor.text.setPlainText(text.replace("frames = 9", "frames = 21"))
    operator.press(editor.save)
    assert window.live.scan.sweep.frames.value == 21 and window.station.connected


def test_the_last_rig_is_remembered_but_hardware_waits_for_connect(operator):
    window = operator.connect()
    operator.choose(window.rig_bar.rigs, "grbl")
    window = operator.start()
    assert (
        window.rig_bar.rigs.currentText() == "grbl"
        and window.rig_bar.rigs.findText("rig.toml") >= 0
    )
    assert not window.station.connected and not operator.message


def test_a_remembered_rig_file_that_has_gone_bad(operator):
    operator.connect()
    (operator.folder / "rig.toml").write_text("[camera")
    window = operator.start()
    assert "not valid TOML" in operator.message
    assert not window.live.scan.scan.isEnabled() and window.rig_bar.edit.isEnabled()
