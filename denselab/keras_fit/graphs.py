"""Fingerprinting and replaying the graph that Keras traced for one step."""

import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import cachetools

from denselab.training.backend import tf
from denselab.training.keras_internals import copy_nested_function, get_nested_function

CONVOLUTION_FACTOR = 18  # for its two gradients, and since a convolution gains nothing from XLA's fusion
# These attributes hold names or hints, and do not affect what an operation computes.
_METADATA_ATTRIBUTES = {"_user_specified_name", "_class", "_output_shapes", "_gradient_op_type"}

# Given an operation and its new inputs, returns replacement outputs, or None to copy the operation.
Rewrite = Callable[[tf.Operation, list[tf.Tensor]], Sequence[tf.Tensor] | None]


@cachetools.cached(WeakKeyDictionary(), key=lambda graph: graph)
def compute_fingerprint(graph: Any) -> bytes:
    """Hash a function graph's operations, edges, constants and nested functions, but not their names.

    Captured variables are inputs of the graph, so graphs with equal fingerprints compute the same function.
    """
    operations, digest = graph.get_operations(), hashlib.sha256()
    indices = {operation: index for index, operation in enumerate(operations)}

    def describe_tensors(tensors: Sequence[tf.Tensor]) -> list[tuple[int, int]]:
        return [(indices[tensor.op], tensor.value_index) for tensor in tensors]

    for operation in operations:
        attributes = [
            (name, [compute_fingerprint(get_nested_function(graph, each).graph) for each in function_names])
            if (function_names := _get_function_names(value))
            else (name, value.SerializeToString(deterministic=True))
            for name, value in sorted(_get_attributes(operation).items())
        ]
        control_inputs = sorted(indices[each] for each in operation.control_inputs)
        shapes = [tensor.shape for tensor in operation.outputs]
        edges = describe_tensors(operation.inputs), control_inputs
        digest.update(repr((operation.type, operation.device, edges, attributes, shapes)).encode())
    digest.update(repr((describe_tensors(graph.inputs), describe_tensors(graph.outputs))).encode())
    return digest.digest()


def count_multiplications(graph: Any, batch_size: int) -> int:
    """Estimate the arithmetic of a step, from its matrix products and convolutions outside nested graphs."""

    def get_shape(tensor: tf.Tensor) -> list[int]:
        return [batch_size if size is None else size for size in tensor.shape] if tensor.shape.rank else [1, 1]

    count = 0
    for operation in graph.get_operations():
        if operation.type.startswith(("MatMul", "BatchMatMul")):
            is_transposed = operation.get_attr("transpose_a" if operation.type == "MatMul" else "adj_x")
            count += math.prod(get_shape(operation.outputs[0])) * get_shape(operation.inputs[0])[-1 - is_transposed]
        elif operation.type in ("Conv2D", "Conv3D", "DepthwiseConv2dNative"):
            outputs, kernel = get_shape(operation.outputs[0]), get_shape(operation.inputs[1])
            count += CONVOLUTION_FACTOR * math.prod(outputs[:-1]) * math.prod(kernel)
    return count


def iterate_nested_graphs(graph: Any) -> Iterator[Any]:
    """Yield the graph of every branch, loop body and callee, at any depth."""
    for operation in graph.get_operations():
        for value in operation.node_def.attr.values():
            for name in _get_function_names(value):
                nested_graph = get_nested_function(graph, name).graph
                yield nested_graph
                yield from iterate_nested_graphs(nested_graph)


def replay_graph(graph: Any, inputs: Sequence[tf.Tensor], rewrite: Rewrite | None = None) -> list[tf.Tensor]:
    """Copy the operations of a function graph into the graph that is being traced, and return its outputs."""
    destination = tf.compat.v1.get_default_graph()
    outputs = {original.op: [tensor] for original, tensor in zip(graph.inputs, inputs, strict=True)}
    copies: dict[tf.Operation, tf.Operation] = {}

    def replay_operation(operation: tf.Operation) -> list[tf.Tensor]:
        if operation in outputs:
            return outputs[operation]
        # Recursive, because the gradient of a while loop adds inputs to an operation that was created earlier.
        new_inputs = [replay_operation(tensor.op)[tensor.value_index] for tensor in operation.inputs]
        new_outputs = rewrite(operation, new_inputs) if rewrite else None
        if new_outputs is None:
            attributes = _get_attributes(operation)
            for value in attributes.values():
                for name in _get_function_names(value):
                    copy_nested_function(name, graph, destination)
            control_inputs = [copies[each] for each in operation.control_inputs if each in copies]
            with destination.control_dependencies(control_inputs), destination.device(operation.device):
                dtypes = [tensor.dtype for tensor in operation.outputs]
                copies[operation] = destination.create_op(operation.type, new_inputs, dtypes, attrs=attributes)
            new_outputs = copies[operation].outputs
        for original, tensor in zip(operation.outputs, new_outputs, strict=True):
            tensor.set_shape(original.shape)  # a variable that is passed as an argument has no static shape
        return outputs.setdefault(operation, list(new_outputs))

    for operation in graph.get_operations():
        replay_operation(operation)
    return [outputs[tensor.op][tensor.value_index] for tensor in graph.outputs]


def _get_attributes(operation: tf.Operation) -> dict[str, Any]:
    return {name: value for name, value in operation.node_def.attr.items() if name not in _METADATA_ATTRIBUTES}


def _get_function_names(attribute: Any) -> list[str]:
    return [attribute.func.name] if attribute.HasField("func") else [each.name for each in attribute.list.func]
