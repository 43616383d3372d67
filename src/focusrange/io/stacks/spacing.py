"""Whether frames are evenly spaced, by the numbers in their names or by their times."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

_JITTER = 0.15  # of a step: what rounding or an unsteady clock explains


@dataclass
class Spacing:
    planes: list[float] | None = None
    """Each frame's place in steps from the first, where frames are missing."""
    doubt: str | None = None
    """Why one step may not fit the frames, where their places cannot be told."""
    stride: float = 1
    """From one frame's number to the next."""
    warnings: list[str] = field(default_factory=list)


def spacing_of(names: Sequence[str], numbers: Sequence[float], what: str) -> Spacing:
    """`numbers` rise, and `what` names them in messages.

    Gaps are taken for missing frames where they are whole steps, and fewer frames are missing
    than are left. Anything else could as well be a clock, or a second series.
    """
    steps = np.diff(numbers)
    if not steps.size or steps.min() <= 0:
        return Spacing()
    stride = float(np.median(steps[steps < 1.6 * steps.min()]))
    sizes = steps / stride
    whole = np.rint(sizes)
    if (abs(sizes - 1) <= _JITTER).all():
        return Spacing(stride=stride)
    if (abs(sizes - whole) > _JITTER).any() or (whole - 1).sum() > len(numbers):
        at = int(abs(sizes - 1).argmax())
        doubt = f"{what} jumps between {names[at]} and {names[at + 1]}"
        return Spacing(doubt=doubt, warnings=[f"The frames may be unevenly spaced: {doubt}."])
    pairs = zip(pairwise(names), whole, strict=True)
    gaps = [f"between {before} and {after}" for (before, after), size in pairs if size > 1]
    return Spacing(
        planes=[0.0, *np.cumsum(whole).tolist()],
        stride=stride,
        warnings=[f"A gap in {what} {', and '.join(gaps[:5])}: frames are missing."],
    )
