"""Doubts: what may be wrong with a result beyond what a ± can hold.

A stage raises a doubt, and knows nothing of verdicts. A doubt's kind says what it affects, and
`judge` (inspection/verdicts.py) alone decides what follows for a value that depends on that.
"""

from collections.abc import Iterable
from typing import Literal

import msgspec
import numpy as np

Aspect = Literal["sign", "heights", "lengths", "extremes"]
"""What a value may depend on: which way is up, anything along Z, anything along X and Y, and that
no place was missed."""

DoubtKind = Literal[
    "direction_assumed", "direction_contradicted", "direction_questioned",
    "nothing_measured", "spurious_focus",
    "nearer_than_sweep", "farther_than_sweep", "units", "calibration_slipped", "uncalibrated",
    "left_out", "axes_assumed", "stage_only", "stage_overruled", "not_levelled", "seam",
    "stage_scale", "no_uncertainty", "holes_filled", "gap", "unswept", "unseen", "limits",
    "unresolved", "short", "altered", "exported_in_doubt", "nominal_in_doubt", "pose",
    "narrow", "borrowed", "print", "smeared", "stray_light", "specks", "stalled", "skipped",
]  # fmt: skip

_CONTRADICTED = (
    "The outlines in the pictures show a sweep from {shown}, against the direction that was given, "
    "so the relief may be inside out. Check the direction, the sign of the step, or the order of "
    "the distances."
)
_UNSWEPT = "lies {} than the sweep reaches, and was not measured. Extend the sweep {{end}} frame."
KINDS: dict[DoubtKind, tuple[set[Aspect], str]] = {
    "direction_assumed": (
        {"sign"},
        "Neither the file nor the pictures tell which way the focus moved, so a boss may read as a "
        "hole. It was guessed. Give the direction.",
    ),
    "direction_contradicted": ({"sign"}, _CONTRADICTED),
    "direction_questioned": (set(), _CONTRADICTED),
    # These four leave their pixels unmeasured, and so reach a value through its gaps.
    "nothing_measured": (
        set(),
        "No frame is clearly sharper than the others, so no depth was measured. Check that the "
        "focus moved and reached the subject, and that the scene has texture and light.",
    ),
    "spurious_focus": (
        set(),
        "{share:.0%} of the picture is a regular pattern that only seems to come into focus, and "
        "was not measured. It lies outside the sweep: widen that.",
    ),
    "nearer_than_sweep": (set(), "{share:.0%} of the picture " + _UNSWEPT.format("nearer")),
    "farther_than_sweep": (set(), "{share:.0%} of the picture " + _UNSWEPT.format("farther")),
    "units": (
        {"heights", "lengths"},
        "{found} Are they in mm? Only a pixel's size is in µm.",
    ),
    "smeared": (
        {"heights"},
        "{frame} is smeared over about {length:.0f} pixels, which shifts depths near its focus. "
        "Keep the rig from shaking and let its drive settle longer, or leave that frame out.",
    ),
    "stray_light": (
        {"heights"},
        "The contrast jumps at {frame}, which shifts depths near its focus. Shield the part from "
        "other light, and save the frames without automatic contrast.",
    ),
    "specks": (
        {"heights"},
        "Many specks float through single frames, which can shift any depth. Let the dust or the "
        "liquid settle, and scan again.",
    ),
    "stalled": (
        {"heights"},
        "From {first} to {second} the focus moved less than the scale says. Check that the drive "
        "follows, that its backlash is taken up, and that each frame is taken after its move.",
    ),
    "skipped": (
        {"heights"},
        "From {first} to {second} the focus moved more than the scale says. Check that no frame "
        "is missing there, or give each frame's distance.",
    ),
    "calibration_slipped": (
        {"heights", "lengths"},
        "The next check after this scan failed: {check}. If the lens had slipped before the scan, "
        "its depths are wrong. Scan the sample again.",
    ),
    "left_out": (
        set(),
        "Left out, since no overlap with the other tiles was found for certain: {sources}.",
    ),
    "axes_assumed": (
        {"heights", "lengths"},
        "Placed only by the stage's positions, since the overlaps are blank or repeat. Nor do they "
        "show for certain which way its axes run in the picture, so check how the tiles are laid.",
    ),
    "stage_only": (
        {"lengths"},
        "Placed only as well as the stage moves, since the overlaps show too little: {sources}.",
    ),
    "stage_overruled": (
        {"lengths"},
        "Placed by the pictures, which contradict the stage's positions. Check that the stage "
        "loses no steps and that the sample is held: {sources}.",
    ),
    "not_levelled": (
        {"heights"},
        "Not levelled against the other tiles, since no overlap was measured: {sources}.",
    ),
    "seam": (
        {"heights"},
        "Neighbouring tiles still differ by {frame_steps:.2f} frame steps in depth. "
        "Check that the sample and the stage stood still.",
    ),
    "stage_scale": (
        {"lengths"},
        "By the stage's moves a pixel is {by_stage_um:.4g} µm, but lengths are given for "
        "{stated_um:g} µm. Check the pixel size and the stage's unit.",
    ),
    # The rest are raised as a stored result is read, or as a value is taken.
    "no_uncertainty": (
        {"heights", "lengths"},
        "This result has no uncertainty map, so there is no ± and no sure verdict. "
        "Reprocess its stack to get them.",
    ),
    "altered": (
        {"sign", "heights", "lengths"},
        "The stored data no longer matches its checksums, so it gives no verdict: {files}. "
        "Restore it from a backup, or process its stack again.",
    ),
    "exported_in_doubt": (
        {"sign", "heights", "lengths"},
        "The scan that this file was exported from was in doubt: {names}. Measure its result.",
    ),
    "nominal_in_doubt": ({"heights"}, "The good part's own scan is in doubt: {names}."),
    "pose": (
        {"heights"},
        "It fits the nominal in several ways, so a feature that it lacks may be taken to lie "
        "outside the box. Draw the box over all of the nominal's features, or trim the nominal.",
    ),
    "holes_filled": (
        {"extremes"},
        "This result is from an earlier release, which could take a hole for the surface around "
        "it. Reprocess its stack.",
    ),
    "uncalibrated": ({"heights", "lengths"}, "It lies outside the calibrated range."),
    "gap": (
        {"extremes"},
        "Unmeasured spots or dark specks that could hide a pit or a peak: {count:.0f}.",
    ),
    "unresolved": (
        {"extremes"},
        "Here a pit or peak under {width:g} {unit} wide may go unseen. Ask for none narrower, in a "
        "box that holds one, or scan at a higher magnification.",
    ),
    "print": ({"heights"}, "Among print, a spot beside those may have another level's depth."),
    "narrow": (
        {"lengths"},
        "What was found is under {width:g} {unit} wide, which here may be only a trace of a wider "
        "boss or hole. Scan at a higher magnification.",
    ),
    "borrowed": (
        {"heights"},
        "It lies on a blank among print, which may have only the depth of that. Move it onto the "
        "print, or draw a box at least {width:.0f} pixels long.",
    ),
    "unswept": ({"extremes"}, "Part of it lies beyond the sweep, or was not scanned."),
    "unseen": ({"heights"}, "{share:.0%} of its box was not measured, and may lie at any height."),
    "limits": (
        {"heights"},
        "Its limit of {limit:g} mm is {times:.0f} times the whole sweep, so nothing could fail it. "
        'For micrometres, write "{limit:g} µm".',
    ),
    "short": (
        {"heights"},
        "It is shorter than its cutoff of {cutoff:.3g} mm, without the ends at which the surface "
        "stops. Make it longer, by stitching if need be, or give a shorter filter.",
    ),
}
_NAMES: dict[DoubtKind, str] = {
    "uncalibrated": "outside the calibrated range",
    "unswept": "partly beyond the sweep",
    "narrow": "too narrow to be sure",
    "print": "gaps among print",
    "borrowed": "a blank among print",
    "smeared": "a smeared frame",
    "specks": "floating specks",
    "stalled": "the focus stalled",
    "skipped": "a step too long",
    "units": "scale in doubt",
    "stage_scale": "scale in doubt",
    "stage_only": "tiles not matched",
    "axes_assumed": "tiles not matched",
    "not_levelled": "tiles not levelled",
    "seam": "tiles disagree",
}


class Doubt(msgspec.Struct, frozen=True, omit_defaults=True):
    """`str` gives its sentence."""

    kind: DoubtKind
    facts: dict[str, float | str] = {}
    """What the sentence names."""
    tiles: tuple[tuple[float, float, float, float], ...] = ()
    """The left, top, width and height of the tiles that it concerns. It then covers only what
    reaches across the border of one. With none it covers the whole picture."""

    told: bool = False
    """A result's warnings leave it out: they say it already, or it matters only to a mark."""

    def __str__(self) -> str:
        return KINDS[self.kind][1].format(**self.facts)

    @property
    def name(self) -> str:
        """For a table's cell."""
        return _NAMES.get(self.kind) or self.kind.replace("_", " ")

    @property
    def affects(self) -> set[Aspect]:
        return KINDS[self.kind][0]

    def covers(self, places: np.ndarray) -> bool:
        """Whether it holds for a value that is taken between (n, 2) columns and rows."""
        if not self.tiles:
            return True
        corners, sizes = np.hsplit(np.array(self.tiles), 2)
        low, high = places.min(0) + 0.5 - corners, places.max(0) + 0.5 - corners
        meets, within = (
            ((high > 0) & (low < sizes)).all(1),
            ((low >= -1) & (high <= sizes + 1)).all(1),
        )
        return bool((meets & ~within).any()) and not (within.any() and self.kind == "seam")


def touching(
    doubts: Iterable[Doubt], aspects: set[Aspect], places: np.ndarray
) -> tuple[Doubt, ...]:
    """Those that reach a value which depends on `aspects`, and is taken between `places`."""
    return tuple(one for one in doubts if one.affects & aspects and one.covers(places))
