"""The table of objects, as text for the report and the viewer. "Height" is always along Z."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from focusrange.io.reports.numbers import Notation, span_notation
from focusrange.processing.objects.table import doubts_text
from focusrange.processing.result import Result, Segment


def object_columns(segments: Sequence[Segment], result: Result) -> dict[str, list[str]]:
    """Each column's cells, under a heading that ends in its unit. Empty columns are left out."""
    geometry = result.geometry

    def measures(title: str, name: str, plus_minus: str, unit: str) -> dict[str, list[str]]:
        pairs = [(getattr(one, name), getattr(one, plus_minus)) for one in segments]
        known = [pair for pair in pairs if not math.isnan(pair[0])]
        if not known:
            return {}
        own = [Notation.of(*pair, unit) for pair in known]
        small = sum(notation.unit != unit for notation in own) > len(own) / 2
        common = next(notation for notation in own if (notation.unit != unit) == small)
        cells = [
            common.to_suit(*pair).interval(*pair) if not math.isnan(pair[0]) else ""
            for pair in pairs
        ]
        return {f"{title} ({common.unit})": cells}

    def lengths(
        title: str, text: Callable[[Segment, Callable[[float], str]], str]
    ) -> dict[str, list[str]]:
        sizes = [float(geometry.pixel_size(one.depth)) for one in segments]
        common = span_notation(
            float(np.median(sizes or [1])) * max(geometry.shape), geometry.lateral_unit
        )
        notations = [common.to_suit(0, 5 * size) for size in sizes]
        return {
            f"{title} ({common.unit})": [
                text(one, n.number) for one, n in zip(segments, notations, strict=True)
            ]
        }

    columns = {
        "Name": [one.name for one in segments],
        "Kind": [_kind(one) for one in segments],
        **measures("Height above support", "rise", "rise_plus_minus", geometry.depth_unit),
        **measures("Footprint", "footprint", "footprint_plus_minus", "mm²"),
        **measures("Volume", "volume", "volume_plus_minus", "mm³"),
        **measures("Depth", "depth", "plus_minus", geometry.depth_unit),
        **lengths("X, Y", lambda one, show: f"{show(one.x)}, {show(one.y)}"),
        **lengths("Size in X × Y", lambda one, show: f"{show(one.width)} × {show(one.height)}"),
        "Confidence": [f"{one.confidence:.2f}" for one in segments],
        "Note": [doubts_text(one, result) for one in segments],
    }
    return {heading: cells for heading, cells in columns.items() if any(cells)}


def _kind(segment: Segment) -> str:
    return f"object on {segment.support}" if segment.support else segment.kind or ""
