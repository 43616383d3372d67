"""The figures of docs/accuracy.md.

    python benchmarks/accuracy.py YARDSTICK SCENES DATA

YARDSTICK holds score.py, SCENES what its make_scenes.py rendered, and DATA truth/ and real/.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import focusrange
from focusrange.processing.intake.stage import register_stack
from focusrange.processing.paper import classification, focus_measure

LONG_STACK = 12


def score(yardstick, title, scenes, *options):
    print(f"\n{title}", flush=True)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [sys.executable, yardstick / "score.py", *sorted(scenes), "--", "--quiet", *options]
    subprocess.run(command, check=True, env=os.environ | {"PATH": path}, stderr=subprocess.DEVNULL)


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


def energies(scene):
    _, layers = register_stack(focusrange.open_stack(scene / "frames"))
    focus = focus_measure.measure_focus(layers)
    reached = {"quantisation": classification.quantise(focus)}
    for solver in ("annealing", "graph-cut"):
        reached[solver] = classification.classify(layers, focus, solver)
    cells = (f"{name} {classification.energy(c, focus):.2f}" for name, c in reached.items())
    print(f"{scene.name:<10}", *cells, sep="  ")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("yardstick", "scenes", "data"):
        parser.add_argument(name, type=Path)
    yardstick, scenes, data = vars(parser.parse_args()).values()
    traced = sorted(s for kind in ("room", "bench", "dim") for s in scenes.glob(f"{kind}-*"))
    score(yardstick, "Ray-traced scenes", traced)
    score(yardstick, "Large scenes", scenes.glob("large-*"))
    score(yardstick, "HCI", data.glob("truth/hci_*"))
    score(yardstick, "Cou", data.glob("truth/cou_*"))
    score(yardstick, "The paper's method", scenes.glob("room-*"), "--method", "paper")
    print("\nThe paper's classification energy")
    for scene in traced:
        energies(scene)
    print("\nPhotographs")
    for folder in sorted(data.glob("real/*/")):
        consistency(folder)


if __name__ == "__main__":
    main()
