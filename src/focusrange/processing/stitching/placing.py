"""Where each tile lies in X and Y, solved for all together.

Matches join tiles into groups, the best first, unless the overlaps that a join implies say no.
Where a stage noted its positions, the map from them to pixels is fitted to the matches. It then
refutes false matches, and places the tiles that have none. A tile that most of its neighbours
contradict is dropped. Least squares over all matches gives the corners.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress

import numpy as np

from focusrange.processing.imaging.threads import threaded
from focusrange.processing.stitching.matching import LEAST_OVERLAP_PX, LEAST_PEAK, Match, Matcher
from focusrange.processing.stitching.tile import Pair, Tile, neighbours
from focusrange.progress import Progress

NEAREST_TILES = 4  # that are searched for a match first: the nearest, or else the most promising
STAGE_TOLERANCE = 0.04  # of a tile's longer side: how far a stage may be off between two tiles
AGREEMENT_PX = 2.0


@dataclass(frozen=True)
class Placement:
    corners: np.ndarray
    """(tiles, 2): the row and column of each tile's first pixel. NaN where it has no place."""
    matched: np.ndarray
    """For each tile, whether its picture gave its place. Otherwise only the stage did."""
    pixels_per_mm: float | None
    """By the stage's own measure, where its positions fit."""


def place(tiles: Sequence[Tile], shape: tuple[int, int], progress: Progress) -> Placement:
    matcher, count = Matcher(tiles, shape), len(tiles)
    stage = np.array([tile.stage_mm or (np.nan, np.nan) for tile in tiles])
    matches: dict[Pair, Match] = {}
    tried: set[Pair] = set()

    def search(pairs: Iterable[Pair]) -> None:
        new = sorted(set(pairs) - tried)
        for done, (pair, match) in enumerate(zip(new, threaded(matcher.search, new), strict=True)):
            progress("Matching tiles", done + 1, len(new))
            if match and match.holds:
                matches[pair] = match
        tried.update(new)

    @cache
    def contradicts(pair: Pair, shift: tuple[float, float]) -> bool:
        return matcher.contradicts(pair, np.array(shift), round(2 * AGREEMENT_PX) + 1)

    to_pixels, tolerance_px = None, max(3.0, STAGE_TOLERANCE * max(shape))
    if np.isfinite(stage).all() and np.ptp(stage, axis=0).any():
        search(_nearest_pairs(stage))
        to_pixels = _stage_map(stage, matches, tolerance_px)
    if to_pixels is None:
        expected, radius_px = np.full((count, 2), np.nan), 2 * AGREEMENT_PX
        for likely in _likely_pairs(matcher, expected):
            search(likely)
            expected[:] = _largest_group(count, matches, contradicts, shape)
    else:
        expected, radius_px = stage @ to_pixels, tolerance_px

    def confirmed(pair: Pair) -> Match | None:
        shift, match = expected[pair[1]] - expected[pair[0]], matches.get(pair)
        if match and np.abs(match.shift - shift).max() <= radius_px:
            return match
        return matcher.compare(pair, shift, round(radius_px) + 1)

    pairs = list(neighbours(expected, shape, LEAST_OVERLAP_PX / 2))
    found = zip(pairs, threaded(confirmed, pairs), strict=True)
    final = {pair: match for pair, match in found if match and match.holds}

    def contradicted(pair: Pair) -> bool:
        shift = expected[pair[1]] - expected[pair[0]]
        return pair not in final and matcher.contradicts(pair, shift, round(radius_px) + 1)

    conflicts = [*compress(pairs, threaded(contradicted, pairs))]
    strays = _strays(count, [*final], conflicts)
    final = {pair: match for pair, match in final.items() if not strays & {*pair}}
    corners = _adjusted(expected, final).copy()
    corners[[*strays]] = np.nan
    matched = np.isin(np.arange(count), [*final]) | (to_pixels is None)
    scale = None if to_pixels is None else float(np.sqrt(abs(np.linalg.det(to_pixels))))
    return Placement(corners, matched, scale)


def _nearest_pairs(stage: np.ndarray) -> Iterable[Pair]:
    for first, position in enumerate(stage):
        order = np.argsort(np.hypot(*(stage - position).T), kind="stable").tolist()
        for other in order[: NEAREST_TILES + 1]:
            if other != first:
                yield min(first, other), max(first, other)


def _likely_pairs(matcher: Matcher, corners: np.ndarray) -> Iterator[list[Pair]]:
    """Rounds of ever more pairs, for the tiles whose corners the caller has yet to fill in."""
    count = len(corners)

    def with_later_tiles(first: int) -> list[float]:
        return [matcher.promise((first, other)) if other > first else 0 for other in range(count)]

    promise = np.array([*threaded(with_later_tiles, range(count))])
    promise += promise.T
    partners = NEAREST_TILES
    while lost := np.flatnonzero(np.isnan(corners[:, 0])).tolist():
        yield [
            (min(tile, other), max(tile, other))
            for tile in lost
            for other in np.argsort(-promise[tile], kind="stable")[:partners].tolist()
            if promise[tile, other] > LEAST_PEAK
        ]
        newly_lost = np.isnan(np.delete(corners, lost, 0)).any()  # another group is now the largest
        if partners >= count - 1 and not newly_lost:
            return
        partners *= 2


def _stage_map(
    stage: np.ndarray, matches: dict[Pair, Match], tolerance_px: float
) -> np.ndarray | None:
    """The 2 × 2 matrix from the stage's positions to rows and columns, if most matches fit one.

    Each match proposes a turn and a scale, with a mirror and without.
    """
    if not matches:
        return None
    moves = np.array([stage[second] - stage[first] for first, second in matches])
    shifts = np.array([match.shift for match in matches.values()])
    proposals = [
        np.linalg.solve([move, (-move[1], move[0])], [shift, (-hand * shift[1], hand * shift[0])])
        for move, shift in zip(moves[:200], shifts, strict=False)
        for hand in (1, -1)
        if move.any()
    ]
    fits = [np.abs(moves @ one - shifts).max(1) <= tolerance_px for one in proposals]
    votes = [int(fit.sum()) for fit in fits]
    if 3 * max(votes, default=0) < 2 * len(matches):
        return None
    best, fit = proposals[np.argmax(votes)], fits[np.argmax(votes)]
    # Matches along one line leave the mirror open, which matters if any tile lies off that line.
    tied = (one for one, vote in zip(proposals, votes, strict=True) if vote == max(votes))
    mirrored = [one for one in tied if np.linalg.det(one) * np.linalg.det(best) < 0]
    spread = stage - stage.mean(0)
    across = np.linalg.svd(spread)[2][1]
    if mirrored and 2 * np.abs(spread @ across).max() * np.hypot(*across @ best) > tolerance_px:
        return None
    # Across such a line, `rcond` keeps the proposal.
    return best + np.linalg.lstsq(moves[fit], shifts[fit] - moves[fit] @ best, rcond=0.02)[0]


def _largest_group(
    count: int,
    matches: dict[Pair, Match],
    contradicts: Callable[[Pair, tuple[float, float]], bool],
    shape: tuple[int, int],
) -> np.ndarray:
    """The corners of the most tiles that matches join, and NaN for the others."""
    group, corners = np.arange(count), np.zeros((count, 2))

    def weight(pair: Pair) -> float:
        return matches[pair].area_px ** 0.5 / (1.02 - matches[pair].correlation)

    def vote(pair: Pair, trial: np.ndarray) -> int:
        shift, match = trial[pair[1]] - trial[pair[0]], matches.get(pair)
        if match and np.abs(match.shift - shift).max() <= 2 * AGREEMENT_PX:
            return 1
        return -contradicts(pair, tuple(np.rint(shift)))

    for first, second in sorted(matches, key=weight, reverse=True):
        if group[first] == group[second]:
            continue
        moving, trial = group == group[second], corners.copy()
        trial[moving] += corners[first] + matches[first, second].shift - corners[second]
        trial[~moving & (group != group[first])] = np.nan
        implied = neighbours(trial, shape, 2 * LEAST_OVERLAP_PX)
        across = {(first, second), *((a, b) for a, b in implied if moving[a] != moving[b])}
        votes = {pair: vote(pair, trial) for pair in across}
        # One stray tile contradicts many neighbours, and counts once.
        disputed = np.isin(np.arange(count), [pair for pair in across if votes[pair] < 0])
        against = min(np.sum(disputed & moving), np.sum(disputed & ~moving))
        if [*votes.values()].count(1) >= against:
            group[moving], corners[moving] = group[first], trial[moving]
    corners[group != np.bincount(group).argmax()] = np.nan
    return corners


def _strays(count: int, agreeing: list[Pair], conflicting: list[Pair]) -> set[int]:
    """The tiles that more neighbours contradict than confirm, found the worst first."""
    strays: set[int] = set()
    while True:
        balance = np.zeros(count, int)
        for pairs, vote in ((agreeing, 1), (conflicting, -1)):
            for pair in pairs:
                balance[[*pair]] += 0 if strays & {*pair} else vote
        if balance.min() >= 0:
            return strays
        strays.add(int(balance.argmin()))


def _adjusted(expected: np.ndarray, matches: dict[Pair, Match]) -> np.ndarray:
    """Least squares on the matches. It drops those that the rest contradict, the worst first.

    A faint pull toward `expected` holds whatever the matches leave free.
    """
    start = np.nan_to_num(expected)
    while matches:
        first, second = np.array([*matches]).T
        errors = (
            np.array([match.shift for match in matches.values()]) - start[second] + start[first]
        )
        weights = np.array([match.area_px * match.correlation**2 for match in matches.values()])
        weights /= weights.mean()
        normal, pull = 1e-7 * np.eye(len(start)), np.zeros(start.shape)
        for one, other, sign in ((first, second, -1), (second, first, 1)):
            np.add.at(normal, (one, one), weights)
            np.add.at(normal, (one, other), -weights)
            np.add.at(pull, one, sign * weights[:, None] * errors)
        moves = np.linalg.solve(normal, pull)
        misfits = np.abs(moves[second] - moves[first] - errors).max(1)
        if misfits.max() <= max(AGREEMENT_PX / 2, 4 * float(np.median(misfits))):
            return expected + moves
        del matches[[*matches][misfits.argmax()]]
    return expected
