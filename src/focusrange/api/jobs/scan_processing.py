"""From a capture to its result: the one path, which the command and the viewer share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import Event
from typing import TYPE_CHECKING, Any

import numpy as np

from focusrange.api.jobs import PathLike
from focusrange.errors import FocusrangeError
from focusrange.io.safe_writing import write_safely
from focusrange.processing.result import OnResult, Result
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
    on_result: OnResult | None = None

    @property
    def cancelled(self) -> bool:
        return any(event.is_set() for event in self.cancels)

    def run(self, scan: Scan, first_pass: "FirstPass | None" = None) -> Result | None:
        """Write SCAN/result. None if it was cancelled."""
        from focusrange.api.jobs.job import Job

        def process(
            progress: Progress, on_result: OnResult | None = None, **options: Any
        ) -> Result:
            job, folder = Job.of(**options), scan.folder / "result"
            return job.run(scan, folder, progress, first_pass, on_result=on_result)

        return self.call(process)

    def call(self, verb: Callable[..., Result], *arguments: Any) -> Result | None:
        """A verdict that has been shown must go on record, so nothing is cancelled after that."""
        options = {name: value for name, value in self.options.items() if value is not None}
        shown = Event()

        def report(stage: str, done: int, total: int) -> None:
            if self.cancelled and not shown.is_set():
                raise _Cancelled
            self.progress(stage, done, total)

        if on_result := self.on_result:

            def show(result: Result) -> None:
                shown.set()
                on_result(result)

            options["on_result"] = show
        try:
            return verb(*arguments, **options, progress=report)
        except _Cancelled:
            return None
        except (FocusrangeError, OSError) as error:
            if shown.is_set():
                error.add_note("The result was not stored, and its verdict is on no record.")
            raise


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
