"""A scene and a focus distance in, the light on the sensor and the truth out. No devices."""

from dataclasses import dataclass

import cv2
import numpy as np

from focusrange.rig.simulator.blur import Blurrable
from focusrange.rig.simulator.lamps import Lamp
from focusrange.rig.simulator.optics import SimulatedOptics
from focusrange.rig.simulator.surface import TexturedSurface, margins
from focusrange.rig.simulator.surfaces import build_surfaces

SLICE_PX = 0.6
"""A surface that is not flat is blurred in slices, whose blur radii differ by this."""
MOST_SLICES = 48
SOFTNESS_PX = 0.55
"""Gaussian σ of the lens at its best focus."""


@dataclass(frozen=True)
class Truth:
    """What is really there, on the pixel grid of one frame."""

    depth: np.ndarray
    """float32, in mm on the tape. Infinite where there is nothing."""
    labels: np.ndarray
    """uint16: 1 for the first of `names`, and 0 where there is nothing."""
    names: list[str]
    all_in_focus: np.ndarray


class Renderer:
    """Thin-lens blur in linear light.

    Surfaces are laid over each other from the back, each with its blurred outline, so a sharp
    background shows through the rim of a defocused object as it does in a real lens.
    """

    def __init__(
        self,
        optics: SimulatedOptics,
        shape: tuple[int, int],
        looks_at_mm: tuple[float, float] = (0, 0),
        lamps: tuple[Lamp, ...] | None = None,
    ) -> None:
        self.optics, self.shape, self.looks_at_mm = optics, shape, looks_at_mm
        self.names: list[str] = []
        surfaces = []
        for surface in build_surfaces(optics, shape, looks_at_mm, lamps):
            if surface.cover.any():
                surfaces.append((len(self.names) + 1, surface))
            self.names += [surface.name, *surface.features]
        self._back_to_front = sorted(surfaces, key=lambda item: _paint_order(item[1], shape))
        self._layers = [_Layer(surface, optics, shape) for _, surface in self._back_to_front]
        images = (surface.mirror_image for _, surface in surfaces)
        self._mirror_images = [_Layer(image, optics, shape) for image in images if image]
        self._hidden = np.zeros((*shape, 3), np.float32)
        if surfaces and (optics.settings.picture or optics.settings.part):
            self._hidden = _behind_steps(surfaces[0][1], optics)
        self._least = surfaces[0][1].light.min() if optics.settings.part else None
        """The blur's kernel undershoots a little, which beside bright metal would be black."""
        part, backmost = optics.settings.part, self._back_to_front[:1]
        levels = [optics.nearness(part.distance_mm)] if part else [s.nearness for _, s in backmost]
        self._datum = float(np.median(levels or 0))
        """In perspective, surfaces are drawn as they look with the focus at this nearness."""

    def light(self, focus: float, shift_px: tuple[float, float] = (0, 0)) -> np.ndarray:
        """Linear float32 RGB, with the lens focused at a nearness and the scene shifted."""
        canvas = self._painted(focus)
        for channel, nearer in zip((0, 2), self.optics.colour_focus, strict=True):
            if nearer:
                canvas[..., channel] = self._painted(focus + nearer)[..., channel]
        return self._project(cv2.GaussianBlur(canvas, (5, 5), SOFTNESS_PX), focus, shift_px)

    def truth(self, focus: float) -> Truth:
        """With `all_in_focus` in linear light."""
        depth = np.full(self.shape, np.inf, np.float32)
        labels = np.zeros(self.shape, np.uint16)
        sharp = np.zeros((*self.shape, 3), np.float32)
        for label, surface in self._back_to_front:
            sharp[surface.box] += surface.cover[..., None] * (surface.light - sharp[surface.box])
            cover = np.zeros(self.shape, np.float32)
            cover[surface.box] = surface.cover
            seen = self._project(cover, focus) >= 0.5
            distance = self.optics.distance_mm(surface.nearness).astype(np.float32)
            distance = np.pad(distance, margins(surface.box, self.shape), "edge")
            depth[seen] = self._project(distance, focus, method=cv2.INTER_NEAREST)[seen]
            labels[seen] = label
            if surface.feature_labels is not None:
                labels += self._project(surface.feature_labels, focus, method=cv2.INTER_NEAREST)
        sharp = self._project(cv2.GaussianBlur(sharp, (5, 5), SOFTNESS_PX), focus)
        return Truth(depth, labels, self.names, sharp)

    def _painted(self, focus: float) -> np.ndarray:
        canvas = self._hidden.copy()
        for layer in self._layers:
            layer.paint(canvas, focus * self.optics.blur_px)
        if self._least is not None:
            np.maximum(canvas, self._least, out=canvas)
        for layer in self._mirror_images:  # they hide nothing
            layer.paint(glare := np.zeros_like(canvas), focus * self.optics.blur_px)
            canvas += np.maximum(glare, 0)  # the blur's undershoot would take light away
        return canvas

    def _project(
        self,
        image: np.ndarray,
        focus: float,
        shift_px: tuple[float, float] = (0, 0),
        method: int = cv2.INTER_CUBIC,
    ) -> np.ndarray:
        """Breathing and perspective: magnify about the centre."""
        centre = ((self.shape[1] - 1) / 2, (self.shape[0] - 1) / 2)
        perspective = float(self.optics.perspective(self.shape, self._datum - focus))
        warp = cv2.getRotationMatrix2D(centre, 0, self.optics.magnification(focus) * perspective)
        warp[:, 2] += shift_px
        size = self.shape[::-1]
        return cv2.warpAffine(image, warp, size, flags=method, borderMode=cv2.BORDER_REFLECT)


class _Layer:
    """One surface, ready to be blurred. Depths here are nearness in pixels of blur radius."""

    def __init__(
        self, surface: TexturedSurface, optics: SimulatedOptics, shape: tuple[int, int]
    ) -> None:
        self._surface, self._shape, self._astigmatism_px = surface, shape, optics.astigmatism_px
        rows, columns = np.ogrid[surface.box]
        depth = (surface.nearness - optics.field(shape, rows, columns)) * optics.blur_px
        seen = depth[surface.cover > 0]
        count = min(int(np.ceil(np.ptp(seen) / SLICE_PX)) + 1, MOST_SLICES)
        self._depths = np.linspace(seen.min(), seen.max(), count)
        self._place = np.interp(depth, self._depths, np.arange(count)).astype(np.float32)
        """Each pixel's fractional slice."""
        self._margin_px = -1

    def paint(self, canvas: np.ndarray, focus: float) -> None:
        defocus = self._depths - focus
        widest = abs(defocus).max() + abs(self._astigmatism_px)
        if min(1.4 * widest + 3, max(self._shape)) > self._margin_px:
            self._cut_slices(int(min(1.4 * widest + 12, max(self._shape))))
        if len(defocus) == 1:
            rgba = self._slices[0][1].blurred(defocus[0], self._astigmatism_px)
        else:
            rgba = self._blend(defocus)
        light, clear = cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), 1 - cv2.extractChannel(rgba, 3)
        canvas[self._box] = cv2.multiply(canvas[self._box], cv2.merge([clear] * 3)) + light

    def _blend(self, defocus: np.ndarray) -> np.ndarray:
        """Each slice replaces its share of what it and the slices behind it would show.

        So the seams between slices stay opaque, and only a defocused step opens a rim.
        """
        rgba = np.zeros((*(span.stop - span.start for span in self._box), 4), np.float32)
        for (box, light, weights), radius in zip(self._slices, defocus, strict=True):
            own, with_behind = cv2.split(weights.blurred(radius, self._astigmatism_px))
            scale = np.maximum(with_behind, 0) / (with_behind * with_behind + 2e-5)  # a safe 1/x
            kept = cv2.multiply(rgba[box], cv2.merge([1 - own * scale] * 4))
            blurred = light.blurred(radius, self._astigmatism_px)
            rgba[box] = kept + cv2.multiply(blurred, cv2.merge([scale] * 4))
        return rgba

    def _cut_slices(self, margin_px: int) -> None:
        """Leave room around each for blur to spread into."""
        surface, self._margin_px = self._surface, margin_px
        self._box = _grown(surface.box, margin_px, self._shape)
        room = [
            (inner.start - outer.start, outer.stop - inner.stop)
            for inner, outer in zip(surface.box, self._box, strict=True)
        ]
        cover = surface.cover[..., None]
        rgba = np.pad(np.dstack([surface.light * cover, cover]), [*room, (0, 0)])
        place = np.pad(self._place, room, "edge")
        self._slices = []
        for index in range(len(self._depths)):
            own = np.maximum(1 - abs(place - index), 0)
            left, top, width, height = cv2.boundingRect((own > 0).astype(np.uint8))
            box = _grown(np.s_[top : top + height, left : left + width], margin_px, place.shape)
            weights = np.dstack([own[box], np.clip(index + 1 - place[box], 0, 1)])
            self._slices.append(
                (box, Blurrable(rgba[box] * own[box][..., None]), Blurrable(weights))
            )


def _paint_order(surface: TexturedSurface, shape: tuple[int, int]) -> tuple[bool, float]:
    """What fills the view comes first, so that things can stand on a receding floor."""
    fills_view = surface.cover.shape == shape and surface.cover.min() == 1
    return not fills_view, float(np.median(surface.nearness))


def _behind_steps(picture: TexturedSurface, optics: SimulatedOptics) -> np.ndarray:
    """A picture does not show what its near parts hide: guess the colour of the far ones nearby."""
    depth = (picture.nearness * optics.blur_px).astype(np.float32)
    step = depth - cv2.erode(depth, np.ones((33, 33), np.uint8))
    weight = 1 / (1 + step[..., None] ** 4)
    total = cv2.GaussianBlur(np.dstack([picture.light * weight, weight]), (0, 0), 6)
    return total[..., :3] / total[..., 3:]


def _grown(box: tuple[slice, slice], margin: int, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """It starts on a multiple of 8, so that smaller copies hardly depend on the margin."""
    rows, columns = box
    return np.s_[
        max(rows.start - margin, 0) // 8 * 8 : min(rows.stop + margin, shape[0]),
        max(columns.start - margin, 0) // 8 * 8 : min(columns.stop + margin, shape[1]),
    ]
