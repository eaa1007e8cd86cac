"""Frames, spectra and frequency bands of signals [..., L]. Frequencies are fractions of Nyquist."""

import itertools
import math

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from bearingjax.arrays import power
from bearingjax.data.framing import standardize
from bearingjax.errors import InputError
from bearingjax.features.hilbert import analytic, scaled, sides

BANDS = 10


def hop(frame: int) -> int:
    """The step between frames that overlap by 0.6."""
    return max(round(0.4 * frame), 1)


def frames(signals: ArrayLike, frame: int) -> jax.Array:
    """As many overlapping frames as fit, [..., T, frame]."""
    signals = jnp.asarray(signals)
    if not 0 < frame <= signals.shape[-1]:
        raise InputError(f"a frame of {frame} points does not fit into a signal of {signals.shape[-1]}")
    starts = np.arange(0, signals.shape[-1] - frame + 1, hop(frame))
    cut = jax.vmap(lambda start: jax.lax.dynamic_slice_in_dim(signals, start, frame, axis=-1), out_axes=-2)
    return cut(starts)


def centre(signals: ArrayLike) -> jax.Array:
    """Without the mean. A constant signal becomes exactly zero, whatever its level."""
    signals = jnp.asarray(signals, float)
    signals = signals - signals[..., :1]
    return signals - signals.mean(-1, keepdims=True)


def unit_power(signals: ArrayLike) -> jax.Array:
    """`standardize` for signals at any level, however faint or far from zero."""
    signals = centre(signals)
    peak = jnp.abs(signals).max(-1, keepdims=True)
    return standardize(signals / jnp.where(peak > 0, peak, 1))


def band_pass(signals: ArrayLike, band: tuple[float, float]) -> jax.Array:
    """Keep the frequencies from `band[0]` to `band[1]`, with no shift in phase. The mean goes too."""
    if np.shape(band) != (2,) or not 0 <= band[0] < band[1] <= 1:
        raise InputError(f"a band is (low, high) as fractions of Nyquist, with 0 <= low < high <= 1: {band}")
    signals = centre(signals)
    length = signals.shape[-1]
    frequencies = 2 * np.fft.rfftfreq(length)
    kept = (frequencies >= band[0]) & (frequencies <= band[1])
    if not kept[1:].any():
        raise InputError(f"the band {band} is too narrow for a signal of {length} points")
    return jnp.fft.irfft(scaled(jnp.fft.rfft(signals), kept), length)


def power_spectrum(signals: ArrayLike, rate: float = 1.0) -> jax.Array:
    """The one-sided power spectral density [..., L // 2 + 1], under a Hann window."""
    signals = centre(signals)
    length = signals.shape[-1]
    window = np.hanning(length + 1)[:-1]
    spectrum = jnp.fft.rfft(scaled(signals, window))
    return scaled(power(spectrum), sides(length) / np.sum(window**2)) / rate


def shortest_frame(top: float = 1.0) -> int:
    """Three bins a band: the correlation of two is always 1 or -1."""
    if not 0 < top <= 1:
        raise InputError(f"top is a fraction of Nyquist, above 0 and at most 1, not {top}")
    return 2 * math.ceil(3 * BANDS / top)


def band_bins(length: int, top: float = 1.0) -> list[slice]:
    """The spectrum's bins in each of ten equal bands up to `top`, for `length` points. Bin 0 is in none."""
    if length < shortest_frame(top):
        raise InputError(f"{BANDS} bands need a frame of at least {shortest_frame(top)} points, not {length}")
    edges = [1 + band * int(length // 2 * top) // BANDS for band in range(BANDS + 1)]
    return [slice(low, high) for low, high in itertools.pairwise(edges)]


def band_powers(signals: ArrayLike, top: float = 1.0) -> jax.Array:
    """The power in each band, [..., 10]. Up to Nyquist, they make up the variance."""
    length = np.shape(signals)[-1]
    density = power_spectrum(signals)
    return jnp.stack([density[..., bins].sum(-1) for bins in band_bins(length, top)], -1) / length


def envelopes(signals: ArrayLike, top: float = 1.0) -> jax.Array:
    """The envelope of each band, [..., 10, L]."""
    length = np.shape(signals)[-1]
    gains = np.zeros((BANDS, length // 2 + 1), np.float32)
    for gain, bins in zip(gains, band_bins(length, top)):
        gain[bins] = 1
    return jnp.abs(analytic(centre(signals)[..., None, :], gains))
