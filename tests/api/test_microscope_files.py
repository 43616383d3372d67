"""From a microscope's file to its results, with no options but the channel."""

import cv2
import numpy as np
import pytest
import tifffile

from focusrange import load_result, process_many
from tests.io.samples import two_plane_frames


def test_each_time_is_measured_on_one_channel_and_fused_in_all(tmp_path):
    frames = two_plane_frames().astype(np.uint16) * 16
    mirrored = frames[:, :, ::-1]  # its sharp planes lie the other way round
    channels = np.stack([mirrored, mirrored, mirrored, frames, frames // 2], 1)
    metadata = {"axes": "TZCYX", "PhysicalSizeZ": 500, "Channel": {"Name": list("abcde")}}
    run = np.array([channels, channels[::-1]])
    tifffile.imwrite(tmp_path / "run.ome.tif", run, photometric="minisblack", metadata=metadata)
    outcomes = process_many(
        [tmp_path / "run.ome.tif"], tmp_path / "out", channel="d", direction="near-to-far"
    )
    for outcome, depths in zip(outcomes, ([1, 2], [2, 1]), strict=True):
        result = load_result(outcome.output)
        halves = [np.median(result.depth[20:-20, half]) for half in (np.s_[15:50], np.s_[78:-15])]
        assert halves == pytest.approx(depths, abs=0.12)
        assert result.all_in_focus.shape == (96, 128, 5)
        fused, sharp = result.all_in_focus[20:-20, 15:50, 4], frames[2, 20:-20, 15:50] // 2
        assert cv2.norm(fused.copy(), sharp) < 0.2 * np.linalg.norm(sharp - sharp.mean())
