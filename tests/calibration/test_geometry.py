"""What a calibration hands to processing, from made-up points."""

import numpy as np
import pytest
from msgspec.structs import replace

from focusrange import Stack
from focusrange.calibration.history import Zero, now
from tests.calibration.benches import POSITIONS, fitted, lens_mm

STACK = Stack("sweep", list("abcdefgh"), (100, 100), read=None, positions=list(range(8)))
FOCAL_MM, PITCH_UM = 35, 10


def image_distance_mm(position):
    return 1 / (1 / FOCAL_MM - 1 / lens_mm(position))


@pytest.fixture(scope="module")
def calibration():
    growth = float(image_distance_mm(7) / image_distance_mm(0))
    lens = {"focal_length_mm": FOCAL_MM, "pixel_pitch_um": PITCH_UM}
    return fitted(lens_mm(POSITIONS), growth=growth, **lens)


@pytest.mark.parametrize("reference", [0, 7])
def test_the_lateral_scale_is_that_of_the_reference_frame(calibration, reference):
    pixels = calibration.geometry(STACK, reference).image_distance_px
    assert pixels * PITCH_UM / 1000 == pytest.approx(image_distance_mm(reference), rel=0.003)


def test_the_errors_of_the_table_and_of_a_restored_zero_reach_the_depth(calibration):
    table_mm = float(calibration.curve.plus_minus_mm(3)) / 1.96
    assert calibration.geometry(STACK, 4).uncertainty(3, 0) == pytest.approx(table_mm, rel=0.01)
    restored = replace(calibration, zeros=(Zero(now(), shift=0.0, error=0.02),))
    expected = np.hypot(table_mm, lens_mm(2.99) - lens_mm(3.01))
    assert restored.geometry(STACK, 4).uncertainty(3, 0) == pytest.approx(expected, rel=0.03)
