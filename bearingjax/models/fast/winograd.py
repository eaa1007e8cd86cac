"""Winograd's convolution (Lavin and Gray 2016): six products give four outputs of three taps, not twelve."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from bearingjax.models.fast.control import materialize
from bearingjax.models.fast.stock.window import Window, taps

_MIN_CHANNELS = 16  # with fewer, the transforms cost more than the products they save
_POINTS = (0, 1, -1, 0.5, -2)  # and infinity; small ones round little
TILE = len(_POINTS) + 1
OUTPUTS = TILE - 2


def _evaluation(coefficients: int) -> np.ndarray:
    """The matrix from a polynomial's coefficients to its values at Winograd's points."""
    return np.vstack([np.vander(_POINTS, coefficients, increasing=True), np.eye(coefficients)[-1]])


_OF_INPUTS, OF_KERNEL, TO_OUTPUTS = np.linalg.inv(_evaluation(TILE)).T, _evaluation(3), _evaluation(OUTPUTS).T


def suits(kernel: jax.Array) -> bool:
    """By a kernel's channels [..., channels, features] and its type: the transforms magnify rounding."""
    return min(kernel.shape[-2:]) >= _MIN_CHANNELS and kernel.dtype.itemsize >= 4


def of_inputs(x: jax.Array, axis: int, before: int, outputs: int) -> jax.Array:
    """[TILE, ...]: the transformed tiles along an axis that is padded by `before` and gives `outputs`."""
    return mixed(_OF_INPUTS, taps(x, axis, Window(TILE, OUTPUTS, 1, before, -(-outputs // OUTPUTS))), axis=0)


def mixed(matrix: np.ndarray, parts: Sequence[jax.Array], axis: int) -> jax.Array:
    """A small, sparse matrix applied across arrays, with its results stacked along a new axis."""
    rows = [
        functools.reduce(jnp.add, [weight * part for weight, part in zip(row, parts) if weight])
        for row in matrix.round(12).tolist()
    ]
    return materialize(jnp.stack(rows, axis))
