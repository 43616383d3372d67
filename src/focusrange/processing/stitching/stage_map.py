"""The map from a stage's positions to the picture's rows and columns.

No file says how the stage's axes lie in the picture. The pixel size proposes the eight ways in
which they can run along its sides, and each match proposes a turn and a scale. Every proposal is
judged by the overlaps that it predicts, so a pattern that also fits elsewhere cannot outvote it.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from focusrange.processing.imaging.threads import threaded
from focusrange.processing.stitching.matching import LEAST_CORRELATION, Match, Matcher
from focusrange.processing.stitching.tile import Pair, overlap

STAGE_TOLERANCE = 0.04  # of a tile's longer side: how far a stage may be off between two tiles
JUDGED_PAIRS = 32
FITTED_PROPOSALS = 4
USUAL_AXES = np.array([[0.0, 1.0], [-1.0, 0.0]])  # X to the right, and Y up
USUAL_AXES_PRIOR, STATED_SCALE_PRIOR = 1.5, 2.0
"""In overlaps that match on little detail, as a single one may by chance."""


class StageMap(NamedTuple):
    to_pixels: np.ndarray
    """2 × 2: a position in mm, times this, is a row and a column."""
    certain: bool
    """False if the pictures would allow the axes to lie another way."""

    @property
    def scale(self) -> float:
        """Pixels per mm."""
        return float(np.sqrt(abs(np.linalg.det(self.to_pixels))))


class _Evidence(NamedTuple):
    """How well the pictures bear out one proposal."""

    matches: dict[Pair, Match]
    """Those that hold where it predicts them, and nowhere else."""
    likeness: np.ndarray
    """Of each overlap that has texture. It tells whether a pattern runs on in step."""

    @property
    def conclusive(self) -> int:
        return sum(match.is_conclusive for match in self.matches.values())

    @property
    def score(self) -> float:
        """A match counts 1, or 3 if conclusive. Texture adds up to 2, or takes away as much."""
        texture = 4 * float(np.nansum(self.likeness - LEAST_CORRELATION))
        return len(self.matches) + 2 * self.conclusive + texture


def stage_tolerance_px(shape: tuple[int, int]) -> float:
    return max(3.0, STAGE_TOLERANCE * max(shape))


def fit_stage(
    matcher: Matcher,
    stage: np.ndarray,
    pairs: Sequence[Pair],
    matches: Mapping[Pair, Match],
    pixel_size_um: float | None,
) -> StageMap | None:
    """None if the pictures contradict the positions, or nothing gives their scale.

    `stage` is (tiles, 2), in mm. `pairs` were searched over all shifts, and gave `matches`.
    """
    search, stated = _StageSearch(matcher, stage, pairs, matches), 1000 / (pixel_size_um or np.nan)
    fitted = search.fitted_proposals(stated)
    if fitted and search.is_beyond_doubt(fitted, stated):
        return StageMap(search.refined(fitted[0], search.agreeing(fitted[0])), certain=True)
    along_sides = search.proposals_along_the_sides(stated)
    proposals = along_sides + fitted
    if not proposals:
        return None
    evidence = [search.evidence(one) for one in proposals]
    scores = [
        found.score + STATED_SCALE_PRIOR * search.has_scale(one, stated)
        for one, found in zip(proposals, evidence, strict=True)
    ]
    scores[0] += USUAL_AXES_PRIOR * bool(along_sides)
    best, found = proposals[np.argmax(scores)], evidence[np.argmax(scores)]
    unexplained = {*search.sample} - {*found.matches}
    elsewhere = sum(match.is_conclusive for pair, match in matches.items() if pair in unexplained)
    if found.score < 0 or elsewhere > max(1, len(found.matches)):
        return None
    rivals = [
        other.conclusive
        for one, other in zip(proposals, evidence, strict=True)
        if search.differ(one, best)
    ]
    certain = found.conclusive > max(rivals, default=0)
    return StageMap(search.refined(best, search.agreeing(best) | found.matches), certain)


class _StageSearch:
    """Proposes maps and weighs them. A proposal is a `StageMap.to_pixels`."""

    def __init__(
        self,
        matcher: Matcher,
        stage: np.ndarray,
        pairs: Sequence[Pair],
        matches: Mapping[Pair, Match],
    ) -> None:
        self._matcher, self._stage, self._pairs, self._matches = matcher, stage, pairs, matches
        self._tolerance_px = stage_tolerance_px(matcher.shape)
        self._seen: dict[tuple[Pair, bytes], tuple[Match | None, float]] = {}
        self.sample = pairs[:: -(-len(pairs) // JUDGED_PAIRS)]

    def fitted_proposals(self, stated: float) -> list[np.ndarray]:
        """A match's turn and scale, with a mirror and without: those that most matches fit.

        A match on little detail counts only if it has the stated scale.
        """
        matches = [*self._matches.values()]
        moves, shifts = self._moves([*self._matches]), np.array([one.shift for one in matches])
        proposals = []
        for (x, y), (row, column), match in zip(moves[:200], shifts, matches, strict=False):
            for hand in (1, -1) if x or y else ():
                one = np.linalg.solve(
                    [(x, y), (-y, x)], [(row, column), (-hand * column, hand * row)]
                )
                if match.is_conclusive or self.has_scale(one, stated):
                    proposals.append(one)
        proposals.sort(
            key=lambda one: -np.sum(np.abs(moves @ one - shifts).max(1) <= self._tolerance_px)
        )
        distinct: list[np.ndarray] = []
        for one in proposals:
            if len(distinct) < FITTED_PROPOSALS and all(
                self.differ(one, kept) for kept in distinct
            ):
                distinct.append(one)
        return distinct

    def proposals_along_the_sides(self, stated: float) -> list[np.ndarray]:
        """The usual axes first. None where the stated scale piles the tiles up or parts them."""
        moves = self._moves(self._pairs) * stated
        if not np.median(np.hypot(*moves.T)) > min(self._matcher.shape) / 3:  # or NaN
            return []
        signs = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])[:, :, None]
        return [
            stated * axes
            for axes in (*(signs * USUAL_AXES), *(signs * USUAL_AXES[::-1]))
            if any(overlap(self._matcher.shape, shift) for shift in moves @ axes)
        ]

    def is_beyond_doubt(self, fitted: list[np.ndarray], stated: float) -> bool:
        """Whether the first has the stated scale, and the search confirmed it all over."""
        agreeing = self.agreeing(fitted[0])
        return (
            2 * len(agreeing) > len(self._pairs)
            and all(len(self.agreeing(rival)) < len(agreeing) for rival in fitted[1:])
            and (np.isnan(stated) or self.has_scale(fitted[0], stated))
        )

    def evidence(self, proposal: np.ndarray) -> _Evidence:
        shifts = np.rint(self._moves(self.sample) @ proposal).astype(int)
        seen = list(threaded(self._look, zip(self.sample, shifts, strict=True)))
        matches = {pair: one for pair, (one, _) in zip(self.sample, seen, strict=True) if one}
        return _Evidence(matches, np.array([likeness for _, likeness in seen]))

    def agreeing(self, proposal: np.ndarray) -> dict[Pair, Match]:
        """The convincing matches of the search that a proposal explains."""
        shifts = self._moves([*self._matches]) @ proposal
        return {
            pair: match
            for (pair, match), shift in zip(self._matches.items(), shifts, strict=True)
            if match.is_conclusive and match.agrees(shift, self._tolerance_px)
        }

    def refined(self, proposal: np.ndarray, matches: Mapping[Pair, Match]) -> np.ndarray:
        """By ridge regression: a few matches show the stage's jitter more than its turn."""
        if not matches:
            return proposal
        moves = self._moves([*matches])
        errors = np.array([match.shift for match in matches.values()]) - moves @ proposal
        stiffness = 4 * np.mean(np.sum(moves**2, 1)) / len(moves)
        return proposal + np.linalg.solve(moves.T @ moves + stiffness * np.eye(2), moves.T @ errors)

    @staticmethod
    def has_scale(proposal: np.ndarray, stated: float) -> bool:
        return abs(StageMap(proposal, False).scale / stated - 1) <= STAGE_TOLERANCE

    def differ(self, one: np.ndarray, other: np.ndarray) -> bool:
        """Whether they lay the tiles out differently. A single row is the same in a mirror."""
        return bool(np.abs(self._moves(self._pairs) @ (one - other)).max() > 4 * self._tolerance_px)

    def _look(self, where: tuple[Pair, np.ndarray]) -> tuple[Match | None, float]:
        """The match near a pair's shift if one holds, and the likeness of the textures."""
        (pair, shift), radius_px = where, round(self._tolerance_px) + 1
        if (key := (pair, shift.tobytes())) not in self._seen:
            match = self._matches.get(pair)
            if not (match and match.agrees(shift, self._tolerance_px)):
                match = self._matcher.compare(pair, shift, radius_px)
                match = match and self._matcher.unless_repeated(pair, match)
            likeness = self._matcher.likeness(pair, shift, radius_px)
            self._seen[key] = match if match and match.holds else None, likeness
        return self._seen[key]

    def _moves(self, pairs: Sequence[Pair]) -> np.ndarray:
        first, second = np.array(pairs, int).reshape(-1, 2).T
        return self._stage[second] - self._stage[first]
