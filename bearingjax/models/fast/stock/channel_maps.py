"""Biases, batch norm and ReLU, which map each channel by itself, in fewer passes over the activations.

A chain of shifts and scalings becomes one gain and one shift, whose gradients are two sums. Where max pooling
follows, with or without a ReLU, it goes first, so that only its winners are mapped.
"""

import collections
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Jaxpr, JaxprEqn, Var

from bearingjax.models.fast.stock import pool

_AFFINE, _RELU, _POOL = ("add", "sub", "mul"), "relu", "reduce_window_max"
_PRIMITIVES = (*_AFFINE, _POOL, "custom_jvp_call")


def chains(jaxpr: Jaxpr, is_eligible: Callable[[JaxprEqn], bool]) -> list[list[JaxprEqn]]:
    """Its equations in order: those that `folded` can join together, and every other one alone."""
    read = [*jaxpr.outvars, *(operand for equation in jaxpr.eqns for operand in equation.invars)]
    readers = collections.Counter(operand for operand in read if isinstance(operand, Var))
    steps = [one for one in jaxpr.eqns if one.primitive.name in _PRIMITIVES and is_eligible(one)]
    kinds: dict[Any, str | None] = {step.outvars[0]: _kind(step) for step in steps}
    found: dict[Any, list[JaxprEqn]] = {}  # each chain under its result

    for index, equation in enumerate(jaxpr.eqns):
        if not (equation.outvars and (kind := kinds.get(equation.outvars[0]))):
            found[index] = [equation]
            continue
        x = equation.invars[0]
        # What is read elsewhere too must be computed anyway, so a chain starts after it.
        before = kinds.get(x) if isinstance(x, Var) and readers[x] == 1 else None
        goes_on = before in _AFFINE or (before, kind) == (_RELU, _POOL)
        found[equation.outvars[0]] = [*(found.pop(x) if goes_on else ()), equation]
    return list(found.values())


def folded(chain: Sequence[JaxprEqn]) -> JaxprEqn:
    operands = [chain[0].invars[0], *(operand for step in chain for operand in step.invars[1:])]
    pooling = tuple(chain[-1].params.items()) if _kind(chain[-1]) == _POOL else ()
    call = _traced(tuple(map(_kind, chain)), pooling, *(operand.aval for operand in operands))
    return chain[-1].replace(primitive=call.primitive, params=call.params, invars=operands)


def _kind(equation: JaxprEqn) -> str | None:
    """What it does to each channel of float32 [batch, *space, channels], if a chain can hold it."""
    name = equation.primitive.name
    types: list[Any] = [operand.aval for operand in equation.invars]
    x, *others = types
    if x.dtype != jnp.float32 or x.ndim < 3:
        return None
    if name in _AFFINE:
        return name if x.shape != others[0].shape == (*[1] * (x.ndim - 1), x.shape[-1]) else None
    if name == _POOL:
        return name if pool.rule(x, **equation.params) else None
    return _RELU if str(equation.params["call_jaxpr"]) == _relu_program(x) else None


@functools.lru_cache(maxsize=256)
def _relu_program(x: Any) -> str:
    return str(jax.make_jaxpr(jax.nn.relu)(x).eqns[0].params["call_jaxpr"])


@functools.lru_cache(maxsize=1024)
def _traced(kinds: tuple[str, ...], pooling: tuple[tuple[str, Any], ...], *operands: Any) -> JaxprEqn:
    def map_channels(x: jax.Array, *per_channel: jax.Array) -> jax.Array:
        gain, shift = jnp.ones((), x.dtype), jnp.zeros((), x.dtype)
        for kind, values in zip(kinds, per_channel):
            if kind == "mul":
                gain, shift = gain * values, shift * values
            else:
                shift += values if kind == "add" else -values
        if pooling and (max_pool := pool.rule(x, **dict(pooling))):
            sign = jnp.where(gain < 0, -1, 1).astype(x.dtype)  # Under a negative gain, the least value wins.
            x, gain = max_pool(sign * x), sign * gain
        x = x * gain + shift
        return jax.nn.relu(x) if _RELU in kinds else x

    return jax.make_jaxpr(jax.jit(map_channels))(*operands).eqns[0]
