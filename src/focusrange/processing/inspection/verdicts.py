"""The one gate between a value and its verdict."""

from focusrange.processing.budget import combined
from focusrange.processing.inspection.readings import Estimate, Verdict, is_lower_bound
from focusrange.processing.inspection.recipe import AnyMark


def judge(found: Estimate, mark: AnyMark) -> Verdict:
    """Guarded acceptance, as in ISO 14253-1.

    Nothing passes in doubt. But a count or a flatness that is too high without the places that were
    missed still fails.
    """
    if mark.limits is None:
        return ""
    (least, most), plus_minus = mark.limits, combined(found.budget)
    low = max(found.value - plus_minus, found.bounds[0])
    high = min(found.value + plus_minus, found.bounds[1])
    if found.doubts:
        return "fail" if is_lower_bound(mark, found.doubts) and most < low else "unsure"
    if least <= low and high <= most:
        return "pass"
    return "fail" if high < least or most < low else "unsure"
