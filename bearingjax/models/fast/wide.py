"""A few rows times a very wide matrix, as in the dense generator's last layer."""

import jax

from bearingjax.models.fast.control import materialize, rearranged

Array = jax.Array


@jax.custom_vjp
def wide_product(x: Array, weights: Array) -> Array:
    return x @ weights


def _backward(saved: tuple[Array, Array], grad: Array) -> tuple[Array, Array]:
    # A CPU's kernel copies its right factor before it multiplies, so the weights stay on the left.
    x, weights = saved
    return materialize(weights @ rearranged(grad, 1, 0)).T, x.T @ grad


wide_product.defvjp(lambda x, weights: (x @ weights, (x, weights)), _backward)
