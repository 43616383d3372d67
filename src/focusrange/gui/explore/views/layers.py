"""What a view can show. A layer draws only the part in sight, and only as finely as the screen
can show it, so that its time does not grow with the result. It runs on a worker's thread."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from focusrange.processing.imaging import pictures

OVERVIEW_SIDE = 1600
SURVEY_SIDE = 200
"""Of the sample from which a range of colours or of brightness is taken."""


@dataclass(frozen=True)
class Window:
    """A part of the pixel grid, of which every `stride`th row and column is drawn."""

    top: int
    left: int
    bottom: int
    right: int
    stride: int

    @classmethod
    def whole(cls, shape: tuple[int, ...], side: int = OVERVIEW_SIDE) -> "Window":
        return cls(0, 0, shape[0], shape[1], math.ceil(max(shape[:2]) / side))

    @property
    def box(self) -> tuple[int, int, int, int]:
        """Left, top, width and height."""
        return self.left, self.top, self.right - self.left, self.bottom - self.top

    @property
    def pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows, as a column, and the columns: each from the middle of an equal share."""
        rows, columns = (
            start + pictures.even_indices(end - start, math.ceil((end - start) / self.stride))
            for start, end in ((self.top, self.bottom), (self.left, self.right))
        )
        return rows[:, None], columns

    def of_map(self, values: np.ndarray) -> np.ndarray:
        if self.stride == 1:
            return np.ascontiguousarray(values[self.top : self.bottom, self.left : self.right])
        return np.asarray(values[self.pixels])

    def of_photograph(self, image: np.ndarray) -> np.ndarray:
        """Averaged, since fine texture would alias."""
        skip = max(self.stride // 2, 1)
        part = image[self.top : self.bottom : skip, self.left : self.right : skip]
        return pictures.fit_within(np.ascontiguousarray(part), max(map(len, self.pixels)))


@dataclass(frozen=True)
class Look:
    """The operator's choices for a view."""

    window: Window
    variant: int = 0
    frame: int = 0
    ends: tuple[float | None, float | None] = (None, None)
    """The values at the top and the bottom of the colour bar. None is automatic."""


@dataclass(frozen=True)
class Layer:
    name: str
    shape: tuple[int, int]
    render: Callable[[Look], Any]
    """Gives a Picture or a Surface."""
    variants: Sequence[str] = ()
    frames: int = 0


def photograph(image: np.ndarray, window: Window) -> np.ndarray:
    """As 8-bit RGB. Every window has the same brightness."""
    return pictures.to_display(window.of_photograph(image), brightness_range(image))


def brightness_range(image: np.ndarray) -> tuple[float, float]:
    return pictures.display_range(Window.whole(image.shape, SURVEY_SIDE).of_map(image))
