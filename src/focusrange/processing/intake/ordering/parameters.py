"""Every number that was fitted for choosing a stack's frames, their order and its direction."""

from typing import NamedTuple


class OrderingParameters(NamedTuple):
    # Strays.
    unrelated: float = 0.25
    """Of two pictures' coarse detail, that they do not share. Strangers reach 1."""
    faint_light: float = 0.01
    """Of the light. Coarse detail below this may be noise, or a fine pattern's moiré."""
    times_worse: int = 4
    """Than the stack's usual pair."""
    own_sweep: int = 5
    """This many frames of another subject, or a third of all, are no mere strays."""
    never_sharp: float = 0.15
    """Of another run's finest detail, in energy: with less, a run may be that one's blur."""
    faded: float = 0.6
    """Of its own coarsest detail: a natural scene keeps more, wherever it is focused."""
    faded_away: float = 0.16
    """Of the stack's most coarse detail: two runs that differ by less where they meet are one."""

    # Disorder.
    halo: float = 0.25
    """Of the strongest detail within two cells. Less may have spilled from there."""
    valleys: float = 0.03
    """Their mean depth, as a share of the curves' heights, that another order must fill."""
    shorter: float = 0.8
    """Times the sum of squared differences between neighbours, in that order."""
    between: float = 1.15
    """A frame's neighbours differ this much more from each other than from it."""
    reversal: float = 0.15
    """The correlation below zero that no two frames of a natural scene reach."""
    jump: float = 3.0
    """Times the usual squared difference between neighbours."""
    faint_energy: float = 0.1
    """Of the mean energy. Fainter detail may be noise, and is not raised."""

    # The direction. Its votes are in standard errors.
    least_step: float = 1.3
    """Pixels of blur, across an outline that votes."""
    stretch: int = 4
    """Cells of outline that count as one independent sample."""
    slope_bias: float = 0.035
    """The mean vote that steep slopes may give either way, however many there are."""
    to_lean: float = 1.0
    """To assume far to near, where nothing is in mm."""
    to_find: float = 2.5
    """To find a direction, or to question one that was given."""
    to_trust: float = 3.0
    """To find one that verdicts in mm will rest on."""
    to_contradict: float = 5.0
    """And to let nothing pass on one that was stated."""
    breathing_vote: float = 0.7
    """A rail, and some lenses that focus internally, breathe the other way."""
    colour_votes: tuple[float, float] = (1.2, 2.2)
    """In an optic that keeps its scale, such as an apochromat, and in a camera's lens."""
    breathing: tuple[float, float] = (0.01, 0.03)
    """From where it begins to count, to where it counts in full."""
    red_first: tuple[float, float] = (0.1, 0.3)
    """The same for axial colour."""


ORDERING = OrderingParameters()
