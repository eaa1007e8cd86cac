"""Runs of ones in columns of bits. A column is a stack of 32-bit words, read from the lowest bit up."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

WORD = 32
FULL = np.uint32(2**WORD - 1)


def pack(bits: Mapping[int, jax.Array]) -> jax.Array:
    """Words from a boolean array for each place in the word."""
    words = jnp.uint32(0)
    for place, bit in bits.items():
        words |= jnp.where(bit, np.uint32(1 << place), np.uint32(0))
    return words


def first_bits(counts: jax.Array, rows: int) -> jax.Array:
    """Columns [rows, C] in which just the first `counts` [C] bits are set."""
    left = counts[None] - WORD * jnp.arange(rows)[:, None]
    return jnp.where(left >= WORD, FULL, ~(FULL << jnp.maximum(left, 0).astype(jnp.uint32)))


def shift_on(words: jax.Array) -> jax.Array:
    """Every bit moved one place along its column."""
    return (words << 1) | (jnp.pad(words[:-1], ((1, 0), (0, 0))) >> (WORD - 1))


def _ones(words: jax.Array) -> jax.Array:
    return lax.population_count(words).astype(jnp.int32)


def column_ones(words: jax.Array) -> jax.Array:
    """The set bits in each column."""
    return _ones(words).sum(0, dtype=jnp.int32)


def _short_run_histogram(words: jax.Array) -> jax.Array:
    """Runs of 1 to 30 bits, in words that start and end with a zero.

    `word & word >> 1` shortens every run by one, so the second difference of the bits left is the histogram.
    """

    def three_passes(words: jax.Array, step: jax.Array) -> tuple[jax.Array, jax.Array]:
        for _ in range(3):  # catch up with the last turn here, so that the words change in place
            words &= words >> step
        shorter = words & words >> 1
        packed = _ones(words) | _ones(shorter) << 10 | _ones(shorter & shorter >> 1) << 20
        return words, packed.sum(0, dtype=jnp.int32)

    # Ten bits hold the count of 32 words, so one sum serves three passes.
    packed = lax.scan(three_passes, words.reshape(WORD, -1), jnp.uint32([0] + 9 * [1]))[1]
    left = jnp.stack([(packed >> field & 1023).sum(1, dtype=jnp.int32) for field in (0, 10, 20)], 1)
    return jnp.diff(jnp.pad(left.ravel(), (0, 2)), 2)


def run_histogram(words: jax.Array) -> jax.Array:
    """How many runs of each length, from 0 to the height of a column, all columns hold together.

    The time does not depend on the bits: runs inside a word are too short to need more than 30 passes,
    and at most one other run ends in each word.
    """
    head = words & ~(words + 1)  # the run that touches the word's start
    tail = lax.clz(~words)  # the length of the run that touches its end

    def carry(open_run: jax.Array, row: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        head, tail = row
        unbroken = tail == WORD
        return tail + jnp.where(unbroken, open_run, 0), jnp.where(unbroken, 0, open_run + head)

    at_border, ended = lax.scan(
        carry, jnp.zeros(words.shape[1], jnp.int32), (_ones(head), tail.astype(jnp.int32))
    )
    histogram = jnp.zeros(WORD * len(words) + 1, jnp.int32)
    for lengths in (ended, at_border):
        histogram = histogram.at[lengths].add(1, mode="promise_in_bounds", wrap_negative_indices=False)

    inside = _short_run_histogram((words ^ head) & (FULL >> tail))
    return histogram.at[1 : WORD - 1].add(inside).at[0].set(0)
