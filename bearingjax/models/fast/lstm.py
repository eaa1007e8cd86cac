"""A bidirectional LSTM with its own gradient, which keeps little for the way back.

A long sequence on a CPU runs in a compiled loop, which finishes each step while it is in the cache. A short
one, or any on an accelerator, is written out step by step, and leaves what it can to a few large products.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp

from bearingjax.models.fast.control import materialize, rearranged, tuned_for_cpu

Array = jax.Array
_MOST_WRITTEN_OUT = 8  # steps on a CPU; more would take longer to compile than they save


def _activate(gates: Array) -> Array:
    """The input, forget, candidate and output gates in one pass, as sigmoid(x) = (1 + tanh(x / 2)) / 2."""
    scale = jnp.repeat(jnp.array([0.5, 0.5, 1, 0.5], gates.dtype), gates.shape[1] // 4)[None]
    return scale * jnp.tanh(scale * gates) + (1 - scale)


def _cell(joined: Array, cell: Array, kernel: Array, bias: Array) -> tuple[Array, Array, Array]:
    """The new hidden state, the new cell and the gates, from a step's inputs joined to the hidden state."""
    gates = materialize(_activate(joined @ kernel + bias[None]))
    input_gate, forget_gate, candidate, output_gate = jnp.hsplit(gates, 4)
    cell = forget_gate * cell + input_gate * candidate
    return output_gate * jnp.tanh(cell), cell, gates


def _cell_backward(cell: Array, gates: Array, d_hidden: Array, d_cell: Array) -> tuple[Array, Array]:
    """The gradients of the gates before their activation, and of the `cell` that went in."""
    input_gate, forget_gate, candidate, output_gate = jnp.hsplit(gates, 4)
    squashed = jnp.tanh(forget_gate * cell + input_gate * candidate)
    d_cell = materialize(d_cell + d_hidden * output_gate * (1 - squashed**2))
    d_gates = [
        d_cell * candidate * input_gate * (1 - input_gate),
        d_cell * cell * forget_gate * (1 - forget_gate),
        d_cell * input_gate * (1 - candidate**2),
        d_hidden * squashed * output_gate * (1 - output_gate),
    ]
    return materialize(jnp.hstack(d_gates)), d_cell * forget_gate


def _of_weights(inputs: Array, hidden: Array, d_gates: Array) -> tuple[Array, Array]:
    """The gradients of the kernel and the bias."""
    return rearranged(jnp.hstack([inputs, hidden]), 1, 0) @ d_gates, d_gates.sum(axis=0)


def _looped(reverse: bool, x: Array, kernel: Array, bias: Array) -> tuple[Array, Any]:
    def step(carry: Any, inputs: Array) -> tuple[Any, tuple[Array, ...]]:
        hidden, cell, mean = carry
        new_hidden, new_cell, gates = _cell(jnp.hstack([inputs, hidden]), cell, kernel, bias)
        # Divide here, not once after the loop: JAX 0.10 runs a bare in-place add unvectorised.
        return (new_hidden, new_cell, mean + new_hidden / len(x)), (hidden, cell, gates)

    zeros = jnp.zeros_like(x, shape=(x.shape[1], len(bias) // 4))
    (*_, mean), history = jax.lax.scan(step, (zeros, zeros, zeros), x, reverse=reverse)
    return mean, (kernel, x, *history)


def _looped_backward(reverse: bool, saved: Any, grad: Array) -> tuple[Array, ...]:
    kernel, x, *_ = saved

    def step(carry: Any, at: Any) -> tuple[Any, Array]:
        (d_hidden, d_cell, d_weights), (inputs, hidden, cell, gates) = carry, at
        d_gates, d_cell = _cell_backward(*materialize((cell, gates)), d_hidden + grad, d_cell)
        d_inputs, d_hidden = jnp.split(jnp.inner(d_gates, kernel), [x.shape[2]], axis=1)
        # As on the way forward, the division keeps this sum vectorised.
        d_weights = [
            mean + new / len(x) for mean, new in zip(d_weights, _of_weights(inputs, hidden, d_gates))
        ]
        return (d_hidden, d_cell, d_weights), d_inputs / len(x)

    start = jnp.zeros_like(grad), jnp.zeros_like(grad), [jnp.zeros_like(kernel), jnp.zeros_like(kernel[0])]
    (*_, d_weights), d_x = jax.lax.scan(step, start, saved[1:], reverse=not reverse)
    return d_x, *d_weights


def _written_out(reverse: bool, x: Array, kernel: Array, bias: Array) -> tuple[Array, Any]:
    hidden = cell = total = jnp.zeros_like(x, shape=(x.shape[1], len(bias) // 4))
    history: dict[int, tuple[Array, ...]] = {}
    for time in sorted(range(len(x)), reverse=reverse):
        joined = jnp.hstack([x[time], hidden]) if history else x[time]  # The first state is all zero.
        *state, gates = _cell(joined, cell, kernel[: joined.shape[1]], bias)
        history[time] = hidden, cell, gates
        hidden, cell = map(materialize, state)
        total += hidden
    return total / len(x), (kernel, x, history)


def _written_out_backward(reverse: bool, saved: Any, grad: Array) -> tuple[Array, ...]:
    kernel, x, history = saved
    of_inputs, of_hidden = jnp.split(kernel, [x.shape[2]])
    to_hidden, grad = rearranged(of_hidden, 1, 0), materialize(grad / len(x))
    d_hidden, d_cell, by_time = grad, jnp.zeros_like(grad), {}
    for time in sorted(history, reverse=not reverse):
        _, cell, gates = history[time]
        by_time[time], d_cell = _cell_backward(cell, gates, d_hidden, d_cell)
        d_hidden = by_time[time] @ to_hidden + grad
    hiddens = jnp.concatenate([history[time][0] for time in range(len(x))])
    d_gates = materialize(jnp.concatenate([by_time[time] for time in range(len(x))]))
    d_weights = _of_weights(x.reshape(len(d_gates), -1), hiddens, d_gates)
    return jnp.inner(d_gates, of_inputs).reshape(x.shape), *d_weights


def _mean_hidden(forward: Any, backward: Any, reverse: bool) -> Any:
    """A function of x [time, batch, channels], a kernel and a bias: the time mean of the LSTM's states."""
    function = jax.custom_vjp(lambda *given: forward(reverse, *given)[0])
    function.defvjp(functools.partial(forward, reverse), functools.partial(backward, reverse))
    return function


def mean_bilstm(x: Array, kernel: Array, bias: Array) -> Array:
    x = rearranged(x, 1, 2, 0)
    if not tuned_for_cpu():  # Both directions at once halve the kernel launches.
        both = jax.vmap(_mean_hidden(_written_out, _written_out_backward, False))
        return jnp.hstack(list(both(jnp.stack([x, x[::-1]]), kernel, bias)))
    passes = (
        (_looped, _looped_backward) if len(x) > _MOST_WRITTEN_OUT else (_written_out, _written_out_backward)
    )
    directions = zip((False, True), jnp.unstack(kernel), jnp.unstack(bias))
    return jnp.hstack([_mean_hidden(*passes, reverse)(x, *weights) for reverse, *weights in directions])
