"""Scalar functions that vectorise when inlined, which libm's do not."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from uppsne_core.arrays import CACHE_LINE, Floats
from uppsne_core.compiled.jit import kernel, leaf

f32 = np.float32
AHEAD = 8  # rows that are on their way from memory


@intrinsic
def _prefetch(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        byte_pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [byte_pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [byte_pointer], function_type)
        builder.call(function, [builder.inttoptr(arguments[0], byte_pointer), word(0), word(3), word(1)])

    return numba.void(address), generate


@leaf
def prefetch(row: Any) -> None:
    """Start to load a short array, so that many cache misses overlap."""
    start = np.int64(row.ctypes.data)
    for line in range(start - start % CACHE_LINE, start + row.nbytes, CACHE_LINE):
        _prefetch(line)  # type: ignore[call-arg]  # numba passes the context


@leaf
def prefetch_at(values: Any, places: Any) -> None:
    for place in places:
        prefetch(values[place : place + 1])


@leaf
def prefetch_rows(indptr: Any, entries: Any, rows: Any) -> None:
    """The beginnings of these rows of a sparse matrix."""
    prefetch_at(indptr, rows)
    for row in rows:
        prefetch(entries[indptr[row] : indptr[row + 1]][:64])


@leaf
def exp(x: np.float32) -> np.float32:
    """e^x for x up to 30, as a Taylor polynomial of x / 128 squared seven times. It levels off below -50."""
    t = max(x, f32(-50)) * f32(1 / 128)
    y = f32(1) + t * (f32(1) + t * (f32(1 / 2) + t * (f32(1 / 6) + t * (f32(1 / 24) + t * f32(1 / 120)))))
    for _ in range(7):
        y *= y
    return y


@leaf
def sigmoid(x: np.float32) -> np.float32:
    return f32(1) / (f32(1) + exp(min(-x, f32(30))))


@leaf
def cos_sin(angle: np.float32) -> tuple[np.float32, np.float32]:
    """Taylor polynomials of the half angle, then the double-angle formulas."""
    h = (angle - f32(2 * np.pi) * np.rint(angle * f32(0.5 / np.pi))) * f32(0.5)
    q = h * h
    sin = h * (f32(1) + q * (f32(-1 / 6) + q * (f32(1 / 120) + q * (f32(-1 / 5040) + q * f32(1 / 362880)))))
    cos = f32(1 / 40320) - q * f32(1 / 3628800)
    cos = f32(1) + q * (f32(-1 / 2) + q * (f32(1 / 24) + q * (f32(-1 / 720) + q * cos)))
    return cos * cos - sin * sin, f32(2) * sin * cos


@leaf
def dot(left: Floats, right: Floats) -> np.float32:
    total = f32(0)
    for k in range(len(left)):
        total += left[k] * right[k]
    return total


@leaf
def total_of(values: Floats) -> np.float32:
    total = f32(0)
    for k in range(len(values)):
        total += values[k]
    return total


@leaf
def add_scaled(target: Floats, scale: np.float32, source: Floats) -> None:
    for k in range(len(target)):
        target[k] += scale * source[k]


@leaf
def add_rows(target: Floats, scales: Floats, table: Floats, rows: Any) -> None:
    """Four at a time, which spares most loads and stores of the target. `rows` may go on, to those that come next."""
    whole = len(scales) - len(scales) % 4
    for at in range(0, whole, 4):
        for ahead in range(at + AHEAD, min(at + AHEAD + 4, len(rows))):
            prefetch(table[rows[ahead]])
        a, b, c, d = table[rows[at]], table[rows[at + 1]], table[rows[at + 2]], table[rows[at + 3]]
        p, q, r, s = scales[at], scales[at + 1], scales[at + 2], scales[at + 3]
        for k in range(len(target)):
            target[k] += p * a[k] + q * b[k] + r * c[k] + s * d[k]
    for at in range(whole, len(scales)):
        prefetch(table[rows[min(at + AHEAD, len(rows) - 1)]])
        add_scaled(target, scales[at], table[rows[at]])


@leaf
def set_scaled(target: Floats, scale: np.float32, source: Floats) -> None:
    for k in range(len(target)):
        target[k] = scale * source[k]


@kernel
def gather(table: Floats, rows: Any) -> Floats:
    taken = np.empty((len(rows), table.shape[1]), f32)
    for slot in range(len(rows)):
        prefetch(table[rows[min(slot + AHEAD, len(rows) - 1)]])
        set_scaled(taken[slot], f32(1), table[rows[slot]])
    return taken


@leaf
def scatter(table: Floats, rows: Any, values: Floats) -> None:
    for slot in range(len(rows)):
        prefetch(table[rows[min(slot + AHEAD, len(rows) - 1)]])
        set_scaled(table[rows[slot]], f32(1), values[slot])


@leaf
def uniform(stream: int, counter: int) -> float:
    """The `counter`th number in [0, 1) of a random stream. It has no state, so threads cannot affect it."""
    x = np.uint64(stream) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((x ^ (x >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53
