"""The frames that a sweep still lacks, because something comes into focus at an end or past it."""

import math

import numpy as np

from focusrange.processing.imaging.threads import threaded
from focusrange.rig.capture.survey.choices import patterns_of
from focusrange.rig.capture.survey.meter import Meter, MeterReading
from focusrange.rig.capture.survey.peaks import FocusCurves, solid
from focusrange.rig.lighting import Lighting
from focusrange.rig.plan import MOST_FRAMES
from focusrange.rig.rig import Rig
from focusrange.rig.scan import FrameRecord, Scan

LEAST_MARGIN = 1.25  # steps from a peak to the end: with fewer, its flank is not seen


class Extension:
    def __init__(self, rig: Rig, scan: Scan) -> None:
        self._rig, self._scan = rig, scan
        with rig.keeping_lighting():
            self._meter = Meter(rig)
        self._seen = FocusCurves()

    def missing(self) -> list[float]:
        """The next few positions, within the limits. The scan's frames must be on the disk."""
        rig, plan, seen = self._rig, self._scan.manifest.plan, self._seen
        known = {*seen.positions}
        added = [one for one in self._scan.manifest.frames if one.position_asked not in known]
        for frame, readings in zip(added, threaded(self._readings, added), strict=True):
            seen.add(frame.position_asked, readings)
        peaks = seen.peaks()
        # What lies well beyond an end is not crisp there, but is more than a line.
        beyond = solid(peaks == min(plan)) | solid(peaks == max(plan))
        peaks = peaks[seen.crisp() | beyond]
        if not peaks.size:
            return []
        step, wanted = float(np.ptp(plan)) / (len(plan) - 1), []
        for end, outward in (min(plan), -step), (max(plan), step):
            margin = np.min((end - peaks) / outward)
            wanted += [end + outward * (n + 1) for n in range(math.ceil(LEAST_MARGIN - margin))]
        low, high = rig.limits[0] + rig.backlash, rig.limits[1]
        within = {rig.reachable(position) for position in wanted if low <= position <= high}
        return sorted(within - {*plan})[: MOST_FRAMES - len(plan)]

    def _readings(self, frame: FrameRecord) -> list[MeterReading]:
        lightings, readings = self._scan.manifest.lightings or [Lighting()], []
        for pattern in patterns_of(lightings):
            own = {n: one for n, one in enumerate(lightings) if one.pattern == pattern}
            times = [one.exposure_ms or 1.0 for one in own.values()]
            readings.append(self._meter.read(times, [self._scan.read(frame, n) for n in own]))
        return readings
