"""What one image tells of its own blur."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from focusrange.processing.defocus.spectrum import BlurShape
from focusrange.processing.settings import MethodName

NOTHING = "nothing to measure"


class DefocusMap(NamedTuple):
    sigma: np.ndarray
    """float32 (rows, columns): the blur's Gaussian sigma in pixels."""
    in_focus: np.ndarray
    """Boolean (rows, columns)."""
    shape: BlurShape


@dataclass(frozen=True)
class DefocusResult:
    source: str
    method: MethodName
    image: np.ndarray = field(repr=False)
    sigma: np.ndarray = field(repr=False)
    """float32: the blur's Gaussian sigma in pixels. NaN throughout a blank image."""
    in_focus: np.ndarray = field(repr=False)
    """Boolean."""
    deblurred: np.ndarray = field(repr=False)
    """The image's channels and type."""
    score: float | None
    """What `rank` gives. None where there is nothing to measure."""

    @property
    def summary(self) -> str:
        if self.score is None:
            return NOTHING
        return (
            f"sharpness {self.score:.3f}, {self.in_focus.mean():.0%} in focus, "
            f"median sigma {np.median(self.sigma[::4, ::4]):.2f} px"
        )
