"""A bidirectional LSTM with its own gradient, which saves one array a step and finds the weights' in bulk."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from bearingjax.models.layers import materialize
from bearingjax.runtime import on_cpu

Array = jax.Array


def _activate(gates: Array) -> Array:
    """The input, forget, candidate and output gates in one pass, as sigmoid(x) = (1 + tanh(x / 2)) / 2."""
    scale = jnp.repeat(jnp.array([0.5, 0.5, 1, 0.5], gates.dtype), gates.shape[-1] // 4)[None]
    return scale * jnp.tanh(scale * gates) + (1 - scale)


def _forward(x: Array, kernel: Array, bias: Array) -> tuple[Array, tuple[Array, ...]]:
    def step(carry: Any, inputs: Array) -> tuple[Any, tuple[Array, ...]]:
        hidden, cell, total = carry
        joined = jnp.concatenate([inputs, hidden], axis=-1)
        gates = materialize(_activate(joined @ kernel + bias[None]))
        input_gate, forget_gate, candidate, output_gate = jnp.split(gates, 4, axis=-1)
        new_cell = forget_gate * cell + input_gate * candidate
        hidden = output_gate * jnp.tanh(new_cell)
        return (hidden, new_cell, total + hidden), (joined, cell, gates)

    zeros = jnp.zeros_like(x, shape=(x.shape[1], len(bias) // 4))
    (_, _, total), history = jax.lax.scan(step, (zeros, zeros, zeros), x, unroll=not on_cpu())
    return total / len(x), (kernel, *history)


def _backward(saved: tuple[Array, ...], grad: Array) -> tuple[Array, ...]:
    kernel, joined, cells, gates = saved
    share, transposed = grad / len(cells), materialize(kernel.T)

    def step(carry: Any, at: Any) -> tuple[Any, Any]:
        (d_hidden, d_cell), (cell, gates) = carry, materialize(at)
        input_gate, forget_gate, candidate, output_gate = jnp.split(gates, 4, axis=-1)
        squashed = jnp.tanh(forget_gate * cell + input_gate * candidate)
        d_hidden += share
        d_cell += d_hidden * output_gate * (1 - squashed**2)
        d_gates = jnp.concatenate(
            [
                d_cell * candidate * input_gate * (1 - input_gate),
                d_cell * cell * forget_gate * (1 - forget_gate),
                d_cell * input_gate * (1 - candidate**2),
                d_hidden * squashed * output_gate * (1 - output_gate),
            ],
            axis=-1,
        )
        d_inputs, d_hidden = jnp.split(d_gates @ transposed, [len(kernel) - grad.shape[1]], axis=-1)
        return (d_hidden, d_cell * forget_gate), (d_inputs, d_gates)

    zeros = jnp.zeros_like(grad)
    _, (d_x, d_gates) = jax.lax.scan(step, (zeros, zeros), (cells, gates), reverse=True, unroll=not on_cpu())
    return d_x, jnp.einsum("tbi,tbg->ig", joined, d_gates), d_gates.sum(axis=(0, 1))


@jax.custom_vjp
def _mean_hidden(x: Array, kernel: Array, bias: Array) -> Array:
    """The time mean of an LSTM's states over x [time, batch, channels]."""
    return _forward(x, kernel, bias)[0]


_mean_hidden.defvjp(_forward, _backward)


class MeanBiLstm(nn.Module):
    """[channels, time, batch] to [batch, 2 * hidden]: both directions' states, averaged over time."""

    hidden: int

    @nn.compact
    def __call__(self, x: Array) -> Array:
        init = nn.initializers.lecun_normal(batch_axis=0)
        weights = [
            self.param("kernel", init, (2, len(x) + self.hidden, 4 * self.hidden)).astype(x.dtype),
            self.param("bias", nn.initializers.zeros, (2, 4 * self.hidden)).astype(x.dtype),
        ]
        x = materialize(x.transpose(1, 2, 0))
        directions = [x, x[::-1]]
        if on_cpu():
            means = [_mean_hidden(x, *(w[side] for w in weights)) for side, x in enumerate(directions)]
        else:  # One loop for both directions halves the kernel launches.
            means = list(jax.vmap(_mean_hidden)(jnp.stack(directions), *weights))
        return jnp.concatenate(means, axis=-1)
