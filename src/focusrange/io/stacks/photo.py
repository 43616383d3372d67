"""JPEG, PNG and their kin. Pillow reads the header, and the fastest strict decoder the pixels."""

import logging
import re
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageFile

from focusrange.io.stacks.header import Header, damaged

Image.MAX_IMAGE_PIXELS = None  # our own limit is higher, and is checked before decoding
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())  # remarks on colour profiles


def read_header(path: Path) -> Header:
    with Image.open(path) as image:
        exif = Image.Exif()  # getexif() would decode a whole PNG
        exif.load(image.info.get("exif", b""))
        orientation = exif.get(ExifTags.Base.Orientation, 1)
        return Header(image.size[::-1], _channels(image), _pixel_type(image), orientation)


def decode(path: Path) -> np.ndarray:
    data = path.read_bytes()
    if imagecodecs.png_check(data):
        return imagecodecs.png_decode(data)
    if data.startswith(b"\xff\xd8"):
        try:
            grey = simplejpeg.decode_jpeg_header(data)[2] == "Gray"
            return simplejpeg.decode_jpeg(data, "GRAY" if grey else "RGB")
        except ValueError as complaint:  # OpenCV forgives the harmless quirks of cameras
            if _lost_data(str(complaint), data):
                raise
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


def _pixel_type(image: ImageFile.ImageFile) -> str:
    # Pillow calls 16-bit colour "RGB" too: only the stored mode, such as "RGB;16B", tells.
    stored = image.tile[0].args if image.format == "PNG" else image.mode
    return "uint16" if "16" in str(stored) or stored == "I" else "uint8"
