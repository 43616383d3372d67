"""All the options of `process`, checked once, and what they do to one stack."""

import hashlib
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict

import msgspec
import numpy as np

from focusrange import __version__
from focusrange.api.jobs import PathLike
from focusrange.api.jobs.depth_scale import ScaleOptions, choose_geometry
from focusrange.api.jobs.existing_result import ExistingResult
from focusrange.api.jobs.sources import Source, combined_options, files_of, open_sweeps, stamps_of
from focusrange.api.jobs.traceability import calibration_used
from focusrange.errors import InputError
from focusrange.io.output_folder import await_swap, check_output, claimed, is_intact
from focusrange.io.results.extras import EXTRAS, PICTURE_SUFFIXES, check_extras
from focusrange.io.results.provenance import provenance
from focusrange.io.results.record import RESULT_FILES, Inputs, read_record
from focusrange.io.safe_writing import locked
from focusrange.processing.doubts import Doubt
from focusrange.processing.geometry import Geometry
from focusrange.processing.result import OnResult, Result
from focusrange.processing.settings import Direction, MethodName, Settings
from focusrange.processing.stack import Stack
from focusrange.progress import Progress, silent

if TYPE_CHECKING:
    from focusrange.calibration.model import Calibration
    from focusrange.processing.inspection.recipe import Recipe
    from focusrange.processing.intake.first_pass import FirstPass
    from focusrange.rig.scan import Scan


class ProcessOptions(TypedDict, total=False):
    """The keywords of `process` that `process_many` and `stitch` take too."""

    calibration: "PathLike | Calibration | None"
    distances: PathLike | Sequence[float] | None
    step_mm: float | None
    focal_length_mm: float | None
    pixel_pitch_um: float | None
    pixel_size_um: float | None
    allowances: PathLike | Mapping[str, float] | None
    reference: int | None
    exclude: Collection[int]
    channel: int | str | None
    align: bool
    method: MethodName
    direction: Direction | None
    focus_measure: Literal["ssag", "tenengrad"]
    solver: Literal["annealing", "graph-cut"]
    export: Collection[str]
    recipe: "PathLike | Recipe | None"


@dataclass(frozen=True)
class Plan:
    """A stack that has been opened and has passed every check."""

    stack: Stack
    scan: "Scan | None"
    calibration: "Calibration | None"
    geometry: Geometry
    doubts: list[Doubt]


@dataclass(frozen=True)
class Job:
    """Plain data, so that it can travel to another machine."""

    scale: ScaleOptions
    settings: Settings
    extras: tuple[str, ...] = ()
    channel: int | str | None = None
    recipe: "Recipe | None" = None
    picture_only: bool = False
    """The output is the file of the all-in-focus picture, and no folder."""
    combine: tuple[Source, ...] = ()
    """Further sweeps of the stack's place, under other exposures or lights."""

    @classmethod
    def of(
        cls,
        export: str | Collection[str] = (),
        exclude: Collection[int] = (),
        channel: int | str | None = None,
        recipe: "PathLike | Recipe | None" = None,
        picture_only: bool = False,
        combine: Iterable[Source] = (),
        **options: Any,
    ) -> "Job":
        names = [field.name for field in fields(ScaleOptions)]
        scale = ScaleOptions(**{name: options.pop(name) for name in names if name in options})
        try:
            given = Settings(exclude=tuple(sorted(set(exclude))), **options)
            settings = msgspec.convert(msgspec.to_builtins(given, enc_hook=_plain), Settings)
        except msgspec.ValidationError as error:
            raise InputError(f"{error}. See the options of process.") from None
        paper = Settings(focus_measure=settings.focus_measure, solver=settings.solver)
        if settings.method != "paper" and paper != Settings():
            raise InputError(
                "The focus measure and the solver apply only to the paper's method. Choose it."
            )
        extras = tuple(sorted([export] if isinstance(export, str) else export))
        if picture_only and (extras or recipe):
            raise InputError(
                "Exports and a recipe need a result's folder, and not a picture alone."
            )
        if recipe is not None:
            from focusrange.io.recipes.recipe_file import load_recipe

            recipe = load_recipe(recipe)
        others = (combine,) if isinstance(combine, str | os.PathLike) else tuple(combine)
        return cls(scale, settings, extras, _plain(channel), recipe, picture_only, others)

    def run(
        self,
        source: Source,
        output: Path | None,
        progress: Progress = silent,
        first_pass: "FirstPass | None" = None,
        in_batch: bool = False,
        on_result: OnResult | None = None,
    ) -> Result:
        """Whatever can be refused is refused before the long work.

        In a batch, the user did not choose `output`, so another stack's result there is refused.
        """
        if output:
            await_swap(output)  # it may be the stack's own folder, whose manifest tells the frames
        plan = self.plan(source)
        place = Path(plan.stack.source) if isinstance(source, str | os.PathLike) else None
        inputs = self._inputs(place) if place else Inputs()
        inputs.source = plan.stack.source

        def processed() -> Result:
            result = self._result(plan, progress, first_pass)
            provenance(result).inputs = inputs
            return result

        if output is None:
            return processed()
        if self.picture_only:
            from focusrange.io.results.picture import check_new_picture, save_picture

            check_new_picture(output, plan.stack.shape)
            with locked(output):
                result = processed()
                save_picture(output, result)
            return result
        with claimed(output):
            self.check_folder(output, plan.geometry)
            existing = ExistingResult.in_folder(
                output, place or plan.stack.source, refuse_another=in_batch
            )
            return existing.replace_keeping_edits(
                processed(), plan.stack, self.extras, inputs, progress, on_result
            )

    def check_folder(self, output: Path, geometry: Geometry) -> None:
        names = [name for name in RESULT_FILES if geometry.metric or name != "depth.tif"]
        names += ["measurements.csv"] * bool(self.recipe)
        check_output(output, [*names, *(EXTRAS[extra] for extra in self.extras)])

    def inspected(self, result: Result) -> Result:
        if not self.recipe:
            return result
        from focusrange.io.recipes.applying import apply_recipe

        return replace(result, inspection=apply_recipe(result, self.recipe))

    def is_done(self, stack: Path, output: Path) -> bool:
        """Whether `output` holds the whole result of this job on the stack as it is now."""
        with suppress(InputError, OSError):
            stored = read_record(output).inputs.fingerprint
            return is_intact(output) and stored == self._inputs(stack).fingerprint
        return False

    def plan(self, source: Source) -> Plan:
        stack, scan = open_sweeps([source, *self.combine], self.channel)
        reference = len(stack) // 2 if self.settings.reference is None else self.settings.reference
        if not 0 <= reference < len(stack):
            raise InputError(
                f"{stack.source} has no frame {reference}. "
                f"Give a reference frame from 0 to {len(stack) - 1}."
            )
        calibration = self.scale.load_calibration()
        geometry, warnings, doubts = choose_geometry(
            stack, scan, self.scale, calibration, reference, self.settings
        )
        check_extras(self.extras, geometry.focused_at(reference))
        if self.recipe:
            from focusrange.io.recipes.applying import check_recipe

            check_recipe(self.recipe, geometry.focused_at(reference))
        stack = replace(stack, warnings=stack.warnings + warnings)
        return Plan(stack, scan, calibration, geometry, doubts)

    def _result(self, plan: Plan, progress: Progress, first_pass: "FirstPass | None") -> Result:
        """What the pipeline finds, with what is known of the stack and of this run."""
        from focusrange.processing.pipeline import reconstruct

        stack, scan = plan.stack, plan.scan
        found = reconstruct(stack, plan.geometry, self.settings, progress, first_pass)
        remarks, doubts = (
            plan.calibration.check_result(found, stack, scan) if plan.calibration else ([], [])
        )
        channel = {} if self.channel is None else {"channel": self.channel}
        result = replace(
            found,
            remarks=found.remarks + remarks,
            doubts=(*plan.doubts, *found.doubts, *doubts),
            notes=scan.notes if scan else {},
            options=self.scale.described() | channel | combined_options(self.combine),
            icc_profile=stack.icc_profile,
            exif=stack.exif,
            channel_names=tuple(stack.channel_names),
            calibration=calibration_used(plan.calibration, self.scale.calibration),
            created=now(),
        )
        return self.inspected(result)

    def _inputs(self, stack: Path) -> Inputs:
        """The fingerprint takes only the files' names, sizes and times, which costs no reading."""
        files = files_of(stack)
        states = _states(files)
        for other in (one for one in self.combine if isinstance(one, str | os.PathLike)):
            states += _states(files_of(Path(other)))
        scale = [
            Path(value).read_bytes() if isinstance(value, str | os.PathLike) else _plain(value)
            for value in vars(self.scale).values()
        ]
        part = stack.name if not stack.exists() else ""  # of a file that holds several stacks
        facts = [
            __version__,
            states,
            part,
            scale,
            self.settings,
            self.extras,
            self.channel,
            self.recipe,
        ]
        fingerprint = hashlib.sha256(ascii(facts).encode()).hexdigest()
        return Inputs(
            fingerprint=fingerprint, location=str(stack.resolve()), stamps=stamps_of(files)
        )


def now() -> str:
    return datetime.now().astimezone().isoformat()


def _states(files: dict[str, Path]) -> list[tuple[str, int, int, int]]:
    return [(n, (s := f.stat()).st_size, s.st_mtime_ns, s.st_ctime_ns) for n, f in files.items()]


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays as Python's."""
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def names_a_picture(output: Path) -> bool:
    return output.suffix.lower() in PICTURE_SUFFIXES and not output.is_dir()
