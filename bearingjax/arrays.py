"""For array code that is written once: NumPy runs it with nothing to compile, and JAX traces it for export.

Nothing here imports JAX before it meets one of JAX's arrays.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from bearingjax import fourier

type Array = Any  # NumPy's or JAX's


def namespace(array: Array) -> Any:
    """`numpy` or `jax.numpy`."""
    return array.__array_namespace__()


def as_float32(*values: Any) -> list[Array]:
    """NumPy's arrays, or JAX's if it is tracing any of the values."""
    jax = sys.modules.get("jax")
    xp = jax.numpy if jax and any(isinstance(one, jax.core.Tracer) for one in values) else np
    return [xp.asarray(one, np.float32) for one in values]


def fft_for(array: Array) -> Any:
    """The module of Fourier transforms."""
    return fourier if namespace(array) is np else namespace(array).fft


def map_rows(function: Callable[..., Array], *arrays: Array) -> Array:
    """The stacked results of `function` on the first rows of the arrays, then on the second, and so on."""
    if namespace(arrays[0]) is np:
        return np.stack(list(map(function, *arrays)))
    import jax

    return jax.lax.map(lambda rows: function(*rows), arrays)


def segment_summer(segments: Array, count: int) -> Callable[[Array], Array]:
    """A function from values to the sum in each of `count` segments, which rise from 0 in steps of 0 or 1."""
    if (xp := namespace(segments)) is not np:
        return lambda values: xp.zeros(count, values.dtype).at[segments].add(values, indices_are_sorted=True)
    starts = segments.searchsorted(np.arange(segments[-1] + 1, dtype=segments.dtype))
    return lambda values: np.append(
        np.add.reduceat(values, starts), np.zeros(count - len(starts), values.dtype)
    )


def softmax(values: Array, axis: int = -1) -> Array:
    odds = namespace(values).exp(values - values.max(axis, keepdims=True))
    return odds / odds.sum(axis, keepdims=True)


def power(values: Array) -> Array:
    """The squared modulus of complex values."""
    return values.real**2 + values.imag**2


def median(values: np.ndarray) -> np.ndarray:
    """Of finite values along the last axis, in NumPy. A sort is several times quicker than `np.median`."""
    ordered, count = np.sort(values), values.shape[-1]
    return (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2
