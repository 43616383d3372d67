"""The figures of docs/speed.md. It needs Linux, for the memory of a child process.

    python benchmarks/speed.py SCENES [--peer FOCUSWEAVE] [--data DATA] [--only NAME...]

Times are of whole processes with every file written, so nothing else should be running.
"""

import argparse
import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from yardstick.command import scale_options
from yardstick.scenes import scene

import focusrange

FOCUSRANGE = (sys.executable, "-m", "focusrange")
RUNS = 5
RENDERED = ("large", "wide", "bench", "room")
PHOTOGRAPHED = ("aimonen_pcb", "aimonen_switch", "he_gear", "table3", "shinestacker_img_jpg")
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


def beside_the_peer(peer, stacks, out, runs):
    """The last two columns are focusrange's share of the peer's time and peak memory."""
    print("| Stack | Frames | focusrange | focusweave | Time | Memory |\n" + "|---" * 6 + "|")
    for name, folder in stacks.items():
        stack = focusrange.open_stack(folder)
        scale = scale_options(folder.parent) if name in RENDERED else []
        commands = [[*FOCUSRANGE, "process", folder, "-o", out / name, *scale]]
        if peer:
            options = ["--reference", len(stack) // 2, "--keep-size", "--output", out / "peer.png"]
            commands.append([peer, folder, *options])
        medians = in_turns(*commands, runs=runs)
        cells = [f"`{name}`", f"{len(stack)} × {np.prod(stack.shape) / 1e6:.3g} MP"]
        cells += [f"{seconds:.2f} s, {memory:.0f} MB" for seconds, memory in medians]
        cells += [f"{share:.2f}" for share in medians[0] / medians[1]] if peer else [""] * 3
        print("|", " | ".join(cells), "|", flush=True)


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
    room, bench = (scene(scenes, f"{kind}-1") / "frames" for kind in ("room", "bench"))

    def process(folder, *options):
        return [*FOCUSRANGE, "process", folder, "-o", tempfile.mkdtemp(dir=out), *options]

    show("`room` through the API, warm", through_the_api(room))
    show("The same, writing every file", through_the_api(room, output=out / "result"))
    show("`bench` through the API, warm", through_the_api(bench))
    show("`focusrange --help`", *in_turns([*FOCUSRANGE, "--help"])[0])
    show("`room`, the first run", *run(*process(room), NUMBA_CACHE_DIR=str(out / "empty")))
    show("`bench` with `--method paper`", *in_turns(process(bench, "--method", "paper"))[0])
    for extra in ("mesh", "objects"):
        show(f"`bench` with `--export {extra}`", *in_turns(process(bench, "--export", extra))[0])
    rooms = [scene(scenes, f"room-{seed}") / "frames" for seed in (1, 2, 3)]
    show(
        f"A batch of {len(rooms)} `room` scenes",
        *run(*FOCUSRANGE, "process", *rooms, "-o", out / "b"),
    )
    show("`focusrange demo`", *in_turns([*FOCUSRANGE, "demo"], runs=1)[0])
    for frames, size in ((30, (2592, 1944)), (300, (2592, 1944))):
        folder = long_sweep(out / f"{frames}-{size[0]}", frames, size)
        show(f"{frames} frames of {size[0] * size[1] / 1e6:.2g} MP", *run(*process(folder)))


def main():
    names = [*RENDERED, *PHOTOGRAPHED, "other"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenes", type=Path, help="where the yardstick's scenes are rendered")
    parser.add_argument("--peer", help="focusweave's command, from an environment of its own")
    parser.add_argument("--data", type=Path, help="the public data, for the photographs in real/")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--runs", type=int, default=RUNS, help="of each stack, after a first one")
    given = parser.parse_args()
    compileall.compile_dir(Path(focusrange.__file__).parent, quiet=1)  # as pip does
    stacks = {n: scene(given.scenes, f"{n}-1") / "frames" for n in RENDERED if n in given.only}
    if given.data:
        stacks |= {name: given.data / "real" / name for name in PHOTOGRAPHED if name in given.only}
    with tempfile.TemporaryDirectory() as out:
        beside_the_peer(given.peer, stacks, Path(out), given.runs)
        if "other" in given.only:
            other_work(given.scenes, Path(out))


if __name__ == "__main__":
    main()
