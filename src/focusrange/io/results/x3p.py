"""The surface as X3P (ISO 25178-72): heights in metres on a regular grid.

The file is a ZIP archive of the heights, their description and its checksum. The heights are
streamed and not compressed: deflating them takes ten times as long, and saves under half.
"""

import hashlib
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from focusrange.processing.geometry import FARTHEST_MM
from focusrange.processing.imaging.pictures import sample
from focusrange.processing.result import MEASURED, Result

BAND_ROWS = 32

# The revision of 2000 is the one that every reader accepts. Its Record2, on the instrument, is
# left out, since it is valid only with the date of a calibration.
DESCRIPTION = """\
<?xml version="1.0" encoding="UTF-8"?>
{doubts}<p:ISO5436_2 xmlns:p="http://www.opengps.eu/2008/ISO5436_2">
  <Record1>
    <Revision>ISO5436 - 2000</Revision>
    <FeatureType>SUR</FeatureType>
    <Axes>
      <CX>{lateral}</CX>
      <CY>{lateral}</CY>
      <CZ>{vertical}</CZ>
    </Axes>
  </Record1>
  <Record3>
    <MatrixDimension><SizeX>{width}</SizeX><SizeY>{height}</SizeY><SizeZ>1</SizeZ></MatrixDimension>
    <DataLink>
      <PointDataLink>bindata/data.bin</PointDataLink>
      <MD5ChecksumPointData>{checksum}</MD5ChecksumPointData>
    </DataLink>
  </Record3>
  <Record4><ChecksumFile>md5checksum.hex</ChecksumFile></Record4>
</p:ISO5436_2>
"""
AXIS = "<AxisType>{}</AxisType><DataType>D</DataType><Increment>{!r}</Increment><Offset>0</Offset>"


def write(path: Path, result: Result) -> None:
    """Height grows toward the camera. NaN marks what is unmeasured, uncalibrated or hidden."""
    height, width = result.geometry.shape
    if result.geometry.pixel_size_um:
        spacing_mm = result.geometry.pixel_size_um / 1000
        depths = (_trusted_depth(result, rows) for rows in _bands_upward(height))
    else:
        spacing_mm, grid = _without_perspective(result)
        depths = (grid[rows] for rows in _bands_upward(height))
    checksum = hashlib.md5(usedforsecurity=False)
    with zipfile.ZipFile(path, "w") as archive:
        large = 8 * height * width > zipfile.ZIP64_LIMIT // 2
        with archive.open("bindata/data.bin", "w", force_zip64=large) as file:
            for depth in depths:
                heights = np.divide(depth[::-1], -1000, dtype="<f8").data  # Y grows upward
                checksum.update(heights)
                file.write(heights)
        description = DESCRIPTION.format(
            lateral=AXIS.format("I", float(spacing_mm) / 1000),
            vertical=AXIS.format("A", 1),
            doubts="".join(
                f"<!-- In doubt: {one.name} -->\n" for one in result.doubts if one.affects
            ),
            width=width,
            height=height,
            checksum=checksum.hexdigest(),
        ).encode()
        archive.writestr("main.xml", description)
        signature = hashlib.md5(description, usedforsecurity=False).hexdigest()
        archive.writestr("md5checksum.hex", f"{signature} *main.xml\n")


def _bands_upward(height: int) -> Iterator[slice]:
    return (slice(top, top + BAND_ROWS) for top in reversed(range(0, height, BAND_ROWS)))


def _trusted_depth(result: Result, rows: slice) -> np.ndarray:
    depth = result.depth_in(rows)
    trusted = (result.confidence[rows] >= MEASURED) & (depth < FARTHEST_MM / 2)
    trusted &= result.geometry.in_range(result.range_class[rows])
    return np.where(trusted & result.is_shown(result.segments[rows]), depth, np.nan)


def _without_perspective(result: Result) -> tuple[float, np.ndarray]:
    """Drop each point into the cell under it, where the nearest stays.

    A cell is as wide as a pixel on the farthest surface, which so is covered without holes.
    """
    geometry, (height, width) = result.geometry, result.geometry.shape
    depth = np.empty(geometry.shape, np.float32)
    for rows in _bands_upward(height):
        depth[rows] = _trusted_depth(result, rows)
    few = sample(depth)
    far = np.nanpercentile(few, 99) if np.isfinite(few).any() else geometry.depth(0, 0, 0)
    spacing_mm = float(geometry.pixel_size(far))
    nearest = np.full(depth.size, np.inf, np.float32)
    for rows in _bands_upward(height):
        row, column = np.nonzero(np.isfinite(depth[rows]))
        z = depth[rows][row, column]
        cells = geometry.pixel_size(z) / spacing_mm
        row, column = (
            np.rint((side - 1) / 2 + (place - (side - 1) / 2) * cells).astype(int)
            for place, side in ((row + rows.start, height), (column, width))
        )
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        np.minimum.at(nearest, (row * width + column)[inside], z[inside])
    nearest[nearest == np.inf] = np.nan
    return spacing_mm, nearest.reshape(depth.shape)
