"""Yim and Bovik, "Multiresolution 3-D range segmentation using focus cues", 1998.

Numbers in brackets are the paper's equations.
"""

from functools import partial

from focusrange.processing import default
from focusrange.processing.intake.layers import Layers
from focusrange.processing.method import Method, Surfaces, Trust
from focusrange.processing.paper.classification import classify
from focusrange.processing.paper.focus_measure import FocusPyramid, measure_focus
from focusrange.processing.paper.merging import merge
from focusrange.processing.paper.mrs import refine
from focusrange.processing.settings import Settings


def method(settings: Settings) -> Method[FocusPyramid]:
    return Method(
        partial(measure_focus, measure=settings.focus_measure),
        partial(classify, solver=settings.solver),
        merge,
        refine,
        _assess,
    )


def _assess(layers: Layers, _: FocusPyramid, surfaces: Surfaces) -> Trust:
    """The paper has no confidence, so the default method's evidence judges its surfaces."""
    return default.assess(layers, default.measure_focus(layers), surfaces)
