"""Detail that is not the part's must not fail a flat part."""

import cv2
import numpy as np
import pytest

from tests.processing.default.reliefs import COLUMNS, exposed, grain, scanned, through_lens, within

DEPTHS = 2.4, 11.3
BOXES = {"near": [12, 15, 72, 130], "far": [116, 15, 72, 130]}
FLAT = [
    {"name": name, "kind": "flatness", "box": box, "limits": [0, 0.01]}
    for name, box in BOXES.items()
]
STEP = {
    "name": "step",
    "kind": "step",
    "top": BOXES["near"],
    "base": BOXES["far"],
    "limits": [0, 1],
}


def spot(row, column, radius):
    return cv2.GaussianBlur(np.float32(within(row, column, radius)), (0, 0), 0.8)


def floating(frame, k):
    places = {0: (40, 60), 4: (60, 150), 7: (110, 40), 13: (100, 160)}
    return frame * (1 - 0.5 * spot(*places[k], 3)) if k in places else frame


def drifting(frame, k):
    return frame * (1 - 0.5 * spot(20 + 8 * k, 40 + 2 * k, 3))


def dusty(frame, k):
    return frame * (1 - 0.3 * (spot(50, 80, 4) + spot(90, 122, 3) + spot(120, 140, 5)))


def stamped(frame, k):
    frame[120:126, 130:180] = 255
    frame = cv2.putText(frame, "100 um", (128, 115), 0, 0.45, 255, 1, cv2.LINE_AA)
    return cv2.putText(frame, f"z={1.37 * k:05.2f}", (15, 50), 0, 0.4, 255, 1, cv2.LINE_AA)


@pytest.mark.parametrize("artefact", [floating, drifting, dusty, stamped])
def test_it_is_no_pit_or_peak_and_a_step_still_passes(artefact):
    near, frames = np.float32(COLUMNS < 100), []
    for k in range(14):
        top, foot = np.abs(np.subtract(DEPTHS, k))
        behind = (1 - through_lens(near, top)) * through_lens(grain(1), foot)
        frame = exposed(through_lens(1.4 * grain() * near, top) + behind, k)
        frames.append(np.uint8(artefact(frame, k)))
    result = scanned(frames, direction="near-to-far", recipe={"measure": [*FLAT, STEP]})
    error = result.range_class - np.where(near, *DEPTHS)
    assert np.abs(error[result.measured & (np.abs(COLUMNS - 100) > 10)]).max() < 1
    assert all(result.inspection[name].verdict != "fail" for name in BOXES)
    step = result.inspection["step"]
    assert step.verdict == "pass"
    assert abs(step.value - 0.01 * np.ptp(DEPTHS)) < step.plus_minus
