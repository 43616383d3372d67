"""The files that `defocus` writes."""

import zlib
from pathlib import Path

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.io.output_folder import output_folder
from focusrange.io.reports.page import TEMPLATES, write_page
from focusrange.io.tiff import write_tiff
from focusrange.processing.defocus.contrast import local_contrast
from focusrange.processing.defocus.result import DefocusResult
from focusrange.processing.imaging import pictures

FILES = ("sigma.tif", "in_focus.png", "deblurred.tif", "report.html", ".image-checksum")
CONTRAST_BINS = np.linspace(0, 1.4, 36)


def write_result(result: DefocusResult, folder: Path) -> None:
    sigma, in_focus, deblurred, report, checksum = FILES
    with output_folder(folder) as staging:
        write_tiff(staging / sigma, result.sigma, value_unit="px")
        (staging / in_focus).write_bytes(pictures.encode(result.in_focus * np.uint8(255), ".png"))
        write_tiff(staging / deblurred, result.deblurred)
        _write_report(result, staging / report)
        (staging / checksum).write_bytes(_checksum(result.image))


def check_same_image(result: DefocusResult, folder: Path) -> None:
    """Refuse a folder that holds another image's result. Cameras use their file names again."""
    report, stored = (folder / name for name in FILES[-2:])
    if report.exists() and not (stored.exists() and stored.read_bytes() == _checksum(result.image)):
        raise InputError(
            f"{folder} holds a result that is not known to be of {result.source}: {report.name} "
            "there names its image. Name another output folder, or delete that one."
        )


def _checksum(image: np.ndarray) -> bytes:
    return b"%08x" % zlib.crc32(np.ascontiguousarray(image).data)


def sigma_picture(sigma: np.ndarray) -> tuple[np.ndarray, float]:
    """The map in colours from 0 to a whole number of pixels, and that number."""
    known = np.nan_to_num(sigma)
    top_px = max(2.0, float(np.ceil(np.quantile(pictures.sample(known, 256), 0.95))))
    return pictures.colour_map(known, 0, top_px), top_px


def in_focus_picture(picture: np.ndarray, in_focus: np.ndarray) -> np.ndarray:
    """An 8-bit RGB picture, dimmed outside the outlined in-focus region."""
    dimmed = cv2.copyTo(picture, in_focus.view(np.uint8), picture // 3)
    return pictures.with_outlines(dimmed, in_focus)


def _write_report(result: DefocusResult, path: Path) -> None:
    photo, deblurred = (
        pictures.to_display(pictures.fit_within(image))
        for image in (result.image, result.deblurred)
    )
    sigma, top_px = sigma_picture(pictures.sample(result.sigma))
    before = local_contrast(result.image)
    contrasts = {
        "All pixels": before.everywhere,
        "Edges": before.on_edges,
        "Edges after deblurring": local_contrast(result.deblurred).on_edges,
    }
    write_page(
        path,
        TEMPLATES / "defocus.html",
        title=Path(result.source).name,
        result=result,
        photo=pictures.data_url(photo),
        sigma=pictures.data_url(sigma),
        bar=pictures.data_url(pictures.colour_bar(), lossless=True),
        top_px=top_px,
        in_focus=pictures.data_url(in_focus_picture(photo, pictures.sample(result.in_focus))),
        deblurred=pictures.data_url(deblurred),
        bins=CONTRAST_BINS,
        histograms=[
            (name, values.mean(), np.histogram(values, CONTRAST_BINS)[0])
            for name, values in contrasts.items()
            if values.size
        ],
    )
