"""The rig file: a TOML description of a camera, a focus drive, a lens and a sweep."""

import difflib
import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, inspect

from focusrange.errors import InputError
from focusrange.processing.reading.text import read_text
from focusrange.rig.cameras.settings import CameraSettings
from focusrange.rig.drives.settings import DriveSettings
from focusrange.rig.lens import Lens
from focusrange.rig.plan import FEWEST_FRAMES, MOST_AVERAGED, MOST_FRAMES, even_positions
from focusrange.rig.simulator.camera import SimulatedCameraSettings
from focusrange.rig.simulator.description import Finite, SimulatorSettings
from focusrange.rig.simulator.drive import SimulatedFocusSettings

CONFIGS = Path(__file__).parents[1] / "configs"


class SweepSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    start: Finite | None = None
    stop: Finite | None = None
    frames: Annotated[int, Meta(ge=FEWEST_FRAMES, le=MOST_FRAMES)] = 16
    average: Annotated[int, Meta(ge=1, le=MOST_AVERAGED)] = 1
    """How many exposures make one frame."""


class RigSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    camera: CameraSettings | SimulatedCameraSettings
    focus: DriveSettings | SimulatedFocusSettings
    sweep: SweepSettings = SweepSettings()
    lens: Lens = Lens()
    simulator: SimulatorSettings = SimulatorSettings()

    def within_limits(self, position: float) -> bool:
        return self.focus.limits[0] <= position <= self.focus.limits[1]

    def require_within_limits(self, position: float) -> None:
        if not self.within_limits(position):
            low, high = self.focus.limits
            raise InputError(
                f"Position {position:g} is outside the focus limits, {low:g} to {high:g}. "
                "Stay within them, or widen `limits` in the rig file."
            )

    def even_sweep(
        self, start: float | None = None, stop: float | None = None, frames: int | None = None
    ) -> list[float]:
        """Its positions. What is not given comes from [sweep]."""
        start = self.sweep.start if start is None else start
        stop = self.sweep.stop if stop is None else stop
        if start is None or stop is None:
            raise InputError("The sweep has no ends. Set start and stop in the rig file's [sweep].")
        self.require_within_limits(start)
        self.require_within_limits(stop)
        return even_positions(start, stop, self.sweep.frames if frames is None else frames)


def shipped_rigs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(CONFIGS.glob("*.toml"))}


def load_rig_file(rig: str | os.PathLike[str]) -> RigSettings:
    """From a path, or from the name of a shipped file such as `simulator`."""
    path = Path(rig) if Path(rig).is_file() else shipped_rigs().get(str(rig).removesuffix(".toml"))
    if path is None:
        raise InputError(
            f"There is no rig file {rig}. Give a path, or one of: {', '.join(shipped_rigs())}."
        )
    return parse_rig(read_text(path), path)


def parse_rig(text: str, path: Path) -> RigSettings:
    """`path` is named in messages, and the files that the text names are relative to it."""
    try:
        tables = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Write decimals with a point, text in straight "
            "quotes, and Windows paths in 'single' ones."
        ) from error
    try:
        _check_names(tables, inspect.type_info(RigSettings), "")
        settings = msgspec.convert(tables, RigSettings)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: {_in_toml_terms(str(error))}") from error
    if picture := settings.simulator.picture:
        image, depth = (
            str(path.parent.resolve() / name) for name in (picture.image, picture.depth)
        )
        picture = msgspec.structs.replace(picture, image=image, depth=depth)
        simulator = msgspec.structs.replace(settings.simulator, picture=picture)
        settings = msgspec.structs.replace(settings, simulator=simulator)
    return settings


def _check_names(value: Any, expected: inspect.Type, table: str) -> None:
    """Refuse a misspelt key or choice as msgspec would, but say what may have been meant."""
    options = expected.types if isinstance(expected, inspect.UnionType) else (expected,)
    structs = {option.tag: option for option in options if isinstance(option, inspect.StructType)}
    if isinstance(options[0], inspect.LiteralType) and isinstance(value, str):
        _require_known(value, options[0].values, f"{table} cannot be")
    elif isinstance(expected, inspect.VarTupleType) and isinstance(value, list):
        for item in value:
            _check_names(item, expected.item_type, table)
    elif structs and isinstance(value, dict):
        if None not in structs:
            if "kind" not in value:
                found = ", ".join(value) or "nothing"
                raise msgspec.ValidationError(f"[{table}] needs the key kind, but has {found}.")
            _require_known(value["kind"], tuple(structs), f"{table}.kind cannot be")
        struct = structs.get(None) or structs[value["kind"]]
        fields = {field.name: field.type for field in struct.fields}
        for key in value:
            if key != struct.tag_field:
                complaint = f"[{table}] has no key" if table else "a rig file has no table"
                _require_known(key, tuple(fields), complaint)
                _check_names(value[key], fields[key], f"{table}.{key}".lstrip("."))


def _require_known(word: Any, known: tuple[Any, ...], complaint: str) -> None:
    if word not in known:
        close = difflib.get_close_matches(str(word).lower(), known, 1)
        remedy = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(known)}."
        raise msgspec.ValidationError(f"{complaint} {word!r}. {remedy}")


def _in_toml_terms(message: str) -> str:
    message = re.sub(r"(.*) - at `\$\.(.*)`", r"\2: \1.", message)
    for theirs, ours in [("Object missing required field", "missing"), (" | null", "")]:
        message = message.replace(theirs, ours)
    return message.replace("`str`", "text in quotes").replace("`object`", "a table")
