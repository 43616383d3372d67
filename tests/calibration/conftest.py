import pytest

from tests.calibration.benches import calibrated, small_rig


@pytest.fixture(scope="session")
def calibration_text(tmp_path_factory):
    path = tmp_path_factory.mktemp("calibration") / "lens.json"
    calibrated(small_rig(), path, points=6)
    return path.read_text("utf-8")


@pytest.fixture
def lens_file(calibration_text, tmp_path):
    """A finished calibration of `small_rig()`, for the test to change as it likes."""
    path = tmp_path / "lens.json"
    path.write_text(calibration_text, "utf-8")
    return path
