"""Squared envelopes of a pre-whitened signal in a bank of bands, and their spectra.

Randall and Antoni (2011), "Rolling element bearing diagnostics: a tutorial", describes each step.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from bearingjax.features.bands import analytic, centre

# (k, n): the spectrum is cut into k equal bands, of which the lowest n are used. The last two rows
# serve recordings sampled far above the machine's resonances.
_BANK = ((1, 1), (2, 2), (4, 4), (8, 8), (16, 2), (32, 2))
_DYNAMIC_RANGE = 1e-6  # of the mean power; whitening must not lift rounding error out of an empty band
_CALMING = 0.6  # 1 would level every loud stretch, and with it a ball that strikes in bursts
_DITHER = 0.05  # of the local amplitude
_TINY = 1e-20

WINDOW_BINS = 1.23  # the power of a line, summed over its bins, under the sine window
BANDS = sum(used for _, used in _BANK)  # the first spans the whole spectrum


class BandSpectra(NamedTuple):
    """Squared envelope spectra. Bin j holds j cycles in the length of the signal."""

    depth: jax.Array  # [bins, BANDS], over the envelope's mean: for sharp impacts, their share of the power
    kurtosis: jax.Array  # [BANDS], the spectral kurtosis; 0 for Gaussian noise


@jax.jit
def envelope_spectrum(signal: ArrayLike, rate: ArrayLike) -> tuple[jax.Array, jax.Array]:
    """Frequencies in Hz, and the amplitude of the squared envelope's spectrum along the last axis."""
    envelope = _power(analytic(centre(signal)))
    length = envelope.shape[-1]
    amplitude = jnp.abs(jnp.fft.rfft(centre(envelope))) * 2 / length
    return jnp.arange(length // 2 + 1) * (jnp.asarray(rate) / length), amplitude


def tapered_spectrum(block: jax.Array, length: ArrayLike) -> jax.Array:
    """The spectrum of the first `length` samples of `block`, scaled to a mean power of 1."""
    position = (jnp.arange(len(block)) + 0.5) / length
    inside = position < 1
    block = block / jnp.maximum(jnp.abs(block).max(), _TINY)
    centred = block - jnp.sum(block * inside) / length
    taper = jnp.sin(jnp.pi / 2 * jnp.clip(20 * jnp.minimum(position, 1 - position), 0, 1)) ** 2
    spectrum = jnp.fft.rfft(centred * taper)[: len(block) // 2]
    return spectrum * jax.lax.rsqrt(_power(spectrum).mean() + _TINY)


def flatten(spectrum: jax.Array, width: ArrayLike) -> jax.Array:
    """Equal power in each stretch of `width` bins, so that no resonance drowns the rest. Tones remain."""
    return spectrum * jax.lax.rsqrt(_local_mean(_power(spectrum), width) + _DYNAMIC_RANGE)


def remove_tones(flat: jax.Array) -> jax.Array:
    """Cepstrum pre-whitening: equal power in every bin, which leaves a tone no more than noise has."""
    # Where there is no noise between the tones, their leakage would be raised into false impacts.
    noisy = flat + _DITHER * jax.random.normal(jax.random.key(0), flat.shape, flat.dtype)
    return noisy * jax.lax.rsqrt(_power(noisy) + _TINY)


def calm(spectrum: jax.Array, fill: ArrayLike, turns: ArrayLike) -> jax.Array:
    """Quietens the loud turns, whose knocks and bursts would raise the envelope spectrum's floor."""
    signal = jnp.fft.ifft(spectrum)
    power = _power(signal)
    loudness = _local_mean(power, len(power) * fill / turns) / (power.mean() / fill + _TINY)
    return jnp.fft.fft(signal * jnp.maximum(loudness, 1) ** (-_CALMING / 2))


def band_spectra(whitened: jax.Array, fill: ArrayLike, bins: int) -> BandSpectra:
    """`fill` is the share of the block that holds signal; the rest is padding."""
    groups = []
    for cuts, used in _BANK:
        width = len(whitened) // cuts
        groups.append(whitened[: used * width].reshape(used, width))
    depths, kurtoses = zip(*(_modulation(bands, fill, bins) for bands in groups))
    return BandSpectra(jnp.concatenate(depths).T, jnp.concatenate(kurtoses))


def unpadded(spectrum: jax.Array, fill: ArrayLike, bins: int) -> jax.Array:
    """A padded block's amplitudes, along the last axis, at the resolution of the signal that it holds."""
    position = jnp.arange(bins) / fill
    below, above = (
        jnp.take(_power(spectrum), index.astype(int), axis=-1, mode="fill", fill_value=0)
        for index in (jnp.floor(position), jnp.ceil(position))
    )
    return jnp.sqrt(jnp.maximum(below, above))


def _modulation(bands: jax.Array, fill: ArrayLike, bins: int) -> tuple[jax.Array, jax.Array]:
    points = 2 * bands.shape[1]  # squaring doubles the bandwidth
    envelope = _power(jnp.fft.ifft(bands, points)) * (2 * points)  # a mean of 1 / fill for unit power
    position = (jnp.arange(points)[None] + 0.5) / (points * fill)
    window = jnp.where(position < 1, jnp.sin(jnp.pi * position), 0)
    window /= window.sum()
    mean = jnp.sum(envelope * window, axis=1, keepdims=True)
    change = (envelope - mean) / (mean + 0.01)  # a band that whitening left empty has no depth
    kurtosis = jnp.sum(change**2 * window, axis=1) - 1
    return unpadded(jnp.fft.rfft(change * window), fill, bins), kurtosis


def _local_mean(values: jax.Array, width: ArrayLike) -> jax.Array:
    """Over about `width` places on each side. A running sum would lose the small values in float32."""
    cells = len(values) // 4 + 2
    position = jnp.arange(len(values)) / jnp.maximum(width, 4)
    cell, share = position.astype(int), position % 1
    # Each value is shared between its two nearest cells, and reads its mean back from the same two.
    weights = jnp.stack([values * (1 - share), values * share, 1 - share, share], axis=1)
    sums = jax.ops.segment_sum(weights, cell, cells, indices_are_sorted=True)
    total, count = (sums[:, k] + jnp.roll(sums[:, k + 1], 1) for k in (0, 2))
    mean = total / jnp.maximum(count, _TINY)
    return mean[cell] * (1 - share) + mean[cell + 1] * share


def _power(values: jax.Array) -> jax.Array:
    return values.real**2 + values.imag**2
