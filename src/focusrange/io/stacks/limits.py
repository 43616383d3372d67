"""The largest input that is accepted. Readers check it from headers, before they decode."""

from focusrange.errors import InputError

MAX_PIXELS = 250_000_000
MAX_SIDE = 32_000  # OpenCV's warps address pixels with 16 bits
MIN_SIDE = 16
MAX_FRAMES = 5_000
MIN_FRAMES = 3  # a peak needs a frame on each side


def check_size(source: object, shape: tuple[int, int]) -> None:
    rows, columns = shape
    if rows * columns > MAX_PIXELS or max(shape) > MAX_SIDE:
        raise InputError(
            f"{source} is {columns} × {rows} pixels, over the limit of {MAX_PIXELS // 10**6} "
            f"megapixels and {MAX_SIDE} a side. Crop it or scale it down."
        )


def check_stack(source: object, frames: int, shape: tuple[int, int] | None = None) -> None:
    if frames < MIN_FRAMES:
        raise InputError(
            f"{source} holds {frames} frame{'' if frames == 1 else 's'}: too few. "
            f"A stack needs at least {MIN_FRAMES}, each at another focus."
        )
    if frames > MAX_FRAMES:
        raise InputError(
            f"{source} holds {frames} frames, over the limit of {MAX_FRAMES}. "
            "Keep every second or third frame."
        )
    if shape:
        check_size(source, shape)
        if min(shape) < MIN_SIDE:
            raise InputError(
                f"The frames of {source} are only {shape[1]} × {shape[0]} pixels. "
                f"Measuring focus needs at least {MIN_SIDE} a side."
            )
