"""Modified simulated annealing (IV-C): a Gibbs sampler that visits only unstable sites."""

from typing import Annotated

import numpy as np

from focusrange.processing.imaging.compiled import Map, Maps, kernel, scratch

FIRST_TEMPERATURE, COOLING, COLD = 0.1, 0.85, 1e-6
COOLING_SWEEPS, COLD_SWEEPS = 30, 5
NEIGHBOURS = ((-1, 0), (0, -1), (0, 1), (1, 0))
SEED, MULTIPLIER, MODULUS = 1998, 48271, 2**31 - 1  # the random numbers of Park and Miller

SiteLabels = Annotated[np.ndarray, np.int64, 2]
SiteValues = Annotated[np.ndarray, np.float64, 2]


def _temperature(sweep: int) -> float:
    return FIRST_TEMPERATURE * COOLING ** float(sweep) if sweep < COOLING_SWEEPS else COLD


def _draw(energies: np.ndarray, temperature: float, state: np.ndarray) -> int:
    """Choose with probability exp(-energy / temperature), by Gumbel's trick."""
    choice, least = 0, 1e30
    for index in range(len(energies)):
        state[0] = state[0] * MULTIPLIER % MODULUS
        score = energies[index] + temperature * np.log(-np.log(state[0] / MODULUS))
        if score < least:
            choice, least = index, score
    return choice


def _neighbours(row: int, column: int, shape: tuple[int, int], out: np.ndarray) -> int:
    count = 0
    for down, right in NEIGHBOURS:
        if 0 <= row + down < shape[0] and 0 <= column + right < shape[1]:
            out[count, 0], out[count, 1] = row + down, column + right
            count += 1
    return count


def _distance(line: np.ndarray, z: float, other_line: np.ndarray, other_z: float) -> float:
    """Between two points in space (41), each given by its line of sight and its Z."""
    across = line[0, 0] + line[1, 0] * z - other_line[0, 0] - other_line[1, 0] * other_z
    up = line[0, 1] + line[1, 1] * z - other_line[0, 1] - other_line[1, 1] * other_z
    return np.sqrt(across * across + up * up + (z - other_z) * (z - other_z))


@kernel
def anneal_classes(classes: SiteLabels, focus_energy: Maps, alpha: Map) -> None:
    """Lower the classification energy (18) in place."""
    state = scratch(1, np.int64)
    state[0] = SEED
    around, energies = scratch((4, 2), np.int64), scratch(len(focus_energy), np.float64)
    for sweep in range(COOLING_SWEEPS + COLD_SWEEPS):
        temperature = _temperature(sweep)
        for row, column in np.ndindex(classes.shape):
            count = _neighbours(row, column, classes.shape, around)
            weight, stable = alpha[row, column], True
            for k in range(len(energies)):
                energies[k] = weight * focus_energy[k, row, column]
            for n in range(count):
                i, j = around[n, 0], around[n, 1]
                stable &= classes[i, j] == classes[row, column]
                # A disagreement counts in the energy of both sites.
                energies[classes[i, j]] -= (2 - weight - alpha[i, j]) / 4
            if weight < 1 and not stable:
                classes[row, column] = _draw(energies, temperature, state)


@kernel
def anneal_states(
    classes: SiteLabels,
    segments: SiteLabels,
    depth: SiteValues,
    z: SiteValues,
    sight_lines: Annotated[np.ndarray, np.float64, 4],
    focus_energy: Maps,
    alpha: Map,
    gamma: float,
) -> None:
    """Lower the 3-D MRS energy (38-50) in place. A site may only take a neighbour's state.

    A state is a class and a segment, and `depth` and `z` go with it. All four are (rows, columns).
    `sight_lines` is (rows, columns, 2, 2): a site's X and Y at Z = 0, and their slopes with Z.
    """
    state = scratch(1, np.int64)
    state[0] = SEED
    options, energies = scratch((5, 2), np.int64), scratch(5, np.float64)
    spread, unlike_labels = scratch(5, np.float64), scratch(5, np.float64)
    for sweep in range(COOLING_SWEEPS + COLD_SWEEPS):
        temperature = _temperature(sweep)
        for row, column in np.ndindex(classes.shape):
            count = _neighbours(row, column, classes.shape, options)
            stable = True
            for m in range(count):
                i, j = options[m, 0], options[m, 1]
                stable &= classes[i, j] == classes[row, column]
                stable &= segments[i, j] == segments[row, column]
            if stable:
                continue
            options[count, 0], options[count, 1] = row, column
            widest = 1e-30
            for n in range(count + 1):
                a, b = options[n, 0], options[n, 1]
                spread[n] = unlike_labels[n] = 0
                for m in range(count):
                    i, j = options[m, 0], options[m, 1]
                    unlike_labels[n] += segments[i, j] != segments[a, b]
                    spread[n] += _distance(
                        sight_lines[row, column], z[a, b], sight_lines[i, j], z[i, j]
                    )
                widest = max(widest, spread[n])
            weight = alpha[row, column]
            for n in range(count + 1):
                context = gamma * unlike_labels[n] / 4 + (1 - gamma) * spread[n] / widest
                focus = focus_energy[classes[options[n, 0], options[n, 1]], row, column]
                energies[n] = weight * focus + (1 - weight) * context
            n = _draw(energies[: count + 1], temperature, state)
            a, b = options[n, 0], options[n, 1]
            classes[row, column], segments[row, column] = classes[a, b], segments[a, b]
            depth[row, column], z[row, column] = depth[a, b], z[a, b]
