"""The choices that a user makes about processing."""

from typing import Literal

import msgspec

MethodName = Literal["default", "paper"]
Direction = Literal["near-to-far", "far-to-near"]


class Settings(msgspec.Struct, frozen=True):
    method: MethodName = "default"
    reference: int | None = None
    """The frame whose pixel grid the maps share. None is the middle one."""
    align: bool = True
    exclude: tuple[int, ...] = ()
    """The indices of frames to leave out. The others keep theirs."""
    direction: Direction | None = None
    """None takes it from the geometry or, failing that, from the pictures."""
    focus_measure: Literal["ssag", "tenengrad"] = "ssag"
    solver: Literal["annealing", "graph-cut"] = "annealing"
    """These two apply to the paper's method."""
