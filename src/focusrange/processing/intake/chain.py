"""From links between neighbours to one warp a frame, leaving out frames that do not belong."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from focusrange.errors import InputError
from focusrange.processing.imaging.grids import rescaled
from focusrange.processing.intake.first_pass import FirstPass, Glance
from focusrange.processing.intake.link import Link
from focusrange.processing.intake.registration import SAME, largest_shift, zero_is_black
from focusrange.processing.intake.registration import Link as Pair
from focusrange.processing.settings import Settings

FEWEST_FRAMES = 3
STILL_PX = 0.6  # a changing blur alone can pass for this much motion, summed over a stack
SECTIONED = 1.5  # times as bright within the stack as at both of its ends
POOR_MATCH = 0.15
TIMES_WORSE = 5


@dataclass(frozen=True)
class Chain:
    reference: int
    links: dict[int, Link]
    """From the reference to each frame that is used, in frame pixels."""
    still: bool
    """Whether the frames were aligned already."""
    sectioned: bool
    """Whether each frame shows only what is in focus."""
    warnings: list[str]


def chain_frames(
    first_pass: FirstPass, positions: Sequence[float], names: Sequence[str], settings: Settings
) -> Chain:
    reference, wanted = settings.reference, _wanted(names, settings)
    faults = _find_faults(first_pass, positions, names, wanted)
    used = [index for index in wanted if index not in faults]
    if reference in faults and faults[reference][1] is None:
        raise InputError(f"{faults[reference][0]}, so it cannot be the reference. Choose another.")
    if reference is None:
        usable = [k for k in wanted if k not in faults or faults[k][1] is not None]
        reference = min(usable, key=lambda index: abs(index - len(positions) // 2))
    anchor = faults[reference][1] if reference in faults else reference

    steps = [first_pass.link(positions[a], positions[b]) for a, b in pairwise(used)]
    from_first = dict(zip(used, accumulate(steps, Pair.then, initial=SAME), strict=True))
    to_first = from_first[anchor].reversed()  # type: ignore[index]
    links = {index: to_first.then(link) for index, link in from_first.items()}

    sectioned = _is_sectioned([first_pass.glances[positions[index]] for index in used])
    gains = np.array([link.gain for link in links.values()])
    gains = np.ones_like(gains) if sectioned else gains / np.median(gains)
    shape = first_pass.glances[positions[used[0]]].grey.shape
    still = sectioned or max(largest_shift(link.warp, shape) for link in links.values()) < STILL_PX
    placed = {
        index: Link(SAME.warp if still else rescaled(link.warp, first_pass.factor), float(gain))
        for (index, link), gain in zip(links.items(), gains, strict=True)
    }
    return Chain(
        reference,
        placed,
        still,
        sectioned,
        [f"{fault} and was left out." for fault, _ in faults.values()],
    )


def _wanted(names: Sequence[str], settings: Settings) -> list[int]:
    for index in settings.exclude:
        if not 0 <= index < len(names):
            raise InputError(
                f"There is no frame {index} to leave out. They count from 0 to {len(names) - 1}."
            )
        if index == settings.reference:
            raise InputError(f"{names[index]} is the reference, so it cannot be left out.")
    wanted = [index for index in range(len(names)) if index not in settings.exclude]
    if settings.exclude and len(wanted) < FEWEST_FRAMES:
        raise InputError(f"Leave out fewer frames: a sweep needs at least {FEWEST_FRAMES}.")
    return wanted


def _is_sectioned(glances: list[Glance]) -> bool:
    """A confocal microscope's planes are dark away from the object, and must not be matched."""
    means = [glance.grey[::4, ::4].mean() for glance in glances]
    lasting = np.median(sliding_window_view(means, 3), 1)  # one frame may be an odd exposure
    lit = zero_is_black(*glances[lasting.argmax() + 1].extremes)
    return lit and bool(0 < SECTIONED * max(lasting[0], lasting[-1]) < lasting.max())


def _find_faults(
    first_pass: FirstPass, positions: Sequence[float], names: Sequence[str], wanted: list[int]
) -> dict[int, tuple[str, int | None]]:
    """For each frame to leave out: why, and the frame that it copies if it is a repeat."""

    def mismatch(a: int, b: int) -> float:
        return first_pass.link(positions[a], positions[b]).mismatch

    faults: dict[int, tuple[str, int | None]] = {}
    greys = {index: first_pass.glances[positions[index]].grey for index in wanted}
    used = wanted[:1]
    for index in wanted[1:]:
        if np.array_equal(greys[index][::7], greys[used[-1]][::7]):
            faults[index] = f"{names[index]} repeats {names[used[-1]]}", used[-1]
        else:
            used.append(index)
    if len(used) < FEWEST_FRAMES:
        return {}

    usual = float(np.median([mismatch(a, b) for a, b in pairwise(used)]))
    limit = max(POOR_MATCH, TIMES_WORSE * usual)
    for index in list(used):
        place = used.index(index)
        around = [*used[max(place - 1, 0) : place], *used[place + 1 : place + 2]]
        if len(used) > FEWEST_FRAMES and all(mismatch(*sorted((index, k))) > limit for k in around):
            # A good end frame also matches nothing when its one neighbour is the stray.
            beyond = used[2] if place == 0 else used[place - 2]
            if len(around) == 2 or mismatch(*sorted((index, beyond))) > limit:
                faults[index] = f"{names[index]} does not register with its neighbours", None
                used.remove(index)
    return faults
