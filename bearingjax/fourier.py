"""NumPy's Fourier transforms along the last axis, called in the way that makes them quick.

SciPy's are no quicker, and take longer to import than a diagnosis takes.
"""

import bisect
import functools
import math
from collections.abc import Callable

import numpy as np

_LANES = 4  # rows that are transformed together, in little more than the time of one


def rfft(signals: np.ndarray, length: int | None = None, bins: int | None = None) -> np.ndarray:
    """The first `bins` of the spectra of real signals, which are padded with zeros to `length`."""
    length = length or signals.shape[-1]
    *batch, given = signals.shape
    # Rows that would leave lanes empty fill them as interleaved parts, if only the low bins are wanted.
    parts = _LANES // math.gcd(math.prod(batch), _LANES)
    if parts > 1 and bins and 2 * bins * parts <= length and length % parts == 0 and given <= length:
        if given % parts:
            signals = np.concatenate([signals, np.zeros((*batch, -given % parts), signals.dtype)], axis=-1)
        spectra = rfft(signals.reshape(*batch, -1, parts).mT, length // parts, bins)
        return (spectra * _delays(length, parts, bins, spectra.dtype)[(None,) * len(batch)]).sum(-2)
    # Unless it is asked to scale them, NumPy takes float32 through float64, a row at a time.
    return _in_lanes(np.fft.rfft, signals, length, norm="forward")[..., :bins] * length


def fft(signals: np.ndarray, length: int | None = None) -> np.ndarray:
    length = length or signals.shape[-1]
    return _in_lanes(np.fft.fft, signals, length, norm="forward") * length


def ifft(spectra: np.ndarray, length: int | None = None, norm: str = "backward") -> np.ndarray:
    return _in_lanes(np.fft.ifft, spectra, length or spectra.shape[-1], norm=norm)


def irfft(spectra: np.ndarray, length: int) -> np.ndarray:
    return _in_lanes(np.fft.irfft, spectra, length // 2 + 1, n=length)


def next_fast_length(length: int, largest_factor: int = 5) -> int:
    """The shortest of at least `length` that has no larger prime factor. Complex transforms allow 11."""
    lengths = _fast_lengths(largest_factor, length.bit_length())
    return lengths[bisect.bisect_left(lengths, length)]


def previous_fast_length(length: int, largest_factor: int = 5) -> int:
    lengths = _fast_lengths(largest_factor, length.bit_length())
    return lengths[bisect.bisect_right(lengths, length) - 1]


@functools.cache
def _fast_lengths(largest_factor: int, bits: int) -> list[int]:
    lengths = [1]
    for prime in (prime for prime in (2, 3, 5, 7, 11) if prime <= largest_factor):
        for length in lengths:  # It grows on the way, and so gains the prime's powers too.
            if prime * length <= 2**bits:
                lengths.append(prime * length)
    return sorted([0, *lengths])


@functools.lru_cache(maxsize=32)
def _delays(length: int, parts: int, bins: int, dtype: np.dtype) -> np.ndarray:
    """[parts, bins]: what a delay of 0, 1, 2 and more samples does to each bin."""
    return np.exp(-2j * np.pi / length * np.outer(np.arange(parts), np.arange(bins))).astype(dtype)


def _in_lanes(
    transform: Callable[..., np.ndarray], values: np.ndarray, width: int, **options: object
) -> np.ndarray:
    """Pads to `width`, and to whole groups of rows. NumPy would take any other rows one at a time."""
    *batch, given = values.shape
    count = values.size // given
    spare = -count % _LANES if count % _LANES > 1 and values.real.itemsize == 4 else 0
    if given == width and not spare:
        return transform(values, **options)
    padded = np.zeros((count + spare, width), values.dtype)
    padded[:count].reshape(*batch, width)[..., :given] = values[..., :width]
    return transform(padded, **options)[:count].reshape(*batch, -1)
