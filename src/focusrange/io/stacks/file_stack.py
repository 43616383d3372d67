"""A Stack from files, with what only files can tell."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from focusrange.errors import InputError
from focusrange.io.stacks.header import Header
from focusrange.processing.stack import Stack


@dataclass(frozen=True)
class FileStack(Stack):
    two_channels: bool = False
    """A microscope's two channels travel as the red and green of RGB frames."""


def check_alike(names: Sequence[object], headers: Sequence[Header]) -> None:
    """Refuse the first frame that differs from most."""
    usual = Counter(header.description for header in headers).most_common(1)[0][0]
    for name, header in zip(names, headers, strict=True):
        if header.description != usual:
            raise InputError(
                f"{name} is {header.description}, but the other frames are {usual}. "
                "Save it like them, or take it out."
            )
