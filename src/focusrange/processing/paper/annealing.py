"""Modified simulated annealing (IV-C): a Gibbs sampler that visits only unstable sites."""

import numpy as np

from focusrange.processing.imaging.compiled import kernel

TEMPERATURES = np.append(0.1 * 0.85 ** np.arange(30), [1e-6] * 5)
NEIGHBOURS = ((-1, 0), (0, -1), (0, 1), (1, 0))
SEED = 1998


@kernel
def _draw(energies: np.ndarray, temperature: float) -> int:
    """Choose with probability exp(-energy / temperature), by Gumbel's trick."""
    choice, least = 0, 1e30
    for index in range(len(energies)):
        score = energies[index] + temperature * np.log(-np.log(np.random.uniform(1e-12, 1)))
        if score < least:
            choice, least = index, score
    return choice


@kernel
def _neighbours(row: int, column: int, shape: tuple[int, int], out: np.ndarray) -> int:
    count = 0
    for down, right in NEIGHBOURS:
        if 0 <= row + down < shape[0] and 0 <= column + right < shape[1]:
            out[count, 0], out[count, 1] = row + down, column + right
            count += 1
    return count


@kernel
def _distance(line: np.ndarray, z: float, other_line: np.ndarray, other_z: float) -> float:
    """Between two points in space (41), each given by its line of sight and its Z."""
    across = line[0, 0] + line[1, 0] * z - other_line[0, 0] - other_line[1, 0] * other_z
    up = line[0, 1] + line[1, 1] * z - other_line[0, 1] - other_line[1, 1] * other_z
    return np.sqrt(across**2 + up**2 + (z - other_z) ** 2)


@kernel
def anneal_classes(classes: np.ndarray, focus_energy: np.ndarray, alpha: np.ndarray) -> None:
    """Lower the classification energy (18) in place."""
    np.random.seed(SEED)
    around, energies = np.empty((4, 2), np.int64), np.empty(len(focus_energy))
    for temperature in TEMPERATURES:
        for row, column in np.ndindex(classes.shape):
            count = _neighbours(row, column, classes.shape, around)
            weight, stable = alpha[row, column], True
            for k in range(len(energies)):
                energies[k] = weight * focus_energy[k, row, column]
            for i, j in around[:count]:
                stable &= classes[i, j] == classes[row, column]
                # A disagreement counts in the energy of both sites.
                energies[classes[i, j]] -= (2 - weight - alpha[i, j]) / 4
            if weight < 1 and not stable:
                classes[row, column] = _draw(energies, temperature)


@kernel
def anneal_states(
    classes: np.ndarray,
    segments: np.ndarray,
    depth: np.ndarray,
    z: np.ndarray,
    sight_lines: np.ndarray,
    focus_energy: np.ndarray,
    alpha: np.ndarray,
    gamma: float,
) -> None:
    """Lower the 3-D MRS energy (38-50) in place. A site may only take a neighbour's state.

    A state is a class and a segment, and `depth` and `z` go with it. All four are (rows, columns).
    `sight_lines` is (rows, columns, 2, 2): a site's X and Y at Z = 0, and their slopes with Z.
    """
    np.random.seed(SEED)
    options, energies = np.empty((5, 2), np.int64), np.empty(5)
    spread, strangers = np.empty(5), np.empty(5)
    for temperature in TEMPERATURES:
        for row, column in np.ndindex(classes.shape):
            count = _neighbours(row, column, classes.shape, options)
            stable = True
            for i, j in options[:count]:
                stable &= classes[i, j] == classes[row, column]
                stable &= segments[i, j] == segments[row, column]
            if stable:
                continue
            options[count, 0], options[count, 1] = row, column
            widest = 1e-30
            for n in range(count + 1):
                a, b = options[n]
                spread[n] = strangers[n] = 0
                for i, j in options[:count]:
                    strangers[n] += segments[i, j] != segments[a, b]
                    spread[n] += _distance(
                        sight_lines[row, column], z[a, b], sight_lines[i, j], z[i, j]
                    )
                widest = max(widest, spread[n])
            weight = alpha[row, column]
            for n in range(count + 1):
                context = gamma * strangers[n] / 4 + (1 - gamma) * spread[n] / widest
                focus = focus_energy[classes[options[n, 0], options[n, 1]], row, column]
                energies[n] = weight * focus + (1 - weight) * context
            a, b = options[_draw(energies[: count + 1], temperature)]
            classes[row, column], segments[row, column] = classes[a, b], segments[a, b]
            depth[row, column], z[row, column] = depth[a, b], z[a, b]
