"""An ONNX graph as a list of calls into the operator table.

On a GPU the time goes on launching kernels, so each tree of elementwise operators is one call.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import onnx
from onnx.helper import get_attribute_value
from onnx.numpy_helper import to_array

from myofield.arrays import Array
from myofield.backends.operators import ELEMENTWISE, OPERATORS
from myofield.errors import BackendError

MOST_FUSED_INPUTS = 16
"""A kernel's arguments, with their shapes and strides, must fit in 4 KB."""

Operators = dict[str, Callable[..., Array]]


@dataclass(frozen=True)
class Expression:
    """An elementwise operator on tensors, by name, and on other expressions."""

    operator: str
    operands: tuple["Expression | str", ...]

    @property
    def inputs(self) -> list[str]:
        names = ([o] if isinstance(o, str) else o.inputs for o in self.operands)
        return list(dict.fromkeys(name for some in names for name in some))

    def evaluate(self, values: dict[str, Array]) -> Array:
        operands = (values[o] if isinstance(o, str) else o.evaluate(values) for o in self.operands)
        return ELEMENTWISE[self.operator].on_host(*operands)

    def in_cuda(self, inputs: list[str] | None = None) -> str:
        """As C, in which the inputs are x0, x1 and so on."""
        names = inputs or self.inputs
        operands = (
            f"x{names.index(o)}" if isinstance(o, str) else o.in_cuda(names) for o in self.operands
        )
        return ELEMENTWISE[self.operator].in_cuda.format(*operands)


def on_host(expression: Expression) -> Callable[..., Array]:
    names = expression.inputs
    return lambda *values: expression.evaluate(dict(zip(names, values, strict=True)))


class _Call(NamedTuple):
    function: Callable[..., Array]
    inputs: list[str]
    outputs: list[str]


def _calls(
    graph: onnx.GraphProto,
    kernel: Callable[[Expression], Callable[..., Array]],
    operators: Operators,
) -> list[_Call]:
    floats = {
        v.name
        for v in (*graph.value_info, *graph.output)
        if v.type.tensor_type.elem_type == onnx.TensorProto.FLOAT
    }
    readers = Counter(
        [name for node in graph.node for name in node.input] + [v.name for v in graph.output]
    )
    waiting: dict[str, Expression] = {}
    calls: list[_Call] = []

    def compute(*names: str) -> None:
        for name in names:
            if expression := waiting.pop(name, None):
                calls.append(_Call(kernel(expression), expression.inputs, [name]))

    for node in graph.node:
        if node.op_type not in operators:
            raise BackendError(f"the operator table has no {node.op_type}, which the bundle uses")
        if node.op_type in ELEMENTWISE and node.output[0] in floats:
            expression = Expression(node.op_type, tuple(waiting.pop(n, n) for n in node.input))
            waiting[node.output[0]] = expression
            if readers[node.output[0]] > 1 or len(expression.inputs) > MOST_FUSED_INPUTS // 2:
                compute(node.output[0])
        else:
            compute(*node.input)
            attributes = {a.name: get_attribute_value(a) for a in node.attribute}
            function = partial(operators[node.op_type], **attributes)
            calls.append(_Call(function, list(node.input), list(node.output)))
    compute(*list(waiting))
    return calls


class Program:
    """`kernel` makes a function of an expression's inputs; `put` takes weights to the device."""

    def __init__(
        self,
        model: bytes,
        kernel: Callable[[Expression], Callable[..., Array]] = on_host,
        put: Callable[[Array], Array] = np.asarray,
        operators: Operators = OPERATORS,
    ) -> None:
        graph = onnx.shape_inference.infer_shapes(model).graph
        constants = {tensor.name: to_array(tensor) for tensor in graph.initializer}
        self._constants = {n: put(a) if a.dtype.kind == "f" else a for n, a in constants.items()}
        self._outputs = [value.name for value in graph.output]
        self._calls = _calls(graph, kernel, operators)
        last_read = {name: i for i, call in enumerate(self._calls) for name in call.inputs}
        self._spent: list[list[str]] = [[] for _ in self._calls]
        for name in last_read.keys() - self._outputs:
            self._spent[last_read[name]].append(name)

    def __call__(self, inputs: dict[str, Array]) -> list[Array]:
        values = {"": None} | self._constants | inputs
        for (function, reads, writes), spent in zip(self._calls, self._spent, strict=True):
            result = function(*[values[name] for name in reads])
            values.update(
                zip(writes, result if isinstance(result, list) else [result], strict=True)
            )
            for name in spent:
                del values[name]
        return [values[name] for name in self._outputs]
