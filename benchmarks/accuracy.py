"""Figures of docs/accuracy.md that the yardstick's board does not print.

python benchmarks/accuracy.py SCENES [--data DATA]
"""

import argparse
from pathlib import Path

import numpy as np
from yardstick.scenes import scene
from yardstick.scoring import means, process_and_score, show

import focusrange
from focusrange.processing.intake.layers import layers_of
from focusrange.processing.paper import classification, focus_measure

LONG_STACK = 12


def consistency(folder):
    """Mean differences in steps, over the more confident half of the pixels."""
    stack = focusrange.open_stack(folder)
    frames = [stack.read(index) for index in range(len(stack))]
    last, reference = len(frames) - 1, len(frames) // 4 * 2
    whole = focusrange.process(frames, reference=reference)
    confident = whole.confidence >= np.median(whole.confidence)
    others = {
        "reversed": last - focusrange.process(frames[::-1], reference=last - reference).range_class
    }
    if len(frames) >= LONG_STACK:
        others["halved"] = 2 * focusrange.process(frames[::2], reference=reference // 2).range_class
    for name, other in others.items():
        apart = np.abs(other - whole.range_class)[confident]
        print(f"{folder.name:<26}{name:<10}mean {apart.mean():.3f}  median {np.median(apart):.3f}")


def energies(folder):
    layers = layers_of(focusrange.open_stack(folder / "frames"))
    focus = focus_measure.measure_focus(layers)
    reached = {"quantisation": classification.quantise(focus)}
    for solver in ("annealing", "graph-cut"):
        reached[solver] = classification.classify(layers, focus, solver)
    cells = (f"{name} {classification.energy(c, focus):.2f}" for name, c in reached.items())
    print(f"{folder.name:<10}", *cells, sep="  ")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenes", type=Path, help="where the yardstick's scenes are rendered")
    parser.add_argument("--data", type=Path, help="the public data, for the photographs in real/")
    given = parser.parse_args()
    show("large", process_and_score(scene(given.scenes, "large-1")))
    rooms = [scene(given.scenes, f"room-{seed}") for seed in (1, 2, 3)]
    show("room, paper", means(process_and_score(room, ["--method=paper"]) for room in rooms))
    print("\nThe paper's classification energy")
    for kind in ("room", "bench", "dim"):
        energies(scene(given.scenes, f"{kind}-1"))
    if given.data:
        print("\nPhotographs: the same stack reversed, and with every second frame")
        for folder in sorted(given.data.glob("real/*/")):
            consistency(folder)


if __name__ == "__main__":
    main()
