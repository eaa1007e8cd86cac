"""Each JAX primitive on real numbers, as ONNX operators.

A rule takes the graph, the primitive's operands and its parameters, and returns the name of each result.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bearingjax.deploy.to_onnx.graph import Graph, element_type

Rule = Callable[..., str | list[str]]
Axes = Sequence[int]
_NAMED_ALIKE = (
    *("abs", "add", "ceil", "cos", "div", "erf", "exp", "floor", "log", "max"),
    *("min", "mul", "neg", "pow", "sign", "sin", "sqrt", "sub", "tanh"),
)


def _same(operator: str, *then: str) -> Rule:
    def rule(graph: Graph, *operands: Any, **_: Any) -> str:
        result = graph.op(operator, *operands)
        for other in then:
            result = graph.op(other, result)
        return result

    return rule


def _on_booleans(operator: str) -> Rule:
    def rule(graph: Graph, *operands: Any) -> str:
        if operands[0].dtype != bool:
            raise NotImplementedError("bitwise arithmetic")
        return graph.op(operator, *operands)

    return rule


def _reduction(operator: str) -> Rule:
    def rule(graph: Graph, x: Any, axes: Axes, **_: Any) -> str:
        numbers = _convert(graph, x, np.int32) if x.dtype == bool else x
        result = graph.op(operator, numbers, list(axes), keepdims=0, noop_with_empty_axes=1)
        return _convert(graph, result, bool) if x.dtype == bool else result

    return rule


def _arg(operator: str) -> Rule:
    def rule(graph: Graph, x: Any, axes: Axes, index_dtype: Any) -> str:
        return _convert(graph, graph.op(operator, x, axis=axes[0], keepdims=0), index_dtype)

    return rule


def _convert(graph: Graph, x: Any, new_dtype: Any, **_: Any) -> str:
    return graph.op("Cast", x, to=element_type(new_dtype))


def _transpose(graph: Graph, x: Any, permutation: Axes) -> str:
    return graph.op("Transpose", x, perm=[int(axis) for axis in permutation])


def _reshape(graph: Graph, x: Any, new_sizes: Axes, dimensions: Axes | None = None, **_: Any) -> str:
    ordered = x if dimensions is None else _transpose(graph, x, dimensions)
    return graph.op("Reshape", ordered, list(new_sizes), allowzero=1)


def _broadcast(graph: Graph, x: Any, shape: Axes, broadcast_dimensions: Axes, **_: Any) -> str:
    sizes = dict(zip(broadcast_dimensions, x.shape))
    spread = [sizes.get(axis, 1) for axis in range(len(shape))]
    reshaped = _reshape(graph, x, spread)
    return reshaped if spread == list(shape) else graph.op("Expand", reshaped, list(shape))


def _slice(graph: Graph, x: Any, start_indices: Axes, limit_indices: Axes, strides: Axes | None) -> str:
    axes = list(range(len(x.shape)))
    return graph.op(
        "Slice", x, list(start_indices), list(limit_indices), axes, list(strides or [1] * len(axes))
    )


def _split(graph: Graph, x: Any, sizes: Axes, axis: int) -> list[str]:
    ends = np.cumsum(sizes).tolist()
    return [graph.op("Slice", x, [end - size], [end], [axis]) for size, end in zip(sizes, ends)]


def _stack(graph: Graph, *parts: Any, axis: int) -> str:
    return graph.op("Concat", *(graph.op("Unsqueeze", part, [axis]) for part in parts), axis=axis)


def _unstack(graph: Graph, x: Any, axis: int) -> list[str]:
    return [graph.op("Squeeze", part, [axis]) for part in _split(graph, x, (1,) * x.shape[axis], axis)]


def _reverse(graph: Graph, x: Any, dimensions: Axes) -> str:
    starts, ends, steps = ([value] * len(dimensions) for value in (-1, np.iinfo(np.int64).min, -1))
    return graph.op("Slice", x, starts, ends, list(dimensions), steps)


def _pad(graph: Graph, x: Any, value: Any, padding_config: Sequence[Axes]) -> str:
    before, after, between = zip(*padding_config)
    if any(between):
        raise NotImplementedError("padding between elements")
    return graph.op("Pad", x, [*before, *after], value)


def _select(graph: Graph, which: Any, *cases: Any) -> str:
    if which.dtype != bool:
        raise NotImplementedError("a choice among more than two values")
    if cases[0].dtype == bool:  # onnxruntime has no Where for booleans.
        numbers = [_convert(graph, case, np.int32) for case in cases]
        return _convert(graph, graph.op("Where", which, numbers[1], numbers[0]), bool)
    return graph.op("Where", which, cases[1], cases[0])


def _dot(graph: Graph, left: Any, right: Any, dimension_numbers: Any, **_: Any) -> str:
    (left_summed, right_summed), (left_batch, right_batch) = dimension_numbers
    left_free = [axis for axis in range(len(left.shape)) if axis not in (*left_batch, *left_summed)]
    right_free = [axis for axis in range(len(right.shape)) if axis not in (*right_batch, *right_summed)]

    def matrices(x: Any, *groups: Axes) -> str:
        sizes = [int(np.prod([x.shape[axis] for axis in group])) for group in groups]
        return _reshape(graph, x, sizes, [axis for group in groups for axis in group] or None)

    product = graph.op(
        "MatMul",
        matrices(left, left_batch, left_free, left_summed),
        matrices(right, right_batch, right_summed, right_free),
    )
    shape = [left.shape[axis] for axis in (*left_batch, *left_free)] + [right.shape[a] for a in right_free]
    return _reshape(graph, product, shape)


def _convolve(graph: Graph, x: Any, kernel: Any, dimension_numbers: Any, **options: Any) -> str:
    if max(*options["lhs_dilation"], options["batch_group_count"]) > 1:
        raise NotImplementedError("a transposed convolution")
    x_axes, kernel_axes, result_axes = dimension_numbers  # each in ONNX's order: batch, channel, space
    result = graph.op(
        "Conv",
        _transpose(graph, x, x_axes),
        _transpose(graph, kernel, kernel_axes),
        strides=options["window_strides"],
        dilations=options["rhs_dilation"],
        pads=np.transpose(options["padding"]).ravel().tolist(),
        group=options["feature_group_count"],
    )
    return _transpose(graph, result, np.argsort(result_axes).tolist())


def _pooling(operator: str, **attributes: int) -> Rule:
    def rule(graph: Graph, x: Any, window_dimensions: Axes, window_strides: Axes, **options: Any) -> str:
        if max(*options["base_dilation"], *options["window_dilation"]) > 1:
            raise NotImplementedError("dilated pooling")
        window, strides, padding = map(np.array, (window_dimensions, window_strides, options["padding"]))
        # ONNX pools the axes after a batch and a channel, so all that are not pooled become the batch.
        pooled = (window > 1) | (strides > 1) | padding.any(axis=1)
        order = np.argsort(pooled, kind="stable")
        result = graph.op(
            operator,
            _reshape(graph, x, [-1, 1, *np.array(x.shape)[pooled]], order.tolist()),
            kernel_shape=window[pooled].tolist(),
            strides=strides[pooled].tolist(),
            pads=padding[pooled].T.ravel().tolist(),
            **attributes,
        )
        if operator == "AveragePool":
            result = graph.op("Mul", result, np.array(window.prod(), x.dtype))
        shape = (x.shape + padding.sum(axis=1) - window) // strides + 1
        return _transpose(graph, _reshape(graph, result, shape[order].tolist()), np.argsort(order).tolist())

    return rule


def _round(graph: Graph, x: Any, rounding_method: Any) -> str:
    if rounding_method.name != "TO_NEAREST_EVEN":
        raise NotImplementedError("rounding away from zero")
    return graph.op("Round", x)


def _one(x: Any) -> np.ndarray:
    return np.ones((), x.dtype)


RULES: dict[str, Rule] = {
    **{name: _same(name.capitalize()) for name in _NAMED_ALIKE},
    **{name: _on_booleans(name.capitalize()) for name in ("and", "or", "not")},
    **dict.fromkeys(["copy", "stop_gradient"], _same("Identity")),
    "argmax": _arg("ArgMax"),
    "argmin": _arg("ArgMin"),
    "broadcast_in_dim": _broadcast,
    "concatenate": lambda graph, *parts, dimension: graph.op("Concat", *parts, axis=dimension),
    "conv_general_dilated": _convolve,
    "convert_element_type": _convert,
    "cumsum": lambda graph, x, axis, reverse: graph.op("CumSum", x, np.int64(axis), reverse=int(reverse)),
    "dot_general": _dot,
    "eq": _same("Equal"),
    "expm1": lambda graph, x, **_: graph.op("Sub", graph.op("Exp", x), _one(x)),
    "ge": _same("GreaterOrEqual"),
    "gt": _same("Greater"),
    "integer_pow": lambda graph, x, y: graph.op("Pow", x, np.array(y, x.dtype)),
    "is_finite": lambda graph, x: graph.op("Less", graph.op("Abs", x), np.array(np.inf, x.dtype)),
    "le": _same("LessOrEqual"),
    "log1p": lambda graph, x, **_: graph.op("Log", graph.op("Add", x, _one(x))),
    "logistic": _same("Sigmoid"),
    "lt": _same("Less"),
    "ne": _same("Equal", "Not"),
    "pad": _pad,
    "reduce_and": _reduction("ReduceMin"),
    "reduce_max": _reduction("ReduceMax"),
    "reduce_min": _reduction("ReduceMin"),
    "reduce_or": _reduction("ReduceMax"),
    "reduce_sum": _reduction("ReduceSum"),
    "reduce_window_max": _pooling("MaxPool"),
    "reduce_window_sum": _pooling("AveragePool", count_include_pad=1),
    "rem": lambda graph, x, y: graph.op("Mod", x, y, fmod=1),
    "reshape": _reshape,
    "rev": _reverse,
    "round": _round,
    "rsqrt": _same("Sqrt", "Reciprocal"),
    "select_n": _select,
    "slice": _slice,
    "split": _split,
    "square": lambda graph, x: graph.op("Mul", x, x),
    "squeeze": lambda graph, x, dimensions: graph.op("Squeeze", x, list(dimensions)),
    "stack": _stack,
    "tile": lambda graph, x, reps: graph.op("Tile", x, list(reps)),
    "transpose": _transpose,
    "unstack": _unstack,
}
