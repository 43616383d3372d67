import os
from pathlib import Path

import pytest

from focusrange.cli.tuning import tune_process

tune_process()  # as the command and the viewer do. It must come before NumPy is imported


@pytest.fixture(scope="session")
def shared():
    """The folder whose `data` holds the public test data, which is not part of the project."""
    folder = Path(os.environ.get("FOCUSRANGE_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("needs the public test data: see CONTRIBUTING.md")
    return folder


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _no_package_missing_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _no_package_missing_in_ci((yield))


def _no_package_missing_in_ci(report):
    """CI installs every optional package, so there a missing one is a failure, not a skip."""
    in_ci = os.environ.get("FOCUSRANGE_CI") == "1"
    if in_ci and report.skipped and "could not import" in str(report.longrepr):
        report.outcome, report.longrepr = "failed", str(report.longrepr)
    return report
