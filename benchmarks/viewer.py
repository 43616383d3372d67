"""How the viewer keeps up: its start, its preview, its event loop, its Stop and its memory.

python benchmarks/viewer.py [start] [preview] [stalls] [large] [crowded] [drawing] [lot]
    [area] [stop] [memory]

Without a desktop: xvfb-run -s "-screen 0 1366x768x24" python benchmarks/viewer.py
"""

import dataclasses
import gc
import json
import os
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
import msgspec
import numpy as np
import psutil
from PyQt5.QtCore import QCoreApplication, QEventLoop, QSettings, Qt, QTimer

from focusrange import inspect, load_result, open_rig, save_result
from focusrange.api.demo import drawing_demo
from focusrange.cli.tuning import tune_process
from focusrange.gui.app.launch import start_application
from focusrange.gui.app.menus import window_with_menus
from focusrange.gui.explore import filing
from focusrange.gui.explore.editing.tools import COMMON, FURTHER
from focusrange.gui.live import station
from focusrange.gui.operate.lot import Lot
from focusrange.gui.widgets.memory import remember
from focusrange.processing.editing.edits import Split, Stroke
from focusrange.processing.imaging.pictures import stretch, to_display
from focusrange.processing.objects.table import describe_segments
from focusrange.rig.rig import Rig
from focusrange.rig.rig_file import load_rig_file, shipped_rigs

SIMULATOR = load_rig_file("simulator")
POSITIONS = np.array(SIMULATOR.even_sweep())


class ReplayingCamera:
    """Gives copies of frames that were rendered beforehand. Each takes 10 ms to expose."""

    identity, bit_depth, exposure_ms, gain_db = "replaying camera", 8, 10.0, None

    def __init__(self, size):
        with Rig(SIMULATOR) as rig:
            self.view, rendered = rig.camera.view, map(rig.simulator.render, POSITIONS)
            self.frames = [cv2.resize(one, size, interpolation=cv2.INTER_CUBIC) for one in rendered]

    def rig(self, settings):
        rig = Rig(settings, camera=self)
        self.drive = rig.drive
        return rig

    def expose(self):
        self.index = np.abs(POSITIONS - self.drive.position()).argmin()
        time.sleep(self.exposure_ms / 1000)

    def read_out(self):
        return self.frames[self.index].copy()

    def close(self):
        pass


def wait(condition):
    loop = QEventLoop()
    timer = QTimer(interval=20, timeout=lambda: condition() and loop.quit())
    timer.start()
    loop.exec()
    timer.stop()


def pause(seconds):
    end = time.monotonic() + seconds
    wait(lambda: time.monotonic() > end)


def settle(window):
    workers = window.station.worker, window.browser.worker, window.operate.worker
    workers += window.explore.workers
    wait(lambda: not any(worker.tasks for worker in workers))
    assert window.banner.property("role") != "error", window.banner.message.text()


def window_on(size=None, rig="simulator"):
    """With a replaying camera of that size, or else with the rig's own."""
    station.open_rig = ReplayingCamera(size).rig if size else open_rig
    window = window_with_menus()
    window.setGeometry(0, 0, 1366, 700)
    window.show()
    window.begin(rig=rig)
    wait(lambda: window.live.view.picture)
    return window


def longest_stall(window, action):
    """The longest gap between the ticks of a 5 ms timer, until the action's work is done.

    By the clock, which includes any wait for a core, and by the interface thread's own CPU time.
    """
    ticks, timer = [], QTimer(interval=5, timerType=Qt.PreciseTimer)

    def tick():
        ticks.append((time.perf_counter(), time.thread_time()))

    timer.timeout.connect(tick)
    timer.start()
    tick()
    action()
    settle(window)
    pause(0.2)
    timer.stop()
    clock_ms, cpu_ms = 1000 * np.diff(ticks, axis=0).max(0)
    return f"{clock_ms:.0f} ms ({cpu_ms:.0f} ms of CPU)"


def draw(window, tool, *drags):
    """Each drag has two ends, as shares of the picture's rows and columns."""
    page = window.explore.result
    page.hand.take(tool)
    for ends in np.array(drags) * page.document.result.geometry.shape:
        page.hand.drag(*map(tuple, ends.astype(int).tolist()), released=True)
        settle(window)


def choose_layer(window, name):
    """As a click would, so that the view keeps it after an edit."""
    choice = window.explore.result.panes.all[1].choice
    choice.setCurrentIndex(choice.findText(name, Qt.MatchStartsWith))
    choice.activated.emit(choice.currentIndex())


def enlarged(result, shape):
    names = "range_class", "confidence", "segments", "all_in_focus", "uncertainty"
    maps = {name: stretch(getattr(result, name), shape) for name in names}
    geometry = msgspec.structs.replace(result.geometry, shape=shape)
    if geometry.pixel_size_um:
        pixel_size_um = geometry.pixel_size_um * result.geometry.shape[0] / shape[0]
        geometry = msgspec.structs.replace(geometry, pixel_size_um=pixel_size_um)
    return dataclasses.replace(result, geometry=geometry, inspection=None, **maps)


def exploring(window):
    """What an operator does with any open result."""
    page = window.explore.result
    view, (rows, columns) = page.panes.all[0].view, page.document.result.geometry.shape

    def show(*layers):
        for name in layers:
            choose_layer(window, name)
            settle(window)

    def measure():
        level, step, profile = COMMON[1:4]
        draw(window, level, [(0.9, 0.6), (0.98, 0.98)])
        draw(window, step, [(0.9, 0.8), (0.95, 0.9)], [(0.68, 0.2), (0.74, 0.26)])
        draw(window, profile, [(0.7, 0.05), (0.7, 0.95)])

    def zoom():
        for _ in range(8):
            view.magnify(1.6)
            page.panes.hovered.emit((rows // 2, columns // 2))
            pause(0.1)
        page.panes.fit()

    def turn():
        for _ in range(5):
            page.panes.all[1].surface.scene.orbit(10, 0)
            pause(0.05)

    return {
        "changing views": partial(show, "Confidence", "Objects", "Height", "Depth"),
        "zooming": zoom,
        "measuring": measure,
        "opening the 3-D view": lambda: (show("3-D"), pause(1)),
        "turning it": turn,
    }


def start(scans):
    """It counts from the start of this process. An empty NUMBA_CACHE_DIR makes it a first run."""
    window = window_on()
    stall = longest_stall(window, window.live.scan.start)
    seconds = time.time() - psutil.Process().create_time()
    yield "From the command to the simulator's first result", f"{seconds:.1f} s", "60 s"
    yield "Longest stall in that scan", stall, "100 ms"
    window.close()


def preview(scans):
    """Frames count once they are painted. Their age runs from the read-out to the painting."""
    window = window_on((1152, 864))
    view, previewer, taken, ages = window.live.view, window.station.previewer, {}, {}
    offer, prepare = previewer.offer, previewer._preview_of

    def stamp(frame, bit_depth):
        taken[id(frame)] = time.perf_counter()
        offer(frame, bit_depth)

    def prepare_stamped(frame, white):
        read_at, made = taken[id(frame)], prepare(frame, white)
        made.picture.read_at = read_at
        return made

    def painted(*_):
        ages.setdefault(view.picture.read_at, time.perf_counter() - view.picture.read_at)

    window.station.set_previewing(False)
    pause(0.5)
    previewer.offer, previewer._preview_of = stamp, prepare_stamped
    window.station.set_previewing(True)
    pause(0.5)
    view.overlay = painted
    for peaking in (False, True):
        window.live.sharpness.peaking.setChecked(peaking)
        ages.clear()
        pause(5)
        rate, age_ms = len(ages) / 5, 1000 * max(ages.values())
        name = f"Preview at 1 MP{', with peaking' * peaking}"
        yield name, f"{rate:.1f} frames/s, at most {age_ms:.0f} ms old", "25 frames/s"
    window.close()


def stalls(scans):
    window = window_on((4096, 3072))
    page = window.explore.result

    def retouch():
        page.bench.paint(Stroke(0, ((500, 500), (1500, 900)), 60))
        page.bench.correct(Split(((2000, 0), (2100, 3071))))

    def browse():
        window.tabs.setCurrentIndex(3)
        settle(window)
        window.browser.list.selectAll()
        window.browser.compare.click()
        settle(window)
        window.explore.comparison.subtract.click()

    title = "Longest stall at 16 × 12.6 MP"
    yield (
        f"{title}: scanning and processing",
        longest_stall(window, window.live.scan.start),
        "100 ms",
    )
    actions = exploring(window) | {
        "retouching and splitting": retouch,
        "reprocessing": page.reprocess,
        "exporting": lambda: page.ask_to_export().export.click(),
        "browsing and comparing": browse,
    }
    for name, action in actions.items():
        yield f"{title}: {name}", longest_stall(window, action), "100 ms"
    window.close()


def large(scans):
    """The simulator's result, at 100 megapixels and mapped from the disk, as a mosaic is."""
    window = window_on()
    window.live.scan.start()
    settle(window)
    save_result(enlarged(window.explore.result.document.result, (8640, 11520)), scans / "large")
    title, began = "Longest stall at 100 MP", time.perf_counter()
    yield (
        f"{title}: opening",
        longest_stall(window, partial(window.open, scans / "large")),
        "100 ms",
    )
    yield "From Open to its pictures", f"{time.perf_counter() - began:.1f} s", "–"
    for name, action in exploring(window).items():
        yield f"{title}: {name}", longest_stall(window, action), "100 ms"
    window.close()


def crowded(scans):
    """Ten times the usual of everything else: objects, marks, earlier scans, an image's pixels."""
    window = window_on(rig="simulator-part")
    window.live.scan.start()
    settle(window)
    page, result = window.explore.result, window.explore.result.document.result
    rows, columns = np.indices(result.geometry.shape) // 16
    segments = (1 + 40 * rows + columns).astype(np.uint16)
    maps = segments, result.range_class, result.confidence, result.uncertainty
    objects = describe_segments(*maps, result.geometry, result.resolution_px)
    boxes = [[20 + 60 * (n % 10), 70 + 35 * (n // 10), 50, 30] for n in range(100)]
    marks = [{"name": f"{n}", "kind": "flatness", "box": box} for n, box in enumerate(boxes)]
    result = dataclasses.replace(result, segments=segments, objects=objects)
    result = dataclasses.replace(result, inspection=inspect(result, {"measure": marks}))
    save_result(result, scans / "crowded")
    for number in range(1000):
        shutil.copytree(scans / "crowded", scans / f"copy-{number}", copy_function=os.link)
    picture = cv2.resize(
        to_display(result.all_in_focus), (4096, 3072), interpolation=cv2.INTER_CUBIC
    )
    cv2.imwrite(image := scans.with_name("image.jpg"), picture)

    def drag():
        for shift in range(20):
            mark = msgspec.structs.replace(
                page.bench.marks.measure[0], box=(20 + shift, 70, 50, 30)
            )
            page.bench.put_mark(0, mark, final=shift == 19)
            pause(0.03)

    def browse():
        window.tabs.setCurrentIndex(3)
        settle(window)
        for text in ("copy-1", "copy-12", ""):
            window.browser.search.setText(text)
            pause(0.05)
        window.browser.list.selectAll()

    title, opening = "1,200 objects and 100 marks", partial(window.open, scans / "crowded")
    yield f"{title}: opening", longest_stall(window, opening), "100 ms"
    actions = exploring(window) | {
        "dragging a mark": drag,
        "picking all rows": page.table.selectAll,
    }
    for name, action in actions.items():
        yield f"{title}: {name}", longest_stall(window, action), "100 ms"
    yield "Browsing 1,000 scans", longest_stall(window, browse), "100 ms"
    back = partial(window.tabs.setCurrentIndex, 1)
    yield f"{title}: turning back to its page", longest_stall(window, back), "100 ms"
    yield "A single image of 12.6 MP", longest_stall(window, partial(window.open, image)), "100 ms"
    window.close()


def drawing(scans):
    """A part of 12.6 MP against its STL and on datums, with a long record, and then as X3P."""
    drawing_demo(demo := scans.with_name("demo"))
    part = enlarged(load_result(demo / "scan" / "result"), (3072, 4096))
    save_result(part, scans / "part", ["x3p"])
    window = window_on(rig="simulator-part")
    page, tools = window.explore.result, {tool.name: tool for tool in (*COMMON, *FURTHER)}
    page.hand.ask_for_nominal = lambda: str(demo / "plate.stl")
    filing.ask_to_save = lambda *_: scans / "report.pdf"
    window.open(scans / "part")
    settle(window)
    hole, dome = [(0.62, 0.16), (0.94, 0.42)], [(0.14, 0.5), (0.68, 0.91)]

    def deviation():
        draw(window, tools["Deviation"], [(0.05, 0.05), (0.95, 0.95)])
        choose_layer(window, "Deviation")

    def datums():
        draw(window, tools["Flatness"], [(0.8, 0.6), (0.95, 0.9)])
        draw(window, tools["Parallelism"], [(0.33, 0.15), (0.43, 0.3)])
        for box in (hole, dome):
            draw(window, tools["Diameter"], box)
        for name in ("Concentricity", "Position"):
            draw(window, tools[name], hole)

    def revise():
        for count in range(1, 51):
            mark = msgspec.structs.replace(page.bench.marks.measure[0], limits=(0, count / 1000))
            page.bench.put_mark(0, mark)
            settle(window)

    actions = {
        "marks on datums": datums,
        "50 revisions of its verdict": revise,
        "a deviation mark and its map": deviation,
        "saving its PDF": lambda: (page.pdf.click(), wait((scans / "report.pdf").exists)),
        "opening it again": partial(window.open, scans / "part"),
        "opening it as X3P": partial(window.open, scans / "part" / "surface.x3p"),
    }
    for name, action in actions.items():
        yield f"A part of 12.6 MP: {name}", longest_stall(window, action), "100 ms"
    window.close()


def lot(scans):
    """Operator mode, in a lot that holds 2,000 parts already."""
    window = window_on(rig="simulator-part")
    window.operate_only("simulator-part")
    page = window.operate

    def scan():
        page.serial.setText("0001")
        page.start()

    yield "Operator mode: the first part", longest_stall(window, scan), "100 ms"
    result, folders = next(scans.iterdir()) / "result", [scans / f"{n}" for n in range(2000)]
    for folder in folders:
        shutil.copytree(result, folder, copy_function=os.link)
    remember(Lot(window.station.recipe, "long")._key, json.dumps([*map(str, folders)]))
    page.lot_name.setText("long")
    actions = {
        "opening it": page.lot_name.editingFinished.emit,
        "the next part": scan,
        "another trend": partial(page.lot.measurement.activated.emit, 0),
    }
    for name, action in actions.items():
        yield f"A lot of 2,000 parts: {name}", longest_stall(window, action), "100 ms"
    window.close()


def area(scans):
    """The stage's map: while an area is scanned, and with as many tiles as an area may have."""
    window = window_on(rig="simulator-part")
    panel = window.live.scan.area
    panel.wanted.setChecked(True)
    panel.map.dragged.emit((0.0, 0.0, 4.0, 1.5))
    settle(window)
    pause(0.5)
    yield "Scanning and stitching 6 tiles", longest_stall(window, window.live.scan.start), "100 ms"
    window.tabs.setCurrentIndex(0)
    for x, y in np.ndindex(50, 50):
        panel.map.lay((x - 25, y - 25), window.live.view.picture)
    show_all = partial(panel.map.show_area, (-25.0, -25.0, 25.0, 25.0))
    yield "The map of 2,500 tiles", longest_stall(window, lambda: (show_all(), pause(1))), "100 ms"
    window.close()


def stop(scans):
    """The motor is slow, so that Stop comes in the middle of a move."""
    rig = scans.with_name("slow.toml")
    text = shipped_rigs()["simulator"].read_text("utf-8")
    rig.write_text(text.replace("[focus]", "[focus]\nspeed = 0.1"), "utf-8")
    window, delays = window_on(rig=str(rig)), []
    window.scanner.broke_off.connect(lambda: delays.append(time.perf_counter() - pressed_at))
    for _ in range(5):
        window.live.scan.start()
        pause(0.7)
        pressed_at = time.perf_counter()
        window.live.scan.stop.click()
        wait(lambda: not window.station.busy)
    yield "From Stop to a rig at rest, at most", f"{1000 * max(delays):.0f} ms", "at once"
    window.close()


def memory(scans):
    window, resident = window_on((640, 480)), []

    def note(document):
        resident.append(psutil.Process().memory_info().rss / 2**20)
        for earlier in sorted(scans.iterdir())[:-3]:
            shutil.rmtree(earlier)

    panel = window.live.scan
    panel.repeat.setChecked(True)
    panel.interval.set_value(0)
    panel.count.set_value(100)
    window.scanner.finished.connect(note)
    stall = longest_stall(window, lambda: (panel.start(), wait(lambda: not window.scanner.active)))
    early, late = np.median(resident[10:20]), np.median(resident[90:100])
    yield "Memory after scans 11-20 and 91-100", f"{early:.0f} MB and {late:.0f} MB", "flat"
    yield "Longest stall in those 100 scans", stall, "100 ms"
    window.close()


def main():
    QCoreApplication.setAttribute(Qt.AA_ShareOpenGLContexts)  # the windows share their shaders
    application = start_application()
    application.setQuitOnLastWindowClosed(False)
    every = start, preview, stalls, large, crowded, drawing, lot, area, stop, memory
    benchmarks = {one.__name__: one for one in every}
    print("| Measure | Reached | Target |\n|---|---|---|")
    for name in sys.argv[1:] or benchmarks:
        pause(0.1)  # a closed window still has a preview on its way
        gc.collect()  # or freeing the last benchmark's window would count as a stall in this one
        with tempfile.TemporaryDirectory() as folder:
            QSettings.setPath(QSettings.IniFormat, QSettings.UserScope, folder)
            remember("folders/scans", str(scans := Path(folder, "scans")))
            for cells in benchmarks[name](scans):
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    tune_process()  # as the command does
    main()
