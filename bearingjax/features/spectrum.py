"""A machine's signature: its resonances, how impulsively each rings, and how fast the impacts come."""

import jax
import jax.numpy as jnp
import numpy as np

from bearingjax.data.windows import standardize

FRAME = 256
BINS = 99  # those of a frame inside the pass band
_RATE_BANDS = 48


@jax.jit
def signature(samples: jax.Array) -> jax.Array:
    """[B, N] samples give [B, F] numbers that ignore gain. The first `BINS` are the spectrum's shape.

    That shape is the mean of the frames' log power. Unlike the log of their mean power, it hardly
    depends on how often and how hard the impacts come, so it holds from one speed to another.
    """
    samples = standardize(samples)
    quarters = samples[:, : samples.shape[1] // 64 * 64].reshape(len(samples), -1, 64)
    frames = jnp.concatenate([quarters[:, i : quarters.shape[1] - 3 + i] for i in range(4)], axis=-1)
    spectra = jnp.fft.rfft(frames * np.hanning(FRAME).astype(np.float32)[None, None])[..., 1 : BINS + 1]
    power = spectra.real**2 + spectra.imag**2 + 1e-6
    typical = jnp.log(power).mean(axis=1)
    impulsiveness = jnp.log(power.mean(axis=1)) - typical - np.euler_gamma  # zero for Gaussian noise
    shape = typical - typical.mean(axis=1, keepdims=True)
    return jnp.concatenate([shape, impulsiveness, _impact_rates(samples)], axis=1)


def _impact_rates(samples: jax.Array) -> jax.Array:
    """The squared envelope's spectrum, in bands of equal ratio."""
    envelope = standardize(jnp.diff(samples) ** 2)
    power = jnp.abs(jnp.fft.rfft(envelope, samples.shape[1], norm="ortho")) ** 2
    edges = np.geomspace(1 / 1024, 1 / 16, _RATE_BANDS + 1) * samples.shape[1]
    bins = np.arange(int(edges[-1]) + 2)[:, None]
    overlap = np.clip(np.minimum(edges[1:], bins + 0.5) - np.maximum(edges[:-1], bins - 0.5), 0, None)
    level = jnp.log1p(power[:, : len(bins)] @ (overlap / overlap.sum(axis=0)).astype(np.float32))
    return 0.5 * (level - level.mean(axis=1, keepdims=True))
