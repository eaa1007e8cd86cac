"""The analytic signal, in NumPy or in JAX."""

import numpy as np

from bearingjax.arrays import Array, fft_for


def analytic(signals: Array, gains: np.ndarray | float = 1.0) -> Array:
    """Of signals [..., L], after scaling each bin. Its modulus is the envelope, and its angle the phase."""
    fft, length = fft_for(signals), signals.shape[-1]
    return fft.ifft(scaled(fft.rfft(signals), gains * sides(length)), length)


def sides(length: int) -> np.ndarray:
    """2 for the bins of a real signal's spectrum that stand for a negative frequency too, else 1."""
    bins = np.arange(length // 2 + 1)
    return np.where((bins == 0) | (2 * bins == length), 1, 2).astype(np.float32)


def scaled(values: Array, gains: np.ndarray) -> Array:
    """Along their last axes. The ranks are made equal, for users who have JAX refuse to promote them."""
    return values * np.expand_dims(gains, tuple(range(values.ndim - gains.ndim)))
