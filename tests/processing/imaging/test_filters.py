import numpy as np
import pytest

from focusrange.processing.imaging.filters import laplacian_energy, to_grey


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32", "float64"])
@pytest.mark.parametrize(
    ("pixel", "luma"),
    [(80, 80), ([80], 80), ([40, 80], 60), ([200, 100, 50], 124), ([200, 100, 50, 0, 9], 124)],
)
def test_grey_is_luma_whatever_the_type_and_the_channels(dtype, pixel, luma):
    image = np.full((2, 3, *np.shape(pixel)), pixel, dtype)
    assert to_grey(image) == pytest.approx(np.full((2, 3), luma), abs=0.5)


@pytest.mark.parametrize("sigma_px", [0, 1])
def test_laplacian_energy_is_the_square_of_the_curvature(sigma_px):
    rows, columns = np.indices((12, 12), np.float32)
    energy = laplacian_energy(rows**2 + 0.5 * columns**2 + 7 * rows, sigma_px)
    assert energy[3:-3, 3:-3] == pytest.approx(9, rel=1e-3)
