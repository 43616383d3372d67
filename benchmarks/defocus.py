"""Accuracy and speed of single-image defocus: figures of docs/accuracy.md and docs/speed.md.

    python benchmarks/defocus.py [DATA] [--only masks sigma known rank contrast speed]

DATA is the public data's defocus/ folder (README.md). Without it, only scikit-image's photographs
are used. No network was fitted to any photograph here.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from skimage import data

from focusrange import defocus, rank, sharpness
from focusrange.io.stacks import read_image
from focusrange.processing.defocus import estimate, live, mask, paper
from focusrange.processing.defocus.bands import brightness, cell_means, measure_bands
from focusrange.processing.defocus.contrast import local_contrast
from focusrange.processing.defocus.deblur import deblur
from focusrange.processing.defocus.regions import Cues, Weights

PARTS = ("masks", "sigma", "known", "rank", "contrast", "speed")
PHOTOS = ("astronaut", "camera", "coffee", "gravel", "grass", "coins", "rocket", "text")
RAMP = np.linspace(0.8, 2.5, 32)
RANKED = (0.3, 1.0, 1.5, 2.2, 3.2, 4.5)
TRIED = list(product((0.3, 0.5), (0.7, 1.5)))
"""The mask's weights of colour and of a step in detail."""
CROP_PX = 224

Marked = list[tuple[np.ndarray, np.ndarray]]
"""Photographs, each with the mask of what is in focus."""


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


BLURS = [("Gaussian", gaussian, None), ("Disc", disc, None), ("Disc, JPEG 90", disc, 90)]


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


def real_contrast(marked: Marked) -> None:
    values = [(local_contrast(image).value, truth) for image, truth in marked]
    rows = [
        [name, *peak_and_mean([v[(truth == side) & ~np.isnan(v)] for v, truth in values])]
        for name, side in (("In focus", True), ("Blurred", False))
    ]
    table(["Region", "Peak of LC", "Mean"], rows)


def known_blur(groups: dict[str, list[np.ndarray]], methods: list[str]) -> None:
    rows = []
    for (group, photos), (name, blur, quality), method in product(groups.items(), BLURS, methods):
        errors, gains = [], []
        for photo in photos:
            strip = np.arange(photo.shape[1]) * len(RAMP) // photo.shape[1]
            ramp = np.hstack([blur(photo, s)[:, strip == n] for n, s in enumerate(RAMP)])
            result = defocus(taken(ramp, quality), method=method)
            errors.append(abs(result.sigma - RAMP[strip]).mean())
            before, after = (np.mean((x - photo) ** 2) for x in (result.image, result.deblurred))
            gains.append(10 * np.log10(before / after))
        figures = (f"{value:.2f}" for value in (np.mean(errors), np.mean(gains), np.median(gains)))
        rows.append([f"{group} ({len(photos)})", name, method, *figures])
    table(["Photographs", "Blur", "Method", "σ error (px)", "Gain (dB)", "Median"], rows)


def sharp_crops(marked: Marked) -> list[np.ndarray]:
    """A colour square from each photograph that has one wholly marked in focus."""
    crops = []
    for image, truth in marked:
        share = cv2.blur(np.float32(truth), (CROP_PX, CROP_PX), anchor=(0, 0))[:-CROP_PX, :-CROP_PX]
        top, left = np.unravel_index(share.argmax(), share.shape)
        if share[top, left] > 0.9999:
            crops.append(np.float32(image[top : top + CROP_PX, left : left + CROP_PX]))
    return crops


def ranking(photos: list[np.ndarray], methods: list[str]) -> None:
    rows = []
    for (name, blur, quality), method in product(BLURS, methods):
        blurred = (taken(blur(photo, sigma), quality) for photo in photos for sigma in RANKED)
        order = np.argsort(np.argsort([-(sharpness(one, method=method) or 0) for one in blurred]))
        spearman = np.corrcoef(order, np.arange(len(order)) % len(RANKED))[0, 1]
        rows.append([name, method, f"{spearman:.3f}"])
    table(["Blur", "Method", "Rank correlation"], rows)


def with_truth(folder: Path) -> list[tuple[np.ndarray, Path]]:
    images, truths = (sorted((folder / name).iterdir()) for name in ("images", "truth"))
    return list(zip(map(read_image, images), truths, strict=True))


def wrong_and_iou(found: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """Either may hold shares of a cell in place of booleans."""
    found, truth = np.float32(found), np.float32(truth)
    return abs(found - truth).mean(), (found * truth).sum() / np.maximum(found, truth).sum()


def chosen_weights(evidence: list[mask.FocusEvidence], marks: list[np.ndarray]) -> Weights:
    """The cues' weights by logistic regression, and the best of `TRIED`."""
    truths = [
        cell_means(mark, e.sigma.shape[::-1]) for e, mark in zip(evidence, marks, strict=True)
    ]
    # One of CUHK's masks is inverted. It counts in the scores, but would spoil the fit.
    sound = [
        (np.array(one.cues)[:, ::5, ::5].reshape(len(one.cues), -1), truth[::5, ::5].ravel())
        for one, truth in zip(evidence, truths, strict=True)
        if wrong_and_iou(one.cues.network > 0, truth)[0] < 0.9
    ]
    cues, wanted = map(np.hstack, zip(*sound, strict=True))
    found = np.zeros(len(cues))
    for _ in range(7):  # Newton's method
        chance = 1 / (1 + np.exp(-found @ cues))
        found += np.linalg.solve(cues * chance * (1 - chance) @ cues.T, cues @ (wanted - chance))

    def loss(weights: Weights) -> float:
        cells = (mask.cells_in_focus(one, weights) for one in evidence)
        return np.mean(list(map(wrong_and_iou, cells, truths)), axis=0) @ (1, -0.5)

    return min((Weights(Cues(*found.round(2).tolist()), *others) for others in TRIED), key=loss)


def masks(marked: Marked, methods: list[str]) -> None:
    """The mask's constants are chosen on every second photograph, and scored on the others."""
    images, marks = zip(*marked, strict=True)
    evidence = [estimate.measure(one, measure_bands(one, estimate.CELLS))[2] for one in images]
    scores = {}
    for name, half in (("First half", 0), ("Second half", 1)):
        weights = chosen_weights(evidence[1 - half :: 2], marks[1 - half :: 2])
        print(f"{name} is scored with {weights}")
        cells = (mask.cells_in_focus(one, weights) for one in evidence[half::2])
        found = map(mask.pixels_in_focus, cells, images[half::2])
        scores[name] = list(map(wrong_and_iou, found, marks[half::2]))
    print(f"The product's are between those: {Weights()}\n")
    scores["Both"] = scores["First half"] + scores["Second half"]
    if "paper" in methods:
        scores["Paper"] = [wrong_and_iou(paper.defocus_map(i).in_focus, t) for i, t in marked]
    rows = [[name, *(f"{v:.3f}" for v in np.mean(one, axis=0))] for name, one in scores.items()]
    table(["Photographs", "Wrong pixels", "IoU"], rows)


def measured_sigma(folder: Path, methods: list[str]) -> None:
    truths = [(image, np.load(path)["gaussian_sigma"]) for image, path in with_truth(folder)]
    rows = []
    for name in methods:
        method = paper if name == "paper" else estimate
        # Published scores on RTF leave out the last 20 columns.
        errors = [abs(method.defocus_map(i).sigma - truth)[:, :-20].mean() for i, truth in truths]
        rows.append([name, *(f"{error:.3f}" for error in (np.mean(errors), max(errors)))])
    table(["Method", "σ error (px)", "In the worst photograph"], rows)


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
        scene = np.pad(photo, ((0, rows), (0, width), (0, 0)), "reflect")[:rows, :width]
        scene[:, width // 2 :] = disc(scene[:, width // 2 :], 2)
        image = taken(scene)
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--methods", nargs="+", default=["default", "paper"])
    asked = parser.parse_args()
    photos = [brightness(getattr(data, name)()) for name in PHOTOS]
    files = with_truth(asked.data / "masks") if asked.data else []
    marked = [(image, brightness(read_image(path)) < 128) for image, path in files]
    if "masks" in asked.only and marked:
        masks(marked, asked.methods)
    if "sigma" in asked.only and asked.data:
        measured_sigma(asked.data / "sigma", asked.methods)
    if "known" in asked.only:
        crops = {"CUHK crops": sharp_crops(marked)} if marked else {}
        known_blur({"scikit-image": photos} | crops, asked.methods)
    if "rank" in asked.only:
        ranking(photos, asked.methods)
    if "contrast" in asked.only:
        contrast_prior(photos)
        if marked:
            real_contrast(marked)
    if "speed" in asked.only:
        speed(np.float32(data.astronaut()))


if __name__ == "__main__":
    main()
