"""Squared envelopes of a pre-whitened signal in a bank of bands, and their spectra.

Randall and Antoni (2011), "Rolling element bearing diagnostics: a tutorial", describes each step.
"""

import functools
from typing import NamedTuple

import numpy as np

from bearingjax.arrays import Array, as_float32, fft_for, namespace, power, segment_summer
from bearingjax.features.dither import dither
from bearingjax.features.hilbert import analytic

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

    power: Array  # [views, BANDS, bins], the square of the depth: of sharp impacts' share of the power
    kurtosis: Array  # [views, BANDS], the spectral kurtosis; 0 for Gaussian noise


def envelope_spectrum(signal: Array, rate: Array) -> tuple[Array, Array]:
    """Frequencies in Hz, and the amplitude of the squared envelope's spectrum along the last axis."""
    signal, rate = as_float32(signal, rate)
    signal = signal - signal[..., :1]  # so that a constant becomes exactly zero
    length, envelope = signal.shape[-1], power(analytic(signal - signal.mean(-1, keepdims=True)))
    spectrum = fft_for(signal).rfft(envelope - envelope.mean(-1, keepdims=True))
    return np.arange(length // 2 + 1, dtype=np.float32) * (rate / length), abs(spectrum) * (2 / length)


def tapered_spectrum(signal: Array) -> Array:
    """The spectrum of a signal [time], scaled to a mean power of 1."""
    xp = namespace(signal)
    signal = signal / xp.maximum(abs(signal).max(), _TINY)
    spectrum = fft_for(signal).rfft((signal - signal.mean()) * taper(len(signal)))[: len(signal) // 2]
    return _over_root(spectrum, power(spectrum).mean() + _TINY)


def flatten(spectrum: Array, width: Array) -> Array:
    """Equal power in each stretch of `width` bins, so that no resonance drowns the rest. Tones remain."""
    return _over_root(spectrum, _local_mean(power(spectrum), width) + _DYNAMIC_RANGE)


def remove_tones(flat: Array) -> Array:
    """Cepstrum pre-whitening: equal power in every bin, which leaves a tone no more than noise has."""
    # Where there is no noise between the tones, their leakage would be raised into false impacts.
    noisy = flat + _DITHER * dither(len(flat))
    return _over_root(noisy, power(noisy) + _TINY)


def calm(spectrum: Array, turns: Array) -> Array:
    """Quietens the loud turns, whose knocks and bursts would raise the envelope spectrum's floor."""
    fft = fft_for(spectrum)
    signal = fft.ifft(spectrum)
    energy = power(signal)
    loudness = _local_mean(energy, len(energy) / turns) / (energy.mean() + _TINY)
    return fft.fft(signal * namespace(signal).maximum(loudness, 1) ** (-_CALMING / 2))


def band_spectra(views: Array, bins: int) -> BandSpectra:
    """Of whitened spectra [views, frequencies]."""
    xp, found = namespace(views), []
    for cuts, used in _BANK:
        width = views.shape[1] // cuts
        found.append(_modulation(views[:, : used * width].reshape(len(views), used, width), bins))
    return BandSpectra(*(xp.concatenate(parts, axis=1) for parts in zip(*found)))


@functools.lru_cache(maxsize=8)
def taper(length: int) -> np.ndarray:
    """Flat but for a twentieth at each end."""
    position = (np.arange(length, dtype=np.float32) + 0.5) / length
    return np.sin(np.pi / 2 * np.minimum(20 * np.minimum(position, 1 - position), 1)) ** 2


@functools.lru_cache(maxsize=32)
def sine_window(length: int) -> np.ndarray:
    """It sums to 1."""
    window = np.sin(np.pi * (np.arange(length, dtype=np.float32) + 0.5) / length)
    return window / window.sum()


def _modulation(bands: Array, bins: int) -> BandSpectra:
    xp, fft, points = namespace(bands), fft_for(bands), 2 * bands.shape[-1]  # squaring doubles the bandwidth
    window = sine_window(points)[None, None]
    change = abs(fft.ifft(bands, points))
    change *= change
    mean = xp.vecdot(change, window)[..., None]  # 1 / (2 * points) for unit power
    change -= mean
    change *= 1 / (mean + 0.01 / (2 * points))  # a band that whitening left empty has no depth
    windowed = change * window
    lines = power(fft.rfft(windowed)[..., :bins])
    # The first bin holds only the mean's rounding error. A coarse sum must not let that count in the floor.
    first = xp.minimum(lines[..., :1], _TINY)
    beyond = xp.zeros((*lines.shape[:-1], bins - lines.shape[-1]), lines.dtype)
    spectra = xp.concatenate([first, lines[..., 1:], beyond], axis=-1)
    return BandSpectra(spectra, xp.vecdot(change, windowed) - 1)


def _local_mean(values: Array, width: Array) -> Array:
    """Over about `width` places on each side. A running sum would lose the small values in float32."""
    xp, cells = namespace(values), len(values) // 4 + 2
    position = xp.arange(len(values), dtype=np.float32) / xp.maximum(width, np.float32(4))
    cell, share = position.astype(int), position - xp.floor(position)
    cell_sums = segment_summer(cell, cells)

    # Each value is shared between its two nearest cells, and reads its mean back from the same two.
    def shared(weights: Array) -> Array:
        return cell_sums(weights * (1 - share)) + xp.roll(cell_sums(weights * share), 1)

    mean = shared(values) / xp.maximum(shared(1), _TINY)
    return mean[cell] * (1 - share) + mean[1:][cell] * share


def _over_root(spectrum: Array, divisor: Array) -> Array:
    return spectrum * (1 / namespace(spectrum).sqrt(divisor))
