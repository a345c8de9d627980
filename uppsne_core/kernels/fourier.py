"""The paper's Fourier map of a profile (Eq. 5), and the way back to μ (Eq. 12)."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from uppsne_core.arrays import Floats, Ints
from uppsne_core.kernels.primitives import add_scaled, cos_sin, dot, f32, kernel, leaf

MuRates = npt.NDArray[np.float64]  # in the profile block, and outside it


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


@leaf
def add_by_column(profiles: SparseRows, users: Ints, phase_slopes: Floats, slots: Ints, sums: Floats) -> None:
    """Add Xᵀ · slopes to `sums`, whose rows `slots` counts from 1."""
    for place in range(len(users)):
        for entry in range(profiles.indptr[users[place]], profiles.indptr[users[place] + 1]):
            slot = slots[profiles.indices[entry]]
            if slot > 0:
                add_scaled(sums[slot - 1], profiles.data[entry], phase_slopes[place])


@leaf
def step_row(slope: Floats, rate: float, row: Floats, energy: Floats) -> None:
    energy[0] += dot(slope, slope) / f32(max(len(slope), 1))
    add_scaled(row, f32(rate / np.sqrt(energy[0] + 1e-16)), slope)


@kernel
def step_mu(
    profiles: SparseRows,
    users: Ints,
    phase_slopes: Floats,
    rates: MuRates,
    mu: Floats,
    energy: Floats,
    split: int,
    part: int,
    parts: int,
) -> None:
    """One row-wise Adagrad step along Xᵀ · slopes, for rows `part::parts` of μ.

    The phases before and after `split` have their own rate and energy.
    """
    slots = np.full(len(mu), -1, np.int32)  # -1 for the rows of other parts
    slots[part::parts] = 0
    touched = np.empty(len(mu), np.int32)
    count = 0
    for user in users:
        for column in profiles.indices[profiles.indptr[user] : profiles.indptr[user + 1]]:
            if slots[column] == 0:
                touched[count] = column
                count += 1
                slots[column] = count
    sums = np.zeros((count, mu.shape[1]), f32)
    add_by_column(profiles, users, phase_slopes, slots, sums)
    for slot in range(count):
        column = touched[slot]
        step_row(sums[slot, :split], rates[0], mu[column, :split], energy[column, :1])
        step_row(sums[slot, split:], rates[1], mu[column, split:], energy[column, 1:])
