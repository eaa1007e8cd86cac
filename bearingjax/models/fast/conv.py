"""Convolutions of activations [channels, *space, batch], each as one matrix product."""

import functools
import itertools
import math

import jax
import jax.numpy as jnp
import numpy as np

from bearingjax.models.fast import winograd
from bearingjax.models.fast.control import materialize, rearranged, rows, tuned_for_cpu

Array = jax.Array
_MIN_WINOGRAD_LENGTH = 48  # the patches of a shorter sequence stay in the cache, and are as quick


def _tap_offsets(size: int) -> range:
    """Where a kernel's taps lie, relative to their output."""
    return range(-((size - 1) // 2), size // 2 + 1)


def _patches(x: Array, kernel: tuple[int, ...]) -> Array:
    """Every shift of `x` that the kernel covers, zero-padded to keep the size: [taps * channels, points]."""
    margin, points = sum(size // 2 for size in kernel), math.prod(x.shape[1:])
    padded = jnp.pad(x.reshape(*x.shape[:2], -1), [(0, 0), (margin, margin), (0, 0)])
    padded = rows(materialize(padded))
    strides = [math.prod(x.shape[axis + 1 :]) for axis in range(1, x.ndim - 1)]
    columns = np.arange(points)[None] // x.shape[-1] % x.shape[-2]
    shifts = []
    for moves in itertools.product(*map(_tap_offsets, kernel)):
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
    weights = rows(kernel.reshape(size[0], -1, features).swapaxes(0, 1))
    parts, line = jnp.split(weights.T @ _patches(x, (1, size[1])), size[0]), math.prod(x.shape[2:])
    moved = [
        jax.lax.pad(part, jnp.zeros((), x.dtype), [(0, 0, 0), (-move * line, move * line, 0)])
        for part, move in zip(parts, _tap_offsets(size[0]))
    ]
    return materialize(functools.reduce(jnp.add, moved))


def _by_winograd(x: Array, kernel: Array) -> Array:
    """As `_convolve`, for a sequence under three taps."""
    channels, length, batch = x.shape
    inputs = winograd.of_inputs(x, 1, 1, length)
    weights = winograd.mixed(winograd.OF_KERNEL, jnp.unstack(rearranged(kernel, 0, 2, 1)), axis=0)
    products = materialize(weights @ inputs.reshape(winograd.TILE, channels, -1))
    products = products.reshape(winograd.TILE, -1, *inputs.shape[2:])
    return rows(winograd.mixed(winograd.TO_OUTPUTS, jnp.unstack(products), axis=2))[:, : length * batch]


def convolve(x: Array, kernel: Array, bias: Array | None) -> Array:
    is_long = kernel.shape[:-2] == (3,) and x.shape[1] >= _MIN_WINOGRAD_LENGTH
    y = (_by_winograd if is_long and winograd.suits(kernel) and tuned_for_cpu() else _convolve)(x, kernel)
    if bias is not None:
        y += bias[:, None]
    return y.reshape(len(y), *x.shape[1:])


def convolve_waveform(x: Array, kernel: Array, stride: int) -> Array:
    (batch, channels, length), (size, _, features) = x.shape, kernel.shape
    steps = -(-length // stride)
    before = max((steps - 1) * stride + size - length, 0) // 2
    # Neighbouring outputs share one longer patch: a few more products, and a third of the memory.
    offsets = range(0, max(size // 2, 1), stride)
    points, starts = size + offsets[-1], stride * np.arange(0, steps, len(offsets))
    after = max(int(starts[-1]) + points - length - before, 0)
    padded = materialize(jnp.pad(x.reshape(-1, length), [(0, 0), (before, after)]))
    patches = jax.vmap(lambda start: jax.lax.dynamic_slice_in_dim(padded, start, points, axis=1))(starts)
    weights = jnp.stack([jnp.pad(kernel.T, [(0, 0), (0, 0), (at, offsets[-1] - at)]) for at in offsets], 1)
    y = weights.reshape(-1, channels * points) @ patches.reshape(-1, channels * points).T
    y = y.reshape(features, len(offsets), -1, batch).swapaxes(1, 2).reshape(features, -1, batch)
    return y if y.shape[1] == steps else materialize(y)[:, :steps]
