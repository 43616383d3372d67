"""Buffers are built here a pixel at a time, as the formats are defined."""

import numpy as np
import pytest
from harvesters.util.pfnc import Dictionary

from focusrange.errors import DeviceError
from focusrange.rig.cameras.pixels import RawFrame, decode, parse_format


def pack(values, name, bits):
    values = [int(value) for value in values]
    if name.endswith("Packed") and name.startswith(("Mono", "Bayer")):
        low, pairs = bits - 8, zip(values[::2], values[1::2], strict=True)
        triples = [(a >> low, a % 2**low + 16 * (b % 2**low), b >> low) for a, b in pairs]
        return bytes(byte for triple in triples for byte in triple)
    width = bits if name.endswith("p") or bits == 8 else 16
    stream = sum(value << index * width for index, value in enumerate(values))
    return stream.to_bytes(-(-len(values) * width // 8), "little")


def decoded(samples, name, bits, padding=0):
    rows = [row.ravel() for row in samples] if padding else [samples.ravel()]
    data = b"".join(pack(row, name, bits) + b"\xff" * padding for row in rows)
    height, width = samples.shape[:2]
    return decode(
        RawFrame(np.frombuffer(data, np.uint8), parse_format(name), width, height, padding)
    )


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize(
    "suffix", ["8", "10", "12", "14", "16", "10p", "12p", "10Packed", "12Packed"]
)
def test_mono_formats_come_out_exact_and_unscaled(suffix, padding):
    bits = int(suffix[:2])
    samples = np.random.default_rng(0).integers(2**bits, size=(5, 6))
    image = decoded(samples, f"Mono{suffix}", bits, padding)
    assert image.dtype == (np.uint8 if bits == 8 else np.uint16)
    assert np.array_equal(image, samples)


@pytest.mark.parametrize("name", ["Mono10p", "Mono12p", "Mono12Packed"])
def test_unpacking_agrees_with_harvesters_where_that_is_right(name):
    data = np.random.default_rng(1).integers(256, size=60, dtype=np.uint8)
    theirs = Dictionary.get_proxy(name).expand(data)
    assert np.array_equal(decode(RawFrame(data, parse_format(name), theirs.size, 1))[0], theirs)


@pytest.mark.parametrize(("suffix", "bits"), [("8", 8), ("12p", 12), ("10Packed", 10)])
@pytest.mark.parametrize("pattern", ["RGGB", "GRBG", "GBRG", "BGGR"])
def test_bayer_colours_land_in_their_channels(pattern, suffix, bits):
    colour = {"R": 2**bits - 1, "G": 100, "B": 20}
    mosaic = np.tile(np.reshape([colour[letter] for letter in pattern], (2, 2)), (4, 4))
    assert (decoded(mosaic, f"Bayer{pattern[:2]}{suffix}", bits) == list(colour.values())).all()


@pytest.mark.parametrize(
    ("name", "bits", "order"),
    [
        ("RGB8", 8, [0, 1, 2]),
        ("RGB8Packed", 8, [0, 1, 2]),
        ("BGR8", 8, [2, 1, 0]),
        ("BGRa8", 8, [2, 1, 0, 1]),
        ("RGB12", 12, [0, 1, 2]),
    ],
)
def test_colour_formats_come_out_as_rgb(name, bits, order):
    rgb = np.random.default_rng(2).integers(2**bits, size=(3, 5, 3))
    assert np.array_equal(decoded(rgb[..., order], name, bits, padding=1), rgb)


@pytest.mark.parametrize("name", ["Mono8s", "YUV422_8", "RGB10p", "RGB8_Planar", "Mono14p"])
def test_other_formats_are_not_guessed_at(name):
    assert parse_format(name) is None


def test_a_short_buffer_is_an_error():
    with pytest.raises(DeviceError, match="too few bytes"):
        decode(RawFrame(np.zeros(15, np.uint8), parse_format("Mono8"), 4, 4))
