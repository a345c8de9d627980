"""The paper's Fourier map of a profile (Eq. 5), and the way back to μ (Eq. 12)."""

from typing import NamedTuple

import numpy as np

from uppsne_core.arrays import Floats, Ints
from uppsne_core.kernels.primitives import add_scaled, cos_sin, dot, f32, kernel, leaf


class SparseRows(NamedTuple):
    """The profile matrix X in CSR form."""

    indptr: Ints
    indices: Ints
    data: Floats


@kernel
def fourier_map(profiles: SparseRows, mu: Floats, amplitudes: Floats, users: Ints) -> Floats:
    """φ = amplitude × (cos θ, sin θ) for each phase of θ = μᵀx, with the pairs side by side."""
    phases = mu.shape[1]
    mapped = np.empty((len(users), 2 * phases), f32)
    theta = np.empty(phases, f32)
    for slot in range(len(users)):
        theta[:] = 0
        for entry in range(profiles.indptr[users[slot]], profiles.indptr[users[slot] + 1]):
            add_scaled(theta, profiles.data[entry], mu[profiles.indices[entry]])
        row = mapped[slot]
        for k in range(phases):
            cos, sin = cos_sin(theta[k])
            row[2 * k], row[2 * k + 1] = amplitudes[k] * cos, amplitudes[k] * sin
    return mapped


@leaf
def to_phases(slope: Floats, mapped: Floats, scale: np.float32, phase_slope: Floats) -> None:
    """Carry a slope with respect to φ back to θ."""
    for k in range(len(phase_slope)):
        phase_slope[k] = scale * (slope[2 * k + 1] * mapped[2 * k] - slope[2 * k] * mapped[2 * k + 1])


@kernel
def step_mu(
    profiles: SparseRows, users: Ints, phase_slopes: Floats, rate: float, mu: Floats, energy: Floats, split: int
) -> None:
    """One row-wise Adagrad step along Xᵀ · slopes. The phases before and after `split` keep their own energy."""
    slots = np.full(len(mu), -1, np.int32)
    touched = np.empty(len(mu), np.int32)
    count = 0
    for user in users:
        for entry in range(profiles.indptr[user], profiles.indptr[user + 1]):
            column = profiles.indices[entry]
            if slots[column] < 0:
                slots[column], touched[count] = count, column
                count += 1
    sums = np.zeros((count, mu.shape[1]), f32)
    for slot in range(len(users)):
        for entry in range(profiles.indptr[users[slot]], profiles.indptr[users[slot] + 1]):
            add_scaled(sums[slots[profiles.indices[entry]]], profiles.data[entry], phase_slopes[slot])
    for slot in range(count):
        column = touched[slot]
        for part, (start, stop) in enumerate(((0, split), (split, mu.shape[1]))):
            if stop > start:
                slope = sums[slot, start:stop]
                energy[column, part] += dot(slope, slope) / f32(stop - start)
                add_scaled(mu[column, start:stop], f32(rate / np.sqrt(energy[column, part] + 1e-16)), slope)
