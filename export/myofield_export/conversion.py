"""A torch module to an ONNX model with a graph's names."""

import logging
import warnings
from typing import Any

import onnx
import torch
from torch import nn

from myofield.arrays import Array
from myofield.bundle.loading import GRAPHS

OPSET = 18


def to_onnx(
    module: nn.Module, graph: str, inputs: dict[str, Array], sizes: list[dict[int, Any]]
) -> onnx.ModelProto:
    """`module` takes the inputs as one tuple, and `sizes` names each one's free axes."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", "# The axis name|`isinstance.treespec")  # the exporter's own
    program = torch.onnx.export(
        module.eval(),
        (tuple(torch.from_numpy(value) for value in inputs.values()),),
        dynamic_shapes=(tuple(sizes),),
        input_names=GRAPHS[graph].inputs,
        output_names=GRAPHS[graph].outputs,
        opset_version=OPSET,
        dynamo=True,
        verbose=False,
    )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # The exporter notes the source file of every node, which says where the export was made.
    body = model.graph
    parts: list[Any] = [body, *body.node, *body.input, *body.output, *body.value_info]
    for part in (*parts, *body.initializer):
        del part.metadata_props[:]
    return model
