"""Moves a step's lookups and hashing, which XLA cannot compile, out of the loop.

They are element-wise, so each runs once on a whole table. The loop gathers its results, and holds zeros for strings.
"""

from collections.abc import Sequence
from typing import Any

from denselab.training.backend import tf

_RESHAPES = {"Identity", "Reshape", "ExpandDims", "Squeeze"}
_LOOKUPS = {"LookupTableFindV2", "StringToHashBucketFast", "StringToHashBucketStrong", "Bucketize"}
_CONVERSIONS = {"Cast", "AsString", "StringLower", "StaticRegexReplace"}


def find_lookups(graph: Any, table_count: int) -> list[tf.Operation]:
    """Return the lookups and string conversions whose input is one of the batch's tensors, element by element."""
    derived, captures = (
        {each.op for each in graph.inputs[:table_count]},
        {each.op for each in graph.inputs[table_count:]},
    )
    found = []
    for operation in graph.get_operations():
        if operation.type in _RESHAPES | _LOOKUPS | _CONVERSIONS:
            others = [each.op for each in operation.inputs]
            if others.pop(_get_data_index(operation)) in derived and (
                operation.type in _RESHAPES or all(each.type == "Const" or each in captures for each in others)
            ):
                derived.add(operation)
                found += [operation] * (operation.type not in {*_RESHAPES, "Cast"})
    return found


def apply_lookups(step: Any, lookups: Sequence[tf.Operation], tables: Sequence[tf.Tensor]) -> list[tf.Tensor]:
    """Return `tables` with zeros in place of strings, followed by the result of each of `lookups`."""
    values = dict(zip((each.op for each in step.graph.inputs), [*tables, *step.captured_inputs], strict=True))

    def evaluate(operation: tf.Operation) -> tf.Tensor:
        if operation.type == "Const":
            return tf.constant(tf.get_static_value(operation.outputs[0]), operation.outputs[0].dtype)
        if operation.type in _RESHAPES:
            return evaluate(operation.inputs[0].op)
        if operation not in values:
            values[operation] = _call_operation(operation, [evaluate(each.op) for each in operation.inputs])
        return values[operation]

    results = [*tables, *map(evaluate, lookups)]
    return [tf.zeros(each.shape, tf.int32) if each.dtype == tf.string else each for each in results]


def replace_lookup(
    results: dict[tf.Operation, tf.Tensor], operation: tf.Operation, inputs: list[tf.Tensor]
) -> list[tf.Tensor] | None:
    """A rewrite for `replay_graph`. `results` holds the batch's rows of each lookup's table."""
    if operation in results:
        return [tf.reshape(results[operation], tf.shape(inputs[_get_data_index(operation)]))]
    if operation.type in {*_RESHAPES, "Shape", "Size"} and operation.inputs[0].dtype == tf.string != inputs[0].dtype:
        attributes = dict(operation.node_def.attr) | {"T": tf.compat.v1.AttrValue(type=tf.int32.as_datatype_enum)}
        return tf.compat.v1.get_default_graph().create_op(operation.type, inputs, attrs=attributes).outputs
    return None


def _get_data_index(operation: tf.Operation) -> int:
    return int(operation.type == "LookupTableFindV2")  # whose first input is the table


def _call_operation(operation: tf.Operation, inputs: list[tf.Tensor]) -> tf.Tensor:
    """Run an operation of one output eagerly, on other inputs."""
    definition = operation.op_def
    inferred = {each.type_attr for each in definition.input_arg}
    attributes = {each.name: operation.get_attr(each.name) for each in definition.attr if each.name not in inferred}
    names = [each.name for each in definition.input_arg]
    return getattr(tf.raw_ops, operation.type)(**dict(zip(names, inputs, strict=True)), **attributes)
