"""Lines in a spectrum: their height over the floor, and the shaft speed that they imply."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

SPEED_RANGE = 0.03  # how far the true speed may be from the given one
_SHAFT_HARMONICS = 12
_CELL = 16  # bins; the floor follows five cells at a time


def heights(amplitude: jax.Array) -> jax.Array:
    """dB over the local floor, for [bins, bands]. Noise averages 0 dB in power; an empty bin is 0 dB."""
    bins, bands = amplitude.shape
    cells = -(-bins // _CELL)
    present = amplitude > 1e-9
    level = jnp.where(present, 20 * jnp.log10(amplitude), 0)

    def around(values: jax.Array) -> jax.Array:
        padded = jnp.pad(values, ((2 * _CELL, (cells + 2) * _CELL - bins), (0, 0)))
        sums = padded.reshape(cells + 4, _CELL, bands).sum(1)
        return sum((sums[k : k + cells] for k in range(1, 5)), sums[:cells])

    # A mean of logarithms ignores lines nearly as well as a median, and needs no sort. For noise it lies
    # 2.5 dB under the mean power.
    floor = around(level) / jnp.maximum(around(present.astype(level.dtype)), 1) + 2.5
    return jnp.where(present, level - jnp.repeat(floor, _CELL, axis=0)[:bins], 0)


def read(spectrum: jax.Array, position: jax.Array) -> jax.Array:
    """The rows of [bins, ...] nearest to each position; 0 beyond the end."""
    return jnp.take(spectrum, jnp.rint(jnp.abs(position)).astype(int), axis=0, mode="fill", fill_value=0)


def refine_turns(height: jax.Array, turns: ArrayLike) -> jax.Array:
    """The count of turns, near the nominal one, whose harmonics fit the columns of `height` best."""
    harmonics = jnp.arange(1, _SHAFT_HARMONICS + 1)[None]
    change = jnp.linspace(-SPEED_RANGE, SPEED_RANGE, 301)
    lines = read(jnp.clip(height - 6, 0, 20).sum(1), turns * (1 + change[:, None]) * harmonics)
    # Low harmonics weigh most, because a fault's own lines can pass for high ones.
    fit = jnp.sum(lines / harmonics, axis=1)
    best = fit >= fit.max() - 1e-3
    first = change[jnp.argmax(fit)]
    plateau = best & (jnp.abs(change - first) * turns < 1)
    return turns * (1 + jnp.where(fit.max() > 4, jnp.sum(change * plateau) / plateau.sum(), 0))
