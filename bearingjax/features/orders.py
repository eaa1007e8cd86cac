"""Evidence for a defect on each part of a bearing, from envelope spectra in shaft orders."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from bearingjax.features.envelope import RAW, WHITENED, band_spectra, tapered_spectrum, unpadded, whiten
from bearingjax.features.lines import heights, read, refine_turns

HARMONICS = 5
SLIP = 0.015  # how far a fault's lines may lie from where the geometry puts them
MOST_BINS = 16_384


class OrderSpectra(NamedTuple):
    """Squared envelope spectra, a column a band. Shaft order k lies at bin k * turns."""

    height: jax.Array  # [bins, bands], dB over the floor
    depth: jax.Array  # [bins, bands]
    kurtosis: jax.Array  # [bands]
    turns: jax.Array  # of the shaft in the signal, at the refined speed


def order_spectra(block: jax.Array, length: ArrayLike, turns: ArrayLike) -> OrderSpectra:
    """For the first `length` samples of `block`, in which the shaft nominally makes `turns` turns."""
    bins = min(len(block) // 6, MOST_BINS)
    fill = jnp.asarray(length) / len(block)
    spectrum = tapered_spectrum(block, length)
    depth, kurtosis = band_spectra(spectrum, whiten(spectrum, turns / fill), fill, bins)
    height = heights(depth)
    vibration = heights(unpadded(jnp.abs(spectrum), fill, bins)[:, None])
    turns = refine_turns(jnp.concatenate([vibration, height[:, : WHITENED + 1]], axis=1), turns)
    return OrderSpectra(height, depth, kurtosis, turns)


@jax.jit
def order_features(samples: ArrayLike, rate: ArrayLike, rpm: ArrayLike, bearing: ArrayLike) -> jax.Array:
    """[B, N] samples, [B] speeds and [B, 4] fault orders give [B, 4 parts, F] numbers near 0 to 3."""
    samples = jnp.asarray(samples, jnp.float32)
    turns = jnp.asarray(rpm) / 60 * samples.shape[1] / rate
    return jax.lax.map(lambda row: _features(*row), (samples, turns, jnp.asarray(bearing)))


def _features(sample: jax.Array, turns: jax.Array, bearing: jax.Array) -> jax.Array:
    spectra = order_spectra(sample, len(sample), turns)
    height = jnp.maximum(spectra.height, 0)
    slips = 1 + jnp.linspace(-SLIP, SLIP, 49)
    numbers = jnp.arange(1, HARMONICS + 1)
    position = spectra.turns * bearing[:, None, None] * slips[None, :, None] * numbers[None, None]
    lines = read(height, position)  # part, slip, harmonic, band
    score = lines.mean(2)
    by_band = score.max(1)
    parts = jnp.arange(4)
    band = by_band.argmax(1)
    slip = score[parts, :, band].argmax(1)
    found = position[parts, slip]

    def at(where: jax.Array, values: jax.Array = height) -> jax.Array:
        return read(values, where)[parts, :, band]

    def sidebands(spacing: jax.Array) -> jax.Array:
        return (at(found[:, :3] - spacing) + at(found[:, :3] + spacing)).mean(1) / 2

    impulsive = WHITENED + spectra.kurtosis[WHITENED:].argmax()
    columns = [
        by_band[:, RAW],
        by_band[:, WHITENED],
        by_band[:, impulsive],
        by_band.mean(1),
        by_band.max(1),
        *at(found).T,
        sidebands(spectra.turns),
        sidebands(spectra.turns * bearing[3]),
        20 * at(found, spectra.depth).mean(1),
    ]
    return jnp.stack(columns, axis=1) / 10
