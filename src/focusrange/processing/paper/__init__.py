"""Yim and Bovik, "Multiresolution 3-D range segmentation using focus cues", 1998.

Numbers in brackets are the paper's equations.
"""

from functools import partial

from focusrange.processing.method import Method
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
    )
