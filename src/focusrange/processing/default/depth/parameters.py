"""Every parameter that was fitted for the depth.

"px" is a pixel of blur, the unit of depth and focus. "Noise" is that of a layer's Laplacian. A
"vote" is the unit of the classification's energy. Most were chosen by coordinate search on parts of
the yardstick's first scenes (benchmarks/README.md).
"""

from typing import NamedTuple


class DepthParameters(NamedTuple):
    # The two bands of detail.
    coarse_sigma: float = 1.0
    """Pixels: the coarse band's smoothing, at the usual contrast."""
    contrast_power: float = 0.35
    """How it narrows as contrast grows, since it would spread strong edges."""
    gap_sigma: float = 0.22
    """Pixels for each px of a gap over 1.5: the smoothing that keeps diffusion linear across it."""
    usual_rates: tuple[float, float] = (0.25, 0.245)
    """Of the two bands, where no surface tells."""
    usual_contrast: int = 70
    """Noise, from black to white."""
    coarse_sigmas: tuple[float, float] = (0.55, 2.5)
    """Pixels: the coarse band's least smoothing, and its most."""
    linear_gap: float = 1.5
    """px: across a wider gap, the equation holds only for coarser detail."""

    # Range classification.
    class_span: float = 1.1
    """px: layers within this share a class, as they differ by little more than noise."""
    fine_vote: float = 0.1
    """Votes, at most, of a pixel's fine band."""
    fine_gate: float = 8.0
    """Noise: a fine curve this high has half its vote. Resampling keeps more of the finest noise in
    the reference than in other frames, which must not pass for a focus."""
    coarse_vote: float = 0.3
    """And of its coarse band, which is the quieter."""
    vote_reach: float = 0.19
    """px: a change that needs more blur than this is another surface's halo. It grows with a
    coarse sweep's gaps."""
    vote_allowance: float = 9.5
    """Times the noise's variance: a change under this is never taken for a halo."""
    coarse_gate: float = 0.3
    """Noise: a coarse curve this high has half its vote."""
    masking: float = 0.34
    """The share of the fine detail nearby that the coarse band's must outweigh."""
    clear_vote: float = 0.1
    """Of a vote: a block that prefers its class by less cannot take it against its neighbours."""
    long_sweep: float = 60.0
    """px: over a longer one the pixels vote again, on the layers near their classes alone."""
    vote_window: float = 10.0
    """px: how near, on either side."""
    least_vote_window: float = 2.1
    """The same in gaps between classes."""
    slope_cost: float = 2.7
    """Votes for each px by which two neighbours differ."""
    jump_cost: float = 18.0
    """Votes: the most that a link costs, off any edge. Less where noise may hide an edge."""
    edge_noise: float = 0.073
    """Noise²: the crest of an edge that halves the cost of a jump."""
    flank_share: float = 0.87
    """Of an edge's higher flank, which its crest must exceed."""
    damping: float = 0.15
    """The share of the columns' messages that the rows take. More would count evidence twice."""

    # Offsets.
    reach: float = 4.0
    """px: how far from the focus a pair of the fine band counts."""
    coarse_reach: float = 5.5
    """px: the same for the coarse band, whose detail lasts longer."""
    end_reach: float = 0.18
    """Of each reach, at an end of the sweep."""
    favoured_noise: float = 7.0
    """How much more noise the faint pixels that count most have, in a fine sweep."""
    fine_gap: float = 0.8
    """px: the gap at which that is halved."""
    efficiency: float = 0.45
    """The share of the ideal precision that a pixel is granted, as neighbours share their noise."""
    coarse_share: float = 4.3
    """Times the coarse band's precision. Its noise is smooth, so its variance is overstated."""
    coarse_fading: float = 6.0
    """px²: the coarse band counts half where the fine band's variance is this."""
    pixel_error: float = 0.22
    """px: the least error of one pixel, so that no strong edge outweighs its surroundings."""
    outlier: float = 1.1
    """px: an offset of this size has a quarter of its weight."""
    veil_outlier: float = 0.15
    """px: the same, toward the camera, under a veil."""
    veil_slope: float = 0.3
    """px of step for each pixel over which its veil is heeded."""
    step_variance: float = 0.3
    """px² added to a pixel's variance for each px of a step beside it."""
    uneven: float = 2.0
    """The detail's mean over its geometric mean, from which edges count as isolated."""
    detail_floor: float = 1.4
    """Noise²: what is added to the detail for that."""

    # The surface.
    class_tolerance: float = 0.74
    """Gaps between classes: how far off a class may be, without that being a step or an outlier."""
    edge_step: float = 0.089
    """px: the rise from which a link along an edge is a step."""
    open_step: float = 0.11
    """Gaps between classes: the same off any edge."""
    textured_step: float = 1.0
    """px: the same in even texture, where a steep slope must not break into terraces."""
    first_roughness: float = 0.0064
    """px²: the variance of a link before the surface has told of its own."""
    roughness_gain: float = 19.0
    """From the roughness that a smoothed surface shows to the one that it had."""
    widest_window: float = 19.0
    """Pixels, over which a flat is averaged on either side."""
    blank_precision: float = 0.012
    """1/px²: under this a place counts as blank, and its window may pass the widest."""
    steepest_bend: float = 0.075
    """px a pixel: a greater departure from the slope is a step, and no roughness."""
    bending: float = 40.0
    """How freely the slope changes, for a given roughness."""
    slope_precision: float = 220.0
    """1/px²: the precision at which a place has half its weight in the slope."""

    # The audit.
    prominence_reach: float = 2.0
    """px: a peak is compared with the classes this far before and after it."""
    least_prominence: float = 0.03
    """Of a vote: what noise hardly ever reaches, averaged over some 40 pixels."""
    most_second_peak: float = 0.22
    """Of the first: a higher one is a reflection, or something translucent."""
    most_reversal: float = 0.26
    """Of the detail: twice what a true focus shows in reverse."""
    most_error: float = 0.39
    """Frame steps: the standard error up to which a depth counts as measured."""
    finest_step: float = 0.4
    """px: finer steps ask no more of a measured depth."""
    end_error: float = 0.04
    """Frame steps: added near an end of the sweep, where the evidence is from one side alone."""
    sweep_margin: float = 0.6
    """px: this far past the sweep is still in it."""
    least_sweep_margin: float = 0.6
    """The same in frame steps."""
    least_sweep: float = 2.0
    """px: noise alone can pass for a shorter sweep."""
    most_risk: float = 0.35
    """The chance of lying on another surface, up to which it does."""
    most_clutter: float = 0.125
    """That chance times the roughness, in squares of `most_error`. Clutter errs by whole steps."""

    # The finest texture. Its amplitudes are in units of noise.
    finest_sigma: float = 0.75
    """Pixels: finer detail than this smoothing leaves is mostly noise."""
    finest_pooling: float = 1.1
    """Cells, over which its power is averaged."""
    least_rival: float = 1.0
    """px: a peak that is nearer than this to a depth is that depth's own."""
    clear_rise: float = 1.0
    """Over its valley: a lower peak may be noise, and overrules no smoother."""
    flank: float = 2.0
    """px: within this, a true focus loses half its power."""

    # Scatter in photographs.
    usual_scatter: float = 0.05
    """px: the most that clear texture scatters in renderings."""
    usual_step_scatter: float = 0.02
    """Frame steps, on top of that."""
    clear_texture: float = 8.0
    """The amplitude from which noise adds no scatter."""
    faint_texture: float = 3.0
    """And from which a pixel has texture of its own."""
    least_peak: float = 1.3
    """Times the amplitude's mean over the sweep, in clear texture."""
    own_share: float = 0.2
    """Of the strongest amplitude nearby: less may have spilled from there."""
    clear_areas: tuple[float, float] = (0.04, 0.1)
    """Of a chunk: where clear texture begins to count, and counts in full. Less is mostly
    outlines."""

    # Mirror images.
    mirror_reach: int = 16
    """Cells: half the widest patch."""
    least_mirror_texture: float = 2.0
    """The amplitude of the mirror's own."""
    most_spill: float = 0.38
    """Of an outline's amplitude: what it spills into the middle of a hole."""
    lamp_contrast: float = 2.5
    """Times the brightness of a patch and of its rim, from which a spot in it is a lamp."""
    deep_floor: float = 1.5
    """Flanks: the drop from which a floor's walls no longer count."""
    most_open: float = 0.25
    """Of a patch's outline, along which the surface goes on at its depth."""
    weak_outline: float = 0.2
    """The quantile that stands for an outline, since print may lie along part of it."""

    # Dark patches on a faint grain.
    dark_reach: int = 20
    """Blocks: half the widest patch."""
    dark_rim: int = 4
    """Blocks: the width of what surrounds one."""
    least_darkness: float = 0.12
    """Of the brightness around."""
    least_grains: float = 2.8
    """The same, in standard deviations of that brightness."""
    blank_grain: float = 1.12
    """The amplitude in focus, over its mean along the sweep, from which there is a grain."""
    faint_grain: float = 1.7
    """And up to which it is faint."""

    # Blanks among print.
    spill_reach: int = 5
    """Cells, over which an outline's finest texture shows beside it."""
    blank_amplitude: float = 1.4
    """Times the noise's: the most that a blank has of the finest texture."""
    blank_sigma: float = 1.5
    """Pixels: the smoothing of its coarse detail."""
    blank_power: float = 3.0
    """Times the noise's: the most that it has of that."""
    blank_spill: tuple[float, float] = (0.25, 0.05)
    """Of those two, what an outline spills over three cells."""
    enclosed: float = 0.7
    """Of its border, along which an outline lies."""
    dark_blank: float = 0.5
    """Of the brightness on either side of it."""
    floor_rise: float = 2.0
    """Times the valley before it: the amplitude of a peak that is a floor."""
    wide_blank: int = 4
    """Cells, from its middle to its border."""

    # Rims.
    rim_drop: float = 8.0
    """px: over a lower step, a rim's blur is too narrow to let much through."""
    rim_rise: float = 1.2
    """Of the noise: how far a rim's grain must rise."""
    rim_reach: int = 12
    """Cells, within which the rest of the rim lies."""
    even_rim: float = 0.4
    """Of that rise's most over five cells: its least."""

    # Floors.
    level_rim: float = 0.3
    """px: the standard deviation of a rim that lies at one depth."""
    even_grain: float = 0.25
    """Of its mean power: what three quarters of a rim have, unless it is print."""
    least_drop: float = 2.0
    """px: a peak that is nearer to the rim than this is its flank."""
    plateau: float = 0.9
    """Of the power at half a flank: with less, the peak is only a shoulder."""
    floor_excess: float = 2.0
    """Times what its rim spills into a gap: the power from which a peak is the gap's own floor."""
    floor_error: float = 0.28
    """px: the standard error of such a floor."""

    # Pins and pits.
    least_pin: float = 1.8
    """Times the spill: a power that white noise does not reach in millions of cells."""
    pin_chance: float = 4.0
    """The same for a chunk's own scatter, in steps from its median to its ninth decile."""
    pin_margin: float = 1.2
    """Times either: from there on a pin is measured, and not only doubted."""
    pin_grain: float = 0.15
    """And only with this share of its surround's power in focus. JPEG leaves fainter bursts."""
    pit_reach: float = 4.0
    """px: a narrow pit's rim hides a floor that is deeper, so a faint peak there is noise."""
    pin_level: float = 1.0
    """px: a surround that spans more holds a wall."""
    focus_width: float = 1.1
    """px: the standard deviation of a peak of the finest texture's power, once it is pooled."""
    wall_spill: float = 0.015
    """Of the strongest power beside a wall: what its outline may give at any depth."""
    wall_quantile: float = 0.97
    """Of the powers around a cell beside a wall: that of the outline."""
    pin_core: float = 0.7
    """Of a pin's highest power: its outline."""
    pin_seen: float = 0.7
    """Of its area: where the audit has measured more, it is left as it is."""
    glint_light: float = 2.5
    """Times what the grain's ninth decile has over its median."""

    spot_steps: float = 0.6
    """Gaps between layers: a small pit or peak from this height on must be the part's own."""
    lasting_detail: float = 1.5
    """The finest amplitude that a spot keeps in every layer, if it is the camera's."""
    lasting_share: float = 0.6
    """The same as a share of that at its depth."""
    lasting_line: float = 3.0
    """The same amplitude for a whole outline, whatever its depth."""
    fading_sweep: float = 6.0
    """px: over a shorter sweep, a part's own outline may last too."""
    spot_sigma: float = 1.2
    """Gaps between layers: under this Gaussian, a part's detail follows a cubic to about 2%."""
    fleeting: float = 0.25
    """Of a spot's coarse contrast: what the layers beside its own must lack."""
    fleeting_noise: float = 1.5
    """The same in units of noise, for one layer and a σ of one pixel."""


DEPTH = DepthParameters()
