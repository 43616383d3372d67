"""What a method is: a choice for each of the three stages, and an assessment of their outcome."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from focusrange.processing.intake.layers import Layers
from focusrange.processing.result import SegmentKind

ClassesT = TypeVar("ClassesT")
MergedT = TypeVar("MergedT")


@dataclass(frozen=True)
class Surfaces:
    """The scene, as (rows, columns) of the layers."""

    depth: np.ndarray
    """float32, on the scale of `Layers.focus`."""
    segments: np.ndarray
    """Labels from 0."""
    levels: dict[int, np.ndarray]
    """The segments after each level of 3-D MRS. A site of level l is 2 ** l pixels wide."""
    kinds: dict[int, SegmentKind] = field(default_factory=dict)
    """The segments that are no objects."""


@dataclass(frozen=True)
class Assessment:
    """How far the depth can be believed, as float32 (rows, columns) of the layers."""

    confidence: np.ndarray
    """From 0 to 1."""
    error: np.ndarray
    """The standard error, on the scale of the depth."""
    beyond: tuple[float, float, float]
    """The shares of the picture that lie nearer than the sweep reaches, farther, and outside it on
    an unknown side."""
    resolution: float
    """The median width of the window behind a measured pixel, in the layers' pixels."""


@dataclass(frozen=True)
class Method(Generic[ClassesT, MergedT]):
    evidence: str
    """What it takes depth from, in the report's words."""
    classify: Callable[[Layers], ClassesT]
    merge: Callable[[Layers, ClassesT], MergedT]
    refine: Callable[[Layers, ClassesT, MergedT], Surfaces]
    """3-D multiresolution range segmentation."""
    assess: Callable[[Layers, ClassesT, Surfaces], Assessment]
    shown: Callable[[Layers, ClassesT, MergedT], tuple[np.ndarray, np.ndarray]]
    """Maps of the first two stages, of any size: the depth of the classes, and the segments."""
