"""Stock Flax on the fast path: a model is traced, and its slow primitives are replaced in the trace.

`nn.intercept_methods` would reach only modules, and pooling is a function.
"""

import functools
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.extend.core import Jaxpr, JaxprEqn, jaxpr_as_fun

from bearingjax.models.fast.control import tuned_for_cpu
from bearingjax.models.fast.stock import channel_maps, conv, dense, pool

# A rule takes a primitive's operand types and parameters. It gives a function of the operands, or else None.
_RULES: dict[str, Callable[..., Callable[..., jax.Array] | None]] = {
    "conv_general_dilated": conv.rule,
    "dot_general": dense.rule,
    "reduce_window_max": pool.rule,
}
# Primitives whose inner programs are rewritten too. What has a gradient of its own is left as written.
_NESTING = {"jit", "scan", "checkpoint", "remat2"}
_MOST_STEP_VALUES = 2**16


def fast_apply(model: nn.Module, variables: Any, *args: Any, **kwargs: Any) -> Any:
    """`model.apply(variables, *args, **kwargs)`, arranged for a CPU. Call it inside `jax.jit`.

    Every layer keeps its parameters, and results and gradients agree to rounding.

    On an accelerator, and inside `plain_layers()`, it is `model.apply` itself.
    """
    if not tuned_for_cpu():
        return model.apply(variables, *args, **kwargs)
    traced, results = jax.make_jaxpr(lambda: model.apply(variables, *args, **kwargs), return_shape=True)()
    leaves = jax.core.eval_jaxpr(_rewritten(traced.jaxpr), traced.consts)
    return jax.tree.unflatten(jax.tree.structure(results), leaves)


def _rewritten(jaxpr: Jaxpr) -> Jaxpr:
    chains = channel_maps.chains(jaxpr, _is_ordinary)
    return jaxpr.replace(
        eqns=[channel_maps.folded(chain) if len(chain) > 1 else _replacement(*chain) for chain in chains]
    )


def _replacement(equation: JaxprEqn) -> JaxprEqn:
    name = equation.primitive.name
    if name in _NESTING:
        inner = _rewritten(equation.params["jaxpr"])
        if name == "scan" and _is_recurrent_step(inner):
            inner = _keeping_only_products(inner)
        return equation.replace(params=equation.params | {"jaxpr": inner})
    if name in _RULES and _is_ordinary(equation):
        operands = [variable.aval for variable in equation.invars]
        if call := _faster_call(name, *operands, **equation.params):
            return equation.replace(primitive=call.primitive, params=call.params)
    return equation


def _is_recurrent_step(body: Jaxpr) -> bool:
    """Whether the body of a loop is small enough to stay in the cache, and can safely run twice."""
    sizes = [getattr(result, "size", None) for result in body.out_avals]
    return not body.effects and all(isinstance(size, int) and size <= _MOST_STEP_VALUES for size in sizes)


def _keeping_only_products(body: Jaxpr) -> Jaxpr:
    """Its gradient computes the gates again, which is quicker than stacking each one at every step."""
    policy = jax.checkpoint_policies.dots_saveable
    step = jax.checkpoint(jaxpr_as_fun(body), policy=policy, prevent_cse=False)
    return jax.make_jaxpr(step)(*body.in_avals)


@functools.lru_cache(maxsize=1024)  # so that equal layers are traced, differentiated and compiled once
def _faster_call(primitive: str, *operands: Any, **params: Any) -> JaxprEqn | None:
    faster = _RULES[primitive](*operands, **params)
    return jax.make_jaxpr(jax.jit(faster))(*operands).eqns[0] if faster else None


def _is_ordinary(equation: JaxprEqn) -> bool:
    """Whether operands and result have one real floating type, fixed sizes above zero and no shards."""
    arrays: list[Any] = [variable.aval for variable in (*equation.invars, *equation.outvars)]
    return (
        len({array.dtype for array in arrays}) == 1
        and jnp.issubdtype(arrays[0].dtype, jnp.floating)
        and all(isinstance(size, int) and size > 0 for array in arrays for size in array.shape)
        and not any(axis for array in arrays for axis in array.sharding.spec)
    )
