"""Accuracy and speed of single-image defocus, on scikit-image's photographs given a known blur.

    python benchmarks/defocus.py [DATA]

DATA adds photographs with real blur. It holds masks/ (CUHK) and sigma/ (RTF), each with images/
and truth/.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from skimage import data

from focusrange import defocus, rank, sharpness
from focusrange.io.stacks import read_image
from focusrange.processing.defocus import estimate, live, paper
from focusrange.processing.defocus.bands import brightness
from focusrange.processing.defocus.contrast import local_contrast
from focusrange.processing.defocus.deblur import deblur

PHOTOS = ("astronaut", "camera", "coffee", "gravel", "grass", "coins", "rocket", "text")
RAMP = np.linspace(0.8, 2.5, 32)
RANKED = (0.3, 1.0, 1.5, 2.2, 3.2, 4.5)


def gaussian(photo: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(photo, (0, 0), sigma)


def disc(photo: np.ndarray, sigma: float) -> np.ndarray:
    fine = cv2.circle(np.zeros((21 * 15, 21 * 15)), (157, 157), round(15 * sigma / 0.54), 1, -1)
    kernel = cv2.resize(fine, (21, 21), interpolation=cv2.INTER_AREA)
    return cv2.filter2D(photo, -1, kernel / kernel.sum())


def taken(scene: np.ndarray, quality: int | None = None) -> np.ndarray:
    """With a grey level of noise, in 8 bits, and as a JPEG if it has a quality."""
    noisy = np.rint(scene + np.random.default_rng(0).normal(0, 1, scene.shape))
    image = noisy.clip(0, 255).astype(np.uint8)
    if quality is None:
        return image
    encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED)


def table(header: list[str], rows: list[list[str]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(row)} |")
    print()


def peak_and_mean(photos: list[np.ndarray]) -> list[str]:
    """Of each photograph's values of LC. Every photograph counts alike."""
    bins = np.arange(0.025, 1.45, 0.05)
    photos = [values for values in photos if len(values)]
    shares = sum(np.histogram(values, bins)[0] / len(values) for values in photos)
    return [f"{bins[np.argmax(shares)] + 0.025:.2f}", f"{np.mean([v.mean() for v in photos]):.2f}"]


def contrast_prior(photos: list[np.ndarray]) -> None:
    rows = []
    for sigma in (0, 0.5, 1, 2, 4):
        measured = [local_contrast(taken(gaussian(p, sigma) if sigma else p)) for p in photos]
        everywhere = peak_and_mean([one.everywhere for one in measured])
        rows.append([f"{sigma:g}", *everywhere, *peak_and_mean([one.on_edges for one in measured])])
    table(["Added σ (px)", "Peak, all pixels", "Mean", "Peak, edges", "Mean"], rows)


def accuracy(photos: list[np.ndarray]) -> None:
    rows = []
    for name, blur, quality in [
        ("Gaussian", gaussian, None),
        ("Disc", disc, None),
        ("Disc, JPEG 90", disc, 90),
    ]:
        for method in ("default", "paper"):
            errors, gains, scores = [], [], []
            for photo in photos:
                strip = np.arange(photo.shape[1]) * len(RAMP) // photo.shape[1]
                ramp = np.hstack([blur(photo, s)[:, strip == n] for n, s in enumerate(RAMP)])
                result = defocus(taken(ramp, quality), method=method)
                errors.append(abs(result.sigma - RAMP[strip]).mean())
                before, after = (
                    np.mean((x - photo) ** 2) for x in (result.image, result.deblurred)
                )
                gains.append(10 * np.log10(before / after))
                scores += [sharpness(taken(blur(photo, s), quality), method=method) for s in RANKED]
            order = np.argsort(np.argsort([-(score or 0) for score in scores]))
            spearman = np.corrcoef(order, np.arange(len(scores)) % len(RANKED))[0, 1]
            figures = f"{np.mean(errors):.2f}", f"{np.mean(gains):.1f}", f"{spearman:.3f}"
            rows.append([name, method, *figures])
    table(["Blur", "Method", "σ error (px)", "Gain (dB)", "Rank correlation"], rows)


def with_truth(folder: Path) -> list[tuple[np.ndarray, Path]]:
    images, truths = (sorted((folder / name).iterdir()) for name in ("images", "truth"))
    return list(zip(map(read_image, images), truths, strict=True))


def real_blur(folder: Path) -> None:
    masks = [(i, brightness(read_image(path)) < 128) for i, path in with_truth(folder / "masks")]
    sigmas = [(i, np.load(path)["gaussian_sigma"]) for i, path in with_truth(folder / "sigma")]
    rows = []
    for name, method in (("default", estimate), ("paper", paper)):
        found = [(method.defocus_map(image).in_focus, truth) for image, truth in masks]
        wrong = [(mask != truth).mean() for mask, truth in found]
        overlap = [(mask & truth).sum() / (mask | truth).sum() for mask, truth in found]
        # Published scores on RTF leave out the last 20 columns.
        error = [abs(method.defocus_map(i).sigma - truth)[:, :-20].mean() for i, truth in sigmas]
        rows.append([name, *(f"{np.mean(scores):.3f}" for scores in (wrong, overlap, error))])
    table(["Method", "Wrong pixels", "IoU", "σ error (px)"], rows)

    values = [(local_contrast(image).value, truth) for image, truth in masks]
    rows = [
        [name, *peak_and_mean([v[(truth == side) & ~np.isnan(v)] for v, truth in values])]
        for name, side in (("In focus", True), ("Blurred", False))
    ]
    table(["Region", "Peak of LC", "Mean"], rows)


def speed(photo: np.ndarray) -> None:
    def seconds(job: Callable[..., object], *arguments: object, repeat: int = 5) -> np.ndarray:
        """The least time on the clock, and on the processors."""
        spans = []
        for _ in range(repeat):
            began = time.perf_counter(), time.process_time()
            job(*arguments)
            spans.append(np.subtract((time.perf_counter(), time.process_time()), began))
        return np.min(spans, axis=0)

    columns = []
    for rows, width in ((864, 1152), (3000, 4000)):
        scene = np.pad(photo, ((0, rows), (0, width)), "reflect")[:rows, :width]
        scene[:, width // 2 :] = disc(scene[:, width // 2 :], 2)
        image = taken(np.dstack([scene] * 3))
        blur = estimate.defocus_map(image)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "photo.jpg"
            cv2.imwrite(str(path), image)
            columns.append(
                {
                    "Live sharpness": seconds(live.sharpness, image, repeat=20),
                    "Focus peaking": seconds(live.focus_peaking, image),
                    "Shake test": seconds(live.blurred_by_shake, image),
                    "Map and mask": seconds(estimate.defocus_map, image, repeat=3),
                    "Deblurring, RGB": seconds(deblur, image, blur, repeat=1),
                    "Decoding a JPEG": seconds(read_image, path),
                    "Ranking, for each of 8 JPEGs": seconds(rank, [path] * 8, repeat=2) / 8,
                }
            )
    times = [[job, *(f"{1000 * t:.0f}" for one in columns for t in one[job])] for job in columns[0]]
    table(["Milliseconds", "1 MP", "1 MP, CPU", "12 MP", "12 MP, CPU"], times)


if __name__ == "__main__":
    photos = [brightness(getattr(data, name)()) for name in PHOTOS]
    speed(photos[0])
    contrast_prior(photos)
    accuracy(photos)
    if len(sys.argv) > 1:
        real_blur(Path(sys.argv[1]))
