"""An ONNX graph under construction."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


@dataclasses.dataclass(frozen=True)
class Tensor:
    """A value that the graph computes. What is known beforehand is a NumPy array."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype


def element_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def describe(name: str, like: Any, *leading: str) -> onnx.ValueInfoProto:
    """The type of an input or output, with named axes in front of the shape of `like`."""
    return helper.make_tensor_value_info(name, element_type(like.dtype), [*leading, *like.shape])


class Graph:
    """A list of nodes. The body of a loop is a graph of its own, which can read its parent's values."""

    def __init__(self, parent: Graph | None = None) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[Any, onnx.TensorProto] = parent.constants if parent else {}
        self._numbers: itertools.count[int] = parent._numbers if parent else itertools.count()

    def new_name(self) -> str:
        return f"v{next(self._numbers)}"

    def tensor(self, like: Any) -> Tensor:
        """A new name, with the shape and type of `like`."""
        return Tensor(self.new_name(), tuple(like.shape), np.dtype(like.dtype))

    def name_of(self, value: Any) -> str:
        """Of a tensor, a name, an array, or a sequence of integers such as axes."""
        if isinstance(value, str | Tensor):
            return value if isinstance(value, str) else value.name
        array = np.asarray(value, np.int64 if isinstance(value, list | tuple) else None)
        key = array.dtype, array.shape, array.tobytes()
        if key not in self.constants:
            self.constants[key] = numpy_helper.from_array(array, self.new_name())
        return self.constants[key].name

    def add_node(
        self, operator: str, inputs: Sequence[Any], outputs: Sequence[str], **attributes: Any
    ) -> None:
        self.nodes.append(helper.make_node(operator, list(map(self.name_of, inputs)), outputs, **attributes))

    def op(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node with one output, and return its name."""
        self.add_node(operator, inputs, [name := self.new_name()], **attributes)
        return name

    def as_body(self, inputs: Sequence[Tensor], outputs: Sequence[Any]) -> onnx.GraphProto:
        results = [describe(self.op("Identity", value), value) for value in outputs]
        return helper.make_graph(self.nodes, self.new_name(), [describe(x.name, x) for x in inputs], results)
