"""Conditional generators and discriminators of vibration signals [batch, points].

A discriminator judges what its method `read` makes of signals and their power spectra. Nearly all of the
dense generator is one matrix `wide` [width, points], whose gradient training keeps as two factors.
"""

from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from bearingjax.imbalance.gan.losses import log_spectrum
from bearingjax.models.fast.wide import wide_product
from bearingjax.models.layers import BatchNorm, Conv, WideConv

Array = jax.Array
NOISE = 128
WIDTH = 256  # of the dense generator's last hidden layer
_MOST_GROUPS = 16  # of its units; more classes share them


def _leaky(x: Array) -> Array:
    return nn.leaky_relu(x, 0.2)


def _label_leads(key: Array, shape: Sequence[int], dtype: Any = jnp.float32) -> Array:
    """First weights under which the label's one input counts for more than all the noise."""
    deviations = jnp.where(jnp.arange(shape[0]) < NOISE, 0.5 * NOISE**-0.5, 1.0)
    return deviations[:, None] * jax.random.normal(key, shape, dtype)


def _own_units(classes: int) -> Array:
    """Gains [classes, WIDTH] that give each class units of its own, so that noise cannot mix in another's."""
    groups = min(classes, _MOST_GROUPS)
    return 3.0 * (jnp.arange(classes)[:, None] % groups == jnp.arange(WIDTH)[None] % groups)


class DenseGenerator(nn.Module):
    """Wang et al. (2023): four dense layers from noise and a label. The paper gives no widths."""

    classes: int
    points: int

    @nn.compact
    def __call__(self, key: Array, labels: Array, train: bool) -> Array:
        x = jnp.concatenate(
            [jax.random.normal(key, (len(labels), NOISE)), nn.one_hot(labels, self.classes)], 1
        )
        plain = nn.initializers.lecun_normal()
        for width, start in [(128, _label_leads), (256, plain), (WIDTH, plain)]:
            x = _leaky(BatchNorm()(nn.Dense(width, use_bias=False, kernel_init=start)(x).T, train)).T
        x *= jax.lax.stop_gradient(self.param("gates", lambda key: _own_units(self.classes)))[labels]
        self.sow("factors", "hidden", x)
        wide = self.param("wide", nn.initializers.normal(0.02), (x.shape[1], self.points))
        return wide_product(x, wide) + self.param("bias", nn.initializers.zeros, (1, self.points))


class DenseDiscriminator(nn.Module):
    """Four dense layers with dropout. The paper's two softmax outputs are one log-odds of being real."""

    classes: int

    def read(self, signals: Array, power: Array) -> Array:
        """The log spectrum. In raw crops of random phase, dense layers find nothing that marks a class."""
        return log_spectrum(power, bands=128)

    @nn.compact
    def __call__(self, x: Array, labels: Array) -> Array:
        x = nn.Dense(128)(x) + nn.Embed(self.classes, 128, embedding_init=nn.initializers.normal(1.0))(labels)
        for width in (128, 64, 32):
            x = nn.Dense(width)(nn.Dropout(0.3, deterministic=False)(_leaky(x)))
        return nn.Dense(1)(_leaky(x))[:, 0]


class SpectralGenerator(nn.Module):
    """Three convolutions as long as the signal, applied by FFT, with a filter of each kind for each class.

    One turns noise into an envelope, which gates a second noise into bursts; the next makes the bursts
    ring; the last colours a steady background. Its output has no preferred time, so it cannot replay.
    """

    classes: int
    points: int

    @nn.compact
    def __call__(self, key: Array, labels: Array, train: bool) -> Array:
        bins = self.points // 2 + 1
        modulation = self.param("modulation", nn.initializers.constant(-0.5), (self.classes, bins // 8))
        # Coarse filters cannot imitate an envelope's lines with beating tones, nor ring on for ever.
        ringing, background = (
            jax.image.resize(
                self.param(name, nn.initializers.constant(start), (self.classes, knots)),
                (self.classes, bins),
                "linear",
            )
            for name, start, knots in [("ringing", 0.0, 64), ("background", -2.0, 256)]
        )
        envelope_key, burst_key, background_key = jax.random.split(key, 3)

        def white(key: Array, count: int) -> Array:
            angle = jax.random.uniform(key, (len(labels), count), maxval=2 * jnp.pi)
            return jax.lax.complex(jnp.cos(angle), jnp.sin(angle))

        slow = jnp.fft.irfft(
            jnp.exp(modulation)[labels] * white(envelope_key, bins // 8), self.points, norm="ortho"
        )
        envelope = jnp.exp(slow - slow.max(axis=1, keepdims=True))
        bursts = envelope * jax.random.normal(burst_key, envelope.shape)
        bursts *= jax.lax.rsqrt(jnp.mean(bursts**2, axis=1, keepdims=True))
        spectrum = self._causal(ringing)[labels] * jnp.fft.rfft(bursts, norm="ortho")
        spectrum += jnp.exp(background)[labels] * white(background_key, bins)
        return jnp.fft.irfft(spectrum, self.points, norm="ortho")

    def _causal(self, log_gain: Array) -> Array:
        """The minimum-phase filter with these gains: a structure rings after an impact, never before."""
        lag = jnp.arange(self.points)
        fold = jnp.where(lag == 0, 1, 1 + jnp.sign(self.points - 2 * lag))
        return jnp.exp(jnp.fft.rfft(jnp.fft.irfft(log_gain, self.points) * fold[None]))


class ConvDiscriminator(nn.Module):
    """Judges the texture of a signal's start, with the label projected on (Miyato and Koyama 2018)."""

    classes: int

    def read(self, signals: Array, power: Array) -> Array:
        return signals[:, :1024]

    @nn.compact
    def __call__(self, x: Array, labels: Array) -> Array:
        x = _leaky(WideConv(16, kernel_size=32, stride=8)(x))
        x = _leaky(Conv(32, (5,), use_bias=True)(x)).mean(axis=1).T
        return nn.Dense(1)(x)[:, 0] + jnp.sum(x * nn.Embed(self.classes, 32)(labels), axis=1)
