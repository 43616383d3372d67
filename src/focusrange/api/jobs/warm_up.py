"""A trial run during a sweep, which loads the code that processing needs."""

import tempfile
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from focusrange.processing.imaging.threads import submit

RECIPE = {"measure": [{"name": "Trial", "kind": "flatness", "box": [8, 8, 48, 48]}]}


@cache
def warm_up() -> None:
    """Return at once. A fault is left for the real run to report."""
    submit(_process_a_tiny_stack)


def _process_a_tiny_stack() -> None:
    from focusrange.api.jobs.job import Job
    from focusrange.io.recipes.recipe_file import load_recipe

    texture = np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)
    frames = [cv2.GaussianBlur(texture, (0, 0), 0.5 + abs(index - 2)) for index in range(5)]
    with tempfile.TemporaryDirectory() as folder:
        Job.of(recipe=load_recipe(RECIPE)).run(frames, Path(folder))
