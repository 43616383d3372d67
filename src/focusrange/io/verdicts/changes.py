"""What changed from one revision of a verdict to the next, in words."""

from typing import Any

from focusrange.io.verdicts.checksums import Checksums
from focusrange.io.verdicts.revision import VerdictRecord

MOST_NAMES = 5
SAVED = "Saved again"


def change_between(before: VerdictRecord, after: VerdictRecord) -> str:
    """Empty if `after` says nothing new."""
    sentences = []
    if before.processed != after.processed:
        sentences.append("Processed again")
    elif before.data and before.data != after.data:
        change = _change_of_data(before, after)
        is_numbering = change == SAVED and before.report_number != after.report_number
        sentences += [] if is_numbering else [change]
    if before.recipe and _title(before) != _title(after):
        sentences.append("Another recipe" if after.recipe.get("measure") else "Recipe set aside")
    else:
        sentences += _changes_of_marks(before, after)
    if before.nominals and after.nominals and before.nominals != after.nominals:
        sentences.append("Another nominal")
    if not sentences and _are_other_files(before.recipe_files, after.recipe_files):
        sentences.append("Another file of the recipe")
    if not sentences and (before.readings, before.verdict) != (after.readings, after.verdict):
        sentences.append("Judged again")
    if not sentences and not before.data:
        sentences.append("Checksums added")
    if before.report_number != after.report_number:
        sentences.append(f"Numbered {after.report_number}")
    return " ".join(f"{sentence}." for sentence in sentences)


def is_recipe_edited(earlier: list[VerdictRecord], record: VerdictRecord) -> bool:
    """Whether marks that bear a recipe's name differ from those that first bore it."""
    first = next((one for one in earlier if one.readings and _title(one) == _title(record)), None)
    return bool(record.recipe.get("name") and first and _changes_of_marks(first, record))


def _are_other_files(before: Checksums, after: Checksums) -> bool:
    """Marks that were drawn, or given in Python, come from no file."""
    return bool(after and {*before.values()} != {*after.values()})


def _title(record: VerdictRecord) -> tuple[Any, ...]:
    keys = "name", "revision", "drawing", "drawing_revision"
    return tuple(record.recipe.get(key) or "" for key in keys)


def _change_of_data(before: VerdictRecord, after: VerdictRecord) -> str:
    changed = {name for name in after.data if before.data.get(name) != after.data[name]}
    if not before.data.keys() & after.data.keys():  # one of them was judged in memory
        return "Judged again"
    if changed <= {"result.json"}:
        return SAVED
    return f"Other data in {', '.join(sorted(changed - {'result.json'}))}"


def _changes_of_marks(before: VerdictRecord, after: VerdictRecord) -> list[str]:
    old, new = ({one.name: (one.low, one.high) for one in r.readings} for r in (before, after))
    kept = [name for name in new if name in old]
    names = {
        "Removed": [name for name in old if name not in new],
        "Added": [name for name in new if name not in old],
        "Changed the limits of": [name for name in kept if old[name] != new[name]],
    }
    if before.recipe and before.processed == after.processed:  # on new maps, every mark may move
        drawn, now = _marks(before), _marks(after)
        names["Changed"] = [name for name in kept if _differ(drawn.get(name), now.get(name))]
        if before.recipe.get("level") != after.recipe.get("level"):
            names["Changed"].append("the levelling")
    return [f"{verb} {_listed(some)}" for verb, some in names.items() if some]


def _marks(record: VerdictRecord) -> dict[str, dict[str, Any]]:
    # A nominal is known by its checksum, wherever it lies.
    apart = {"limits": None, "nominal": None}
    return {mark["name"]: mark | apart for mark in record.recipe.get("measure", ())}


def _differ(one: dict[str, Any] | None, other: dict[str, Any] | None) -> bool:
    """A key that only a later release knows is no change."""
    return bool(one and other and any(one[key] != other[key] for key in one.keys() & other.keys()))


def _listed(names: list[str]) -> str:
    more = len(names) - MOST_NAMES
    return ", ".join(names[:MOST_NAMES]) + f" and {more} more" * (more > 0)
