"""Measure on a result, or on the folder that holds one: by hand, or by a recipe.

A pixel is (row, column), and a box is (left, top, width, height), both counted from 0.
"""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from focusrange.api.jobs import PathLike
from focusrange.errors import InputError
from focusrange.io.output_folder import check_output, output_folder
from focusrange.io.recipes.applying import apply_recipe, check_recipe, sample_name
from focusrange.io.recipes.recipe_file import (
    RecipeSource,
    load_marks,
    load_recipe,
    write_recipe,
)
from focusrange.io.recipes.recipe_file import save_marks as save_marks
from focusrange.io.results.loading import read_result
from focusrange.io.results.record import read_record
from focusrange.io.verdicts import checksums
from focusrange.io.verdicts.history import checked_number, numbered, read_history
from focusrange.io.x3p_reading import is_x3p
from focusrange.processing.geometry import Geometry
from focusrange.processing.inspection import comparing
from focusrange.processing.inspection.measuring import plane as planes
from focusrange.processing.inspection.measuring import points, steps
from focusrange.processing.inspection.measuring.plane import Plane
from focusrange.processing.inspection.measuring.points import Distance, Pixel, Point, Profile
from focusrange.processing.inspection.measuring.steps import Step
from focusrange.processing.inspection.places import Box
from focusrange.processing.inspection.readings import Inspection
from focusrange.processing.inspection.recipe import Recipe
from focusrange.processing.result import Result
from focusrange.progress import Progress, silent

if TYPE_CHECKING:
    from focusrange.api.jobs.measured_folder import MeasuredFolder


def inspect(result: Result | PathLike, recipe: RecipeSource | None = None) -> Inspection:
    """Take a recipe's measurements on one result, and judge them. Nothing is written.

    A mark that cannot be taken gives a reading with no value, the verdict `unsure` and a note.

    Args:
        recipe: Anything that `load_recipe` takes. By default, the marks stored with the result.

    Example:
        >>> inspection = inspect("result", "washer.toml")
        >>> inspection.verdict, inspection["Pad"].value, inspection["Pad"].plus_minus
    """
    loaded = _loaded(result)
    if recipe is None:
        recipe = _own_marks(result)
    marks = recipe if isinstance(recipe, Recipe) and not recipe.template else load_recipe(recipe)
    return apply_recipe(loaded, marks, _sample(result))


def measure(
    results: Result | PathLike | Iterable[Result | PathLike],
    recipe: RecipeSource | None = None,
    output: PathLike | None = None,
    *,
    pdf: bool = False,
    lab: PathLike | None = None,
    operator: str = "",
    report_number: str = "",
    progress: Progress = silent,
) -> list[Inspection]:
    """Inspect each result, and write the tables and reports if `output` names a folder.

    The results themselves are not changed. Each verdict's record goes into `output`, where earlier
    ones stay.

    Args:
        pdf: Write each report as PDF too.
        lab: The file with the lab's name and logo, in place of this user's.
        operator: Who judges, for the record.
        report_number: The lab's own. In a batch, each part's report gets it with /1, /2 and so on.

    Raises:
        InputError: The recipe is wrong, or does not suit a result, or `output` holds a result.
            Nothing was written.
    """
    parts = [results] if isinstance(results, Result | str | os.PathLike) else list(results)
    if not parts:
        raise InputError("There is no result to measure. Name one or more.")
    if (number := checked_number(report_number)) and not output:
        raise InputError("A numbered report needs a folder to go into. Name the output.")
    common = None if recipe is None else load_recipe(recipe)
    samples = _samples(parts)
    recipes = [common or _own_marks(part) for part in parts]
    for part, one, sample in zip(parts, recipes, samples, strict=True):
        _check_fit(part, one, sample)

    inspections: list[Inspection] = []
    with _measured_folder(output, len(parts), pdf, lab, operator) as folder:
        for part, one, sample in zip(parts, recipes, samples, strict=True):
            progress("Measuring", len(inspections), len(parts))
            result = _loaded(part)
            inspections.append(apply_recipe(result, one, sample))
            if number:
                result = numbered(result, number + f"/{len(inspections)}" * (len(parts) > 1))
            if folder:
                folder.add(replace(result, inspection=inspections[-1]), _checksums(part))
    return inspections


def save_report(
    result: PathLike, path: PathLike, *, operator: str = "", report_number: str = ""
) -> None:
    """Write a stored result's report by its own marks, as .pdf or .html. It replaces a file there.

    If the marks or the data have changed since its last verdict, a new revision is stored first.
    So it is for a new `report_number`, which is the lab's own and stays with the result.
    """
    from focusrange.io.reports.lab import load_lab
    from focusrange.io.reports.result_report import result_report
    from focusrange.io.reports.writing import write_as
    from focusrange.io.results.provenance import provenance
    from focusrange.io.results.store import amend_result, recorded

    if Path(path).suffix.lower() not in (".pdf", ".html"):
        raise InputError(f"A report cannot be saved as {path}. End its name in .pdf or .html.")
    read_record(Path(result))  # an X3P file has no marks, nor a place for its record
    lab, number = load_lab(), checked_number(report_number)
    judged, history = recorded(Path(result), operator)
    if number and not (history.latest and history.latest.record.report_number == number):
        amend_result(judged := numbered(judged, number), Path(result), operator=operator)
    write_as(Path(path), result_report(judged, provenance(judged).history, lab))


def save_recipe(
    recipe: RecipeSource, path: PathLike, template: Result | PathLike | None = None
) -> None:
    """Write a recipe file. With `template`, the result that its marks were drawn on, it will follow
    a part that lies elsewhere: that result's picture and depth are stored beside the file."""
    recipe = load_recipe(recipe)
    if template is not None:
        from focusrange.io.recipes.templates import write_template

        recipe = write_template(recipe, Path(path), _loaded(template))
    write_recipe(recipe, Path(path))


def difference(result: Result | PathLike, other: Result | PathLike) -> np.ndarray:
    """How much higher a part stands than another of its kind, which is first laid onto it.

    float32 on the first's grid, in its depth unit. NaN where either was not measured.
    """
    return comparing.difference(_loaded(result), _loaded(other))


def measure_point(result: Result | PathLike, pixel: Pixel) -> Point:
    """X, Y and depth at a pixel, with its confidence, segment and focus curve."""
    return points.point(_loaded(result), pixel)


def measure_distance(result: Result | PathLike, start: Pixel, end: Pixel) -> Distance:
    """Between the surface points that two pixels show."""
    return points.distance(_loaded(result), start, end)


def measure_profile(
    result: Result | PathLike, start: Pixel, end: Pixel, plane: Plane | None = None
) -> Profile:
    """Depth along a line, and the height above a plane if one is given."""
    return points.profile(_loaded(result), start, end, plane)


def level(result: Result | PathLike, boxes: Sequence[Box]) -> Plane:
    """The plane of the flat surface that fills more than half of the boxes."""
    return planes.level(_loaded(result), boxes)


def measure_step(
    result: Result | PathLike, base: Box, top: Box, plane: Plane | None = None
) -> Step:
    """How far the surface in one box stands above that in another, with its ±.

    Raises:
        InputError: A box lies on two levels, or too little of it was measured.

    Example:
        >>> floor = (10, 10, 200, 80)
        >>> measure_step(result, floor, (300, 200, 40, 40), level(result, [floor])).height
    """
    return steps.step_height(_loaded(result), base, top, plane)


def object_heights(result: Result | PathLike, plane: Plane) -> dict[int, float]:
    """The median height of each segment above a plane, by its label."""
    return points.object_heights(_loaded(result), plane)


def save_profile(profile: Profile, geometry: Geometry, path: PathLike) -> None:
    """As CSV. Each heading ends in its unit."""
    unit = "mm" if geometry.metric else "frames"
    columns = {
        f"along_{geometry.lateral_unit}": profile.along,
        f"depth_{unit}": profile.depth,
        f"height_{unit}": profile.height,
        "measured": profile.measured,
        "segment": profile.segments,
    }
    known = {name: values for name, values in columns.items() if values is not None}
    table = np.column_stack(list(known.values()))
    np.savetxt(path, table, "%.7g", ",", header=",".join(known), comments="")


def _check_fit(part: Result | PathLike, recipe: Recipe, sample: str) -> None:
    """A stored result's maps are not read for this."""
    if isinstance(part, Result) or is_x3p(Path(part)):
        from focusrange.io.recipes.templates import rescaled

        recipe, geometry = rescaled(recipe, result := _loaded(part)), result.geometry
    else:
        geometry = read_record(Path(part)).geometry
    try:
        check_recipe(recipe, geometry)
    except InputError as error:
        raise InputError(f"{sample}: {error}") from None


@contextmanager
def _measured_folder(
    output: PathLike | None, parts: int, pdf: bool, lab: PathLike | None, operator: str
) -> "Iterator[MeasuredFolder | None]":
    if not output:
        if pdf:
            raise InputError("A PDF needs a folder to go into. Name the output.")
        yield None
        return
    from focusrange.api.jobs.measured_folder import MeasuredFolder
    from focusrange.io.reports.lab import load_lab
    from focusrange.io.reports.pdf import require_pdf

    if pdf:
        require_pdf()
    letterhead, suffixes = load_lab(Path(lab) if lab else None), (".html", ".pdf")[: 1 + pdf]
    check_output(Path(output), ["measurements.csv", *(f"report{end}" for end in suffixes)])
    with output_folder(Path(output)) as staging:
        earlier = read_history(Path(output))
        folder = MeasuredFolder(staging, earlier, parts > 1, suffixes, letterhead, operator)
        yield folder
        folder.finish()


def _checksums(result: Result | PathLike) -> checksums.Checksums:
    if isinstance(result, Result):
        return checksums.in_memory(result)
    path = Path(result)
    return {path.name: checksums.of_file(path)} if is_x3p(path) else checksums.of_folder(path)


def _own_marks(result: Result | PathLike) -> Recipe:
    if isinstance(result, Result):
        marks = result.inspection.recipe if result.inspection else Recipe()
    elif is_x3p(Path(result)):
        marks = Recipe()
    elif why := read_record(Path(result)).wrong_part:
        raise InputError(f"{_sample(result)}: {why} Give another recipe.")
    else:
        marks = load_marks(result)
    if not marks.measure:
        raise InputError(f"{_sample(result)} has no marks of its own. Give a recipe.")
    return marks


def _sample(result: Result | PathLike) -> str:
    if isinstance(result, Result):
        return sample_name(result.notes, Path(result.source))
    if is_x3p(Path(result)):
        return Path(result).stem
    return sample_name(read_record(Path(result)).notes, Path(result).absolute())


def _samples(results: list[Result | PathLike]) -> list[str]:
    """A name that several parts share is followed by the folder, or by the place in the batch."""
    names = [_sample(result) for result in results]
    places = [n if isinstance(one, Result) else os.fspath(one) for n, one in enumerate(results, 1)]
    counts = Counter(names)
    return [
        f"{name} ({at})" if counts[name] > 1 else name
        for name, at in zip(names, places, strict=True)
    ]


def _loaded(result: Result | PathLike) -> Result:
    """Mapped, since a measurement reads only the part under its mark."""
    return result if isinstance(result, Result) else read_result(Path(result), mapped=True)
