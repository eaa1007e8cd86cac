"""The level of a signal in frequency bands, in the signal's own unit."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bearingjax import arrays, fourier


def power_spectrum(
    samples: np.ndarray, rate: float, resolution_hz: float | None = None
) -> tuple[np.ndarray, float]:
    """Welch's spectrum [..., bins] of `samples` [..., time], which sums to the variance, and a bin's width.

    Bins are about `resolution_hz` wide, or as narrow as the length allows.
    """
    length = samples.shape[-1]
    size = fourier.previous_fast_length(
        min(length, max(round(rate / resolution_hz), 2)) if resolution_hz else length
    )
    frames = sliding_window_view(np.asarray(samples, np.float64), size, axis=-1)[..., :: max(size // 2, 1), :]
    window = np.hanning(size + 1)[:-1]
    spectra = fourier.rfft((frames - frames.mean(-1, keepdims=True)) * window)
    power = np.mean(arrays.power(spectra), axis=-2) / (size * (window @ window))
    power[..., 1 : (size + 1) // 2] *= 2  # the negative frequencies
    return power, rate / size


def octave_edges(low_hz: float, high_hz: float, per_octave: float = 1) -> np.ndarray:
    """The edges of bands of equal ratio, from `low_hz` up to at most `high_hz`."""
    return low_hz * 2 ** (np.arange(int(per_octave * np.log2(high_hz / low_hz) + 1e-9) + 1) / per_octave)


def band_levels(power: np.ndarray, bin_hz: float, edges_hz: np.ndarray) -> np.ndarray:
    """The RMS [..., bands] between the rising `edges_hz` [bands + 1], from a `power_spectrum` [..., bins].

    A bin on an edge is shared by width. A band that reaches past the spectrum is NaN.
    """
    bins = power.shape[-1]
    place = np.asarray(edges_hz) / bin_hz + 0.5
    index = np.minimum(place.astype(int), bins - 1)
    # Summed from the top, where the weak bands are, so that rounding does not lose them.
    from_top = np.cumsum(power[..., ::-1], axis=-1, dtype=np.float64)[..., ::-1]
    above = from_top[..., index] - power[..., index] * (place - index)
    return np.where(place[1:] <= bins, np.sqrt(np.maximum(-np.diff(above), 0)), np.nan)
