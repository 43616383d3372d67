"""What was not measured: bridging it, and the doubts that it raises.

A deep pore is often too dark to measure, so a gap that is wide enough to be one may hide any depth.
So may a speck or line that is too narrow to show a focus apart from its rim's.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from focusrange.processing.doubts import Doubt
from focusrange.processing.imaging.grids import blurred, nearest_inside
from focusrange.processing.inspection.measuring.grain import is_printed
from focusrange.processing.inspection.measuring.patch import Patch, grown

MOST_BORDERING = 4  # segments whose outlines are followed through one patch's gaps
NARROWEST_PX = 3.0
NARROWEST_SHARE = 0.1  # of the lateral resolution, in a stack that is coarser than its pixels
CRACK_AREA = 6  # in squares of the narrowest gap
SPECK_DARKNESS = 4.0  # times what nine tenths of the grain stay under. Grain reaches 3.5
SPECK_GLARE = 2.5  # the same for a bright speck, whose depth must be in doubt too
LEAST_GRAIN = 0.02  # as a share of the brightness
SURE = 0.9  # the confidence from which a bright speck is a glint
TRACE_CONFIDENCE, TRACE_AREA_PX = 0.8, 10
SPILL_PX = 32  # from so far, a printed level may spill into a box
MOST_UNSEEN = 0.2  # of a box, for a value that stands for the whole of it


@dataclass(frozen=True)
class Gaps:
    """Those of a patch that are wide enough to hide a feature."""

    patch: Patch
    labels: np.ndarray
    """int32 for each sample: its gap's number from 1, or 0."""

    @classmethod
    def of(
        cls, patch: Patch, width: float = 0, *, cracks: bool = True, specks: bool = False
    ) -> "Gaps":
        """Those that hold a disc `width` samples wide. With `cracks`, also narrower ones that are
        long enough to have its area. With `specks`, specks count as unmeasured."""
        return cls.among(patch, unseen_samples(patch, specks), width, cracks=cracks)

    @classmethod
    def among(
        cls, patch: Patch, unseen: np.ndarray, width: float = 0, *, cracks: bool = True
    ) -> "Gaps":
        """The same, of the samples in a mask."""
        labels, narrowest = np.zeros(patch.shape, np.int32), _narrowest(patch)
        unmeasured = unseen.view(np.uint8)
        if unmeasured.any():
            side = min(round(max(narrowest, width, 1)), 99)
            disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
            disc = disc if side > 4 else np.ones_like(disc)
            count, labels = cv2.connectedComponents(unmeasured)
            wide = np.bincount(labels[cv2.erode(unmeasured, disc).view(bool)], minlength=count) > 0
            if cracks:
                area = max(CRACK_AREA * narrowest**2, np.pi / 4 * width**2)
                wide[1:] |= np.bincount(labels.ravel())[1:] >= area
            labels = (wide * wide.cumsum()).astype(np.int32).take(labels)
        return cls(patch, labels)

    @classmethod
    def traces(cls, patch: Patch, within: np.ndarray) -> "Gaps":
        """Where a pin is too thin to leave a gap, it leaves a few pixels in doubt around one or
        more that are unmeasured."""
        doubted = within & (patch.sample(patch.result.confidence) < TRACE_CONFIDENCE)
        count, labels = cv2.connectedComponents(doubted.view(np.uint8))
        kept = np.bincount(labels[doubted], minlength=count) * patch.stride**2 >= TRACE_AREA_PX
        kept &= np.bincount(labels[doubted & ~patch.measured], minlength=count) > 0
        return cls(patch, labels * kept.take(labels))

    def without(self, known: np.ndarray) -> "Gaps":
        """Less those that reach into a mask."""
        return Gaps(self.patch, np.where(np.isin(self.labels, self.labels[known]), 0, self.labels))

    @property
    def count(self) -> int:
        return int(np.count_nonzero(np.bincount(self.labels.ravel())[1:]))

    def hiding(self) -> tuple[Doubt, ...]:
        """For a value that one pit or peak can change."""
        if not (count := self.count):
            return ()
        classes, span = self.patch.classes[self.labels > 0], self.patch.geometry.classes
        at_an_end = span and np.mean((classes <= span[0]) | (classes >= span[-1])) > 0.5
        hidden = Doubt("unswept") if at_an_end else Doubt("gap", {"count": count})
        around = grown(self.patch, np.full((2, 2), round(SPILL_PX / self.patch.stride)))
        printed = is_printed(self.patch) or is_printed(around)
        return (hidden, Doubt("print")) if printed else (hidden,)

    def unseen(self) -> tuple[Doubt, ...]:
        """For a mean or a fit, which leaves out a blemish in any case."""
        share = float(np.mean(self.labels > 0))
        return (Doubt("unseen", {"share": share}),) if share > MOST_UNSEEN else ()


def unseen_samples(patch: Patch, specks: bool) -> np.ndarray:
    return ~patch.measured | (specks and _specks(patch, _narrowest(patch)))


def _narrowest(patch: Patch) -> float:
    return max(NARROWEST_PX / patch.stride, NARROWEST_SHARE * patch.resolution)


def _specks(patch: Patch, narrowest: float) -> np.ndarray:
    """What is under three times `narrowest` wide, and far darker than the grain around it. Or
    brighter, where the depth is in some doubt: a sound finish has glints too."""
    if patch.shape[0] == 1:  # a crack that runs along a line shows only against what lies beside
        side, steps = round(16 * narrowest), patch.steps
        origin, shape = patch.origin - side * steps[1], (2 * side + 1, patch.shape[1])
        return _specks(Patch(patch.result, origin, steps, shape), narrowest)[side, None]
    grey = patch.grey.clip(0)
    logs = blurred(np.log(grey + grey.mean() / 20 + 1e-30), 0.4 * narrowest)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(1.25 * narrowest) + 1,) * 2)
    dark, bright = (
        _over_grain(cv2.morphologyEx(logs, kind, disc))
        for kind in (cv2.MORPH_BLACKHAT, cv2.MORPH_TOPHAT)
    )
    doubted = patch.sample(patch.result.confidence) < SURE
    return _spots(dark, dark > SPECK_DARKNESS) | _spots(bright, (bright > SPECK_GLARE) & doubted)


def _over_grain(contrast: np.ndarray) -> np.ndarray:
    return contrast / max(float(np.quantile(contrast[::2, ::2], 0.9)), LEAST_GRAIN)


def _spots(contrast: np.ndarray, cores: np.ndarray) -> np.ndarray:
    """Each core with its outskirts, out to twice the grain."""
    count, spots = cv2.connectedComponents((contrast > 2).view(np.uint8))
    return (np.bincount(spots[cores], minlength=count) > 0).take(spots)


def bridged(patch: Patch, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """float32 with each gap taken from the nearest measured sample, and how far that is.

    A near one of the same segment goes first, so that a cliff stays on the segment's outline.
    """
    values = values.astype(np.float32)
    if not patch.missing:
        return values, np.zeros(patch.shape, np.float32)
    labels = patch.sample(patch.result.segments)
    nearest, distance = nearest_inside(patch.measured, chamfer=5)
    filled, astray = values.take(nearest), labels.take(nearest) != labels
    strays, counts = np.unique(labels[astray], return_counts=True)
    for label in strays[np.argsort(-counts)[:MOST_BORDERING]]:
        if (own := patch.measured & (labels == label)).any():
            nearest, reach = nearest_inside(own, chamfer=5)
            mended = astray & (labels == label) & (reach < distance + patch.detail)
            filled[mended] = values.take(nearest[mended])
    return filled, distance
