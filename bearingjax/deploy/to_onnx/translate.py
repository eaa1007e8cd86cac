"""Walk a jaxpr: compute what is known beforehand, and hand the rest to the rules."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np
import onnx
from jax.extend.core import Literal
from onnx import helper

from bearingjax import __version__
from bearingjax.deploy.to_onnx import complex_numbers, indexing, operators
from bearingjax.deploy.to_onnx.complex_numbers import Complex
from bearingjax.deploy.to_onnx.graph import Graph, Tensor, describe

Equation = Any  # of a jaxpr. JAX's own types leave out the shapes of its variables.
OPSET = 18
# Primitives that only wrap a jaxpr, and the parameter that holds it.
_CALLS = {"jit": "jaxpr", "custom_jvp_call": "call_jaxpr", "custom_vjp_call": "call_jaxpr"}
_SCATTERS = {"scatter": "none", "scatter-add": "add", "scatter-min": "min", "scatter-max": "max"}


def batched_model(
    function: Callable[..., Sequence[jax.Array]],
    inputs: Mapping[str, jax.ShapeDtypeStruct],
    outputs: Sequence[str],
) -> onnx.ModelProto:
    """A model that applies `function` to each row of a batch of any size.

    `inputs` describe one row of each argument, and `outputs` name the results. An operation that has no
    rule raises NotImplementedError.
    """
    graph = Graph()
    body = Graph(graph)
    rows = [body.tensor(like) for like in inputs.values()]
    results = _call(body, function, *rows)
    graph.add_node("Scan", list(inputs), outputs, body=body.as_body(rows, results), num_scan_inputs=len(rows))
    whole = helper.make_graph(
        graph.nodes,
        "bearingjax",
        [describe(name, like, "batch") for name, like in inputs.items()],
        [describe(name, like, "batch") for name, like in zip(outputs, results)],
        list(graph.constants.values()),
    )
    return helper.make_model_gen_version(
        whole,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="bearingjax",
        producer_version=__version__,
    )


def _call(graph: Graph, function: Callable[..., Any], *arguments: Any) -> Any:
    """Add a JAX function of tensors, arrays and complex pairs to the graph, and return its results."""
    shapes = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), arguments)
    traced, results = jax.make_jaxpr(function, return_shape=True)(*shapes)
    return jax.tree.unflatten(jax.tree.structure(results), _walk(graph, traced, jax.tree.leaves(arguments)))


def _walk(graph: Graph, traced: Any, arguments: Sequence[Any]) -> list[Any]:
    jaxpr = traced.jaxpr
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*map(_known, traced.consts), *arguments]))

    def read(atom: Any) -> Any:
        dtype = atom.aval.dtype
        return np.asarray(atom.val, dtype) if isinstance(atom, Literal) else values[atom]

    for equation in jaxpr.eqns:
        values.update(zip(equation.outvars, _apply(graph, equation, list(map(read, equation.invars)))))
    return list(map(read, jaxpr.outvars))


def _apply(graph: Graph, equation: Equation, operands: list[Any]) -> list[Any]:
    name, options = equation.primitive.name, equation.params
    results = [variable.aval for variable in equation.outvars]
    if name in _CALLS:
        return _walk(graph, options[_CALLS[name]], operands)
    if not any(isinstance(leaf, Tensor) for leaf in jax.tree.leaves(operands)):
        known = [x.real + 1j * x.imag if isinstance(x, Complex) else x for x in operands]
        return list(map(_known, jax.tree.leaves(equation.primitive.bind(*known, **options))))
    if name == "scan":
        return _scan(graph, equation, operands)
    if any(variable.aval.dtype.kind == "c" for variable in [*equation.invars, *equation.outvars]):
        return [_on_complex(graph, equation, operands)]
    if name == "dynamic_slice":
        return [_call(graph, functools.partial(indexing.dynamic_slice, **options), *operands)]
    if name == "gather":
        names = [_gather(graph, *operands, **options)]
    elif name in _SCATTERS:
        names = [_scatter(graph, _SCATTERS[name], *operands, **options)]
    elif name in operators.RULES:
        names = jax.tree.leaves(operators.RULES[name](graph, *operands, **options))
    else:
        raise NotImplementedError(f"JAX's operation {name}")
    return [Tensor(own, like.shape, like.dtype) for own, like in zip(names, results, strict=True)]


def _known(value: Any) -> Any:
    """As NumPy, which cannot hold the random key that some layers make and never use."""
    return value if jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key) else np.asarray(value)


def _in_parts(value: Any) -> Any:
    is_complex = isinstance(value, np.ndarray) and value.dtype.kind == "c"
    return Complex(value.real, value.imag) if is_complex else value


def _on_complex(graph: Graph, equation: Equation, operands: list[Any]) -> Any:
    name = equation.primitive.name
    operands = list(map(_in_parts, operands))
    if name in complex_numbers.RULES:
        return _call(graph, functools.partial(complex_numbers.RULES[name], **equation.params), *operands)
    if name not in complex_numbers.LINEAR:
        raise NotImplementedError(f"JAX's operation {name} on complex numbers")
    bound = functools.partial(equation.primitive.bind, **equation.params)
    parts = ([x[part] if isinstance(x, Complex) else x for x in operands] for part in range(2))
    return Complex(*(_call(graph, bound, *own) for own in parts))


def _scan(graph: Graph, equation: Equation, operands: list[Any]) -> list[Any]:
    # Operands are constants, the carry, then the scanned arrays. JAX's own count of them is private,
    # but an array that is scanned or stacked has one more axis outside the body.
    jaxpr = equation.params["jaxpr"]
    scanned, stacked = (
        sum(outer.aval.ndim > inner.ndim for outer, inner in zip(variables, avals))
        for variables, avals in [(equation.invars, jaxpr.in_avals), (equation.outvars, jaxpr.out_avals)]
    )
    if not scanned:
        raise NotImplementedError("a loop over no array")
    carried = len(equation.outvars) - stacked
    constants = len(operands) - scanned - carried
    body = Graph(graph)
    inputs = [_placeholder(body, like) for like in jaxpr.in_avals[constants:]]
    results = list(map(_in_parts, _walk(body, jaxpr, [*operands[:constants], *inputs])))
    outputs = [_placeholder(graph, variable.aval) for variable in equation.outvars]
    leaves, backwards = jax.tree.leaves, int(equation.params["reverse"])
    graph.add_node(
        "Scan",
        leaves(list(map(_in_parts, operands[constants:]))),
        [tensor.name for tensor in leaves(outputs)],
        body=body.as_body(leaves(inputs), leaves(results)),
        num_scan_inputs=len(leaves(inputs[carried:])),
        scan_input_directions=[backwards for _ in leaves(inputs[carried:])],
        scan_output_directions=[backwards for _ in leaves(outputs[carried:])] or None,
    )
    return outputs


def _placeholder(graph: Graph, like: Any) -> Tensor | Complex:
    if like.dtype.kind != "c":
        return graph.tensor(like)
    return Complex(*(graph.tensor(jax.ShapeDtypeStruct(like.shape, np.float32)) for _ in range(2)))


def _flat(graph: Graph, x: Any, past_the_end: Any) -> str:
    return graph.op("Concat", graph.op("Reshape", x, [-1]), np.array([past_the_end], x.dtype), axis=0)


def _gather(graph: Graph, x: Any, indices: Any, fill_value: Any, **options: Any) -> str:
    positions = _call(
        graph, functools.partial(indexing.gathered_positions, shape=x.shape, **options), indices
    )
    return graph.op("Gather", _flat(graph, x, fill_value or 0), positions)


def _scatter(graph: Graph, reduction: str, x: Any, indices: Any, updates: Any, **options: Any) -> str:
    find = functools.partial(indexing.scattered_positions, shape=x.shape, updates=updates.shape, **options)
    flat = [graph.op("Reshape", each, [-1]) for each in (_call(graph, find, indices), updates)]
    updated = graph.op("ScatterElements", _flat(graph, x, 0), *flat, reduction=reduction)
    return graph.op("Reshape", graph.op("Slice", updated, [0], [-1]), list(x.shape))
