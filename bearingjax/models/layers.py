"""Convolution, batch norm and pooling that XLA runs quickly, on a CPU and under `vmap` alike.

Activations are laid out as [channels, *space, batch]. A convolution is then one matrix product with a
long right-hand side, a channel's statistics are sums over one row, and a shift moves whole batches.
"""

import functools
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


def rearranged(x: Array, *axes: int) -> Array:
    """A transpose that moves the values. Unless the barrier is flat, XLA only relabels them."""
    x = x.transpose(axes)
    return materialize(x.ravel()).reshape(x.shape)


def _rows(x: Array) -> Array:
    """A row for each channel. Loops along these vectorise whatever the batch size."""
    return x.reshape(len(x), -1)


def _reach(taps: int) -> range:
    return range(-((taps - 1) // 2), taps // 2 + 1)


def _patches(x: Array, kernel: tuple[int, ...]) -> Array:
    """Every shift of `x` that the kernel covers, zero-padded to keep the size: [taps * channels, points]."""
    margin, points = sum(size // 2 for size in kernel), math.prod(x.shape[1:])
    padded = jnp.pad(x.reshape(*x.shape[:2], -1), [(0, 0), (margin, margin), (0, 0)])
    padded = _rows(materialize(padded))
    strides = [math.prod(x.shape[axis + 1 :]) for axis in range(1, x.ndim - 1)]
    columns = np.arange(points)[None] // x.shape[-1] % x.shape[-2]
    shifts = []
    for moves in itertools.product(*map(_reach, kernel)):
        shift = padded[:, margin * strides[0] + np.dot(moves, strides) :][:, :points]
        if len(kernel) > 1 and moves[-1]:  # It must not run on into the next line of an image.
            shift *= ((columns + moves[-1] >= 0) & (columns + moves[-1] < x.shape[-2])).astype(x.dtype)
        shifts.append(shift)
    return jnp.concatenate(shifts)


def _convolve(x: Array, kernel: Array) -> Array:
    """A sequence or an image under a kernel [*size, channels, features], as [features, points]."""
    *size, channels, features = kernel.shape
    if len(size) == 1 or size[0] == 1 or size[0] * channels < features:
        return kernel.reshape(-1, features).T @ _patches(x, tuple(size))
    # Shifting the outputs of the kernel's lines moves less memory than shifting the input for each of them.
    weights = _rows(kernel.reshape(size[0], -1, features).swapaxes(0, 1))
    parts, line = jnp.split(weights.T @ _patches(x, (1, size[1])), size[0]), math.prod(x.shape[2:])
    moved = [
        jax.lax.pad(part, jnp.zeros((), x.dtype), [(0, 0, 0), (-move * line, move * line, 0)])
        for part, move in zip(parts, _reach(size[0]))
    ]
    return materialize(functools.reduce(jnp.add, moved))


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
            y += self.param("bias", nn.initializers.zeros, (self.features,))[:, None].astype(y.dtype)
        return y.reshape(self.features, *x.shape[1:])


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
        before = ((steps - 1) * self.stride + self.kernel_size - length) // 2
        # Neighbouring outputs share one longer patch: a few more products, and a third of the memory.
        offsets = range(0, max(self.kernel_size // 2, 1), self.stride)
        points, starts = self.kernel_size + offsets[-1], self.stride * np.arange(0, steps, len(offsets))
        padded = materialize(jnp.pad(x, [(0, 0), (before, starts[-1] + points - length - before)]))
        patches = jax.vmap(lambda start: jax.lax.dynamic_slice_in_dim(padded, start, points, axis=1))(starts)
        weights = jnp.stack([jnp.pad(kernel[:, 0].T, [(0, 0), (at, offsets[-1] - at)]) for at in offsets], 1)
        y = weights.reshape(-1, points).astype(x.dtype) @ patches.reshape(-1, points).T
        y = y.reshape(self.features, len(offsets), -1, batch).swapaxes(1, 2)
        y = y.reshape(self.features, -1, batch)
        return y if y.shape[1] == steps else materialize(y)[:, :steps]


def _channel_mean(x: Array) -> Array:
    return _rows(x).mean(axis=1, dtype=jnp.float32)


class BatchNorm(nn.Module):
    """`nn.BatchNorm` over everything but the first axis.

    With `pool`, max pooling follows, which halves each spatial axis and rounds up. The winners are picked
    first, so that they alone are scaled.
    """

    pool: bool = False
    momentum: float = 0.9
    epsilon: float = 1e-5

    @nn.compact
    def __call__(self, x: Array, train: bool) -> Array:
        scale = self.param("scale", nn.initializers.ones, (len(x),))
        bias = self.param("bias", nn.initializers.zeros, (len(x),))
        running_mean = self.variable("batch_stats", "mean", jnp.zeros, len(x))
        running_var = self.variable("batch_stats", "var", jnp.ones, len(x))
        mean, var = running_mean.value, running_var.value
        even = self.pool and x.shape[1] % 2 == 0
        if even:  # The gradients of pool and statistics then meet in one loop.
            x = materialize(_pairs(x, 1)).reshape(x.shape)
        if train:
            mean = _channel_mean(x)
            var = jnp.maximum(_channel_mean(jnp.square(_rows(x).astype(jnp.float32))) - mean**2, 0)
            if not self.is_initializing():
                running_mean.value += (1 - self.momentum) * (mean - running_mean.value)
                running_var.value += (1 - self.momentum) * (var - running_var.value)
        for axis in range(1, x.ndim - 1) if self.pool else ():
            pairs = _pairs(x, axis) if axis == 1 and even else materialize(_pairs(x, axis))
            x = _winners(pairs, scale >= 0).reshape(*x.shape[:axis], -1, *x.shape[axis + 1 :])
        gain = scale * jax.lax.rsqrt(var + self.epsilon)
        gain, shift = (values[:, None].astype(x.dtype) for values in (gain, bias - mean * gain))
        return (_rows(x) * gain + shift).reshape(x.shape)


def _pairs(x: Array, axis: int) -> Array:
    """Neighbours along an axis, as [channels, pairs, 2, later axes]. An odd one out is paired with itself."""
    if x.shape[axis] % 2:
        x = jnp.concatenate([x, jax.lax.slice_in_dim(x, -1, None, axis=axis)], axis)
    return x.reshape(len(x), -1, 2, math.prod(x.shape[axis + 1 :]))


def _first_wins(pairs: Array, rising: Array) -> Array:
    return (pairs[:, :, 0] >= pairs[:, :, 1]) == rising[:, None, None]


@jax.custom_vjp
def _winners(pairs: Array, rising: Array) -> Array:
    """The larger of each pair, or the smaller in a channel whose scale will turn it over."""
    return materialize(jnp.where(_first_wins(pairs, rising), pairs[:, :, 0], pairs[:, :, 1]))


def _winners_backward(saved: tuple[Array, Array], grad: Array) -> tuple[Array, None]:
    first, grad = (x[:, :, None] for x in materialize((_first_wins(*saved), grad)))
    return jnp.where(first == np.array([True, False])[None, None, :, None], grad, 0), None


_winners.defvjp(lambda *given: (_winners(*given), given), _winners_backward)
