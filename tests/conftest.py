from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of public test data beside the checkout. It is not part of the project."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the public test data in ../shared")
    return folder
