"""`focusrange process` on ND2, LIF, HEIC and RAW files, of a usual size and of ten times that.

python -m benchmarks.large_files [--nd2 DATA/files/cluster.nd2] [--only RAW]

Each holds the same frames, which the plain TIFF shows the cost of. ND2 has no free writer, so a
real file is given these frames. HEIC needs pillow-heif, which is under the GPL and in no extra.
"""

import argparse
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import tifffile

from tests.io.stacks.writers import write_lif

FRAMES = 10
SIZES = (FRAMES, 1920, 1280), (FRAMES, 6000, 4096), (10 * FRAMES, 1920, 1280)
RUNNER = """
import os, subprocess, sys
_, status, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(f"{used.ru_utime + used.ru_stime:.1f} s, {used.ru_maxrss / 1024:.0f} MB", end="")
sys.exit(bool(status))
"""
"""A small process of its own, since a child's peak memory starts at that of its parent."""


def sweep(count: int, columns: int, rows: int) -> np.ndarray:
    """A textured ramp in 12 bits, of which each frame shows one band sharp."""
    rng, frames = np.random.default_rng(0), np.empty((count, rows, columns, 3), np.uint16)
    sharp = cv2.resize(
        rng.uniform(500, 3500, (rows // 4, columns // 4, 3)).astype("f4"), None, fx=4, fy=4
    )
    blurred = cv2.GaussianBlur(sharp, (0, 0), 4)
    noise = 20 * rng.standard_normal(sharp.shape, np.float32)
    for index in range(count):
        share = np.exp(-((np.linspace(1, count - 2, rows, dtype="f4") - index) ** 2) / 4)
        frame = blurred + share[:, None, None] * (sharp - blurred)
        frames[index] = frame + np.roll(noise, 101 * index, 1)
    return frames


def as_tiff(folder: Path, frames: np.ndarray) -> None:
    tifffile.imwrite(folder / "a.tif", frames, photometric="rgb", bigtiff=True)


def as_lif(folder: Path, frames: np.ndarray) -> None:
    write_lif(folder / "a.lif", {"a": np.moveaxis(frames, 3, 1)[None, None]})


def as_raw(folder: Path, frames: np.ndarray) -> None:
    tags = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]  # an RGGB mosaic
    tags += [(50706, "B", 4, (1, 4, 0, 0)), (50717, "H", 1, 4095), (50728, "2I", 3, (1, 1) * 3)]
    for index, frame in enumerate(frames):
        mosaic = frame[..., 1].copy()
        mosaic[::2, ::2], mosaic[1::2, 1::2] = frame[::2, ::2, 0], frame[1::2, 1::2, 2]
        tifffile.imwrite(folder / f"{index}.dng", mosaic, photometric="cfa", extratags=tags)


def as_heic(folder: Path, frames: np.ndarray) -> None:
    import pillow_heif

    for index, frame in enumerate(frames):
        image = pillow_heif.from_bytes(
            "RGB", frame.shape[1::-1], (frame >> 4).astype("u1").tobytes()
        )
        image.save(folder / f"{index}.heic", quality=50, enc_params={"preset": "ultrafast"})


def as_nd2(original: Path, folder: Path, frames: np.ndarray) -> None:
    """The original has two channels, and ten planes at three times. Its map is given new chunks."""
    data, (count, rows, columns, _) = bytearray(original.read_bytes()), frames.shape
    map_at = int.from_bytes(data[-8:], "little")

    def change(chunk: bytes, name: str, value: int, old: bytes = b"") -> None:
        (start,) = struct.unpack_from("<Q", data, data.index(chunk, map_at) + len(chunk))
        key = f"ui{name}\0".encode("utf-16-le")
        struct.pack_into("<I", data, data.index(key + old, start) + len(key), value)

    sizes = {"Width": columns, "WidthBytes": 4 * columns, "Height": rows, "SequenceCount": count}
    for name, value in sizes.items():
        change(b"ImageAttributesLV!", name, value)
    change(b"ImageMetadataLV!", "Count", count, old=struct.pack("<I", 10))
    entries = data[map_at + 48 : data.index(b"ND2 CHUNK MAP SIGNATURE", map_at)]
    notes = re.findall(rb"CustomData\|(?!Roi)\w+!", entries)  # each has a number for each frame
    chunks = {bytes(name): np.arange(3.0 * count).tobytes() for name in notes}
    for index, frame in enumerate(frames):
        chunks[b"ImageDataSeq|%d!" % index] = bytes(8) + frame[..., :2].tobytes()
    with (folder / "a.nd2").open("wb") as file:
        file.write(data[:map_at])
        for name, content in chunks.items():
            entries += name + struct.pack("<2Q", file.tell(), len(content))
            file.write(struct.pack("<IIQ4072s", 0x0ABECEDA, 4072, len(content), name) + content)
        entries += data[-40:-8] + struct.pack("<Q", file.tell())
        file.write(data[map_at : map_at + 8] + struct.pack("<Q", len(entries)))
        file.write(data[map_at + 16 : map_at + 48] + entries)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nd2", type=Path, help="cluster.nd2, of the public data")
    parser.add_argument("--only", nargs="+", help="some of the formats")
    options = parser.parse_args()
    writers = {"TIFF": as_tiff, "LIF": as_lif, "RAW": as_raw, "HEIC": as_heic}
    if options.nd2:
        writers["ND2"] = partial(as_nd2, options.nd2)
    sweeps = [sweep(*size) for size in SIZES]
    print("| Format | 10 × 2.5 MP | 10 × 25 MP | 100 × 2.5 MP |\n|---|---|---|---|")
    for name in options.only or writers:
        cells = []
        for frames in sweeps:
            with tempfile.TemporaryDirectory() as scratch:
                (stack := Path(scratch, "stack")).mkdir()
                writers[name](stack, frames)
                command = [sys.executable, "-m", "focusrange", "process", stack, "-q", "-o"]
                command = [sys.executable, "-c", RUNNER, *command, Path(scratch, "result")]
                if not cells:  # any compiling is left out
                    subprocess.check_output(command)
                    shutil.rmtree(command[-1])
                cells.append(subprocess.check_output(command, text=True))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
