"""The truth of solids on a floor and of machined parts, against their geometry."""

import cv2
import numpy as np
import pytest

from focusrange.errors import InputError
from focusrange.rig.rig import Rig
from tests.rig.capture.rigs import microscope, small_rig
from tests.rig.simulator.test_optics import LINEAR, sharpest

SINE, COSINE = np.sin(np.radians(30)), np.cos(np.radians(30))


def table(*solids):
    floor = {"distance_mm": 400, "look_down_deg": 30, "wall_mm": 440, "solids": solids}
    return Rig(small_rig(camera=LINEAR, simulator={"floor": floor, "breathing": 0})).simulator


def on_the_floor(truth, name):
    """The points that bear a name, as right, away and up. The focal length is 800 pixels."""
    rows, columns = np.nonzero(
        cv2.erode(np.uint8(truth.labels == truth.names.index(name) + 1), None)
    )
    z = truth.depth[rows, columns]
    x, y = (columns - 79.5) * z / 800, (59.5 - rows) * z / 800
    return x, (z - 400) * COSINE + y * SINE, y * COSINE - (z - 400) * SINE


@pytest.mark.parametrize(
    ("shape", "outside_mm"),
    [
        ("ball", lambda x, y, z: np.sqrt(x**2 + y**2 + (z - 10) ** 2) - 10),
        ("cylinder", lambda x, y, z: np.maximum(np.hypot(x, y) - 10, z - 20)),
        ("cone", lambda x, y, z: np.hypot(x, y) - (20 - z) / 2),
        ("box", lambda x, y, z: np.maximum.reduce([
            abs(x * COSINE + y * SINE) - 10, abs(y * COSINE - x * SINE) - 10, z - 20])),
    ],
)  # fmt: skip
def test_a_solid_s_points_lie_on_it_and_it_stands_on_the_floor(shape, outside_mm):
    solid = {"name": "it", "shape": shape, "width_mm": 20, "at_mm": [12, -15], "turn_deg": 30}
    truth = table(solid).truth(2.5)
    x, y, z = on_the_floor(truth, "it")
    assert len(x) > 400 and abs(outside_mm(x - 12, y + 15, z)).max() < 0.3
    assert z.max() > 17 and (z.min() < 1.5 or shape == "ball")
    assert abs(on_the_floor(truth, "floor")[2]).max() < 0.01
    assert np.all(truth.depth[truth.labels == 2] == 440) and truth.labels[0, 0] == 2


def test_a_solid_is_sharp_at_its_own_distance():
    camera = table({"width_mm": 24, "height_mm": 30, "at_mm": [0, -40]})
    found = sharpest(camera, np.linspace(2.2, 3.2, 21), np.s_[72:88, 68:92])
    assert found == pytest.approx(1000 / camera.truth(found).depth[80, 80], abs=0.05)


def test_a_solid_out_of_view_is_refused():
    with pytest.raises(InputError, match="box 1 is out of view"):
        table({"width_mm": 20, "at_mm": [500, 0]}).render(2)


@pytest.mark.parametrize(
    ("shape", "height_mm", "volume_mm3"),
    [
        ("block", 0.05, 0.3**2 * 0.05),
        ("cylinder", -0.05, -np.pi * 0.15**2 * 0.05),
        ("cone", -0.1, -np.pi * 0.15**2 * 0.1 / 3),
        ("dome", 0.1, np.pi * 0.1 * (3 * 0.15**2 + 0.1**2) / 6),
    ],
)
def test_a_feature_has_its_volume_and_follows_its_part(shape, height_mm, volume_mm3):
    feature = {"shape": shape, "width_mm": 0.3, "height_mm": height_mm, "centre_mm": [0.05, 0]}
    part = {"shift_mm": [0.08, -0.02], "turn_deg": 80}
    truth = Rig(small_rig(**microscope(feature, part=part))).simulator.truth(2)
    assert (20 - truth.depth).sum() * 0.004**2 == pytest.approx(volume_mm3, rel=0.01)
    row, column = np.argwhere(truth.labels == 2).mean(axis=0)
    assert (column - 79.5, 59.5 - row) == pytest.approx((22.2, 7.3), abs=0.3)


def test_a_part_s_grain_turns_with_it_and_another_piece_has_another():
    def picture(**part):
        camera = LINEAR | {"size": [96, 96]}
        return Rig(small_rig(**microscope(part=part, camera=camera))).simulator.render(2) / 65535

    assert abs(np.rot90(picture()) - picture(turn_deg=90)).max() < 0.01
    assert abs(picture() - picture(grain=1)).mean() > 0.05


def test_objects_move_with_an_xy_stage_too():
    scene = {"stage_pixel_um": 4.0, "objects": [{"shape": "disc", "distance_mm": 108}]}
    rig = Rig(small_rig(simulator=scene, stage={"kind": "simulator"}))
    rig.stage.move_to(0.1, 0.04)
    assert np.argwhere(rig.simulator.truth(2).labels == 1).mean(axis=0) == pytest.approx(
        [69.5, 54.5]
    )
