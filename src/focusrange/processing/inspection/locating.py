"""Where a template's part lies in a result: shifted, and turned by any angle.

Two parts of one design share their shape but not their grain, so the relief is matched as well as
the picture. Both are band-passed, which takes out tilt and uneven light. Every turn is tried on a
small copy by cross-correlation, and the best few are refined by maximising it (ECC).
Of the fits that only chance tells apart, as on a symmetric part, the one that turns least is taken.
Then a small feature, such as a gear's keyway, may ask for another (symmetry.py).
"""

import math
from dataclasses import dataclass
from functools import partial
from itertools import compress

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.geometry import Geometry
from focusrange.processing.imaging.filters import to_grey
from focusrange.processing.imaging.pictures import fit_within, sample
from focusrange.processing.inspection.measuring.fitting import (
    MAD_TO_SIGMA,
    least_squares,
    robust_fit,
    scatter,
)
from focusrange.processing.inspection.measuring.patch import reduced_depth
from focusrange.processing.inspection.places import Box, corners
from focusrange.processing.inspection.symmetry import LEAST_SWING, Envelope, better_turns
from focusrange.processing.result import Result

SIDES = (72, 144, 400)  # of the copies for searching, choosing and refining
KEPT_SIDE = 800
TURNS = 72
CANDIDATES = 4
WIDEST_DETAIL = 1 / 24  # of the picture's side, as a Gaussian's σ
LEAST_RELIEF = 0.08  # in frame steps. A flatter template is matched by its picture alone
LEAST_LIKENESS = {"relief": 0.75, "picture": 0.6}
LEAST_OVERLAP = 0.4
TIE, TIE_SIGMAS = 0.01, 3.0
"""Two fits are alike within this floor, plus so many times what two grains share by chance."""
ROUNDNESS_PROBES = (0, 7, 17, 29)  # of the TURNS. Only a round part fits at all of these
MARK_SIGMAS = 5.0  # by which a keyway or a mark lifts one turn of a round part above the others
RIVAL = 0.7  # of the best turn's correlation: a turn that reaches this is tried too
KEY_REACH, KEY_SIGMAS = 3, 6.0  # cells and scatters, beyond which the relief misses the template's

NamedMaps = dict[str, np.ndarray]


@dataclass(frozen=True)
class Appearance:
    """A part's picture and relief, reduced for matching."""

    shape: tuple[int, int]
    """Of the whole picture, in pixels."""
    maps: NamedMaps
    """The picture in grey, and if known the relief, in frame steps toward the camera."""

    @classmethod
    def of(cls, picture: np.ndarray, depth: np.ndarray | None, geometry: Geometry) -> "Appearance":
        """`depth` is in the geometry's unit, on any grid over the picture."""
        maps = {"picture": to_grey(fit_within(picture, KEPT_SIDE)).astype(np.float32)}
        if depth is not None:
            axis = np.nan_to_num(sample(depth.astype(np.float32, copy=False), KEPT_SIDE))
            if geometry.perspective:
                axis = -1 / np.maximum(axis - np.float32(geometry.offset_mm), 1)
            step = np.ptp(geometry.axis) / np.ptp(geometry.classes) if geometry.metric else 1
            maps["relief"] = _untilted(axis / np.float32(-step))
        return cls((picture.shape[0], picture.shape[1]), maps)

    @classmethod
    def of_result(cls, result: Result) -> "Appearance":
        return cls.of(result.all_in_focus, reduced_depth(result, KEPT_SIDE), result.geometry)

    def details(self, scale: float, side: int) -> NamedMaps:
        """Band-passed, on a grid of `scale` cells a pixel."""
        size = [max(2, round(length * scale)) for length in self.shape[::-1]]
        details = {}
        for name, values in self.maps.items():
            reduced = cv2.resize(values, size, interpolation=cv2.INTER_AREA)
            window = (2 * round(1.7 * WIDEST_DETAIL * side / math.sqrt(2)) + 1,) * 2
            broad = cv2.blur(cv2.blur(reduced, window), window)
            details[name] = cv2.GaussianBlur(reduced, (5, 5), 1.0) - broad
        return details

    def to_cells(self, grid: np.ndarray) -> np.ndarray:
        """3 × 3, from (column, row, 1) in pixels to the same on a reduced grid."""
        across, down = np.divide(grid.shape, self.shape)[::-1]
        return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])

    def within(self, box: Box | None, grid: np.ndarray) -> np.ndarray:
        """uint8: 1 on the cells of a reduced grid that lie in a box, or on all of them."""
        mask, to_cells = np.full(grid.shape, box is None, np.uint8), self.to_cells(grid)
        if box is not None:
            outline = corners(box) @ to_cells[:2, :2] + to_cells[:2, 2]
            cv2.fillConvexPoly(mask, outline.round().astype(np.int32), 1)
        return mask


def locate(template: Appearance, found: Appearance, box: Box | None = None) -> np.ndarray:
    """The 2 × 3 motion that takes the template's (column, row, 1) to the same place on the part.

    Only what lies in `box` is matched. Raises InputError if the part is another one.
    """
    search, choice, detail = (_TemplateMatch(template, found, box, side) for side in SIDES)
    peaks, by_turn = search.best_shifts()
    motion = choice.least_turned([choice.refined(by_turn[n]) for n in _candidate_turns(peaks)])
    name, model = choice.leading, cv2.MOTION_EUCLIDEAN
    # A round part's turns differ only by its flaws, which are what the best fit leaves too.
    least = 1 - TIE - 2.5 * (1 - choice.likeness(motion)[name])
    shifted = partial(choice.refined, model=cv2.MOTION_TRANSLATION)
    probes = (choice.likeness(shifted(by_turn[n]))[name] for n in ROUNDNESS_PROBES)
    if all(likeness >= max(least, LEAST_LIKENESS[name]) for likeness in probes):
        fits = [*map(shifted, by_turn)]
        if marked := choice.outstanding(fits):
            motion = choice.least_turned([*map(choice.refined, marked)], floor=0)
        else:  # nothing holds the turn, which would drift with the grain
            motion, model = fits[0], cv2.MOTION_TRANSLATION
    likeness = choice.likeness(motion)[name]
    if likeness < LEAST_LIKENESS[name]:
        raise InputError(
            f"This is not the recipe's part: its {name} matches the template by "
            f"{max(likeness, 0):.0%}, and {LEAST_LIKENESS[name]:.0%} is needed. Check the part, "
            "and that it lies in view at the same magnification."
        )
    motion = detail.refined(motion, model)
    swings = np.angle([complex(*one[:2, 0]) / complex(*motion[:2, 0]) for one in by_turn])
    rivals = [
        by_turn[n]
        for n in np.argsort(peaks)[::-1]
        if abs(swings[n]) > 2 * LEAST_SWING and peaks[n] >= RIVAL * max(peaks)
    ]
    if name == "relief" and rivals:
        # One that has stuck between two fine teeth would give a false axis.
        seated = (detail.refined(choice.refined(one)) for one in rivals[:CANDIDATES])
        rival = max(seated, key=lambda one: detail.likeness(one)[name])
        motion = _keyed(template, found, detail, box, motion, rival)
    (cos, _), (sin, _) = motion[:2, :2]
    middle = np.array([template.shape[1] / 2, template.shape[0] / 2, 1])
    turn = np.array([[cos, -sin], [sin, cos]]) / math.hypot(cos, sin)
    return np.column_stack([turn, motion[:2] @ middle - turn @ middle[:2]])


def _keyed(
    template: Appearance,
    found: Appearance,
    match: "_TemplateMatch",
    box: Box | None,
    motion: np.ndarray,
    rival: np.ndarray,
) -> np.ndarray:
    """Of the turns at which a nearly symmetric part fits, the one that its odd features ask."""
    model, relief = template.maps["relief"], found.maps["relief"]
    to_model, from_part = template.to_cells(model), np.linalg.inv(found.to_cells(relief))
    rows, columns = (axis.ravel() for axis in np.indices(relief.shape, np.float32))
    mask = template.within(box, model)

    def onto_model(motion: np.ndarray) -> np.ndarray:
        return to_model @ np.linalg.inv(motion) @ from_part

    def laid(motion: np.ndarray) -> tuple[np.ndarray, float]:
        """The part's points on the model and levelled to it, and their scatter about it."""
        x, y = onto_model(motion)[:2].astype(np.float32) @ [columns, rows, np.ones_like(rows)]
        places = [axis.reshape(relief.shape) for axis in (x, y)]
        inside = cv2.remap(mask, *places, cv2.INTER_NEAREST).ravel() > 0
        points = np.column_stack([x, y, relief.ravel()])[inside]
        above = points[:, 2] - cv2.remap(model, *places, cv2.INTER_NEAREST).ravel()[inside]
        terms, few = np.c_[points[:, :2], np.ones(len(points))], np.s_[:: 1 + len(points) // 3000]
        points[:, 2] -= terms @ robust_fit(terms[few], above[few]).coefficients
        apart = 2 * KEY_REACH  # by the differences of neighbours, a bowed part is not a noisy one
        return points, scatter((above[apart:] - above[:-apart])[few])

    points, noise = laid(motion)
    envelope = Envelope.of(model, KEY_REACH, max(KEY_SIGMAS * noise, LEAST_RELIEF))
    swing = onto_model(rival) @ np.linalg.inv(onto_model(motion))
    rotation, shift = np.eye(3), np.r_[swing[:2, 2], 0]
    rotation[:2, :2] = swing[:2, :2]
    best = motion
    for turn, by in better_turns(envelope, points, rotation, shift):
        planar = np.vstack([np.c_[turn[:2, :2], by[:2]], [0, 0, 1]])
        turned = match.refined(motion @ np.linalg.inv(planar @ to_model) @ to_model)
        if envelope.prefers(moved := laid(turned)[0], points):
            best, points = turned, moved
    return best


def _candidate_turns(peaks: list[float]) -> set[int]:
    """The best few, the smallest each way, and no turn, as far as they come near the best."""
    least = min(RIVAL * max(peaks), max(peaks))
    tops = [n for n in range(TURNS) if peaks[n] >= max(peaks[n - 1], peaks[(n + 1) % TURNS], least)]
    best = sorted(tops, key=lambda n: -peaks[n])[:CANDIDATES]
    return {n for n in (*best, tops[0], tops[-1], 0) if peaks[n] >= least}


class _TemplateMatch:
    """The template and the part at one reduction. Motions are 3 × 3, in pixels."""

    def __init__(self, template: Appearance, found: Appearance, box: Box | None, side: int) -> None:
        scale = min(1.0, side / max(*template.shape, *found.shape))
        side = round(scale * max(found.shape))
        self.template, self.found = template.details(scale, side), found.details(scale, side)
        self.from_template = template.to_cells(self.template["picture"])
        self.from_found = found.to_cells(self.found["picture"])
        self.mask = template.within(box, self.template["picture"])
        inside = self.mask.view(bool)
        if "relief" in self.template and self.template["relief"][inside].std() < LEAST_RELIEF:
            del self.template["relief"]
        self.leading = "relief" if "relief" in self.template else "picture"
        for name, values in self.template.items():
            # Soft clipping keeps one glint or one deep pore from outweighing the rest.
            for maps, own in ((self.template, values[inside]), (self.found, self.found[name])):
                typical = (values[inside] if name == "relief" else own).std()
                maps[name] = np.tanh(maps[name] / (2 * typical or 1))

    def best_shifts(self) -> tuple[list[float], list[np.ndarray]]:
        """For each turn, the highest correlation and the motion that gives it."""
        template, found = self._stacked(self.template, self.mask), self._stacked(self.found, 1)
        side = cv2.getOptimalDFTSize(round(1.6 * max(*template.shape, *found.shape)))
        spectrum = cv2.dft(
            np.pad(found, [(0, side - length) for length in found.shape[:2]] + [(0, 0)])
        )
        centre = np.subtract(template.shape[1::-1], 1) / 2
        expected = np.subtract(found.shape[1::-1], 1) / 2 - side / 2
        peaks, motions = [], []
        for turn in range(TURNS):
            motion = cv2.getRotationMatrix2D(centre, 360 * turn / TURNS, 1)
            motion[:, 2] += side / 2 - centre
            turned = cv2.dft(cv2.warpAffine(template, motion, (side, side)))
            product = cv2.mulSpectrums(spectrum, turned, 0, conjB=True)
            _, peak, _, shift = cv2.minMaxLoc(cv2.extractChannel(cv2.idft(product), 0))
            motion[:, 2] += (shift - expected + side / 2) % side - side / 2 + expected
            peaks.append(peak)
            motions.append(self._in_pixels(motion))
        return peaks, motions

    def refined(self, motion: np.ndarray, model: int = cv2.MOTION_EUCLIDEAN) -> np.ndarray:
        """On whichever map is the more alike."""
        likeness = self.likeness(motion)
        name = max(likeness, key=lambda name: likeness[name])
        start, size = self._in_cells(motion), self.found[name].shape[::-1]
        # ECC cannot hold a turn of over 90°, so it finds only what is left after the start.
        moved = cv2.warpAffine(self.template[name], start[:2], size)
        mask = cv2.warpAffine(self.mask, start[:2], size, flags=cv2.INTER_NEAREST)
        stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 2e-4)
        rest = np.eye(2, 3, dtype=np.float32)
        try:
            cv2.findTransformECC(self.found[name], moved, rest, model, stop, mask, 1)
        except cv2.error:  # it did not converge
            return motion
        return self._in_pixels(cv2.invertAffineTransform(rest) @ start)

    def least_turned(self, fits: list[np.ndarray], floor: float = TIE) -> np.ndarray:
        """Of the fits that are as good as the best: by the relief, and then by the picture."""
        for name in reversed(self.template):
            scores = [self.likeness(fit)[name] for fit in fits]
            least = max(scores) - floor - TIE_SIGMAS * self._chance(fits[np.argmax(scores)], name)
            fits = [fit for fit, score in zip(fits, scores, strict=True) if score >= least]
        return max(fits, key=lambda fit: fit[0, 0])

    def outstanding(self, fits: list[np.ndarray]) -> list[np.ndarray]:
        """The fits at which a map is far more alike than at most."""
        scores = np.array([[*self.likeness(fit).values()] for fit in fits])
        excess = scores - np.median(scores, 0)
        sigmas = MAD_TO_SIGMA * np.median(np.abs(excess), 0)
        return [*compress(fits, (excess > MARK_SIGMAS * sigmas + TIE / 10).any(1))]

    def likeness(self, motion: np.ndarray) -> dict[str, float]:
        """Each map's correlation."""
        maps = self._compared(motion).items()
        return dict.fromkeys(self.template, 0.0) | {
            name: float(np.vdot(*two)) for name, two in maps
        }

    def _chance(self, motion: np.ndarray, name: str) -> float:
        """The standard deviation of a correlation, from what the two parts do not share.

        Each holds half the power P of their difference, so by Bartlett's formula it is √ΣP² / 2.
        """
        one, other = self._compared(motion).get(name, np.zeros((2, 1, 1)))
        return float(np.linalg.norm(np.abs(np.fft.fft2(one - other, norm="ortho")) ** 2)) / 2

    def _compared(self, motion: np.ndarray) -> dict[str, list[np.ndarray]]:
        """The template's and the part's maps, of mean 0 and norm 1 over what is in view of both."""

        def fetched(values: np.ndarray) -> np.ndarray:
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            return cv2.warpAffine(
                values, self._in_cells(motion)[:2], self.mask.shape[::-1], flags=flags
            )

        seen = (fetched(np.ones_like(self.found["picture"])) > 0.99) & self.mask.view(bool)
        if seen.sum() < max(LEAST_OVERLAP * self.mask.sum(), 9):
            return {}

        def normalised(values: np.ndarray) -> np.ndarray:
            centred = (values - values[seen].mean()) * seen
            return centred / (np.linalg.norm(centred) or 1)

        return {
            name: [normalised(values), normalised(fetched(self.found[name]))]
            for name, values in self.template.items()
        }

    def _stacked(self, maps: NamedMaps, mask: np.ndarray | int) -> np.ndarray:
        """As one complex map: the real part of its correlation is the sum of both maps'."""
        picture = maps["picture"] * mask
        return np.dstack(
            [picture / 2, maps["relief"] * mask if "relief" in self.template else 0 * picture]
        )

    def _in_cells(self, motion: np.ndarray) -> np.ndarray:
        return self.from_found @ motion @ np.linalg.inv(self.from_template)

    def _in_pixels(self, motion: np.ndarray) -> np.ndarray:
        return np.linalg.inv(self.from_found) @ np.vstack([motion, [0, 0, 1]]) @ self.from_template


def _untilted(values: np.ndarray) -> np.ndarray:
    """A tilt would pass the filter at the picture's edges."""
    rows, columns = np.ogrid[: values.shape[0], : values.shape[1]]
    few = [np.broadcast_to(m, values.shape)[::8, ::8].ravel() for m in (rows, columns, 1.0, values)]
    down, across, level = least_squares(np.column_stack(few[:3]), few[3]).coefficients.tolist()
    return values - np.float32(across * columns) - np.float32(down * rows + level)
