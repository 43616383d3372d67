"""What a method is: a choice for each stage."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from focusrange.processing.intake.layers import Layers


class FocusEvidence(Protocol):
    @property
    def focus_curves(self) -> np.ndarray:
        """The focus measure (layers, rows, columns) on a coarse grid."""


Evidence = TypeVar("Evidence", bound=FocusEvidence)


@dataclass(frozen=True)
class Surfaces:
    """The scene at the working size."""

    depth: np.ndarray
    """float32, on the scale of `Layers.focus`. Only a blank backdrop is over 1 past its end."""
    segments: np.ndarray
    """Labels from 0 with none left out, each one connected piece."""
    levels: dict[int, np.ndarray]
    """The segments after each level of 3-D MRS. A site of level l is 2 ** l pixels wide."""


@dataclass(frozen=True)
class Trust:
    confidence: np.ndarray
    """float32 from 0 to 1, at the working size. The others may be coarser."""
    offset: np.ndarray
    """From the depth to where the evidence around would put it."""
    noise: np.ndarray
    """The standard error of that offset."""
    beyond: np.ndarray
    """-1 where a surface lies nearer than the sweep reaches, 1 where farther, and else 0."""


@dataclass(frozen=True)
class Method(Generic[Evidence]):
    measure_focus: Callable[[Layers], Evidence]
    classify: Callable[[Layers, Evidence], np.ndarray]
    """Gives each site's layer."""
    merge: Callable[[Layers, Evidence, np.ndarray], np.ndarray]
    """Takes those classes, and gives each site's segment."""
    refine: Callable[[Layers, Evidence, np.ndarray, np.ndarray], Surfaces]
    """3-D multiresolution range segmentation, from the classes and the segments."""
    assess: Callable[[Layers, Evidence, Surfaces], Trust]
