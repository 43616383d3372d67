"""The position reference of a controller that counts from wherever it was switched on.

Such a controller cannot say whether its count means anything. So the host keeps a bookmark, and a
reference outlives the connection only if the count is later found where the bookmark says.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event
from typing import ClassVar

from focusrange.errors import DeviceError, FocusrangeError, InputError, PositionLost
from focusrange.rig.drives.base import BaseDrive, Motion, SerialDrive
from focusrange.rig.drives.bookmark import Bookmark, bookmark_path, load_bookmark, save_bookmark
from focusrange.rig.drives.settings import CountingSettings
from focusrange.rig.protocols import HOME, new_zero_id


class BookmarkedDrive(BaseDrive):
    """A subclass calls `_use_bookmark`, and `_recall` once it can read its count."""

    _bookmark_path: Path
    _expected: Sequence[int] = ()
    """The count last read and, until the next reading, the target of a move."""
    _saved: Bookmark | None = None
    _fault: str | None = None
    """The message of a restart or an alarm in this connection."""
    _last_known: tuple[int, ...] = ()
    """As in the bookmark."""
    _trusted_origins: Sequence[int] = ()
    """Within `trusting_its_count`: the counts at which the lost zero lies, if nothing moved it."""

    def position_error(self) -> FocusrangeError | None:
        if self._fault:
            return PositionLost(self._fault)
        if self.referenced or not self._last_known or self._trusted_origins:
            return None
        remedy = "Home it, or set its zero."
        if self.restarts_on_open:
            remedy += " It restarts when its port opens, so set home_on_connect or stays_put too."
        return InputError(f"{self.lost_reference()}. {remedy}")

    def lost_reference(self) -> str:
        places = " to ".join(f"{steps * self._step:g}" for steps in self._last_known)
        return f"{self._name} has lost its reference. It was last known at {places} {self.unit}"

    @contextmanager
    def trusting_its_count(self) -> Iterator[list[float]]:
        """Let it move after a lost reference. Yields where it was last known, if it has lost one.

        Those places follow its moves, so that they still hold if it is left somewhere else.
        """
        with self._exchange():
            count = self._locate()
        last_known = () if self.referenced else self._last_known
        self._trusted_origins = [count - steps for steps in last_known]
        try:
            yield [self._to_position(steps + self._origin_steps) for steps in last_known]
        finally:
            self._trusted_origins = ()

    def home(self, cancel: Event | None = None) -> None:
        with self._exchange():
            homing = self._home()
            axes = self._homed_together()
            for axis in axes:
                axis._forget()
            homed = self._run(homing, cancel)
            for axis in axes:
                if homed:
                    axis.referenced, axis._fault, axis.zero_id = True, None, HOME
                axis._locate()

    def zero(self, position: float = 0.0) -> None:
        with self._exchange():
            self._unlock()
            steps = self._read_steps()
            self._expected, self._origin_steps = [steps], steps - round(position / self._step)
            self.referenced, self._fault, self.zero_id = True, None, new_zero_id()
        try:
            self._save(steps)
        except OSError as error:
            raise DeviceError(
                f"The zero will not outlast this connection: cannot write {self._bookmark_path} "
                f"({error.strerror}). Make that folder writable."
            ) from error

    def close(self) -> None:
        if len(self._expected) == 1:
            self._note(self._expected[0], parked=True)
        self._expected = ()

    def _forget(self) -> None:
        """Homing gives the controller another count, to which the old zero does not apply."""
        self.referenced, self._expected, self._origin_steps = False, (), 0
        self._note(None)

    def _homed_together(self) -> Sequence["BookmarkedDrive"]:
        return [self]

    def _home(self) -> Motion:
        raise InputError(
            f"{self._name} has no safe way to home. Move it to a mark, and set its zero there."
        )

    def _unlock(self) -> None:
        """Leave any state in which the controller will not move until it is homed."""

    def _use_bookmark(self, name: str) -> None:
        """Before the first word to the controller, whose fault would overwrite the bookmark."""
        self._bookmark_path = bookmark_path(name)
        left = load_bookmark(self._bookmark_path)
        self._last_known = left.last_known_steps
        if left.referenced and not self._last_known:  # written by an earlier release
            self._last_known = ((left.steps or 0) - left.origin_steps,)

    def _recall(self, stays_put: bool) -> None:
        """Compare the count with the bookmark."""
        left, found = load_bookmark(self._bookmark_path), self._read_steps()
        kept_count = not self.restarts_on_open and self._same(found, left.steps)
        restarted = not kept_count and (self.restarts_on_open or self._same(found, 0))
        if restarted and stays_put and left.parked and left.steps is not None:
            self._origin_steps, kept_count = left.origin_steps + found - left.steps, True
        elif not restarted:  # moved by its knob, perhaps: the limits had best stay where they were
            self._origin_steps = left.origin_steps
            turned = 0 if left.steps is None else found - left.steps
            self._last_known = tuple(steps + turned for steps in self._last_known)
        self.referenced = self.referenced and left.referenced and kept_count
        self.zero_id = left.zero_id if self.referenced else None
        self._expected = [found]
        self._note(found)

    def _locate(self) -> int:
        steps = self._read_steps()
        # Controllers without a banner give a restart away only by a count that jumps to 0.
        expected, self._expected = self._expected, [steps]
        if steps == 0 and expected and not self._same(0, expected[-1]):
            self.referenced = False
            if not self._same(0, expected[0]):  # or else the move may just not have begun
                raise self._lose("restarted or had its counter cleared")
        self._note(steps)
        return steps

    def _before_move(self, target: int) -> None:
        super()._before_move(target)
        if self._fault:
            raise PositionLost(self._fault)
        self._expected = [self._locate(), target]
        self._note(None if self._same(0, target) else target)  # a power cut also ends at 0

    def _lose(self, cause: str, remedy: str = "Home it, or set its zero") -> DeviceError:
        """Refuse moves from now on: the limits no longer lie where they did."""
        fault = f"{self._name} {cause}, and its position is lost. {remedy}."
        for axis in {self, *self._axes}:
            axis.referenced, axis._fault = False, fault
            axis._note(None)
        return PositionLost(fault)

    def _same(self, steps: int, other: int | None) -> bool:
        return other is not None and abs(steps - other) <= self._tolerance_steps

    def _note(self, steps: int | None, parked: bool = False) -> None:
        with suppress(OSError):  # the next connection then finds no bookmark
            self._save(steps, parked)

    def _save(self, steps: int | None, parked: bool = False) -> None:
        origins = [self._origin_steps] if self.referenced else self._trusted_origins
        known = [count - origin for count in self._expected for origin in origins]
        if known and not self._fault:
            self._last_known = tuple(sorted({min(known), max(known)}))
        bookmark = Bookmark(
            steps, self._origin_steps, self.referenced, parked, self.zero_id, self._last_known
        )
        if bookmark != self._saved:
            self._saved = None
            save_bookmark(bookmark, self._bookmark_path)
            self._saved = bookmark


class CountingDrive(BookmarkedDrive, SerialDrive):
    """Such a controller at the end of a serial line."""

    settings: CountingSettings
    BANNER: ClassVar[str | None] = None
    """What the firmware prints when it restarts."""

    def close(self) -> None:
        BookmarkedDrive.close(self)
        SerialDrive.close(self)

    def _open(self) -> None:
        settings = self.settings
        self._use_bookmark(f"{settings.kind}{getattr(settings, 'axis', '')}-{settings.port}")
        super()._open()
        self._recall(settings.stays_put)

    def _drain(self) -> None:
        stray = self._link.drain()
        if self.BANNER and self.BANNER.encode() in stray:
            raise self._lose("restarted")
