"""How long jobs report to whoever started them."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the stage's name, the steps done and the steps in all. Raising cancels the job."""


def silent(stage: str, done: int, total: int) -> None:
    """The progress of a job that nobody watches."""
