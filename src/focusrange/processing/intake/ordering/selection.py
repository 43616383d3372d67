"""Which frames belong to the sweep: not repeats, not strays, and not a second subject."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from focusrange.errors import InputError
from focusrange.processing.imaging.filters import laplacian_energy
from focusrange.processing.intake.first_pass import FirstPass
from focusrange.processing.intake.ordering.parameters import ORDERING
from focusrange.processing.intake.registration.pairs import Pyramid, share_fine_detail
from focusrange.processing.settings import Settings

FEWEST_FRAMES = 3
TORN_ROWS = 4


def wanted_frames(names: Sequence[str], settings: Settings) -> list[int]:
    """Those that the user has not left out."""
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


def find_repeats(greys: dict[int, np.ndarray]) -> dict[int, int]:
    """Each frame that copies the one before it, with that one. Empty if too few would remain."""
    repeats: dict[int, int] = {}
    for before, index in pairwise(greys):
        if np.array_equal(greys[index][::7], greys[before][::7]):
            repeats[index] = repeats.get(before, before)
    return repeats if len(greys) - len(repeats) >= FEWEST_FRAMES else {}


def find_damaged(greys: dict[int, np.ndarray]) -> list[int]:
    """The frames with rows of one grey, where all others show noise or detail: a transfer or a
    file has lost those. Light can clip a row, so black and white do not count."""
    thinned = [grey[:, :: 1 + grey.shape[1] // 64] for grey in greys.values()]
    changes = np.array([np.mean(np.diff(grey) != 0, 1) for grey in thinned])
    alone = (changes == 0) & (np.count_nonzero(changes < 0.5, 0) == 1)
    damaged = [
        index
        for index, grey, rows in zip(greys, thinned, alone, strict=True)
        if np.count_nonzero((grey.min() < grey[rows, 0]) & (grey[rows, 0] < grey.max())) > 1
    ]
    return damaged if len(greys) - len(damaged) >= FEWEST_FRAMES else []


def find_torn(greys: dict[int, np.ndarray]) -> list[int]:
    """The frames whose last rows are still those of the frame before, to the last bit of noise.
    A rendered flat has no noise, but it is the same in the frames around those two as well."""
    ends = [grey[-TORN_ROWS:] for grey in greys.values()]
    stale = [k for k in range(1, len(ends)) if np.array_equal(ends[k], ends[k - 1])]
    if len(stale) != 1 or len(ends) <= FEWEST_FRAMES:
        return []
    k, grainy = stale[0], np.mean(np.diff(ends[stale[0]]) != 0) > 0.5
    mirrored = np.array_equal(ends[max(k - 2, 0)], ends[min(k + 1, len(ends) - 1)])
    return [list(greys)[k]] if grainy and not mirrored else []


def find_strays(
    first_pass: FirstPass, positions: Sequence[float], names: Sequence[str], used: list[int]
) -> list[int]:
    """The frames that show something else than most do. A whole second sweep is refused."""
    if len(used) <= FEWEST_FRAMES:
        return []
    pairs = [first_pass.pair(positions[a], positions[b]) for a, b in pairwise(used)]
    least_detail = max(
        0.3 * np.quantile([pair.detail for pair in pairs], 0.6), ORDERING.faint_light**2
    )

    def unshared(a: int, b: int) -> float:
        """Two blank frames differ by noise alone, which is little beside the stack's detail."""
        pair = first_pass.pair(positions[a], positions[b])
        return pair.difference / max(pair.detail, least_detail)

    usual = sorted(unshared(a, b) for a, b in pairwise(used))[(len(pairs) - 1) // 3]
    limit = max(ORDERING.unrelated, ORDERING.times_worse * usual)

    def related(a: int, b: int) -> bool:
        """Fine detail that matches is proof, although a soft background has slid behind it."""
        ends = positions[a], positions[b]
        one, other = (first_pass.frames[position].pyramid for position in ends)
        return unshared(a, b) < limit or share_fine_detail(one, other, first_pass.pair(*ends).link)

    subjects = [used[:1]]
    for index in used[1:]:
        latest_first = sorted(subjects, key=lambda frames: -frames[-1])[: ORDERING.own_sweep]
        same = next((frames for frames in latest_first if related(frames[-1], index)), None)
        if same is None:
            subjects.append([index])
        else:
            same.append(index)

    main = max(subjects, key=len)
    breaks = sum(not related(a, b) for a, b in pairwise(used))
    # Blur can make a regular pattern unlike itself again and again. Strays are the exception.
    if len(main) < FEWEST_FRAMES or breaks > max(2, len(used) // 3):
        return []

    def is_blur_of(blurred: list[int], sharp: list[int]) -> bool:
        runs = ([first_pass.frames[positions[k]].pyramid for k in run] for run in (blurred, sharp))
        return _is_faded_pattern(*runs)

    def meets_faded(other: list[int]) -> bool:
        """Two patterned levels each have a sharp run. Those meet where little is left of either."""
        start = max(main[0], other[0])
        meeting = pairs[used.index(start) - 1]
        return meeting.difference < ORDERING.faded_away * max(pair.detail for pair in pairs)

    for other in subjects:
        if other is main:
            continue
        enclosed = main[0] < other[0] and other[-1] < main[-1]
        many = 3 * len(other) >= len(used) or (len(other) >= ORDERING.own_sweep and not enclosed)
        many &= len(other) >= FEWEST_FRAMES
        if is_blur_of(main, other) or (many and (is_blur_of(other, main) or meets_faded(other))):
            return []
        if many:
            start = max(main[0], other[0])
            raise InputError(
                f"These frames are not one sweep: {names[start]} shows another subject or view "
                f"than {names[used[used.index(start) - 1]]}. Put each sweep in a folder of its "
                "own, or leave out the frames of one."
            )
    return [index for index in used if index not in main] if 3 * len(main) >= 2 * len(used) else []


def _is_faded_pattern(blurred: list[Pyramid], sharp: list[Pyramid]) -> bool:
    """Whether one run of frames is another out of focus, unlike it though it is.

    Blur fades a regular pattern to nothing, and brings it back faintly in reverse. So that run is
    never sharp, and even the coarsest detail fades.
    """
    fine, coarse = (
        [[laplacian_energy(one[level][1]).mean() for one in run] for run in (blurred, sharp)]
        for level in (-1, 0)
    )
    fades = any(min(run) < ORDERING.faded * max(run) for run in coarse)
    return bool(fades and max(fine[0]) < ORDERING.never_sharp * max(fine[1]))


def listed(names: Sequence[str], indices: Sequence[int]) -> str:
    """The names of some frames, with a run of three or more as its two ends."""
    parts: list[str] = []
    for run in np.split(np.sort(indices), np.flatnonzero(np.diff(np.sort(indices)) > 1) + 1):
        parts += (
            [f"{names[run[0]]} to {names[run[-1]]}"] if len(run) > 2 else [names[k] for k in run]
        )
    if len(parts) > 6:
        parts[5:] = ["others"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
