"""The whole job on the simulated rig, with the truth to judge it by."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from focusrange.api.calibrate import calibration_session
from focusrange.api.capture import capture
from focusrange.api.connection import open_rig
from focusrange.api.process import process, save_result
from focusrange.io.output_folder import check_output, output_folder
from focusrange.processing.result import Result, Segment
from focusrange.progress import Progress, silent
from focusrange.rig.rig_file import load_rig_file, shipped_rigs
from focusrange.rig.simulator.renderer import Truth

POINTS = 5


@dataclass(frozen=True)
class DemoObject:
    """An object of the result, beside what is really there."""

    segment: Segment
    name: str
    true_depth_mm: float
    """The median over the segment's pixels."""


def demo(output: Path | None = None, progress: Progress = silent) -> list[DemoObject]:
    """Calibrate, capture and process. `output` keeps the calibration, the scan and its result."""
    if output:
        check_output(output, ["calibration.json", "scan/scan.json"])
    workplace = output_folder(output) if output else TemporaryDirectory()
    with workplace as folder, open_rig(load_rig_file(shipped_rigs()["simulator"])) as rig:
        with calibration_session(rig, Path(folder, "calibration.json"), points=POINTS) as session:
            while (distance_mm := session.advice().distance_mm) is not None:
                progress("Calibrating", len(session.calibration.points), POINTS)
                session.take(distance_mm)
            calibration = session.finish()
        scan = capture(rig, Path(folder, "scan"), calibration=calibration, progress=progress)
        result = process(scan, calibration=calibration, progress=progress)
        if output:
            moved = replace(result, source=str(output / "scan"))  # where the scan is about to go
            save_result(moved, scan.folder / "result")
        assert rig.simulator
        reference = scan.manifest.frames[result.reference_frame]
        return beside_truth(result, rig.simulator.truth(reference.position))


def beside_truth(result: Result, truth: Truth) -> list[DemoObject]:
    found = []
    for segment in result.objects:
        pixels = result.segments == segment.label
        name = ["nothing", *truth.names][np.bincount(truth.labels[pixels]).argmax()]
        found.append(DemoObject(segment, name, float(np.median(truth.depth[pixels]))))
    return found
