"""The picture must not inherit the depth map's mistakes."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import focusrange
from focusrange.processing.fusion import frame_traits, fuse, registered_frame, sharp_regions, stage
from focusrange.processing.intake.chain import Chain
from focusrange.processing.intake.frame_cache import FrameCache
from focusrange.processing.intake.registration.link import SAME, Link
from tests.processing.planes import (
    BLUR_PX,
    COLUMNS,
    FRAMES,
    ROWS,
    SHAPE,
    Plane,
    depth_of,
    exposed,
    intake,
    plane,
    render,
    sweep,
    three_planes,
)

DEPTH = depth_of(three_planes())


def picture_of(cache, chain, depth, focus):
    return fuse(cache, chain, frame_traits(cache, chain, focus), depth, focus)


def fused(frames, depth, way=1, links=None):
    chain = Chain(
        len(frames) // 2, dict.fromkeys(range(len(frames)), SAME) | (links or {}), True, False
    )
    focus = {k: way * BLUR_PX * k for k in chain.links}
    depth = np.broadcast_to(depth, frames[0].shape[:2]).astype(np.float32)
    return picture_of(FrameCache(focusrange.open_stack(frames)), chain, depth, focus)


def sharp(planes):
    return exposed([render(planes, 0, blur_px=0)], noise=0)[0].astype(float)


def rms(error):
    return np.sqrt(np.mean(np.square(error)))


@pytest.mark.parametrize("way", [1, -1], ids=["", "the wrong way"])
@pytest.mark.parametrize(
    "depth",
    [DEPTH, 0, 9, 9 - DEPTH, (ROWS // 24 + 3 * (COLUMNS // 24)) % 10, np.roll(DEPTH, 15, 1)],
    ids=["true", "nearest", "farthest", "inside out", "patchwork", "shifted"],
)
def test_the_picture_is_sharp_whatever_the_depth_map_says(depth, way):
    frames, true = exposed(sweep()), sharp(three_planes())
    assert min(rms(frame - true) for frame in frames) > 7
    assert rms(fused(frames, depth, way) - true) < 4.2


@pytest.mark.parametrize("way", [1, -1])
def test_bristles_that_the_depth_map_missed_are_kept(way):
    bristles = (abs(COLUMNS % 60 - 20 - ROWS / 10) < 1) & (abs(ROWS - 96) < 70)
    planes = [plane(8, 0), plane(1, 1, bristles, mean=0.02, contrast=0)]
    picture = fused(exposed([render(planes, k) for k in range(FRAMES)]), 8, way)
    assert abs(picture[bristles].mean() - sharp(planes)[bristles].mean()) < 15


def test_a_smooth_background_gets_no_seam():
    waves = Plane(14, 0.3 + 0.25 * np.sin(COLUMNS / 7) * np.sin(ROWS / 9), np.ones(SHAPE))
    frames = exposed([render([waves], k) for k in range(FRAMES)], noise=0.3)

    def edges(picture):
        return np.abs(
            cv2.Laplacian(cv2.GaussianBlur(picture.astype(float), (0, 0), 1.5), -1)[16:-16, 16:-16]
        ).max()

    patchwork = np.where((ROWS // 40 + COLUMNS // 50) % 2, 0, 8)
    most = max(edges(frame) for frame in frames)
    assert edges(np.where(patchwork, frames[8], frames[0])) > 2 * most
    assert edges(fused(frames, patchwork)) < 1.5 * most


def test_a_surface_between_two_focal_planes_is_sharpened():
    planes = [plane(2.5, 0, contrast=0.6)]
    frames = exposed([render(planes, k, blur_px=2) for k in range(6)], noise=0.3)
    chain = Chain(3, dict.fromkeys(range(6), SAME), True, False)
    stack, depth = FrameCache(focusrange.open_stack(frames)), np.full(SHAPE, 2.5, np.float32)
    picture = picture_of(stack, chain, depth, {k: 2.0 * k for k in range(6)})
    assert rms(picture - sharp(planes)) < 0.7 * rms(frames[2] - sharp(planes))


def test_what_a_frame_did_not_see_comes_from_the_others():
    frames = exposed(sweep())
    frames[8] = np.roll(frames[8], -30, 1)
    frames[8][:, 0] = np.random.default_rng(0).integers(0, 255, SHAPE[0])  # this edge would repeat
    links = {8: Link(np.array([[1, 0, -30], [0, 1, 0], [0, 0, 1.0]]), 1.0)}
    error = fused(frames, DEPTH, links=links) - sharp(three_planes())
    assert rms(error[:, :18]) < 5 and rms(error[:, 40:]) < 3.8


@pytest.mark.parametrize("shape", [(16, 16), (17, 131), (101, 33)])
def test_equal_frames_come_back_at_any_size(shape):
    frame = np.random.default_rng(0).integers(0, 60000, (*shape, 3), np.uint16)
    assert np.abs(fused([frame] * 3, 1) - frame.astype(float)).max() <= 2


def test_a_registered_frame_lies_on_the_picture_though_the_frames_were_sorted():
    planes = [plane(9 - k, 0, 25 * k <= COLUMNS) for k in range(FRAMES)]
    lights = [render(planes, k, lambda z, k=k: (1, (k - 5, 0)), 2) for k in range(FRAMES)]
    lights[2] *= 0.6
    stack = focusrange.open_stack(exposed([lights[k] for k in (2, 1, 0, *range(3, FRAMES))]))
    result = focusrange.process(stack)
    true, box = exposed([render(planes, 2, blur_px=2)], noise=0)[0], np.s_[20:150, 30:220]
    for stored in (result, replace(result, meshes=None)):
        frame = registered_frame(stack, stored, 2)
        assert frame.dtype == np.uint8 and rms(frame[box] - true[box].astype(float)) < 2
        assert np.abs(registered_frame(stack, stored, 2, box) - frame[box].astype(int)).max() <= 1


def test_a_blown_highlight_stays_white_though_its_frame_was_dimmed():
    lights = sweep() * np.where(np.arange(FRAMES) == 8, 1.09, 1)[:, None, None]
    lights[:, :30] = 3
    picture = fused(exposed(lights, noise=0), DEPTH, links={8: Link(np.eye(3), 0.96)})
    assert picture[:20].min() >= 254


def test_skipping_what_is_blurred_loses_nothing_though_the_depth_map_missed_a_hair():
    hair = (abs(COLUMNS - 30 - ROWS / 10) < 0.7) & (abs(ROWS - 60) < 40)
    planes = [plane(8, 0), plane(1, 1, hair, mean=0.02, contrast=0)]
    lights = [render(planes, k, lambda z, k=k: (1 + 0.004 * (k - 5), 0)) for k in range(FRAMES)]
    taken, depth = intake(exposed(lights)), np.full(SHAPE, 8, np.float32)
    focus = {k: BLUR_PX * k for k in range(FRAMES)}
    tiles = sharp_regions.SharpRegions(depth, focus, taken.chain)
    assert tiles.boxes(1) != [tiles.blocks]
    tiled, whole = (
        picture_of(taken.frames, replace(taken.chain, sharp=cells), depth, focus).astype(float)
        for cells in (taken.chain.sharp, None)
    )
    assert rms(tiled - whole) < 0.7 and rms((tiled - whole)[hair]) < 1


def test_a_true_depth_map_gives_back_the_contrast_beside_an_outline():
    frames, true = exposed(sweep()), sharp(three_planes())
    beside = (DEPTH == 8) & (cv2.erode(DEPTH, np.ones((11, 11))) < 8)
    informed, blind = (rms((fused(frames, depth) - true)[beside]) for depth in (DEPTH, 8))
    assert informed < 0.8 * blind


def test_blocks_and_batches_leave_no_trace(monkeypatch):
    random = np.random.default_rng(0)
    texture = cv2.GaussianBlur(random.uniform(0, 255, (300, 400, 3)).astype("f4"), (0, 0), 0.8)
    frames = [cv2.GaussianBlur(texture, (0, 0), 0.3 + abs(k - 2)) for k in range(5)]
    shifted = {
        k: Link(np.array([[1, 0, 0.3 * k], [0, 1, -0.2 * k], [0, 0, 1]]), 1) for k in range(5)
    }
    chain, depth = Chain(0, shifted, True, False), np.full((300, 400), 2, np.float32)

    def picture():
        cache = FrameCache(focusrange.open_stack(frames))
        return picture_of(cache, chain, depth, {k: 2.0 * k for k in range(5)})

    whole = picture()
    monkeypatch.setattr(sharp_regions, "BLOCK", (128, 128))
    monkeypatch.setattr(stage, "BATCH_BYTES", 1)
    assert np.abs(picture() - whole).max() < 0.1
