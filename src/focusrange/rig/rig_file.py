"""The rig file: a TOML description of a camera, a focus drive, a lens and a sweep."""

import os
from pathlib import Path
from typing import Any

import msgspec

from focusrange.errors import InputError
from focusrange.io.text import read_text
from focusrange.io.toml_tables import parse_toml
from focusrange.rig.settings import Preset, RigSettings

CONFIGS = Path(__file__).parents[1] / "configs"
_FILE_KEYS = ("image", "depth", "calibration", "config", "adapters", "producer")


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
    settings = parse_toml(text, path, RigSettings, "a rig file")
    return _with_full_paths(settings, path.parent.resolve())


def rig_file_text(tables: dict[str, Any]) -> str:
    """TOML for the tables of a rig file. A key whose value is None is left out."""
    import tomli_w

    def stated(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: stated(item) for key, item in value.items() if item is not None}
        return [stated(item) for item in value] if isinstance(value, list | tuple) else value

    return tomli_w.dumps(stated(msgspec.to_builtins(tables)))


def with_preset(text: str, preset: Preset) -> str:
    """A rig file's text with one more preset at its end. Its comments stay."""
    longer = f"{text.rstrip()}\n\n[[presets]]\n{rig_file_text(msgspec.to_builtins(preset))}"
    parse_rig(longer, Path("The rig file"))
    return longer


def _with_full_paths(table: Any, folder: Path) -> Any:
    """The files that a rig file names are relative to it, and not to the working folder."""
    if isinstance(table, tuple):
        return tuple(_with_full_paths(item, folder) for item in table)
    if not isinstance(table, msgspec.Struct):
        return table
    changes = {}
    for key, value in msgspec.structs.asdict(table).items():
        if key in _FILE_KEYS and value and min(value) < " ":  # as "C:\new" has a line break
            raise InputError(f"{key} reads as {value!r}. Write Windows paths in single quotes.")
        if key not in _FILE_KEYS or not value:
            changes[key] = _with_full_paths(value, folder)
        # Micro-Manager looks in its own folder for a configuration that is not beside the file.
        elif (path := folder / Path(value).expanduser()).exists() or key != "config":
            changes[key] = str(path)
    return msgspec.structs.replace(table, **changes)
