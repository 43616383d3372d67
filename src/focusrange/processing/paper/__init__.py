"""The method of 1998, stage by stage. docs/paper-method.md lists where it departs from the paper.

Changhoon Yim and Alan C. Bovik, "Multiresolution 3-D range segmentation using focus cues",
IEEE Transactions on Image Processing 7(9), September 1998.

Numbers in brackets are the paper's equations, and Roman numerals its sections. A site of level l
is a block of 2^l × 2^l pixels, and a range class is the index of a layer.
"""

import numpy as np

from focusrange.processing import default
from focusrange.processing.intake.layers import Layers
from focusrange.processing.method import Assessment, Method, Surfaces
from focusrange.processing.paper.classification import classify
from focusrange.processing.paper.focus_measure import FocusPyramid, measure_focus
from focusrange.processing.paper.merging import merge
from focusrange.processing.paper.mrs import refine
from focusrange.processing.settings import Settings

Classified = tuple[FocusPyramid, np.ndarray]


def method(settings: Settings) -> Method[Classified, np.ndarray]:
    def measure_and_classify(layers: Layers) -> Classified:
        focus = measure_focus(layers, settings.focus_measure)
        return focus, classify(layers, focus, settings.solver)

    return Method(
        evidence="defocus",
        classify=measure_and_classify,
        merge=lambda layers, found: merge(layers, *found),
        refine=lambda layers, found, segments: refine(layers, *found, segments),
        assess=_assess,
        shown=lambda layers, found, segments: (layers.focus[found[1]], segments),
    )


def _assess(layers: Layers, _: Classified, surfaces: Surfaces) -> Assessment:
    """The paper has no confidence, so the default method's evidence judges its surfaces."""
    return default.assess(layers, default.estimate(layers), surfaces)
