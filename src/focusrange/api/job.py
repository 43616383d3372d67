"""All the options of `process`, checked once, and what they do to one stack."""

import hashlib
import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from focusrange import __version__
from focusrange.api.depth_scale import PathLike, ScaleOptions, choose_geometry
from focusrange.errors import InputError
from focusrange.io.output_folder import check_output, is_intact, written_files
from focusrange.io.results.extras import EXTRAS, check_extras
from focusrange.io.results.record import RESULT_FILES, Inputs, read_record
from focusrange.io.stacks import open_images
from focusrange.io.stacks.arrays import open_arrays
from focusrange.processing.result import Result
from focusrange.processing.settings import Settings
from focusrange.processing.stack import Stack
from focusrange.progress import Progress, silent

if TYPE_CHECKING:
    from focusrange.processing.intake.first_pass import FirstPass
    from focusrange.rig.scan import Scan

Source = PathLike | Stack | Iterable[ArrayLike]


def open_source(source: Source) -> "tuple[Stack, Scan | None]":
    if isinstance(source, Stack):
        return source, None
    if not isinstance(source, str | os.PathLike):
        return open_arrays(source), None
    if (Path(source) / "scan.json").is_file():
        from focusrange.rig.scan import open_scan

        scan = open_scan(source)
        return scan.stack(), scan
    return open_images(Path(source)), None


@dataclass(frozen=True)
class Job:
    """Plain data, so that it can travel to another machine."""

    scale: ScaleOptions
    settings: Settings
    extras: tuple[str, ...]

    @classmethod
    def of(cls, export: str | Collection[str] = (), **options: Any) -> "Job":
        names = [field.name for field in fields(ScaleOptions)]
        scale = ScaleOptions(**{name: options.pop(name) for name in names if name in options})
        try:
            plain = msgspec.to_builtins(Settings(**options), enc_hook=_plain)
            settings = msgspec.convert(plain, Settings)
        except msgspec.ValidationError as error:
            raise InputError(f"{error}. See the options of process.") from None
        paper = Settings(focus_measure=settings.focus_measure, solver=settings.solver)
        if settings.method != "paper" and paper != Settings():
            raise InputError("--focus-measure and --solver apply only with --method paper. Add it.")
        return cls(scale, settings, tuple(sorted([export] if isinstance(export, str) else export)))

    def run(
        self,
        source: Source,
        output: Path | None,
        progress: Progress = silent,
        first_pass: "FirstPass | None" = None,
    ) -> Result:
        """Whatever can be refused is refused before the long work."""
        stack, scan = open_source(source)
        reference = len(stack) // 2 if self.settings.reference is None else self.settings.reference
        if not 0 <= reference < len(stack):
            raise InputError(
                f"{stack.source} has no frame {reference}. "
                f"Give a --reference from 0 to {len(stack) - 1}."
            )
        direction, calibration = self.settings.direction, self.scale.load_calibration()
        geometry, warnings = choose_geometry(
            stack, scan, self.scale, calibration, reference, direction
        )
        check_extras(self.extras, geometry.focused_at(reference))
        if output:
            names = [name for name in RESULT_FILES if geometry.metric or name != "depth.tif"]
            check_output(output, [*names, *(EXTRAS[extra] for extra in self.extras)])
        on_disk = isinstance(source, str | os.PathLike)
        fingerprint = self._fingerprint(Path(stack.source)) if output and on_disk else None

        from focusrange.processing.pipeline import reconstruct

        stack_told = replace(stack, warnings=stack.warnings + warnings)
        result = reconstruct(stack_told, geometry, self.settings, progress, first_pass)
        if calibration:
            calibration.check_result(result, stack)
        result.options = self.scale.described()
        if scan:
            result.notes = scan.notes | result.notes
        if geometry.metric and not (self.scale.sets_depth or direction):
            result.direction_origin = "assumed"  # a file's Z spacing has no sign
        if getattr(stack, "two_channels", False):
            result.all_in_focus = np.ascontiguousarray(result.all_in_focus[..., :2])
        if output:
            from focusrange.io.results.store import write_result

            inputs = Inputs(options=self.scale.described(), fingerprint=fingerprint)
            write_result(result, output, self.extras, inputs, progress)
        return result

    def is_done(self, stack: Path, output: Path) -> bool:
        """Whether `output` holds the whole result of this job on the stack as it is now."""
        try:
            stored = read_record(output).inputs.fingerprint
            return is_intact(output) and stored == self._fingerprint(stack)
        except (InputError, OSError):
            return False

    def _fingerprint(self, stack: Path) -> str:
        """Frames count by their names, sizes and times, which costs no reading."""
        files = [stack]
        if stack.is_dir():
            outputs = written_files(stack)
            found = sorted([*stack.glob("[!.]*"), *stack.glob("frames/[!.]*")])
            files = [file for file in found if file.is_file() and file.name not in outputs]
        stamps = [(f.name, (s := f.stat()).st_size, s.st_mtime_ns, s.st_ctime_ns) for f in files]
        scale = [
            Path(value).read_bytes() if isinstance(value, str | os.PathLike) else _plain(value)
            for value in vars(self.scale).values()
        ]
        facts = [__version__, stamps, scale, self.settings, self.extras]
        return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays as Python's."""
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value
