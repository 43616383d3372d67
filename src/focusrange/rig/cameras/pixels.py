"""From the bytes of a GenICam buffer to a grey or RGB array.

harvesters can do this too, but it keeps row padding and misreads the 10-bit Packed formats.
"""

import re
from typing import NamedTuple

import cv2
import numpy as np

from focusrange.errors import DeviceError

_NAME = re.compile(r"(Mono|Bayer(?:RG|GR|GB|BG)|RGBa?|BGRa?)(8|10|12|14|16)(p|Packed)?")
_TO_RGB = {
    # OpenCV's two-letter Bayer names are GenICam's swapped. Its four-letter names agree.
    "BayerRG": cv2.COLOR_BayerRGGB2RGB,
    "BayerGR": cv2.COLOR_BayerGRBG2RGB,
    "BayerGB": cv2.COLOR_BayerGBRG2RGB,
    "BayerBG": cv2.COLOR_BayerBGGR2RGB,
    "BGR": cv2.COLOR_BGR2RGB,
    "BGRa": cv2.COLOR_BGRA2RGB,
    "RGBa": cv2.COLOR_RGBA2RGB,
}


class PixelFormat(NamedTuple):
    layout: str
    channels: int
    bit_depth: int
    packing: str | None
    """"p" is an unbroken stream of bits. "Packed" is two pixels in three bytes."""

    @property
    def stored_bits(self) -> int:
        """What one sample takes up in the buffer."""
        if self.packing:
            return self.bit_depth if self.packing == "p" else 12
        return 8 if self.bit_depth == 8 else 16


class RawFrame(NamedTuple):
    data: np.ndarray
    """Bytes, copied out of the camera's buffer."""
    format: PixelFormat
    width: int
    height: int
    row_padding: int = 0


def parse_format(name: str) -> PixelFormat | None:
    """None for a format that cannot be decoded."""
    if not (found := _NAME.fullmatch(name)):
        return None
    layout, bit_depth, packing = found[1], int(found[2]), found[3]
    channels = len(layout) if layout.startswith(("RGB", "BGR")) else 1
    if channels > 1 and packing == "Packed":
        packing = None  # in the old names of colour formats it means "interleaved"
    if packing and (channels > 1 or bit_depth not in (10, 12)):
        return None
    return PixelFormat(layout, channels, bit_depth, packing)


def byte_count(pixel_format: PixelFormat, width: int, height: int, row_padding: int) -> int:
    row_bits = width * pixel_format.channels * pixel_format.stored_bits
    if row_padding:
        return (-(-row_bits // 8) + row_padding) * height
    return -(-row_bits * height // 8)


def decode(frame: RawFrame) -> np.ndarray:
    """Values stay unscaled: a 12-bit white is 4095."""
    data, pixel_format, width, height, row_padding = frame
    if data.size < byte_count(pixel_format, width, height, row_padding):
        raise DeviceError("The camera sent too few bytes for its frame. Check the cable.")
    rows = data.reshape(height if row_padding else 1, -1)
    rows = rows[:, : rows.shape[1] - row_padding]
    if pixel_format.packing:
        samples = _unpack(rows, pixel_format)[:, : width * height // len(rows)]
    else:
        samples = np.ascontiguousarray(rows).view("u1" if pixel_format.bit_depth == 8 else "<u2")
    shape = (height, width) if pixel_format.channels == 1 else (height, width, -1)
    image = np.ascontiguousarray(samples).reshape(shape)
    conversion = _TO_RGB.get(pixel_format.layout)
    return image if conversion is None else cv2.cvtColor(image, conversion)


def _unpack(rows: np.ndarray, pixel_format: PixelFormat) -> np.ndarray:
    bits = pixel_format.bit_depth
    pixels, size = (4, 5) if pixel_format.stored_bits == 10 else (2, 3)  # in a group of bytes
    rows = np.pad(rows, ((0, 0), (0, -rows.shape[1] % size)))
    byte = [rows[:, index::size].astype(np.uint16) for index in range(size)]
    if pixel_format.packing == "p":
        mask, shift = 2**bits - 1, bits - 8
        group = [(byte[n] | byte[n + 1] << 8) >> n * shift & mask for n in range(pixels)]
    else:  # the outer bytes hold the high bits, and the middle one a nibble of each pixel
        mask, shift = 2 ** (bits - 8) - 1, bits - 8
        group = [byte[0] << shift | byte[1] & mask, byte[2] << shift | byte[1] >> 4 & mask]
    return np.stack(group, axis=-1).reshape(len(rows), -1)
