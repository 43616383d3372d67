import numpy as np
import pytest

from focusrange.processing.geometry import Geometry
from focusrange.processing.objects import large_maps
from focusrange.processing.objects.table import describe_segments


def test_a_thinned_map_gives_the_same_table(monkeypatch):
    segments = np.full((300, 400), 4, np.uint16)
    segments[30:200, 50:260], segments[250:270, 300:330], segments[5, 7:9] = 1, 2, 3
    classes = np.float32([0, 2, 3, 4, 8])[segments]
    maps = segments, classes, np.ones_like(classes), np.full_like(classes, 0.05)
    geometry = Geometry(shape=(300, 400), classes=(0.0, 9.0), axis=(0.0, 0.9), pixel_size_um=5.0)
    monkeypatch.setattr(large_maps, "MOST_PIXELS", 8000)
    monkeypatch.setattr(large_maps, "SMALL_SIDE", 10)
    thinned = large_maps.describe_any_size(*maps, geometry, 3.0)
    for found, exact in zip(thinned, describe_segments(*maps, geometry, 3.0), strict=True):
        assert (found.label, found.area_px, found.kind) == (exact.label, exact.area_px, exact.kind)
        for name in ("x", "y", "depth", "width", "height", "rise"):
            assert getattr(found, name) == pytest.approx(
                getattr(exact, name), abs=0.01, nan_ok=True
            )
        assert found.volume == pytest.approx(exact.volume, rel=0.03, nan_ok=True)
