"""A graph with its hidden layers' products in FP16, or with just its weights stored so.

TensorRT takes precision from the graph alone. Positions, codes and outputs stay in FP32.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

LEAST_WIDTH = 16
"""Of a hidden layer's weights, either way. Narrower ones read positions, or write them."""


def in_half_precision(model: onnx.ModelProto) -> onnx.ModelProto:
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    ranks = {v.name: len(v.type.tensor_type.shape.dim) for v in model.graph.value_info}
    nodes = []
    for node in model.graph.node:
        weight = weights.get(node.input[1]) if node.op_type == "MatMul" else None
        # A product of rank 2 reads a code, once for the phase.
        if not weight or min(weight.dims) < LEAST_WIDTH or ranks.get(node.input[0]) != 3:
            nodes.append(node)
            continue
        given, product, halved = (
            f"{name}_half" for name in (node.input[0], *node.output, weight.name)
        )
        values = numpy_helper.to_array(weight).astype(np.float16)
        weights[halved] = numpy_helper.from_array(values, halved)
        nodes += [
            helper.make_node("Cast", node.input[:1], [given], to=TensorProto.FLOAT16),
            helper.make_node("MatMul", [given, halved], [product]),
            helper.make_node("Cast", [product], node.output, to=TensorProto.FLOAT),
        ]
    read = {name for node in nodes for name in node.input}
    graph = helper.make_graph(
        nodes,
        model.graph.name,
        model.graph.input,
        model.graph.output,
        [tensor for name, tensor in weights.items() if name in read],
    )
    return helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version)


def with_half_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """The same sums from half the file: weights that FP16 holds exactly are stored in it."""
    graph, casts = model.graph, []
    for tensor in graph.initializer:
        values, name = numpy_helper.to_array(tensor), tensor.name
        if values.dtype == np.float32 and values.ndim > 1 and (values == values.astype("e")).all():
            tensor.CopyFrom(numpy_helper.from_array(values.astype("e"), f"{name}_half"))
            casts.append(helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT))
    nodes = [*casts, *graph.node]
    graph = helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer)
    return helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version)
