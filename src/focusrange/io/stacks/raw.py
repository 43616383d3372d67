"""Camera RAW files, through the optional rawpy."""

from pathlib import Path

import numpy as np

from focusrange.errors import InputError
from focusrange.io.stacks.header import Header

try:
    import rawpy
except ImportError:
    raise InputError('RAW files need an extra. Run: pip install "focusrange[raw]"') from None

_EXIF_OF_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)


def read_header(path: Path) -> Header:
    with rawpy.RawPy() as raw:
        raw.open_file(str(path))
        sizes = raw.sizes
        return Header((sizes.height, sizes.width), 3, "uint16", _EXIF_OF_FLIP[sizes.flip & 7])


def decode(path: Path) -> np.ndarray:
    """16-bit sRGB. Brightness is not adjusted, since that would differ from frame to frame."""
    with rawpy.imread(str(path)) as raw:
        return raw.postprocess(
            output_bps=16,
            no_auto_bright=True,
            adjust_maximum_thr=0.0,
            use_camera_wb=True,
            user_flip=0,
        )
