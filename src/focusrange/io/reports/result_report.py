"""report.html"""

from pathlib import Path
from typing import Any

import numpy as np

from focusrange.io.reports.figures import main_figures, rounded, stage_figure
from focusrange.io.reports.page import TEMPLATES, write_page
from focusrange.io.results.record import direction_of
from focusrange.processing.imaging.pictures import sample
from focusrange.processing.result import MEASURED, Result, Segment

MOST_ROWS = 100


def write_report(path: Path, result: Result, options: dict[str, Any]) -> None:
    largest = sorted(result.objects, key=lambda segment: -segment.area_px)[:MOST_ROWS]
    write_page(
        path,
        TEMPLATES / "report.html",
        title=result.notes.get("sample") or "/".join(Path(result.source).parts[-2:]) or "Result",
        result=result,
        summary=summary(result),
        figures=main_figures(result),
        stages=[stage_figure(stage, result) for stage in result.stages],
        rows=[(s, cells(s, result)) for s in sorted(largest, key=lambda segment: segment.label)],
        facts=_facts(result, options),
    )


def summary(result: Result) -> str:
    rows, columns = result.geometry.shape
    measured = np.mean(sample(result.confidence, 300) >= MEASURED)
    segments = f"{len(result.objects)} segment{'' if len(result.objects) == 1 else 's'}"
    return (
        f"{len(result.frame_names)} frames of {columns} × {rows} pixels, {segments}, "
        f"{measured:.0%} of the picture measured. Depth is in {result.geometry.depth_unit}, and "
        f"the sweep runs {direction_of(result.geometry)} ({result.direction_origin})."
    )


def cells(segment: Segment, result: Result) -> list[str]:
    """Depth, ±, near, far, X, Y, width, height, area and confidence, rounded for people."""
    along = (segment.depth, segment.plus_minus, segment.near, segment.far)
    across = (segment.x, segment.y, segment.width, segment.height)
    pixel = float(result.geometry.pixel_size(segment.depth))
    return [
        *(rounded(length, segment.plus_minus) for length in along),
        *(rounded(length, 10 * pixel) for length in across),
        str(segment.area_px),
        f"{segment.confidence:.2f}",
    ]


def _facts(result: Result, options: dict[str, Any]) -> list[tuple[str, object]]:
    settings, geometry, names = result.settings, result.geometry, result.frame_names
    method = f"paper, with {settings.focus_measure} and {settings.solver}"
    origin = {
        "given": "",
        "found": ", as found from the pictures",
        "assumed": ", assumed. If near and far look swapped, set --direction",
    }[result.direction_origin]
    facts = {
        "Stack": result.source,
        "Frames": f"{len(names)}, from {names[0]} to {names[-1]}",
        "Reference frame": f"{result.reference_frame} ({names[result.reference_frame]})",
        "Direction": direction_of(geometry) + origin,
        "Method": method if settings.method == "paper" else settings.method,
        "Alignment": "on" if settings.align else "off",
        "Calibration": options.get("calibration"),
        "Distances": options.get("distances"),
        "Step": options.get("step_mm") and f"{options['step_mm']:g} mm",
        "Focal length": geometry.focal_length_mm and f"{geometry.focal_length_mm:g} mm",
        "Pixel pitch": geometry.pixel_pitch_um and f"{geometry.pixel_pitch_um:g} µm",
        "Pixel size": geometry.pixel_size_um and f"{geometry.pixel_size_um:g} µm on the object",
        "Time": ", ".join(f"{stage} {seconds:.2f} s" for stage, seconds in result.timings.items()),
    }
    notes = [(name.capitalize(), text) for name, text in result.notes.items()]
    return [*notes, *((name, value) for name, value in facts.items() if value)]
