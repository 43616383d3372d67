"""A camera alone, whose operator turns the focus. Position p focuses at 1000 / p mm."""

from threading import Event

import numpy as np
import pytest

from focusrange import capture, open_rig
from focusrange.cli import run
from focusrange.errors import InputError
from tests.rig.capture.rigs import rig_file, small_rig, wall

SCENE = {
    "positions": [0, 10],
    "objects": [wall(800), {"distance_mm": 350, "centre": [0.7, 0.5], "size": 0.6}],
}
TABLES = {"focus": None, "simulator": SCENE, "lens": {"pixel_pitch_um": 10.0}}


def turn(folder, path, **options):
    """The scan, and the true position of each of its frames."""
    done, remaining, seen = Event(), list(path), {}

    def on_frame(shot):
        seen[shot.image.tobytes()] = path[len(seen)]
        if not remaining:
            done.set()

    with open_rig(small_rig(**TABLES)) as rig:
        rig.simulator.lens_position = lambda: remaining.pop(0)
        scan = capture(rig, folder, done=done, on_frame=on_frame, **options)
    stack = scan.stack()
    return scan, np.array([seen[stack.read(index).tobytes()] for index in range(len(stack))])


def test_a_wavering_hand_gives_a_stack_in_order_with_each_surface_sharp(tmp_path):
    legs = [(2, 2, 10), (2, 3.6, 35), (3.6, 1.7, 25), (1.7, 2.2, 10), (2.2, 0.5, 35)]
    path = np.concatenate([np.linspace(*leg) for leg in legs])
    previews = []
    scan, true = turn(tmp_path, path, process=True, on_preview=lambda *maps: previews.append(maps))
    assert len(previews) == len(true)
    assert 8 <= len(true) <= 30 and len(set(np.sign(np.diff(true)))) == 1
    for distance_mm, columns in (800, np.s_[10:50]), (350, np.s_[95:130]):
        assert abs(true - 1000 / distance_mm).min() < 0.15  # a blur of one pixel
        found = np.median(scan.result.range_class[40:80, columns])
        assert np.interp(found, range(len(true)), true) == pytest.approx(
            1000 / distance_mm, abs=0.2
        )
    assert not scan.result.geometry.metric


def test_a_focus_that_never_moves_is_named_and_the_scan_can_go_on(tmp_path):
    with pytest.raises(InputError, match="hardly differ"):
        turn(tmp_path, [1.25] * 20)
    with open_rig(small_rig(**TABLES)) as rig:  # the simulated hand turns by itself
        assert len(capture(rig, tmp_path, resume=True, frames=6).stack()) >= 6


def test_nothing_moves_a_rig_without_a_drive(tmp_path, capsys):
    assert run(["focus", "--rig", rig_file(tmp_path, **TABLES), "--move", "0.5"]) == 2
    assert "by hand" in capsys.readouterr().err
    with open_rig(small_rig(**TABLES)) as rig, pytest.raises(InputError, match="by hand"):
        rig.move_to(0)
