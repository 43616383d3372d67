"""The figures of docs/speed.md. It needs Linux, for the memory of a child process.

    python benchmarks/speed.py FOCUSWEAVE SCENES DATA

FOCUSWEAVE is the peer's command, from an environment of its own. SCENES holds the yardstick's
room-1, bench-1 and large-1, and DATA the photographs in real/.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import focusrange

FOCUSRANGE = Path(sys.executable).with_name("focusrange")
RUNS = 5
# A child counts its parent's memory as its own, so a small process in between starts it.
MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3)
"""


def run(*command, **environment):
    """Seconds and peak megabytes of one whole process."""
    words = [sys.executable, "-c", MEASURE, *map(str, command)]
    return np.array(subprocess.check_output(words, env=os.environ | environment).split(), float)


def in_turns(*commands, runs=RUNS):
    """The medians of each command, after one run to warm up."""
    rounds = [[run(*command) for command in commands] for _ in range(runs + 1)]
    return np.median(rounds[1:], 0)


def beside_the_peer(peer, stacks, out):
    print("| Stack | Frames | focusrange | focusweave | Time | Memory |\n" + "|---" * 6 + "|")
    for name, folder in stacks.items():
        stack = focusrange.open_stack(folder)
        distances = folder.parent / "distances.txt"
        scale = ["--distances", distances] if distances.exists() else []
        ours, theirs = in_turns(
            [FOCUSRANGE, "process", folder, "-o", out / name, *scale],
            [
                peer,
                folder,
                "--reference",
                len(stack) // 2,
                "--keep-size",
                "--output",
                out / "p.png",
            ],
        )
        cells = [name, f"{len(stack)} × {np.prod(stack.shape) / 1e6:.2g} MP"]
        cells += [f"{seconds:.2f} s, {memory:.0f} MB" for seconds, memory in (ours, theirs)]
        print("|", " | ".join(cells + [f"{ratio:.2f}" for ratio in ours / theirs]), "|", flush=True)


def through_the_api(folder, **options):
    def once():
        started = time.perf_counter()
        focusrange.process(folder, **options)
        return time.perf_counter() - started

    return statistics.median([once() for _ in range(RUNS + 2)][2:])


def long_sweep(folder, frames, size):
    """A receding floor, of which each frame has one band in focus."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    texture = cv2.resize(rng.integers(0, 255, (size[1] // 3, size[0] // 3, 3), "u1"), size)
    blurs = [cv2.GaussianBlur(texture, (0, 0), 0.3 + level) for level in range(12)]
    rows = np.arange(size[1])
    for index in range(frames):
        levels = np.minimum(np.abs(rows * frames / size[1] - index).round(), 11).astype(int)
        frame = np.stack([blurs[level][row] for row, level in enumerate(levels)])
        cv2.imwrite(str(folder / f"{index}.jpg"), frame)
    return folder


def other_work(scenes, out):
    def show(work, seconds, memory=None):
        print(f"| {work} | {seconds:.2f} s | {f'{memory:.0f} MB' if memory else ''} |", flush=True)

    print("\n| Work | Time | Memory |\n|---|---|---|")
    room, bench = scenes / "room-1/frames", scenes / "bench-1/frames"
    process = [FOCUSRANGE, "process", "-o", out / "result"]
    show("`room` through the API, warm", through_the_api(room))
    show("The same, writing every file", through_the_api(room, output=out / "result"))
    show("`bench` through the API, warm", through_the_api(bench))
    show("`focusrange --help`", *in_turns([FOCUSRANGE, "--help"])[0])
    show("`room`, the first run", *run(*process, room, NUMBA_CACHE_DIR=str(out / "empty")))
    show("`bench` with `--method paper`", *in_turns([*process, bench, "--method", "paper"])[0])
    for extra in ("mesh", "objects"):
        show(f"`bench` with `--export {extra}`", *in_turns([*process, bench, "--export", extra])[0])
    rooms = sorted(scenes.glob("room-*/frames"))
    show(
        f"A batch of {len(rooms)} `room` scenes",
        *run(FOCUSRANGE, "process", *rooms, "-o", out / "b"),
    )
    show("`focusrange demo`", *in_turns([FOCUSRANGE, "demo"], runs=1)[0])
    for frames, size in ((75, (2592, 1944)), (300, (1296, 972)), (300, (2592, 1944))):
        folder = long_sweep(out / f"{frames}-{size[0]}", frames, size)
        show(f"{frames} frames of {size[0] * size[1] / 1e6:.2g} MP", *run(*process, folder))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("focusweave", "scenes", "data"):
        parser.add_argument(name, type=Path)
    peer, scenes, data = vars(parser.parse_args()).values()
    stacks = {name: scenes / f"{name}-1/frames" for name in ("room", "bench", "large")}
    stacks |= {name: data / "real" / name for name in ("aimonen_switch", "aimonen_pcb", "table3")}
    with tempfile.TemporaryDirectory() as out:
        beside_the_peer(peer, stacks, Path(out))
        other_work(scenes, Path(out))


if __name__ == "__main__":
    main()
