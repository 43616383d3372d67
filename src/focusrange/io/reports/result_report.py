"""A result's report. With a verdict it holds only what was asked, and ends in the signature.

Without one it goes on to the objects, and then the method.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from focusrange.errors import InputError
from focusrange.io.reports.content import (
    Block,
    FactsBlock,
    FiguresBlock,
    FoldedBlock,
    Report,
    TableBlock,
    TableCell,
    TableRow,
    TextBlock,
    WarningsBlock,
    known,
    titled,
)
from focusrange.io.reports.figures import evidence_figures, part_figures, stage_figure
from focusrange.io.reports.lab import Lab, load_lab
from focusrange.io.reports.numbers import in_words, span_notation
from focusrange.io.reports.object_table import object_columns
from focusrange.io.reports.overlay import overlay_of, typical_depth
from focusrange.io.reports.record_blocks import (
    history_warnings,
    number_text,
    recipe_text,
    record_blocks,
    revised_text,
)
from focusrange.io.reports.writing import write_as
from focusrange.io.verdicts.history import History
from focusrange.io.verdicts.revision import REPORT_NUMBER, verdict_of
from focusrange.io.x3p_reading import EVIDENCE as X3P_EVIDENCE
from focusrange.processing.allowances import NONE, ORDINARY
from focusrange.processing.geometry import Geometry
from focusrange.processing.imaging.pictures import sample
from focusrange.processing.result import MEASURED, Result

if TYPE_CHECKING:
    from focusrange.processing.inspection.readings import Inspection

MOST_ROWS = 100
MEASURED_ON = {"flats": "the optics' focus", "grid": "X and Y", "step": "the scale in Z"}
SIGNATURE = TextBlock("Checked by, and date", "signature")


def write_report(path: Path, result: Result, history: History) -> None:
    """Under this user's lab, whose file must not cost a result if it is wrong."""
    try:
        lab, trouble = load_lab(), []
    except InputError as error:
        lab, trouble = Lab(), [str(error)]
    write_as(path, result_report(result, history, lab, trouble))


def result_report(
    result: Result, history: History, lab: Lab, warnings: Sequence[str] = ()
) -> Report:
    """The latest of `history` is the record of the result's inspection."""
    inspection, verdict = result.inspection, verdict_of(result.inspection)
    warnings = [
        *warnings,
        *history_warnings(history, verdict),
        *_remarks(inspection),
        *result.warnings,
    ]
    findings: list[Block] = [FiguresBlock(part_figures(result), overlay_of(result))]
    if inspection and inspection.readings and not inspection.refusal:
        from focusrange.io.reports.measurement_blocks import measurement_details, measurement_table

        details = measurement_details(inspection.readings, result)
        findings = [*measurement_table(inspection.readings), *findings, *details]
    blocks = [
        FactsBlock(_head(result, history), side_by_side=True),
        WarningsBlock([*dict.fromkeys(warnings)]),
        *findings,
        *record_blocks(history),
        *([SIGNATURE] if verdict else _objects_and_method(result)),
    ]
    return Report(
        inspection.sample if inspection else _title(result),
        blocks,
        lab,
        number_text(history),
        TableCell.of_verdict(verdict) if verdict else None,
        tally(inspection) if inspection and not inspection.refusal else "",
    )


def summary(result: Result) -> str:
    rows, columns = result.geometry.shape
    segments = f"{len(result.objects)} segment{'' if len(result.objects) == 1 else 's'}"
    return (
        f"{len(result.frame_names)} frames of {columns} × {rows} pixels, {segments}, "
        f"{_measured_share(result):.0%} of the picture measured. Depth is in "
        f"{result.geometry.depth_unit}, and the sweep runs {result.direction} "
        f"({result.direction_origin})."
    )


def tally(inspection: "Inspection") -> str:
    """Such as `4 pass, 1 fail`."""
    verdicts = [reading.verdict for reading in inspection.readings]
    counts = [(verdicts.count(verdict), verdict) for verdict in ("pass", "fail", "unsure")]
    return ", ".join(f"{count} {verdict}" for count, verdict in counts if count)


def _title(result: Result) -> str:
    return result.notes.get("sample") or "/".join(Path(result.source).parts[-2:]) or "Result"


def _remarks(inspection: "Inspection | None") -> list[str]:
    return [*filter(None, (inspection.refusal, *inspection.notes))] if inspection else []


def _measured_share(result: Result) -> float:
    return float(np.mean(sample(result.confidence, 300) >= MEASURED))


def _head(result: Result, history: History) -> list[tuple[str, str]]:
    """What a reader must know before trusting a number."""
    notes, geometry, options = dict(result.notes), result.geometry, result.options
    for elsewhere in ("sample", *[REPORT_NUMBER] * bool(history.latest)):
        notes.pop(elsewhere, None)
    date = notes.pop("date", result.created).replace("T", " ")[:16]
    scale = Path(str(options.get("calibration") or options.get("distances") or "")).name
    if not scale and geometry.metric:
        step = abs(geometry.axis[-1] - geometry.axis[0]) / (geometry.classes[-1] or 1)
        scale = "focus distances" if geometry.perspective else f"steps of {_length(step, 'mm')}"
    resolution = ""
    if result.resolution_px:
        resolution = f"{result.resolution_px:.1f} pixels"
        if geometry.lateral_unit == "mm":
            size = result.resolution_px * float(geometry.pixel_size(typical_depth(result)))
            resolution = f"{_length(float(f'{size:.2g}'), 'mm')} ({resolution})"
    record = history.latest.record if history.latest else None
    stated = record.recipe if record else {}
    facts = {
        "Drawing": revised_text(stated.get("drawing"), stated.get("drawing_revision")),
        "Recipe": recipe_text(record)
        if record
        else result.inspection and result.inspection.recipe.name,
        "Date": date,
        "Operator": notes.pop("operator", ""),
        "Rig": notes.pop("rig", ""),
        "Depth scale": notes.pop("calibration", scale) or "none, so depth is in frame steps",
        "Instrument": instrument_text(result),
        "Depth from": f"{result.evidence}, {len(result.frame_names)} frames",
        "Stitched from": result.tiles and f"{len(result.tiles)} tiles",
        "Lateral resolution": resolution,
        "Measured": f"{_measured_share(result):.0%} of the picture",
        **{name.capitalize(): text for name, text in notes.items()},
    }
    if result.evidence == X3P_EVIDENCE:  # its sweep only stands in for one
        facts |= {"Depth scale": "", "Depth from": f"the X3P file {Path(result.source).name}"}
    return known(facts)


def instrument_text(result: Result) -> str:
    """Whether its faults were measured, and else whose word each ± takes for them."""
    geometry = result.geometry
    if not geometry.metric:
        return ""
    if geometry.allowances == NONE:
        return "taken as faultless"
    if geometry.standards:
        standards = [name if name == "flats" else f"a {name}" for name in geometry.standards]
        unmeasured = [
            faults
            for name, faults in MEASURED_ON.items()
            if name not in geometry.standards and not (name == "step" and geometry.axis_error)
        ]
        rest = f", and for {in_words(unmeasured)} as uncalibrated" if unmeasured else ""
        return f"calibrated on {in_words(standards)}, so each ± allows for what is left{rest}"
    usual = ORDINARY.less_calibrated(bool(geometry.axis_error), bool(geometry.field))
    state = "focus calibrated" if geometry.axis_error else "not calibrated"
    if geometry.lateral:
        left = geometry.allowances.distortion_percent
        usual = msgspec.structs.replace(usual, distortion_percent=left)
        state = "focus and distortion calibrated"
    faults = "ordinary optics" if geometry.allowances == usual else "the faults that were stated"
    return f"{state}, so each ± allows for {faults}"


def _allowances(geometry: Geometry) -> str:
    """Each in percent, or in depths of field."""
    if not geometry.metric or geometry.allowances == NONE:
        return ""
    sizes = [
        f"{name.removesuffix('_percent').replace('_', ' ')} {size:.3g}" + "%" * ("percent" in name)
        for name, size in msgspec.structs.asdict(geometry.allowances).items()
        if size
    ]
    depth = (
        "" if geometry.perspective else f" of {_length(float(f'{geometry.focal_depth:.2g}'), 'mm')}"
    )
    whose = "with the calibration: " * bool(geometry.standards)
    return f"{whose}{', '.join(sizes)}. Those without a unit are in depths of field{depth}"


def _length(value: float, unit: str) -> str:
    notation = span_notation(value, unit)
    return notation.with_unit(notation.exact(float(f"{value:.4g}")))


def _objects_and_method(result: Result) -> list[Block]:
    if result.evidence == X3P_EVIDENCE:
        return []
    segments = result.shown
    least_area = sorted((segment.area_px for segment in segments), reverse=True)[:MOST_ROWS][-1:]
    listed = [segment for segment in segments if segment.area_px >= least_area[0]][:MOST_ROWS]
    columns = {"Segment": [str(one.label) for one in listed]} | object_columns(listed, result)
    if "Kind" in columns:
        columns["Kind"] = [kind.replace(" ", "\xa0") for kind in columns["Kind"]]
    rows = [TableRow.of(cells) for cells in zip(*columns.values(), strict=True)]
    words = [n for n, heading in enumerate(columns) if heading in ("Name", "Kind", "Note")]
    note = "Depth is the segment's median, and each ± is half the width of a 95% interval."
    if unlisted := len(segments) - len(listed):
        note += f" {unlisted} smaller segments are left out. segments.csv has all."
    method = titled("Settings", FactsBlock(_settings(result)))
    if stages := [stage_figure(stage, result) for stage in result.stages]:
        method += titled("Stages", FiguresBlock(stages, small=True))
    return [
        *titled("Objects", TableBlock([*columns], rows, [0, *words]), TextBlock(note)),
        FiguresBlock(evidence_figures(result)),
        FoldedBlock("How it was processed", method),
    ]


def _settings(result: Result) -> list[tuple[str, str]]:
    settings, geometry, names = result.settings, result.geometry, result.frame_names
    method = f"paper, with {settings.focus_measure} and {settings.solver}"
    origin = {
        "given": "",
        "found": ", as found from the pictures",
        "assumed": ", assumed. If near and far look swapped, give the direction",
    }[result.direction_origin]
    rows, columns = geometry.shape
    facts = {
        "Stack": result.source,
        "Frames": f"{len(names)} of {columns} × {rows} pixels, from {names[0]} to {names[-1]}",
        "Tiles": "\n".join(tile.source for tile in result.tiles),
        "Left out": ", ".join(str(frame) for frame in settings.exclude),
        "Reference frame": f"{result.reference_frame} ({names[result.reference_frame]})",
        "Direction": result.direction + origin,
        "Method": method if settings.method == "paper" else settings.method,
        "Depth scale": result.options.get("calibration") or result.options.get("distances"),
        "Alignment": "on" if settings.align else "off",
        "Focal length": geometry.focal_length_mm and f"{geometry.focal_length_mm:g} mm",
        "Pixel pitch": geometry.pixel_pitch_um and f"{geometry.pixel_pitch_um:g} µm",
        "Pixel size": geometry.pixel_size_um and f"{geometry.pixel_size_um:g} µm on the object",
        "Allowances": _allowances(geometry),
        "Processed": result.created,
        "Time": ", ".join(f"{stage} {seconds:.2f} s" for stage, seconds in result.timings.items()),
    }
    return known(facts)
