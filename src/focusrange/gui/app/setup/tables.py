"""What the set-up form works out from a rig's tables, apart from its widgets."""

from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import fields

from focusrange.io.lengths import mm_per
from focusrange.io.output_folder import free_name
from focusrange.io.safe_writing import write_safely
from focusrange.rig.settings import RigSettings

FIRST_SHARE = 0.1
"""A first sweep takes at most this share of the drive's travel."""
FIRST_DEPTHS_OF_FIELD = 10
FIRST_SPAN_MM = 0.05
"""Where the optics are unknown. Half of it is well within a 100× objective's working distance."""


def first_span(settings: RigSettings, unit: str) -> float:
    """A sweep around the focus that is safe to try, in the drive's unit."""
    low, high = settings.focus.limits
    span = FIRST_SHARE * (high - low)
    if mm_per_unit := settings.focus.mm_per_unit or mm_per(unit):
        lenses = [settings.using(one.name).fitted_lens for one in settings.objectives]
        depths_mm = [lens.depth_of_field_mm for lens in lenses or [settings.lens]]
        spans_mm = [FIRST_DEPTHS_OF_FIELD * mm if mm else FIRST_SPAN_MM for mm in depths_mm]
        span = min(span, min(spans_mm) / mm_per_unit)
    return float(f"{span:.2g}")


def tables_of(value: Any) -> Any:
    """A rig's settings as a file would state them, without the keys that are as by default."""
    if isinstance(value, tuple):
        return [*map(tables_of, value)]
    if not isinstance(value, Struct):
        return value
    config = value.__struct_config__
    stated = (one for one in fields(value) if getattr(value, one.name) != one.default)
    table = {one.encode_name: tables_of(getattr(value, one.name)) for one in stated}
    kind = {config.tag_field: config.tag} if config.tag else {}
    return kind | {key: item for key, item in table.items() if item != {}}


def write_rig(path: Path, text: str) -> None:
    """The form writes no comments, so a file that has some is kept beside the new one."""
    if path.is_file() and b"#" in (earlier := path.read_bytes()):
        write_safely(free_name(path, "earlier"), earlier)
    write_safely(path, text.encode())
