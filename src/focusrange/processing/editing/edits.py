"""What an operator changes in a result, as plain data that is stored with it."""

import msgspec

Vertex = tuple[float, float]
"""A column and a row on the result's pixel grid."""


class _Correction(msgspec.Struct, frozen=True, tag_field="kind", tag=str.lower):
    pass


class Join(_Correction, frozen=True):
    """Make several segments one, under the lowest of their labels."""

    labels: tuple[int, ...]


class Split(_Correction, frozen=True):
    """Cut a segment along a stroke through these points. The largest part keeps the label."""

    stroke: tuple[Vertex, ...]


class Rename(_Correction, frozen=True):
    label: int
    name: str


class Hide(_Correction, frozen=True):
    """Leave a segment out of the table, the report and the exports, or bring it back."""

    label: int
    hidden: bool = True


Correction = Join | Split | Rename | Hide


class Stroke(msgspec.Struct, frozen=True):
    """One stroke of the retouching brush, which paints a frame into the all-in-focus picture."""

    frame: int
    """An index of the result's `frame_names`."""
    points: tuple[Vertex, ...]
    radius_px: float
    hardness: float = 0.5
    """The share of the radius that is painted fully. The rest fades out."""
