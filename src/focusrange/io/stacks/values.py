"""The values of a frame in floating point: marks for missing data, and scales past all use."""

import numpy as np

from focusrange.errors import InputError

FAINTEST, BRIGHTEST = 1e-9, 1e12  # the stages square values and sum them, in float32
_MARK_SIZE = 1e30  # as in -3.4e38, 1.7e38 and 9.97e36
_MARK_GAP = 1e6  # times the range of all other values, by which no glint stands out


def usable(source: object, pixels: np.ndarray) -> np.ndarray:
    """With the frame's median where it has no data. Refused if too faint or too bright."""
    if pixels.dtype.kind != "f" and pixels.dtype.itemsize < 8:
        return pixels
    low, high = float(pixels.min()), float(pixels.max())
    if not (low >= 0 and high < _MARK_GAP) and (missing := _missing(pixels)).any():
        typical = 0 if missing.all() else np.percentile(pixels[~missing], 50, method="nearest")
        pixels = np.where(missing, pixels.dtype.type(typical), pixels)
        low, high = float(pixels.min()), float(pixels.max())
    if (peak := max(-low, high)) and not FAINTEST <= peak <= BRIGHTEST:
        raise InputError(
            f"{source} has values of up to {peak:.3g}, outside the limits of {FAINTEST:g} to "
            f"{BRIGHTEST:g}. Multiply all frames by one factor, and save them again."
        )
    return pixels


def _missing(pixels: np.ndarray) -> np.ndarray:
    """NaN, infinity, and a value such as -9999 that lies far from all the others."""
    missing = ~np.isfinite(pixels)
    huge = ~missing & (np.abs(pixels) >= np.float64(_MARK_SIZE))
    if len(np.unique(pixels[huge])) <= 2:  # any more are a picture on that scale
        missing |= huge
    values = pixels[~missing]
    if not values.size:
        return missing
    low, high = values.min(), values.max()
    others = values[(values > low) & (values < high)]
    if others.size and (spread := float(others.max()) - float(others.min())):
        if float(low) < min(0, float(others.min())) - spread:  # light is never that far below zero
            missing |= pixels == low
        if float(high) > float(others.max()) + _MARK_GAP * spread:
            missing |= pixels == high
    return missing
