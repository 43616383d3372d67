"""What each reader costs: its import, opening a stack, and decoding a frame.

The frames are a smooth texture with a sensor's noise, so they compress as photographs do. Times are
of the processor, and each format is timed in a fresh process. ND2 and HEIC have no free writer:
name a file or a folder of each to time them too.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import tifffile
from PIL import Image

TIMER = """
import sys, time
from focusrange.io.stacks import open_images, stacks_in
def timed(work):
    started = time.process_time()
    return work(), 1000 * (time.process_time() - started)
opening = lambda: open_images(stacks_in(sys.argv[1])[0])
(stack, first), (_, again) = timed(opening), timed(opening)
_, reading = timed(lambda: [stack.read(index).shape for index in range(len(stack))])
megapixels = len(stack) * stack.shape[0] * stack.shape[1] / 1e6
print(f"{max(first - again, 0):.0f} | {again:.0f} | {reading / megapixels:.1f} |")
"""


def frames_of(count: int, rows: int, columns: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    scene = cv2.resize(rng.uniform(30, 220, (rows // 8, columns // 8, 3)), (columns, rows))
    noisy = (scene + 2 * rng.standard_normal(scene.shape, np.float32)).astype(np.uint8)
    return np.array([np.roll(noisy, 7 * index, 1) for index in range(count)])


def samples(folder: Path, colour: np.ndarray) -> Iterator[tuple[str, Path]]:
    import zarr
    from pylibCZIrw import czi

    grey = colour[..., 1].astype(np.uint16) * 16
    for title, suffix, write in (
        ("JPEG, colour", "jpg", lambda path, k: cv2.imwrite(path, colour[k])),
        ("PNG from OpenCV, colour", "png", lambda path, k: cv2.imwrite(path, colour[k])),
        (
            "PNG from OpenCV, 8-bit grey",
            "png",
            lambda path, k: cv2.imwrite(path, colour[k, ..., 1]),
        ),
        ("PNG from Pillow, colour", "png", lambda path, k: Image.fromarray(colour[k]).save(path)),
        ("TIFF, 16-bit grey", "tif", lambda path, k: tifffile.imwrite(path, grey[k])),
        ("LZW TIFF, colour", "tif", lambda path, k: cv2.imwrite(path, colour[k])),
    ):
        (folder / title).mkdir()
        for index in range(len(colour)):
            write(folder / title / f"{index}.{suffix}", index)
        yield title, folder / title

    tifffile.imwrite(folder / "a.ome.tif", grey, photometric="minisblack", metadata={"axes": "ZYX"})
    yield "OME-TIFF, 16-bit grey", folder / "a.ome.tif"
    with czi.create_czi(str(folder / "a.czi"), compression_options="zstd1:") as file:
        for index, frame in enumerate(grey):
            file.write(frame, plane={"Z": index})
    yield "CZI with zstd, 16-bit grey", folder / "a.czi"
    image = zarr.open_group(folder / "a.zarr", mode="w")
    image.create_array("0", data=grey, chunks=(4, 256, 256))
    image.attrs["multiscales"] = [{"axes": list("zyx"), "datasets": [{"path": "0"}]}]
    yield "OME-Zarr with zstd, 16-bit grey", folder / "a.zarr"
    codec, size = cv2.VideoWriter.fourcc(*"mp4v"), grey.shape[:0:-1]
    video = cv2.VideoWriter(str(folder / "a.mp4"), codec, 25, size)
    for frame in colour:
        video.write(frame)
    video.release()
    yield "MPEG-4, decoded on opening", folder / "a.mp4"


def many_stacks(folder: Path) -> Iterator[tuple[str, Path]]:
    """A hundred times of 20 tiny planes, which show what opening one of them costs."""
    planes = np.zeros((100, 20, 64, 64), np.uint8)
    (folder / "times").mkdir()
    for time, z in np.ndindex(planes.shape[:2]):
        cv2.imwrite(folder / "times" / f"t{time}_z{z}.png", planes[time, z])
    yield "One stack of a folder of 2,000 files", folder / "times"
    tifffile.imwrite(folder / "times.ome.tif", planes, metadata={"axes": "TZYX"})
    yield "One stack of an OME-TIFF of 2,000 pages", folder / "times.ome.tif"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stacks", nargs="*", type=Path, help="further stacks to time")
    parser.add_argument("--frames", type=int, default=8)
    parser.add_argument("--size", type=int, nargs=2, default=(2560, 1920), metavar=("X", "Y"))
    options = parser.parse_args()
    print("| Format | Import, ms | Opening, ms | Decoding, ms a megapixel |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        made = samples(Path(scratch), frames_of(options.frames, *options.size[::-1]))
        for title, path in [
            *made,
            *many_stacks(Path(scratch)),
            *((path.name, path) for path in options.stacks),
        ]:
            print(f"| {title} | ", end="", flush=True)
            subprocess.run([sys.executable, "-c", TIMER, path], check=True)


if __name__ == "__main__":
    main()
