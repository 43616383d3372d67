"""A recipe as a TOML file. The marks in a result's folder are such a file too."""

import json
import os
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from focusrange.errors import InputError
from focusrange.io.output_folder import await_swap, claimed, free_name
from focusrange.io.recipes.units import in_mm
from focusrange.io.safe_writing import write_safely
from focusrange.io.text import read_text
from focusrange.io.toml_tables import convert_tables, toml_tables
from focusrange.io.verdicts import checksums
from focusrange.processing.geometry import Geometry
from focusrange.processing.inspection.recipe import FORMAT_VERSION, DeviationMark, Recipe

MARKS = "marks.toml"
SHIPPED = Path(__file__).parents[2] / "configs" / "recipes"
PICTURE, DEPTH = "all_in_focus.tif", "depth.tif"
NUMBERED = "revision", "drawing", "drawing_revision"  # text, which is often typed as a number

RecipeSource = Recipe | Mapping[str, Any] | str | os.PathLike[str]


def load_recipe(source: RecipeSource) -> Recipe:
    """Read and check a recipe that has at least one measurement.

    Args:
        source: A TOML file, the name of a shipped one, its tables as a dictionary, or a Recipe.
            A result's folder gives the marks that were drawn on it, with itself as the template.

    Raises:
        InputError: It names the key that is wrong.
    """
    if isinstance(source, Recipe | Mapping):
        name, recipe = "The recipe", _converted(_as_tables(source), "The recipe", Path())
    elif Path(source).is_dir():
        name, marks = str(source), load_marks(source)
        marks = replace(_of_its_result(marks, Path(source)), template=".", picture_size=None)
        recipe = _stamped(_with_template_files(marks, name, Path(source)), Path(source, MARKS))
    else:
        name, shipped = str(source), SHIPPED / f"{Path(source).name}.toml"
        is_shipped = name == shipped.stem and shipped.is_file() and not Path(source).exists()
        recipe = _stamped(_read(path := shipped if is_shipped else Path(source)), path)
        if Path(source).name == MARKS:
            recipe = _of_its_result(recipe, Path(source).parent)
    if not recipe.measure:
        raise InputError(f"{name} holds no measurement. Add a [[measure]] table, or draw a mark.")
    return recipe


def write_recipe(recipe: Recipe, path: Path) -> None:
    tables = _as_tables(recipe if path.name == MARKS else replace(recipe, read_from=()))
    level, marks, folder = tables.pop("level"), tables.pop("measure"), path.resolve().parent
    for table, key in product([tables, *marks], ("template", "template_depth", "nominal")):
        if table.get(key) and (file := Path(table[key]).resolve()).is_relative_to(folder):
            table[key] = file.relative_to(folder).as_posix()
    blocks = [_lines(tables), *(["[level]\n" + _lines(level)] if level["boxes"] else [])]
    for mark in marks:
        limits = mark.pop("limits")
        blocks.append("[[measure]]\n" + _lines({"name": mark["name"], **mark, "limits": limits}))
    write_safely(path, "\n".join(blocks).encode(errors="replace"))


def load_marks(folder: str | os.PathLike[str]) -> Recipe:
    """The marks that are stored with a result. An empty recipe if there are none."""
    await_swap(Path(folder))
    marks = _read(Path(folder, MARKS)) if Path(folder, MARKS).is_file() else Recipe()
    return replace(marks, pixel_size_um=None, picture_size=None)  # they fit their own result


def save_marks(
    folder: str | os.PathLike[str], marks: Recipe, replacing: Recipe | None = None
) -> None:
    """Store marks with a result, in place of any earlier ones. They outlast its reprocessing.

    Args:
        replacing: What `load_marks` gave. Without it, stored marks that `marks` lacks may be
            someone else's, and are kept as `marks.earlier-1.toml`.

    Raises:
        InputError: The stored marks are no longer `replacing`. Nothing was written.
    """
    folder, path = Path(folder), Path(folder, MARKS)
    with claimed(folder):
        stored = readable_marks(folder)
        if replacing is None or stored is None:
            if copy := place_for_earlier_marks(folder, marks):
                write_safely(copy, path.read_bytes())
        elif stored not in (replacing, marks):
            raise InputError(
                f"Someone else has changed the marks in {folder} since they were read. "
                "Open them again, or save these in another folder."
            )
        if marks.measure or marks.level.boxes:
            write_recipe(_of_its_result(marks, folder), path)
        else:
            path.unlink(missing_ok=True)


def readable_marks(folder: Path) -> Recipe | None:
    """`load_marks`, or None where someone's edit of the file went wrong."""
    try:
        return load_marks(folder)
    except InputError:
        return None


def place_for_earlier_marks(folder: Path, marks: Recipe) -> Path | None:
    """A free name for the stored marks. None if `marks` holds all that they do."""
    stored = readable_marks(folder)
    if (
        stored is not None
        and all(mark in marks.measure for mark in stored.measure)
        and all(box in marks.level.boxes for box in stored.level.boxes)
    ):
        return None
    return free_name(folder / MARKS, "earlier")


def drawn_on(marks: Recipe, geometry: Geometry) -> Recipe:
    """With what tells the pictures that they fit."""
    rows, columns = geometry.shape
    return replace(marks, pixel_size_um=geometry.pixel_size_um, picture_size=(columns, rows))


class _Record(msgspec.Struct):
    geometry: Geometry


def _of_its_result(marks: Recipe, folder: Path) -> Recipe:
    try:
        record = msgspec.json.decode((folder / "result.json").read_bytes(), type=_Record)
    except (OSError, msgspec.DecodeError):  # marks may be copied out of their folder
        return marks
    return drawn_on(marks, record.geometry)


def _stamped(recipe: Recipe, path: Path) -> Recipe:
    files = filter(None, [str(path), recipe.template, recipe.template_depth])
    return replace(recipe, read_from=tuple(checksums.by_name(files).items()))


def _read(path: Path) -> Recipe:
    return _converted(toml_tables(read_text(path), path), str(path), path.parent)


def _converted(tables: dict[str, Any], name: str, folder: Path) -> Recipe:
    version = tables.get("format_version", FORMAT_VERSION)
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{name} is in the newer recipe format {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade focusrange."
        )
    tables = {
        key: str(value) if key.lower() in NUMBERED and type(value) is int else value
        for key, value in tables.items()
    }
    recipe = convert_tables(in_mm(tables, name), name, Recipe, "a recipe")
    # A nominal that is missing is told when it is read, so that a result's other marks still open.
    marks = tuple(
        replace(mark, nominal=str((folder / mark.nominal.replace("\\", "/")).resolve()))
        if isinstance(mark, DeviationMark)
        else mark
        for mark in recipe.measure
    )
    recipe = replace(recipe, format_version=FORMAT_VERSION, measure=marks)
    return _with_template_files(recipe, name, folder)


def _with_template_files(recipe: Recipe, name: str, folder: Path) -> Recipe:
    """With whole paths. A result's picture brings the depth map that lies beside it."""
    if not recipe.template:
        if recipe.template_depth or recipe.template_box:
            raise InputError(f"{name} describes a template but names none. Add template.")
        return recipe
    picture = (folder / recipe.template).resolve()
    picture = picture / PICTURE if picture.is_dir() else picture
    depth = (folder / recipe.template_depth).resolve() if recipe.template_depth else None
    if not depth and picture.name == PICTURE and picture.with_name(DEPTH).is_file():
        depth = picture.with_name(DEPTH)
    for file in filter(None, (picture, depth)):
        if not file.is_file():
            raise InputError(
                f"{name}: its template {file} is missing. Put it back, or name another."
            )
    return replace(recipe, template=str(picture), template_depth=depth and str(depth))


def _as_tables(recipe: Recipe | Mapping[str, Any]) -> dict[str, Any]:
    """As TOML would give them: lists for tuples, and Python's own numbers."""

    def plain(value: Any) -> Any:
        return value.tolist() if isinstance(value, np.generic | np.ndarray) else os.fspath(value)

    try:
        return msgspec.msgpack.decode(msgspec.msgpack.encode(recipe, enc_hook=plain))
    except TypeError as error:
        raise InputError(f"The recipe holds more than text, numbers and lists: {error}.") from None


def _lines(table: dict[str, Any]) -> str:
    return "".join(
        f"{key} = {_text(value)}\n" for key, value in table.items() if value not in (None, [])
    )


def _text(value: Any) -> str:
    """A box stays on one line, where TOML libraries would give it six."""
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]"
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return repr(value).removesuffix(".0")
