"""Blanks that only their outline brings into focus.

Among print, the audit takes a blank for more print, at its outline's depth. But a pore whose floor
is black or smooth gives the very same frames. So a blank that lies within an outline was not seen,
if it is wide or looks sunken: it is dark, or has texture at another depth.
All of this works on cells of 2 × 2 pixels.
"""

import cv2
import numpy as np

from focusrange.processing.default.depth.audit import Audit
from focusrange.processing.default.depth.bands import noise_response
from focusrange.processing.default.depth.parameters import DEPTH
from focusrange.processing.default.depth.sharpness import Sharpness
from focusrange.processing.imaging.grids import blurred, enlarge, square


def doubt_blanks(found: Audit, sharp: Sharpness, grey: np.ndarray, light: np.ndarray) -> None:
    """Changes `found` in place. `grey` is each pixel's at its depth, in units of noise, and
    `light` each cell's brightness there."""
    valley = (sharp.rival - sharp.rival_rise).clip(1)
    has_floor = sharp.rival > np.maximum(DEPTH.floor_rise * valley, sharp.own)
    around = cv2.morphologyEx(
        cv2.blur(light, (3, 3)), cv2.MORPH_CLOSE, square(2 * DEPTH.spill_reach)
    )
    sunken = has_floor | (light < DEPTH.dark_blank * around)
    outline = cv2.dilate(sharp.own, square(DEPTH.spill_reach))
    cells = _within_outlines(_solid(_without_detail(sharp, grey, sunken)), outline, sunken)
    # Where a floor has the only peak, no outline is needed.
    cells |= _solid(has_floor & (sharp.own < DEPTH.blank_amplitude * valley))
    cells |= cv2.dilate(cells, square(2)) & (sharp.own < outline / 2)  # what that spilled over
    found.doubt(enlarge(cells, 2, found.risk.shape) & (found.found < 1))  # but for a floor


def _solid(cells: np.ndarray) -> np.ndarray:
    """uint8: without what is under three cells wide."""
    return cv2.morphologyEx(cells.view(np.uint8), cv2.MORPH_OPEN, square(1))


def _within_outlines(blank: np.ndarray, outline: np.ndarray, sunken: np.ndarray) -> np.ndarray:
    """uint8: those of the blanks that are also wide or `sunken`. `outline` is the strongest
    amplitude near each cell."""
    if not blank.any():
        return blank
    count, labels = cv2.connectedComponents(blank)
    border = blank > cv2.erode(blank, square(1))
    outlined = np.bincount(labels[border], outline[border] > DEPTH.faint_texture, count)
    enclosed = outlined > DEPTH.enclosed * np.bincount(labels[border], minlength=count)
    suspect = (blank & sunken | cv2.erode(blank, square(DEPTH.wide_blank))).view(bool)
    unseen = enclosed & (np.bincount(labels[suspect], minlength=count) > 0)
    return unseen.take(labels).view(np.uint8)


def _without_detail(sharp: Sharpness, grey: np.ndarray, sunken: np.ndarray) -> np.ndarray:
    """Where neither the finest detail nor a coarse one rises above the noise, or where it
    looks `sunken` above what an outline spills."""
    noise = cv2.blur(sharp.mean, (3, 3)).clip(0.5, 1)  # a camera's denoising leaves under 1
    fine = cv2.blur(sharp.own, (3, 3)) / noise
    band = cv2.Laplacian(blurred(grey, DEPTH.blank_sigma), -1)[::2, ::2]
    band_noise = 2 * noise_response(DEPTH.blank_sigma)[0]  # a layer has twice a pair's
    coarse = cv2.blur(np.square(band), (3, 3)) / band_noise
    spilled = [sunken * cv2.dilate(detail, square(3)) for detail in (fine, coarse)]
    no_fine = fine < np.maximum(DEPTH.blank_amplitude, DEPTH.blank_spill[0] * spilled[0])
    no_coarse = coarse < np.maximum(DEPTH.blank_power, DEPTH.blank_spill[1] * spilled[1])
    return no_fine & no_coarse
