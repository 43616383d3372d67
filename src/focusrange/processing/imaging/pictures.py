"""Maps and frames as 8-bit RGB pictures for people to look at."""

import base64

import cv2
import numpy as np
import simplejpeg

REPORT_SIDE = 1024


def fit_within(image: np.ndarray, side: int = REPORT_SIDE) -> np.ndarray:
    """A photograph with at most `side` pixels on its longer edge."""
    size = _fitted_size(image, side)
    if image.dtype not in (np.uint8, np.uint16, np.int16, np.float32):
        image = image.astype(np.float32)
    while image.shape[1] >= 2 * size[0] and image.shape[0] > 1:  # OpenCV halves fastest
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


def sample(values: np.ndarray, side: int = REPORT_SIDE) -> np.ndarray:
    """A map of the size that `fit_within` gives, with no values blended."""
    return stretch(values, _fitted_size(values, side)[::-1])


def stretch(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A map on another grid, with no values blended."""
    if values.dtype in (np.uint8, np.uint16, np.float32):
        return cv2.resize(values, (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT)
    rows, columns = map(even_indices, values.shape[:2], shape[:2])
    return values.take(rows, 0).take(columns, 1)


def even_indices(length: int, count: int) -> np.ndarray:
    return ((np.arange(count) + 0.5) * length / count).astype(np.intp)


def to_display(image: np.ndarray, levels: tuple[float, float] | None = None) -> np.ndarray:
    """Any frame as 8-bit RGB. Deeper pixels are scaled to `levels`, or to the range they use."""
    if image.ndim == 3:
        image = np.dstack([image, image[..., 0] * 0]) if image.shape[2] == 2 else image[..., :3]
    if image.dtype != np.uint8:
        image = _to_bytes(image, *(levels or display_range(image)))
    return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else image


def display_range(image: np.ndarray) -> tuple[float, float]:
    """The values to show as black and as white."""
    if image.dtype == np.uint8:
        return 0, 255
    few = sample(image, 200)
    few = np.sort(few[..., :3] if few.ndim == 3 else few, axis=None)
    return min(float(few[0]), 0.0), float(few[-1 - len(few) // 1000])


def colour_map(
    values: np.ndarray, low: float, high: float, colours: int = cv2.COLORMAP_TURBO
) -> np.ndarray:
    """Colour a map from `low` to `high`. Turbo runs from blue to red; `low` may exceed `high`."""
    ramp = np.arange(256, dtype=np.uint8)[:, None]
    table = np.ascontiguousarray(cv2.applyColorMap(ramp, colours)[..., ::-1])
    return cv2.applyColorMap(_to_bytes(values, low, high), table)


def colour_bar(colours: int = cv2.COLORMAP_TURBO) -> np.ndarray:
    """The colours of `colour_map` in a row, from low to high."""
    return colour_map(np.arange(256)[None], 0, 255, colours)


def label_colours(labels: np.ndarray) -> np.ndarray:
    """A colour for each label, the same in every picture, and far from those of the next labels."""
    index = np.arange(int(labels.max()) + 1)
    hsv = np.stack([index * 0.618034 % 1 * 180, 200 - index % 3 * 45, 240 - index % 2 * 45], -1)
    table = cv2.cvtColor(hsv.astype(np.uint8)[None], cv2.COLOR_HSV2RGB)[0]
    return table.take(labels, 0)


def with_outlines(picture: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The picture with the borders between labels drawn in yellow."""
    borders = np.zeros(labels.shape, np.uint8)
    borders[1:] = labels[1:] != labels[:-1]
    borders[:, 1:] |= labels[:, 1:] != labels[:, :-1]
    if max(labels.shape) > 700:
        borders = cv2.dilate(borders, np.ones((2, 2), np.uint8))
    return painted(picture, borders, (255, 230, 0))


def painted(picture: np.ndarray, mask: np.ndarray, colour: tuple[int, int, int]) -> np.ndarray:
    paint = cv2.repeat(np.full((1, picture.shape[1], 3), colour, np.uint8), len(picture), 1)
    return cv2.copyTo(paint, mask.view(np.uint8), picture.copy())


def encode(picture: np.ndarray, suffix: str) -> bytes:
    """A grey or RGB picture as the bytes of a `.png` or `.jpg` file."""
    if suffix == ".jpg":
        return simplejpeg.encode_jpeg(np.ascontiguousarray(to_display(picture)), 88, "RGB", "420")
    if picture.ndim == 3:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    return cv2.imencode(suffix, picture)[1].tobytes()


def data_url(picture: np.ndarray, lossless: bool = False) -> str:
    """The `src` of an image that lives inside its page."""
    kind, suffix = ("png", ".png") if lossless else ("jpeg", ".jpg")
    return f"data:image/{kind};base64,{base64.b64encode(encode(picture, suffix)).decode()}"


def _fitted_size(image: np.ndarray, side: int) -> tuple[int, int]:
    scale = min(1.0, side / max(image.shape[:2]))
    return max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))


def _to_bytes(values: np.ndarray, low: float, high: float) -> np.ndarray:
    scaled = (values.astype(np.float32) - np.float32(low)) * np.float32(255 / (high - low or 1))
    return cv2.convertScaleAbs(np.maximum(scaled, 0, out=scaled))


def blown_level(picture: np.ndarray) -> float:
    """The value from which a picture is overexposed. One of floats never is."""
    return 0.98 * np.iinfo(picture.dtype).max if picture.dtype.kind == "u" else np.inf
