"""From a capture to its result: the one path, which the command and the viewer share."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from threading import Event
from typing import TYPE_CHECKING, Any

import numpy as np

from focusrange.api.jobs import PathLike
from focusrange.io.safe_writing import write_safely
from focusrange.processing.result import Result
from focusrange.progress import Progress
from focusrange.rig.rig import Rig
from focusrange.rig.scan import Scan

if TYPE_CHECKING:
    from focusrange.processing.inspection.recipe import Recipe
    from focusrange.processing.intake.first_pass import FirstPass

OnPreview = Callable[[np.ndarray, np.ndarray], None]


class _Cancelled(Exception):
    pass


class LivePass:
    """The first pass of processing, run on frames as they arrive."""

    def __init__(self, frames: int, on_preview: OnPreview | None, *, keep: bool = False) -> None:
        from focusrange.processing.intake.first_pass import FirstPass

        self.first_pass, self._on_preview = FirstPass(frames=frames, keep=keep), on_preview

    def add(self, position: float, image: np.ndarray) -> None:
        self.first_pass.add(position, image)
        if self._on_preview:
            self._on_preview(*self.first_pass.preview())


@dataclass(frozen=True)
class ScanProcessing:
    """The options of `process` that a capture passes on, and the means to follow and to stop it."""

    options: dict[str, Any]
    progress: Progress
    cancels: Sequence[Event]

    @property
    def cancelled(self) -> bool:
        return any(event.is_set() for event in self.cancels)

    def run(self, scan: Scan, first_pass: "FirstPass | None" = None) -> Result | None:
        """Write SCAN/result. None if it was cancelled."""
        from focusrange.api.jobs.job import Job

        def process(progress: Progress, **options: Any) -> Result:
            return Job.of(**options).run(scan, scan.folder / "result", progress, first_pass)

        return self.call(process)

    def call(self, verb: Callable[..., Result], *arguments: Any) -> Result | None:
        options = {name: value for name, value in self.options.items() if value is not None}
        with suppress(_Cancelled):
            return verb(*arguments, **options, progress=self._report)
        return None

    def _report(self, stage: str, done: int, total: int) -> None:
        if self.cancelled:
            raise _Cancelled
        self.progress(stage, done, total)


def checked_recipe(source: "Recipe | PathLike | None") -> "Recipe | None":
    """Read before the sweep, so that a slip in it costs no scan."""
    if source is None:
        return None
    from focusrange.io.recipes.recipe_file import load_recipe

    return load_recipe(source)


def true_scale(rig: Rig, scan: Scan) -> dict[str, Any]:
    """A simulator knows where it focused. That is written down, so the scan can be reprocessed."""
    if rig.simulator is None or not rig.referenced or scan.manifest.mm_per_unit:
        return {}
    distances = (rig.simulator.focus_distance_mm(frame.position) for frame in scan.manifest.frames)
    path = scan.folder / "distances.txt"
    write_safely(path, "".join(f"{mm:.6f}\n" for mm in distances).encode())
    return {"distances": path, "direction": None}
