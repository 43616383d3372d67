"""Which of a stack's frames are used, in what order, and the warnings about the others."""

import numpy as np

from focusrange.errors import InputError
from focusrange.processing.intake.chain import UsedFrames
from focusrange.processing.intake.first_pass import FirstPass
from focusrange.processing.intake.frame_cache import FrameCache
from focusrange.processing.intake.ordering.disorder import Disorder
from focusrange.processing.intake.ordering.selection import (
    find_damaged,
    find_repeats,
    find_strays,
    find_torn,
    listed,
    wanted_frames,
)
from focusrange.processing.settings import Settings


class FrameList:
    """Indices count in `frames.stack`. A frame that is left out keeps its index."""

    def __init__(self, frames: FrameCache, settings: Settings) -> None:
        self.frames = frames
        self.positions = list(frames.stack.positions or range(len(frames.stack)))
        """By which the first pass knows each frame."""
        self.used = wanted_frames(frames.stack.names, settings)
        self.warnings: list[str] = []
        self._chosen = settings.reference
        self._repeats: dict[int, int] = {}

    @property
    def reference(self) -> int:
        """The one that was chosen, or the nearest to the middle. A repeat's grid is as good."""
        if self._chosen is not None:
            return self._chosen
        usable = self.used + [k for k, copied in self._repeats.items() if copied in self.used]
        return min(sorted(usable), key=lambda index: abs(index - len(self.positions) // 2))

    def sweep(self, first_pass: FirstPass, axis: np.ndarray) -> UsedFrames:
        anchor = self.used.index(self._repeats.get(self.reference, self.reference))
        return UsedFrames(
            first_pass, [self.positions[k] for k in self.used], axis[self.used], anchor
        )

    def drop_repeats(self, first_pass: FirstPass) -> None:
        names = self.frames.stack.names
        self._repeats = find_repeats(self._greys(first_pass))
        self.used = [index for index in self.used if index not in self._repeats]
        for index, copied in self._repeats.items():
            self.warnings.append(f"{names[index]} repeats {names[copied]} and was left out.")

    def drop_strays(self, first_pass: FirstPass) -> None:
        if damaged := find_damaged(self._greys(first_pass)):
            self._drop(damaged, "has blank rows", "have blank rows")
        if torn := find_torn(self._greys(first_pass)):
            self._drop(torn, "ends in rows of the frame before", "end in rows of the frame before")
        if strays := find_strays(first_pass, self.positions, self.frames.stack.names, self.used):
            self._drop(
                strays, "does not register with its neighbours", "do not register with the rest"
            )

    def mend(self, disorder: Disorder, scaled: bool) -> None:
        """`scaled` says whether a depth scale gives each frame's focus, and so fixes the order."""
        stack, misplaced = self.frames.stack, [self.used[k] for k in disorder.misplaced]
        named = f"{listed(stack.names, misplaced)} {'is' if len(misplaced) == 1 else 'are'}"
        if disorder.few:
            self._drop(
                misplaced, "does not follow the sweep's focus", "do not follow the sweep's focus"
            )
        elif disorder.order is None:
            raise InputError(
                f"The frames are not one sweep: the focus goes back and forth, and {named} out of "
                "place. Keep the frames of one sweep, named in order of focus."
            )
        elif scaled or stack.planes is not None or stack.step_mm is not None:
            raise InputError(
                f"The frames' order does not fit their depth scale: {named} out of focus order. "
                "Name the frames in order of focus, or leave those out."
            )
        else:
            order = np.arange(len(stack))
            order[self.used] = np.take(self.used, disorder.order)
            place = order.argsort().tolist()
            self.frames = self.frames.reordered(order.tolist())
            self.positions = [self.positions[k] for k in order]
            self._repeats = {k: place[copied] for k, copied in self._repeats.items()}
            self._chosen = None if self._chosen is None else place[self._chosen]
            self.warnings.append(
                f"{named} out of order, so the frames were sorted by their focus. Range classes "
                "count in that order, which the result's list of frames gives."
            )

    def _greys(self, first_pass: FirstPass) -> dict[int, np.ndarray]:
        return {k: first_pass.frames[self.positions[k]].grey for k in self.used}

    def _drop(self, indices: list[int], fault: str, faults: str) -> None:
        names, one = self.frames.stack.names, len(indices) == 1
        if self._chosen is not None and self._repeats.get(self._chosen, self._chosen) in indices:
            raise InputError(
                f"{names[self._chosen]} {fault}, so it cannot be the reference. Choose another."
            )
        self.used = [index for index in self.used if index not in indices]
        told = f"{fault} and was" if one else f"{faults} and were"
        self.warnings.append(f"{listed(names, indices)} {told} left out.")
