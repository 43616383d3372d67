"""Every number that was fitted for registration. Pixels are those of the reduced frames."""

from typing import NamedTuple


class RegistrationParameters(NamedTuple):
    # A cell's shift.
    pixels_a_sample: float = 12.0
    """After smoothing, the noise of this many pixels is one independent sample."""
    chance_likeness: float = 0.3
    """The correlation that the slopes of two cells of noise may reach."""
    model_error: float = 0.015
    """Pixels of a cell's shift, for each pixel² of its detail's squared width."""

    # A pair of frames.
    finest_sigma: float = 1.35
    """Pixels. With less smoothing, resampling exaggerates small shifts by a percent."""
    converged: float = 0.2
    """Pixels of a level. The last step is itself right to a tenth of its length."""
    carried: float = 0.05
    """The share of a level's precision that the next finer one starts with."""
    lost: float = 0.25
    """Of the slopes, left unexplained. Unrelated pictures leave half."""
    whole: float = 0.03
    """If less is left, no part of the picture has moved otherwise."""
    same_detail: float = 0.5
    """Of the finest detail, left unshared. Unrelated pictures leave all."""
    clearly_better: float = 0.8
    """Times the unexplained slopes of another match."""
    rival_jump: float = 0.8
    """Of the best correlation: a second peak this high makes a jump ambiguous."""
    outlier: float = 3.0
    """A cell with this many times the usual χ² counts half."""
    clear_motion: float = 4.0
    """Standard errors, from which a further kind of motion is real."""
    harmless_motion: float = 0.1
    """Pixels: less is not worth fitting."""

    # Steadiness. A motion is in frame pixels at the picture's corner.
    clear_zoom: float = 4.0
    """Times the best pair's standard error: up to this, a pair shows its zoom clearly."""
    best_zoom: float = 0.015
    """A smaller standard error counts as this."""
    clear_match: float = 0.07
    """Of the slopes: what a clear pair may leave unexplained, or else twice the best pair's."""
    jolt: float = 3.0
    """Times the largest departure of a clear pair: what another pair may really depart by."""
    bump: float = 0.5
    """Of what the even shift leaves unexplained: a shift that leaves less is real."""

    # Dust.
    dust_pooling: float = 2.5
    """Pixels."""
    dust_core: float = 0.5
    """The share of the frames' mean energy that they all have, in a speck's core."""
    dust_rim: float = 0.2
    """And on its rim."""
    few_specks: float = 0.02
    """Of the picture, in cores. A robust fit ignores less than this."""
    dusty_weight: float = 0.03
    """Of a cell's root. If all are dusty, they still fix the motion."""

    # Parallax.
    node_cells: float = 1.5
    """Rough cells from one node of a flow to the next."""
    hand_held: float = 0.85
    """The free model must cut a steady camera's misfit to this share."""
    least_flow: float = 0.06
    """Pixels, as a root mean square over what is sharp. Any less is not worth resampling for."""
    sharp_blur: float = 2.0
    """Pixels of blur, within which a place counts as sharp in a frame."""
    depth_cells: float = 1.2
    """The σ over which the depth is taken."""
    flow_cells: float = 1.0
    """The σ over which the remaining shifts are pooled."""
    outlying_flow: float = 100.0
    """The χ² at which a cell's remaining shift counts half."""
    shrinkage: float = 0.01
    """Of a usual cell's weight, that is given to no flow at all."""
    depth_error: float = 0.3
    """Of the range of depths around a cell."""
    faint_cells: float = 1.5
    """The σ over which faint cells are pooled for the rough depth."""

    # Light.
    peak_brightness: float = 1.5
    """Optical sections are this many times as bright within the stack as at both ends."""
    sure_peak_brightness: float = 6.0
    """No lamp's drift reaches this many times."""
    least_redistributed: float = 0.15
    """Of the light, that lies elsewhere in an end section than in the brightest."""
    local_peak: float = 3.0
    """Or else most places' share of the light changes by this many times."""
    least_shading: float = 0.006
    """Of the light, as a root mean square."""
    shading_significance: float = 2.0
    """Times the scatter that its polynomial leaves."""

    # Axial colour.
    whole_peak: float = 0.6
    """A focus curve must fall below this share of its peak at both ends of the sweep."""
    peak_foot: float = 0.2
    """And what lies below this share does not count."""
    clear_shift: float = 0.03
    """Pixels of blur. A smaller shift gets a part of a vote."""
    silent_cells: int = 50
    """So many cells of no opinion vote too."""


REGISTRATION = RegistrationParameters()
