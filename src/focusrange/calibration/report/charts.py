"""The charts of a calibration's report: its table, how far that misses, and its resolution."""

from typing import Literal, NamedTuple

import numpy as np

from focusrange.calibration.model import Calibration
from focusrange.calibration.point import Sweep
from focusrange.io.reports.chart import Chart, padded_range


class _Series(NamedTuple):
    name: str
    style: Literal["trace", "band", "dot", "ring", "cross"]
    x: np.ndarray
    y: np.ndarray


def calibration_charts(calibration: Calibration, sweep: Sweep) -> list[Chart]:
    fit, curve = calibration.fitted, calibration.curve
    along = np.linspace(*fit.valid_positions, 120)
    distances, plus_minus = curve.distance_at(along), curve.plus_minus_mm(along)
    used = np.array([residual.used for residual in fit.residuals])
    typed, errors, unseen = np.transpose(
        [(one.distance_mm, one.error_mm, one.leave_one_out_mm) for one in fit.residuals]
    )
    classes = (
        np.array([point.position for point in calibration.points]) - sweep.first
    ) / sweep.step

    def scaled(error_mm: np.ndarray, at_mm: np.ndarray) -> np.ndarray:
        return error_mm * (100 / (at_mm - curve.offset_mm) if curve.perspective else 1000)

    band = scaled(plus_minus, distances)
    return [
        _chart(
            f"Depth against range class, for a sweep of {sweep.frames} frames.",
            "Range class",
            "Depth (mm)",
            _Series("Table", "trace", (along - sweep.first) / sweep.step, distances),
            _Series("Target", "dot", classes[used], typed[used]),
            _Series("Left out", "cross", classes[~used], typed[~used]),
        ),
        _chart(
            "How far the table is from each target, with and without that target's help.",
            "Depth (mm)",
            "Error (% of the distance)" if curve.perspective else "Error (µm)",
            _Series(
                "95% interval", "band", np.r_[distances, distances[::-1]], np.r_[band, -band[::-1]]
            ),
            _Series("Residual", "dot", typed[used], scaled(errors[used], typed[used])),
            _Series("Leave-one-out", "ring", typed[used], scaled(unseen[used], typed[used])),
        ),
        _chart(
            "Depth resolution: what one step of this sweep spans. "
            "Good texture is placed to a few hundredths of that.",
            "Depth (mm)",
            "One step (mm)",
            _Series("One step", "trace", distances, curve.mm_per_position(along) * sweep.step),
        ),
    ]


def _chart(caption: str, x_title: str, y_title: str, *series: _Series) -> Chart:
    """Crosses mark mistakes, which may be far off, and so do not set the scale."""
    points = np.hstack([(one.x, one.y) for one in series if one.style != "cross"])
    x_range, y_range = (_range(values) for values in points)
    chart = Chart(caption, x_title, y_title, x_range, y_range, bottom=280)
    chart.tick_x("{:z.7g}".format)
    chart.tick_y("{:z.7g}".format, 8)
    for name, style, xs, ys in (one for one in series if len(one.x)):
        chart.legend.append((name, style))
        if style in ("trace", "band"):
            chart.draw(xs, ys, style)
        else:
            for x, y in zip(xs, ys, strict=True):
                chart.dot(x, y, style, name)
    return chart


def _range(values: np.ndarray) -> tuple[float, float]:
    """A stage's steps are alike but for rounding, which must not fill the chart."""
    return padded_range(np.r_[values, 0.999 * values[0], 1.001 * values[0]], 0.04)
