import pytest

from tests.processing.scenes import shoot


@pytest.fixture(scope="session")
def still_life():
    return shoot(size=(480, 360))


@pytest.fixture(scope="session")
def clean(still_life):
    return still_life.process()
