"""Camera RAW files, through the optional rawpy."""

from contextlib import suppress
from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image

from focusrange.io.stacks.camera_data import read_exif, read_tiff_exif
from focusrange.io.stacks.header import Header, needing_extra

with needing_extra("RAW", "raw"):
    import rawpy

_EXIF_OF_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)
_SRGB_CURVE = (2.4, 12.92)  # its power and its slope at black; LibRaw's default is BT.709's


def read_header(path: Path) -> Header:
    with rawpy.RawPy() as raw:
        raw.open_file(str(path))
        sizes = raw.sizes
        return Header(
            (sizes.height, sizes.width),
            3,
            "uint16",
            _EXIF_OF_FLIP[sizes.flip & 7],
            exif=read_tiff_exif(path) or _exif_of_preview(raw),
            icc_profile=imagecodecs.cms_profile("srgb"),
        )


def _exif_of_preview(raw: "rawpy.RawPy") -> Image.Exif | None:
    """For the formats that are no TIFF inside, such as CR3 and RAF."""
    with suppress(rawpy.LibRawError, OSError):
        preview = raw.extract_thumb()
        if preview.format == rawpy.ThumbFormat.JPEG:
            return read_exif(Image.open(BytesIO(bytes(preview.data))).info.get("exif"))
    return None


def decode(path: Path) -> np.ndarray:
    """16-bit sRGB. Brightness is not adjusted, since that would differ from frame to frame."""
    with rawpy.imread(str(path)) as raw:
        return raw.postprocess(
            output_bps=16,
            gamma=_SRGB_CURVE,
            no_auto_bright=True,
            adjust_maximum_thr=0.0,
            use_camera_wb=True,
            user_flip=0,
        )
