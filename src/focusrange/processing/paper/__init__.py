"""The method of 1998, stage by stage. docs/paper-method.md lists where it departs from the paper.

Changhoon Yim and Alan C. Bovik, "Multiresolution 3-D range segmentation using focus cues",
IEEE Transactions on Image Processing 7(9), September 1998.

Numbers in brackets are the paper's equations, and Roman numerals its sections. A site of level l
is a block of 2^l × 2^l pixels, and a range class is the index of a layer.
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
