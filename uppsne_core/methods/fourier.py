"""The paper's Fourier map of a profile (Eq. 5), and the way back to μ (Eq. 12)."""

import numpy as np
import numpy.typing as npt

from uppsne_core.arrays import Floats, Ints
from uppsne_core.compiled.jit import kernel, leaf
from uppsne_core.compiled.primitives import AHEAD, add_rows, add_scaled, cos_sin, dot, f32, prefetch, prefetch_rows
from uppsne_core.data.sparse import SparseRows

MuRates = npt.NDArray[np.float64]  # in the profile block, and outside it


@kernel
def fourier_map(profiles: SparseRows, mu: Floats, amplitudes: Floats, users: Ints) -> Floats:
    """φ = amplitude × (cos θ, sin θ) for each phase of θ = μᵀx, with the pairs side by side."""
    phases = mu.shape[1]
    mapped = np.empty((len(users), 2 * phases), f32)
    theta = np.empty(phases, f32)
    prefetch_rows(profiles.indptr, profiles.indices, users)
    prefetch_rows(profiles.indptr, profiles.data, users)
    for slot in range(len(users)):
        theta[:], following = 0, users[min(slot + 2, len(users) - 1)]
        for column in profiles.indices[profiles.indptr[following] : profiles.indptr[following + 1]][:AHEAD]:
            prefetch(mu[column])
        first, last = profiles.indptr[users[slot]], profiles.indptr[users[slot] + 1]
        add_rows(theta, profiles.data[first:last], mu, profiles.indices[first:last])
        row = mapped[slot]
        for k in range(phases):
            cos, sin = cos_sin(theta[k])
            row[2 * k], row[2 * k + 1] = amplitudes[k] * cos, amplitudes[k] * sin
    return mapped


@leaf
def to_phases(gradient: Floats, mapped: Floats, scale: np.float32, phase_gradient: Floats) -> None:
    """Carry a gradient with respect to φ back to θ."""
    for k in range(len(phase_gradient)):
        phase_gradient[k] = scale * (gradient[2 * k + 1] * mapped[2 * k] - gradient[2 * k] * mapped[2 * k + 1])


@leaf
def add_by_column(profiles: SparseRows, users: Ints, phase_gradients: Floats, slots: Ints, sums: Floats) -> None:
    """Add Xᵀ · gradients to `sums`, whose rows `slots` counts from 1."""
    for place in range(len(users)):
        for entry in range(profiles.indptr[users[place]], profiles.indptr[users[place] + 1]):
            slot = slots[profiles.indices[entry]]
            if slot > 0:
                add_scaled(sums[slot - 1], profiles.data[entry], phase_gradients[place])


@leaf
def step_row(gradient: Floats, rate: float, row: Floats, squares: Floats) -> None:
    squares[0] += dot(gradient, gradient) / f32(max(len(gradient), 1))
    add_scaled(row, f32(rate / np.sqrt(squares[0] + 1e-16)), gradient)


@kernel
def step_mu(
    profiles: SparseRows,
    users: Ints,
    phase_gradients: Floats,
    rates: MuRates,
    mu: Floats,
    squares: Floats,
    block: int,
    part: int,
    parts: int,
) -> None:
    """One row-wise Adagrad step along Xᵀ · gradients, for rows `part::parts` of μ.

    The first `block` phases and the others each have their own rate, and their own sum of squared gradients.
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
    add_by_column(profiles, users, phase_gradients, slots, sums)
    for slot in range(count):
        column = touched[slot]
        step_row(sums[slot, :block], rates[0], mu[column, :block], squares[column, :1])
        step_row(sums[slot, block:], rates[1], mu[column, block:], squares[column, 1:])
