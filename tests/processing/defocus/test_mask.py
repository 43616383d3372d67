import numpy as np
import pytest

from focusrange.processing.defocus.mask import FocusEvidence, cells_in_focus
from focusrange.processing.defocus.regions import Cues, Weights


@pytest.mark.parametrize(
    ("columns", "sigma_px", "split"),
    [(30, 0.7, True), (30, 0.5, False), (10, 0.7, False), (10, 2.0, True)],
)
def test_a_background_must_be_large_and_soft_or_plainly_blurred(columns, sigma_px, split):
    behind = np.indices((40, 60))[1] < columns
    zero = np.zeros(behind.shape, np.float32)
    cues = Cues(zero, np.where(behind, -1.0, 1.0), zero, zero, zero, zero)
    colours = np.dstack([30 + 40 * behind, zero, zero])
    sigma = np.where(behind, sigma_px, 0.4)
    evidence = FocusEvidence(sigma, zero == 0, colours, zero, cues, best_px=0.5, limit_px=1.2)
    assert np.array_equal(cells_in_focus(evidence, Weights()), ~(behind & split))
