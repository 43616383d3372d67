import cv2
import numpy as np
import pytest

from focusrange import InputError, open_stack

COLOURS = [(10 * index, 128, 250 - 10 * index) for index in range(24)]


def record(path, codec):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 25, (96, 64))
    noise = np.random.default_rng(0)
    for colour in COLOURS:
        frame = np.full((64, 96, 3), colour[::-1], np.uint8)
        frame[32:] = noise.integers(0, 255, (32, 96, 3))
        video.write(frame)
    video.release()
    return path


FORMATS = [("sweep.mp4", "mp4v"), ("SWEEP.AVI", "MJPG"), ("sweep.mkv", "FFV1")]


@pytest.mark.parametrize(("name", "codec"), FORMATS)
def test_frames_can_be_read_in_any_order(tmp_path, name, codec):
    stack = open_stack(record(tmp_path / name, codec))
    assert (len(stack), stack.shape) == (24, (64, 96))
    for index in (23, 0, 13, 12, 23):
        assert stack.read(index)[:16].mean((0, 1)) == pytest.approx(COLOURS[index], abs=5)


@pytest.mark.parametrize(("name", "codec"), FORMATS)
@pytest.mark.parametrize("kept", [0, 0.6])
def test_a_video_that_is_cut_short_is_refused(tmp_path, name, codec, kept):
    data = record(tmp_path / name, codec).read_bytes()
    (tmp_path / name).write_bytes(data[: int(kept * len(data))])
    with pytest.raises(InputError, match=f"{name} is cut short"):
        open_stack(tmp_path / name)
