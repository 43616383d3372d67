"""JPEG, BMP and their kin. Pillow reads the header, and the fastest strict decoder the pixels."""

import re
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageFile, JpegImagePlugin

from focusrange.io.stacks.camera_data import ORIENTATION, read_exif
from focusrange.io.stacks.header import Header, damaged


def read_header(path: Path) -> Header:
    with path.open("rb") as file:
        image = _identified(file, path)
        exif = read_exif(image.info["exif"]) if "exif" in image.info else None
        return Header(
            image.size[::-1],
            _channels(image),
            "uint16" if "16" in image.mode or image.mode == "I" else "uint8",
            exif.get(ORIENTATION, 1) if exif else 1,
            exif=exif,
            icc_profile=image.info.get("icc_profile"),
        )


def _identified(file: BinaryIO, path: Path) -> ImageFile.ImageFile:
    """As `Image.open`, which refuses pictures that are within our own limit on size.

    Its limit is one setting for the whole process, so it is not ours to raise.
    """
    start = file.read(16)
    file.seek(0)
    if start.startswith(b"\xff\xd8"):
        return JpegImagePlugin.JpegImageFile(file)
    Image.init()
    for name in ("BMP", "PPM", "JPEG2000", "WEBP", "GIF"):
        open_header, accepts = Image.OPEN[name]
        if accepts and accepts(start):
            return open_header(file, "")
    raise damaged(path)


def decode(path: Path) -> np.ndarray:
    data = path.read_bytes()
    if data.startswith(b"\xff\xd8"):
        import simplejpeg

        try:
            grey = simplejpeg.decode_jpeg_header(data)[2] == "Gray"
            return simplejpeg.decode_jpeg(data, "GRAY" if grey else "RGB")
        except ValueError as complaint:  # OpenCV forgives the harmless quirks of cameras
            if _lost_data(str(complaint), data):
                raise
    import cv2

    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise damaged(path)
    if pixels.ndim == 2:
        return pixels
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)


def _lost_data(complaint: str, jpeg: bytes) -> bool:
    """Whether libjpeg's complaint means that part of the picture is wrong."""
    if left_over := re.search(r"(\d+) extraneous bytes before marker 0xd9", complaint):
        # Cameras pad the end. Anything longer is picture data, left over after losing step.
        return int(left_over[1]) > 64 and bytes(32) + b"\xff\xd9" not in jpeg
    return bool(re.search("(?i)premature end|bad (huffman|arithmetic)|instead of RST", complaint))


def _channels(image: ImageFile.ImageFile) -> int:
    if image.mode == "P" and image.palette:
        colours = np.frombuffer(bytes(image.palette.palette), np.uint8)
        colours = colours.reshape(-1, len(image.palette.rawmode or "RGB"))[:, :3]
        return 1 if (colours == colours[:, :1]).all() else 3
    return 4 if image.mode == "RGBA" else 1 if len(image.getbands()) < 3 else 3
