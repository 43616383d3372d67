"""From the links between neighbours to one link a frame, which starts at the reference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from focusrange.processing.imaging.threads import in_parallel
from focusrange.processing.intake.first_pass import FirstPass
from focusrange.processing.intake.registration.dust import Dust
from focusrange.processing.intake.registration.link import SAME, Link, nodes
from focusrange.processing.intake.registration.pairs import RegisteredPair, without_dust
from focusrange.processing.intake.registration.parallax import Parallax
from focusrange.processing.intake.registration.rough_depth import RoughDepth, rough_depth
from focusrange.processing.intake.registration.steadiness import steadied

# A changing blur alone passes for this much motion: in pixels, and for each pixel of blur.
STILL_PX, STILL_SHARE = 0.06, 0.04


@dataclass(frozen=True)
class Chain:
    reference: int
    links: dict[int, Link]
    """From the reference to each frame that is used."""
    still: bool
    """Whether the frames were aligned already."""
    sectioned: bool
    """Whether each frame shows only what is in focus."""
    sharp: dict[int, np.ndarray] | None = None
    """For each frame, the cells in which it may hold the best detail. None if that is not known."""
    cell_px: int = 1

    def meshes(self, shape: tuple[int, int]) -> dict[int, np.ndarray]:
        """Each link's mesh in float32, all on one grid. `shape` is that of the frames."""
        counts = max(link.counts for link in self.links.values())
        return {k: link.mesh(shape, counts).astype(np.float32) for k, link in self.links.items()}


@dataclass(frozen=True)
class UsedFrames:
    """The frames that are used, in order. Every list here has one item for each."""

    first_pass: FirstPass
    positions: Sequence[float]
    """By which the first pass knows them."""
    axis: np.ndarray
    """Their focus, on a scale along which blur grows evenly."""
    anchor: int
    """The reference's place among them."""

    @cached_property
    def pairs(self) -> list[RegisteredPair]:
        """From each frame to the next. Only the whole sweep tells dust and blur from motion."""
        seen = self.first_pass
        pairs = [seen.pair(*ends) for ends in pairwise(self.positions)]
        if not seen.align:
            return pairs
        pyramids = [seen.frames[position].pyramid for position in self.positions]
        if dust := Dust.find([levels[-1][1] for levels in pyramids], pyramids[0][-1][0]):
            jobs = zip(pairs, pyramids, pyramids[1:], strict=False)
            pairs = in_parallel(lambda job: without_dust(*job, seen.shape, dust), jobs)
        return steadied(pairs, pyramids, np.abs(np.diff(self.axis)), seen.shape)

    def rough_depth(self, links: Sequence[Link]) -> RoughDepth:
        frames = [self.first_pass.frames[position] for position in self.positions]
        greys, colours = [one.grey for one in frames], [one.colour_detail for one in frames]
        return rough_depth(greys, colours, links, self.axis, self.first_pass.factor)

    def composed(self) -> list[Link]:
        """The neighbours' links, end to end. The gains lead to the stack's median brightness."""
        steps = [pair.link for pair in self.pairs]
        from_first = list(accumulate(steps, Link.then, initial=SAME))
        to_first, usual = (
            from_first[self.anchor].reversed(),
            np.median([s.gain for s in from_first]),
        )
        return [
            Link(
                SAME.warp if k == self.anchor else link.warp @ to_first.warp,
                float(link.gain / usual) ** (1 / self.first_pass.gamma),
            )
            for k, link in enumerate(from_first)
        ]

    def is_still(self, links: Sequence[Link], rough: RoughDepth) -> bool:
        """Whether no frame moves, from the reference or from the last, more than blur explains."""
        grid = nodes(self.first_pass.shape, (4, 4)).reshape(-1, 3) @ np.diag([0.8, 0.8, 1])
        grid[:, :2] += 0.1 * np.array(self.first_pass.shape[::-1])
        places = np.array([grid @ link.warp[:2].T for link in links])
        blur = rough.focus * rough.factor
        moves = [places - places[self.anchor], np.diff(places, axis=0)]
        blurs = [np.abs(blur - blur[self.anchor]), np.diff(blur)]
        return all(
            (np.sqrt((move**2).sum(2).mean(1)) < STILL_PX + STILL_SHARE * change).all()
            for move, change in zip(moves, blurs, strict=True)
        )

    def with_parallax(
        self, links: Sequence[Link], rough: RoughDepth, on_rail: bool | None
    ) -> tuple[list[Link], RoughDepth]:
        """Links for what is sharp in each frame, and the rough depth as they align it.
        `on_rail` says whether the whole camera moves to focus, where that is known."""
        seen, pairs = self.first_pass, self.pairs
        pyramids = [seen.frames[position].pyramid for position in self.positions]

        def with_gains(moves: Sequence[Link]) -> list[Link]:
            gains = (link.gain for link in links)
            return [replace(move, gain=gain) for move, gain in zip(moves, gains, strict=True)]

        parallax = Parallax(rough, seen.shape, self.anchor)
        steps, hand_held = parallax.fit(pairs, links, on_rail)
        moves, tracks = parallax.follow(steps, hand_held)
        if hand_held:  # the first depth was found on frames that parallax had left apart
            rough = self.rough_depth(with_gains(moves))
            parallax = Parallax(rough, seen.shape, self.anchor)
            jobs = zip(steps, pyramids, pyramids[1:], pairs, tracks, strict=False)
            steps = in_parallel(lambda job: parallax.refit(*job), jobs)
            moves = parallax.follow(steps, hand_held)[0]
        return with_gains(moves), rough
