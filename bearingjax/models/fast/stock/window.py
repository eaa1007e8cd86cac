"""A sliding window along one axis, as convolution and pooling use it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from bearingjax.models.fast.control import materialize

Array = jax.Array


class Window(NamedTuple):
    size: int
    stride: int
    dilation: int
    before: int  # points of padding at the start
    positions: int  # one for each output

    @classmethod
    def over(cls, length: int, size: int, stride: int, dilation: int, padding: tuple[int, int]) -> Window:
        span = (size - 1) * dilation + 1
        return cls(size, stride, dilation, padding[0], (length + sum(padding) - span) // stride + 1)

    @property
    def blocks(self) -> int:
        """How many runs of `stride` points the window touches, over all its positions."""
        return self.positions + (self.size - 1) * self.dilation // self.stride


def padded(x: Array, edges: dict[int, tuple[int, int, int]], fill: float = 0.0) -> Array:
    """`x` with points added (before, after, between) along some axes. A negative number crops."""
    config = [edges.get(axis, (0, 0, 0)) for axis in range(x.ndim)]
    return jax.lax.pad(x, jnp.asarray(fill, x.dtype), config)


def in_blocks(x: Array, axis: int, window: Window, fill: float = 0.0) -> Array:
    """Pads an axis for the window, and splits it into [blocks, stride]. A tap is then a plain slice."""
    after = window.blocks * window.stride - x.shape[axis] - window.before
    x = padded(x, {axis: (window.before, after, 0)}, fill)
    return x.reshape(*x.shape[:axis], window.blocks, window.stride, *x.shape[axis + 1 :])


def taps(x: Array, axis: int, window: Window) -> list[Array]:
    """For each tap of the window, the points of `x` that it meets at every position."""
    # The gradient of `unstack` is a plain copy, where that of a strided slice is a slow padding.
    phases = jnp.unstack(materialize(in_blocks(x, axis, window)), axis=axis + 1)
    places = (divmod(tap * window.dilation, window.stride) for tap in range(window.size))
    return [jax.lax.slice_in_dim(phases[phase], at, at + window.positions, axis=axis) for at, phase in places]
