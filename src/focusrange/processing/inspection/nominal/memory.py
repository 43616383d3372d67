"""The last few deviations. An edit takes every mark again, and a deviation takes seconds.

They are known by the content of the maps, so a script that changes one in place gets a new value.
"""

import weakref
import zlib
from collections import deque
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from focusrange.processing.inspection.nominal.deviation import deviation
from focusrange.processing.inspection.nominal.shape import Nominal
from focusrange.processing.inspection.readings import Estimate
from focusrange.processing.inspection.recipe import AnyMark, DeviationMark
from focusrange.processing.result import Result

_recent: deque[tuple[weakref.ref[Nominal], object, Estimate]] = deque(maxlen=4)


def remembered_deviation(
    result: Result, mark: DeviationMark, nominal: Nominal, datums: Sequence[AnyMark]
) -> Estimate:
    maps = result.range_class, result.confidence, result.uncertainty, result.segments
    contents = [
        zlib.crc32(np.ascontiguousarray(one).data) if one is not None else None
        for one in (*maps, result.all_in_focus, result.warps, result.meshes)
    ]
    scan = result.geometry, result.resolution_px, result.reference_frame, result.tiles
    origin = result.doubts, result.evidence, result.settings
    key = (
        contents,
        scan,
        origin,
        [replace(one, limits=None, target=None) for one in (mark, *datums)],
    )
    for its_nominal, its_key, found in _recent.copy():
        if its_nominal() is nominal and its_key == key:
            return found
    found = deviation(result, mark, nominal, datums)
    _recent.append((weakref.ref(nominal), key, found))
    return found
