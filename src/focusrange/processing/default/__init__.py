"""The default method: the paper's three stages, each with better evidence and a better solver."""

from focusrange.processing.default.classification import classify
from focusrange.processing.default.confidence import assess
from focusrange.processing.default.evidence import measure_focus
from focusrange.processing.default.merging import merge
from focusrange.processing.default.mrs import refine
from focusrange.processing.method import Method

METHOD = Method(measure_focus, classify, merge, refine, assess)
