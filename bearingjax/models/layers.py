"""Convolution, batch norm and pooling that XLA runs quickly, on a CPU and under `vmap` alike.

Activations are laid out as [channels, *space, batch]. A convolution is then one matrix product with a
long right-hand side, a channel's statistics are sums over one row, and a shift moves whole batches.
"""

import itertools
import math
from typing import TypeVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from bearingjax.runtime import on_cpu

Array = jax.Array
T = TypeVar("T")


def materialize(values: T) -> T:
    """Keep XLA on a CPU from fusing across this point, where the fused loop would not vectorise."""
    return jax.lax.optimization_barrier(values) if on_cpu() else values


def _patches(x: Array, kernel: tuple[int, ...]) -> Array:
    """Every shift of `x` that the kernel covers, zero-padded to keep the size: [taps * channels, points]."""
    space = x.shape[1:-1]
    padded = materialize(jnp.pad(x, [(0, 0), *[((size - 1) // 2, size // 2) for size in kernel], (0, 0)]))
    shifts = [
        padded[:, *(slice(start, start + size) for start, size in zip(starts, space))]
        for starts in itertools.product(*map(range, kernel))
    ]
    return jnp.concatenate(shifts).reshape(-1, x[0].size)


def _convolve(x: Array, kernel: Array) -> Array:
    weights = kernel.reshape(-1, kernel.shape[-1]).T
    return (weights @ _patches(x, kernel.shape[:-2])).reshape(-1, *x.shape[1:])


class Conv(nn.Module):
    """`nn.Conv` with `SAME` padding and a stride of one."""

    features: int
    kernel_size: tuple[int, ...]
    use_bias: bool = False

    @nn.compact
    def __call__(self, x: Array) -> Array:
        shape = (*self.kernel_size, x.shape[0], self.features)
        y = _convolve(x, self.param("kernel", nn.initializers.lecun_normal(), shape).astype(x.dtype))
        if self.use_bias:
            y += per_channel(self.param("bias", nn.initializers.zeros, (self.features,)), y)
        return y


class WideConv(nn.Module):
    """The first layer on a waveform [batch, length]: `nn.Conv` with `SAME` padding, strided, no bias."""

    features: int
    kernel_size: int
    stride: int

    @nn.compact
    def __call__(self, x: Array) -> Array:
        kernel = self.param("kernel", nn.initializers.lecun_normal(), (self.kernel_size, 1, self.features))
        batch, length = x.shape
        steps = -(-length // self.stride)
        missing = (steps - 1) * self.stride + self.kernel_size - length
        padded = materialize(jnp.pad(x, [(0, 0), (missing // 2, missing - missing // 2)]).T)
        points = np.arange(self.kernel_size)[:, None] + self.stride * np.arange(steps)
        patches = materialize(padded.at[points.ravel()].get(mode="promise_in_bounds"))
        y = kernel[:, 0].T.astype(x.dtype) @ patches.reshape(self.kernel_size, -1)
        return y.reshape(self.features, steps, batch)


def per_channel(values: Array, like: Array) -> Array:
    return values.reshape(-1, *[1] * (like.ndim - 1)).astype(like.dtype)


def _channel_mean(x: Array) -> Array:
    return x.reshape(len(x), -1).mean(axis=1, dtype=jnp.float32)


class BatchNorm(nn.Module):
    """`nn.BatchNorm` over everything but the first axis."""

    momentum: float = 0.9
    epsilon: float = 1e-5

    @nn.compact
    def __call__(self, x: Array, train: bool) -> Array:
        scale = self.param("scale", nn.initializers.ones, (len(x),))
        bias = self.param("bias", nn.initializers.zeros, (len(x),))
        running_mean = self.variable("batch_stats", "mean", jnp.zeros, len(x))
        running_var = self.variable("batch_stats", "var", jnp.ones, len(x))
        mean, var = running_mean.value, running_var.value
        if train:
            mean = _channel_mean(x)
            var = jnp.maximum(_channel_mean(jnp.square(x.astype(jnp.float32))) - mean**2, 0)
            if not self.is_initializing():
                running_mean.value += (1 - self.momentum) * (mean - running_mean.value)
                running_var.value += (1 - self.momentum) * (var - running_var.value)
        gain = scale * jax.lax.rsqrt(var + self.epsilon)
        return x * per_channel(gain, x) + per_channel(bias - mean * gain, x)


def max_pool(x: Array) -> Array:
    """Halve each spatial axis, rounding up, so that a short window never shrinks to nothing."""
    for axis in range(1, x.ndim - 1):
        if x.shape[axis] % 2:
            x = jnp.concatenate([x, jax.lax.slice_in_dim(x, -1, None, axis=axis)], axis)
        pairs = x.reshape(math.prod(x.shape[:axis]) * x.shape[axis] // 2, 2, -1)
        x = _larger(pairs).reshape(*x.shape[:axis], -1, *x.shape[axis + 1 :])
    return x


@jax.custom_vjp
def _larger(pairs: Array) -> Array:
    return jnp.maximum(pairs[:, 0], pairs[:, 1])


def _larger_backward(first: Array, grad: Array) -> tuple[Array]:
    return (
        materialize(jnp.where(first[:, None] == jnp.array([True, False])[None, :, None], grad[:, None], 0)),
    )


_larger.defvjp(lambda pairs: (_larger(pairs), pairs[:, 0] >= pairs[:, 1]), _larger_backward)
