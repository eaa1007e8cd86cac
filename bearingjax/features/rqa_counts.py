"""The points and lines of one recurrence plot, counted a tile at a time.

The plot is never held whole. Its points are closed into a ring with at least one NaN point, which recurs
with nothing and so cuts lines at the border. A ring of 2H + 1 points has each pair exactly once among its
lags 1 to H, so half of the distances are enough, and they form a rectangle. A tile is some of those lags,
each one a column of bits along time.

Counts are int32 within a tile and float32 between tiles: they round, but cannot overflow.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from bearingjax.features import rqa_bits as bits
from bearingjax.features.rqa_bits import WORD
from bearingjax.features.rqa_jobs import tile_words

# Whether points recur, given their differences coordinate by coordinate.
Near = Callable[[list[jax.Array]], jax.Array]
_VECTOR = 16  # words in a SIMD register
_KERNEL_TERMS = 192  # differences in one kernel: with many more, it is no longer vectorised


class Counts(NamedTuple):
    by_lag: jax.Array  # [N] recurrences on the diagonals 1 to N of one triangle
    diagonal: jax.Array  # [N + 1] lines of each length in one triangle, outside the Theiler window
    vertical: jax.Array  # [2] vertical lines of at least vmin points, and the points on them


class Share(NamedTuple):
    """Every so many tiles of a plot. The counts of all shares add up to those of the plot."""

    place: jax.Array | int = 0
    among: int = 1


def _tiling(columns: int, rows: int, share: Share, halo: int = 0) -> tuple[int, jax.Array]:
    """The width of a tile, and where those of the share start. Neighbours overlap by `halo` columns."""
    tiles = math.ceil(columns / max(tile_words() // rows, 4 * _VECTOR, halo))
    width = math.ceil((columns / tiles + halo) / _VECTOR) * _VECTOR
    step = width - halo
    return width, share.place * step + jnp.arange(0, columns, step * share.among, dtype=jnp.int32)


def _words(points: jax.Array, partners: Callable[[int], jax.Array], near: Near) -> jax.Array:
    """Compare points [dim, 32 rows] with `partners(bit)` [dim, rows, width]."""
    rows = points.reshape(len(points), -1, WORD, 1)

    shape = rows.shape[1], partners(0).shape[-1]

    def kernel(places: range) -> jax.Array:
        def compare() -> jax.Array:  # unrolled, so that it fuses and no distance is stored
            return bits.pack(
                {
                    bit: near([own[:, bit] - other for own, other in zip(rows, partners(bit))])
                    for bit in places
                }
            )

        # Only a branch that it cannot foresee stops XLA from computing the distances anew for each reader.
        always = lax.optimization_barrier(jnp.bool_(True))
        return lax.cond(always, compare, lambda: jnp.zeros(shape, jnp.uint32))

    kernels = min(math.ceil(WORD * len(points) / _KERNEL_TERMS), WORD)
    return functools.reduce(jnp.bitwise_or, (kernel(range(first, WORD, kernels)) for first in range(kernels)))


def _vertical(words: jax.Array, lags: jax.Array, owned: jax.Array, half: int, vmin: int) -> jax.Array:
    """A vertical line crosses neighbouring lags: at one time if it lies ahead, stepping back if behind."""

    def grow(_: int, stacks: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        ahead, behind = (jnp.pad(stack[:, 1:], ((0, 0), (0, 1))) for stack in stacks)
        return words & ahead, words & bits.shift_on(behind)

    def tally(height: int, ahead: jax.Array, behind: jax.Array) -> jax.Array:
        # Together these ranges start a stack once at each place on the ring.
        ahead_lags = owned & (lags > -height) & (lags <= half)
        behind_lags = owned & (lags > 0) & (lags <= half + 1 - height)
        return bits.column_ones(ahead) * ahead_lags + bits.column_ones(behind) * behind_lags

    shortest = lax.fori_loop(1, vmin, grow, (words, words))
    stacks = tally(vmin, *shortest)
    # A line of n points holds n - vmin + 1 stacks of vmin points, and one fewer of vmin + 1.
    lines = stacks - tally(vmin + 1, *grow(0, shortest))
    return jnp.stack([lines, stacks + (vmin - 1) * lines]).sum(1, dtype=jnp.float32)


def count(points: jax.Array, near: Near, theiler: int, vmin: int, share: Share) -> Counts:
    """Count the plot of points [dim, N], padded with NaN; N is a multiple of 32 and at least 2 vmin."""
    size = points.shape[1]
    rows, half = size // WORD, size // 2
    width, starts = _tiling(half + vmin + 1, rows, share, halo=vmin)
    ring = jnp.pad(points, ((0, 0), (0, 1)), constant_values=jnp.nan)
    ring = jnp.pad(ring, ((0, 0), (vmin, half + width)), mode="wrap")
    owned = jnp.arange(width) < width - vmin

    def tile(totals: tuple[jax.Array, jax.Array], start: jax.Array) -> tuple[tuple, jax.Array]:
        lags = start - vmin + jnp.arange(width, dtype=jnp.int32)
        stretch = functools.partial(lax.dynamic_slice_in_dim, ring, slice_size=width + WORD, axis=1)
        stretches = jax.vmap(stretch, out_axes=1)(start + jnp.arange(0, size, WORD))
        words = _words(points, lambda bit: stretches[:, :, bit : bit + width], near)

        # Past the end of the ring, a column goes on along another diagonal.
        wrapped_lags = size + 1 - lags
        unwrapped = bits.first_bits(wrapped_lags, rows)
        by_lag = jnp.stack([bits.column_ones(words & unwrapped), bits.column_ones(words & ~unwrapped)])
        counted = (owned & (lags > 0) & (lags <= half))[None]
        outside = jnp.where(counted & (lags >= theiler)[None], unwrapped, 0) | jnp.where(
            counted & (wrapped_lags >= theiler)[None], ~unwrapped, 0
        )
        found = bits.run_histogram(words & outside), _vertical(words, lags, owned, half, vmin)
        return tuple(total + part.astype(total.dtype) for total, part in zip(totals, found)), by_lag

    zeros = jnp.zeros(size + 1, jnp.float32), jnp.zeros(2, jnp.float32)
    (diagonal, vertical), by_lag = lax.scan(tile, zeros, starts)
    every_tile = jnp.zeros((len(starts), share.among, 2, width), by_lag.dtype).at[:, share.place].set(by_lag)
    short, long = (every_tile[..., part, : width - vmin].ravel()[vmin + 1 :][:half] for part in range(2))
    return Counts(jnp.concatenate([short, long[::-1]]).astype(jnp.float32), diagonal, vertical)


def vertical_histogram(points: jax.Array, near: Near, share: Share) -> jax.Array:
    """Vertical lines of each length. The measures need none of this, and it takes the whole plot."""
    size = points.shape[1]
    width, starts = _tiling(size, size // WORD, share)
    padded = jnp.pad(points, ((0, 0), (0, width * share.among)), constant_values=jnp.nan)

    def tile(total: jax.Array, start: jax.Array) -> tuple[jax.Array, None]:
        partners = lax.dynamic_slice_in_dim(padded, start, width, axis=1)[:, None]
        return total + bits.run_histogram(_words(points, lambda _: partners, near)).astype(total.dtype), None

    return lax.scan(tile, jnp.zeros(size + 1, jnp.float32), starts)[0]
