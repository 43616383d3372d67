"""The links lead to where things truly are, whatever the camera and the light did."""

import cv2
import numpy as np
import pytest

import focusrange
from benchmarks import printed
from focusrange.processing.geometry import Geometry
from focusrange.processing.intake.registration.link import Link
from focusrange.processing.intake.registration.resampling import resample, valid_box
from tests.processing.default import reliefs
from tests.processing.planes import (
    CENTRE,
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
    texture,
    three_planes,
)

MIDDLE = FRAMES // 2


def errors(planes, move, frames=None, geometry=None):
    """In pixels, inside each plane, in the frames that have it sharp."""
    if frames is None:
        frames = exposed([render(planes, k, lambda z, k=k: move(k, z)) for k in range(FRAMES)])
    links, depth, found = intake(frames, geometry).chain.links, depth_of(planes), []
    for one in planes:
        inside = cv2.erode((depth == one.depth).astype(np.uint8), np.ones((21, 21)), borderValue=0)
        points = np.argwhere(inside)[::40, ::-1].astype(float)
        for k in {int(np.floor(one.depth)), int(np.ceil(one.depth))}:
            zoom, shift = move(k, one.depth)
            true = CENTRE + zoom * (points - CENTRE) + shift
            found.append(np.median(np.hypot(*(links[k].places(points, SHAPE) - true).T)))
    return np.array(found)


def test_a_steady_rig_is_left_alone():
    chain = intake(exposed(sweep())).chain
    assert chain.still
    assert not any(
        (link.warp != np.eye(3)).any() or link.counts != (2, 2) for link in chain.links.values()
    )


def corner_moves(frames):
    """Each frame's, from the first: (frames, 4, 2)."""
    links, corners = (
        intake(frames).chain.links,
        np.array([[0, 0], [200, 0], [0, 160], [200, 160.0]]),
    )
    places = np.array([links[k].places(corners, reliefs.SHAPE) for k in range(len(frames))])
    return places - places[0]


@pytest.mark.parametrize("seed", [122, 217, 229, 220, 271], ids=[*["zoom"] * 3, *["shift"] * 2])
def test_a_spot_or_a_pattern_that_blurs_does_not_pass_for_motion(seed):
    assert np.abs(corner_moves(printed.part(seed)[0])).max() < 2


@pytest.mark.parametrize("seed", range(4))
def test_a_bump_between_blurred_frames_is_followed(seed):
    frames = reliefs.sweep(1.5, 10, 2, np.float32(texture(seed)[:160, :200]))
    bump = np.float32([[1, 0, 4], [0, 1, -3]])
    frames[7:] = [
        cv2.warpAffine(frame, bump, (200, 160), borderMode=cv2.BORDER_REFLECT)
        for frame in frames[7:]
    ]
    assert corner_moves(frames)[-1].mean(0) == pytest.approx([4, -3], abs=0.7)


def test_breathing_is_found_to_a_twentieth_of_a_pixel():
    assert errors(three_planes(), lambda k, z: (1 + 0.004 * (k - MIDDLE), 0)).max() < 0.05


def test_a_stage_that_wobbles_by_a_third_of_a_pixel_is_followed():
    wobble = np.random.default_rng(0).normal(0, 0.25, (FRAMES, 2))
    assert errors(three_planes(), lambda k, z: (1, wobble[k] - wobble[MIDDLE])).max() < 0.06


def test_parallax_is_followed_at_every_depth():
    walk = np.random.default_rng(1).normal(0, 1.2, (FRAMES, 2)).cumsum(0)
    walk -= walk[MIDDLE]
    assert np.hypot(*walk[1]) > 1.5
    assert errors(three_planes(), lambda k, z: (1, walk[k] * (2 - z / 5))).max() < 0.15


def test_a_rail_changes_the_perspective():
    """The lens is 50 steps from its focus, so what is nearer grows faster."""

    def move(k, z):
        return (50 + z - MIDDLE) / (50 + z - k), 0

    rail = Geometry.from_step(SHAPE, FRAMES, 0.1)
    assert errors(three_planes(), move, geometry=rail).max() < 0.1


def test_a_frame_may_jump_by_a_fifth_of_the_picture():
    planes = [plane(6, 0)]
    assert errors(planes, lambda k, z: (1, np.array([50, -15]) * (k == 6))).max() < 0.1


def test_the_sharp_subject_leads_and_not_the_dust_or_its_soft_background():
    subject = plane(3, 1, np.hypot(COLUMNS - 128, ROWS - 96) < 45)
    dust = np.zeros(SHAPE, np.float32)
    dust[tuple(np.random.default_rng(0).integers(0, SHAPE, (30, 2)).T)] = 6

    def move(k, z):
        return 1, np.array([1.2, 0.5]) * (k - MIDDLE) * (z == 3)

    planes = [plane(22, 0), subject]
    lights = [render(planes, k, lambda z, k=k: move(k, z)) for k in range(FRAMES)]
    frames = exposed(lights * (1 - cv2.GaussianBlur(dust, (0, 0), 2.5)))
    assert errors([subject], move, frames).max() < 0.2


def test_a_faint_subject_is_followed_under_heavy_dust():
    dust = np.zeros(SHAPE, np.float32)
    dust[tuple(np.random.default_rng(0).integers(0, SHAPE, (110, 2)).T)] = 15

    def move(k, z):
        return 1, np.array([2.0, 1.0]) * (k - MIDDLE)

    planes = [plane(1, 0, contrast=0.06)]
    lights = [render(planes, k, lambda z, k=k: move(k, z), 1.3) for k in range(FRAMES)]
    frames = exposed(lights * (1 - cv2.GaussianBlur(dust, (0, 0), 2.5)).clip(0.3))
    assert errors(planes, move, frames).max() < 0.3


def test_a_swaying_subject_is_followed_before_a_soft_background_that_stands_still():
    sway = np.random.default_rng(0).integers(-9, 10, (FRAMES, 2))
    soft = cv2.GaussianBlur(np.log(texture(0)), (0, 0), 14)
    backdrop = Plane(5, 0.25 * np.exp(0.6 * (soft - soft.mean()) / soft.std()), np.ones(SHAPE))
    subject = plane(3.5, 1, np.hypot((COLUMNS - 128) / 2, ROWS - 96) < 45, contrast=0.2)

    def move(k, z):
        return 1, (sway[k] - sway[MIDDLE]) * (z < 5)

    planes = [backdrop, subject]
    frames = exposed([render(planes, k, lambda z, k=k: move(k, z), 0.6) for k in range(FRAMES)])
    assert errors([subject], move, frames).max() < 0.3
    three = exposed([render(planes, k, lambda z, k=k: move(k, z), 2) for k in (3, 4, 5)])
    measured, inside = (
        focusrange.process(three).measured,
        np.hypot((COLUMNS - 128) / 2, ROWS - 96) < 45,
    )
    assert measured[inside].mean() > 0.75 and measured[~inside].mean() < 0.05


@pytest.mark.parametrize("period", [4, 6, 12])
def test_a_regular_pattern_whose_contrast_blur_reverses_does_not_move(period):
    checks = (COLUMNS // (period / 2) + ROWS // (period / 2)) % 2
    planes = [Plane(4.3, 0.05 + 0.6 * checks, np.ones(SHAPE))]
    taken = intake(exposed([render(planes, k) for k in range(FRAMES)]))
    assert taken.chain.still and not taken.warnings


@pytest.mark.parametrize("period", [16, 23, 38])
def test_a_tilted_grid_of_dots_does_not_jump_by_a_period(period):
    rows, columns = reliefs.ROWS / period % 1, reliefs.COLUMNS / period % 1
    dots = np.float32(0.1 + 0.5 * (np.hypot(rows - 0.5, columns - 0.5) < 0.25))
    frames = reliefs.sweep(2.5 + reliefs.COLUMNS / 100, 9, 4, cv2.GaussianBlur(dots, (0, 0), 0.5))
    assert max(np.abs(link.warp[:2, 2]).max() for link in intake(frames).chain.links.values()) < 4


def test_light_that_changes_across_the_picture_is_evened():
    tilts = 0.3 * np.array([0, 1, 0, -1, 0, 0, 1, 0, 0, -1])[:, None, None]
    frames, even = exposed(sweep() * (1 + tilts * (COLUMNS / SHAPE[1] - 0.5))), exposed(sweep())
    out, links = np.empty(SHAPE, np.float32), intake(frames).chain.links
    resample(links[1], frames[1].astype(np.float32), 1, out)
    assert np.abs(cv2.blur(frames[1] - even[1].astype(float), (15, 15))).mean() > 3
    assert (
        np.abs(cv2.blur(out - cv2.GaussianBlur(even[1] * 1.0, (3, 3), 0.5), (15, 15))).mean() < 0.6
    )


@pytest.mark.parametrize("swell", [0.25, 0.5])
def test_a_lamp_that_swells_is_matched_and_not_taken_for_optical_sections(swell):
    lamp = 1 - swell * np.cos(np.linspace(0, 2 * np.pi, FRAMES))
    chain = intake(list((2000 * sweep() * lamp[:, None, None]).astype(np.uint16))).chain
    matched = lamp * [link.gain for link in chain.links.values()]
    assert not chain.sectioned and np.ptp(matched) < 0.02 * matched.mean()


@pytest.mark.parametrize("levels", [(8, 8), (6, 10), (2, 14)], ids=["flat", "step", "whole sweep"])
def test_optical_sections_are_neither_matched_nor_left_out(levels):
    height = np.where(COLUMNS < 128, *levels)
    lights = [2000 * texture(0) * np.exp(-((k - height) ** 2) / 8) for k in range(17)]
    taken = intake([light.astype(np.uint16) for light in lights])
    assert taken.chain.sectioned and not taken.warnings
    assert [link.gain for link in taken.chain.links.values()] == [1] * 17


@pytest.mark.parametrize("factor", [1, 2])
def test_resampling_follows_warp_flow_and_shading(factor):
    rng = np.random.default_rng(0)
    warp = np.array([[1.02, 0.01, -7], [-0.01, 1.02, 5], [0, 0, 1]])
    fields = rng.normal(0, 1, (4, 5, 2)).astype(np.float32), np.full((4, 5), 1.5, np.float32)
    link, shape = Link(warp, 2.0, *fields), (SHAPE[0] * factor, SHAPE[1] * factor)
    points = (np.dstack([COLUMNS, ROWS]).reshape(-1, 2)[::7] + 0.5) * factor - 0.5
    places = (link.places(points, shape) + 0.5) / factor - 0.5
    out = np.empty(SHAPE, np.float32)
    resample(link, COLUMNS + 2 * ROWS, factor, out)  # a ramp shows where each sample came from
    inside = ((places > 1) & (places < np.array(SHAPE[::-1]) - 2)).all(1)
    assert out.ravel()[::7][inside] / 3 == pytest.approx(places[inside] @ (1, 2), abs=0.15)

    left, top, right, bottom = valid_box(link, SHAPE, factor)
    boxed = ((left <= COLUMNS) & (right >= COLUMNS) & (top <= ROWS) & (bottom >= ROWS)).ravel()[::7]
    assert ((places[boxed] > -0.6) & (places[boxed] < np.array(SHAPE[::-1]) - 0.4)).all()
    assert boxed.sum() > 0.95 * inside.sum()
