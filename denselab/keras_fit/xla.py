"""Which graphs XLA runs as TensorFlow's own kernels do, and the rewrites that remove the known differences.

XLA drops run-time checks, and generates other random numbers from a seed. So it gets a graph only if each operation
is known to have neither problem, or has a rewrite here. Any other graph runs in the same loop without XLA.
"""

import math
from collections.abc import Callable, Collection, Sequence
from typing import Any

from denselab.keras_fit.graphs import iterate_nested_graphs
from denselab.training.backend import tf
from denselab.training.keras_internals import compute_philox_key_and_counter

# Convolutions and pooling are omitted for speed: on a CPU, XLA's take up to ten times as long as TensorFlow's.
_EQUIVALENT_OPERATIONS = frozenset(
    """
    Abs Acos Acosh Add AddN AddV2 All Any ArgMax ArgMin Asin Asinh AssignAddVariableOp AssignSubVariableOp
    AssignVariableOp Atan Atan2 Atanh BatchMatMul BatchMatMulV2 BatchMatMulV3 BiasAdd BiasAddGrad Bitcast BitwiseAnd
    BitwiseOr BitwiseXor BroadcastArgs BroadcastGradientArgs BroadcastTo Cast Ceil ClipByValue ConcatOffset ConcatV2
    Const Cos Cosh Cumprod Cumsum DivNoNan DynamicStitch Einsum Elu EluGrad Equal Erf Erfc Exp ExpandDims Expm1 Fill
    Floor Greater GreaterEqual Identity IdentityN If InvertPermutation IsFinite IsInf IsNan L2Loss LeakyRelu
    LeakyReluGrad Less LessEqual Log Log1p LogSoftmax LogicalAnd LogicalNot LogicalOr MatMul MatrixBandPart Max Maximum
    Mean Min Minimum Mul MulNoNan Neg NoOp NotEqual OneHot OnesLike Pack Pad PadV2 PartitionedCall Placeholder
    PreventGradient Prod Range Rank ReadVariableOp RealDiv Reciprocal ReciprocalGrad Relu Relu6 Relu6Grad ReluGrad
    Reshape ReverseV2 Rint Round Rsqrt RsqrtGrad Select SelectV2 Selu SeluGrad Shape ShapeN Sigmoid SigmoidGrad Sign Sin
    Sinh Size Softmax SoftmaxCrossEntropyWithLogits Softplus SoftplusGrad Softsign SoftsignGrad Split SplitV Sqrt
    SqrtGrad Square SquaredDifference Squeeze StatefulPartitionedCall StatelessIf StopGradient Sub Sum Tan Tanh TanhGrad
    Tile TopKV2 Transpose Unpack VariableShape Xdivy Xlog1py Xlogy ZerosLike
    """.split()
)
_SHAPE_OPERATIONS = {"Const", "Shape", "ShapeN", "Size", "Rank", "VariableShape"}
_UNIFORM, _NORMAL, _KEY_COUNTER = "StatelessRandomUniformV2", "StatelessRandomNormalV2", "StatelessRandomGetKeyCounter"
_BINCOUNT, _MAX_COUNTED_VALUES = "DenseBincount", 16
_PHILOX, _AUTO_SELECT = tf.random.Algorithm.PHILOX.value, tf.random.Algorithm.AUTO_SELECT.value


def _are_in_range(indices: tf.Tensor, limit: tf.Tensor) -> tf.Tensor:
    indices = tf.cast(indices, tf.int64)
    return (indices >= 0) & (indices < tf.cast(limit, tf.int64))


# For operations whose TensorFlow kernel raises on some values: a function of the inputs that is true if it would not.
_VALUE_CHECKS: dict[str, Callable[..., tf.Tensor]] = {
    "SparseSoftmaxCrossEntropyWithLogits": lambda logits, labels: _are_in_range(labels, tf.shape(logits)[1]),
    "GatherV2": lambda values, indices, axis: _are_in_range(indices, tf.shape(values)[axis]),
    "UnsortedSegmentSum": lambda values, ids, count: tf.cast(ids, tf.int64) < tf.cast(count, tf.int64),
}
_INTEGER_VALUE_CHECKS: dict[str, Callable[..., tf.Tensor]] = {
    "FloorDiv": lambda dividend, divisor: tf.not_equal(divisor, 0),
    "FloorMod": lambda dividend, divisor: tf.not_equal(divisor, 0),
    "Pow": lambda base, exponent: exponent >= 0,
}
_SLICE_OPERATIONS = {"Slice", "StridedSlice", "StridedSliceGrad"}


def is_xla_compatible(graph: Any, lookups: Collection[tf.Operation]) -> bool:
    """Return whether XLA gives this graph's results and errors, after `XlaRewrite` and without `lookups`."""
    return all(
        _is_equivalent(each) or _has_rewrite(each) or each in lookups for each in graph.get_operations()
    ) and all(
        _is_equivalent(each) for nested_graph in iterate_nested_graphs(graph) for each in nested_graph.get_operations()
    )


class XlaRewrite:
    """A rewrite for `replay_graph`. It collects in `checks` a boolean for each run-time check that XLA would drop."""

    def __init__(self) -> None:
        self.checks: list[tf.Tensor] = []

    def __call__(self, operation: tf.Operation, inputs: list[tf.Tensor]) -> Sequence[tf.Tensor] | None:
        if operation.type == _KEY_COUNTER:
            return compute_philox_key_and_counter(inputs[0])
        if operation.type in (_UNIFORM, _NORMAL):
            generate = _generate_uniform if operation.type == _UNIFORM else _generate_normal
            return [generate(*inputs[:3])]
        if operation.type == _BINCOUNT:
            bin_count = _get_max_bin_count(operation)
            self.checks += [tf.reduce_all(inputs[0] >= 0), inputs[1] == bin_count]
            one_hot = tf.one_hot(inputs[0], bin_count, dtype=operation.outputs[0].dtype)
            return [(tf.reduce_max if operation.get_attr("binary_output") else tf.reduce_sum)(one_hot, axis=-2)]
        if check := _get_value_check(operation):
            self.checks.append(tf.reduce_all(check(*inputs)))
        return None


def _get_value_check(operation: tf.Operation) -> Callable[..., tf.Tensor] | None:
    if operation.type in _INTEGER_VALUE_CHECKS and operation.outputs[0].dtype.is_integer:
        check = _INTEGER_VALUE_CHECKS[operation.type]
    elif (check := _VALUE_CHECKS.get(operation.type)) is None:  # type: ignore[assignment]
        return None
    return None if _is_static(operation.inputs[1]) else check


def _is_equivalent(operation: tf.Operation) -> bool:
    if operation.type in _SLICE_OPERATIONS:  # XLA clamps an index that is only known at run time
        return all(map(_is_static, operation.inputs[1:4]))
    if operation.type in _VALUE_CHECKS | _INTEGER_VALUE_CHECKS:
        return _get_value_check(operation) is None
    return operation.type in _EQUIVALENT_OPERATIONS


def _has_rewrite(operation: tf.Operation) -> bool:
    if operation.type in (_UNIFORM, _NORMAL):
        is_philox = tf.get_static_value(operation.inputs[3]) in (_PHILOX, _AUTO_SELECT)
        return is_philox and operation.outputs[0].dtype == tf.float32
    if operation.type == _BINCOUNT:  # as CategoryEncoding uses it: a few values in each row, and no weights
        values, _, weights = operation.inputs
        is_narrow = values.shape.rank == 2 and 0 < (values.shape[1] or 0) <= _MAX_COUNTED_VALUES
        return is_narrow and weights.shape == [0] and _get_max_bin_count(operation) > 0
    return operation.type == _KEY_COUNTER or _get_value_check(operation) is not None


def _get_max_bin_count(operation: tf.Operation) -> int:
    """Return the `maxlength` of `tf.math.bincount`, or 0 if it has none. XLA needs a constant."""
    size = operation.inputs[1].op
    return int(tf.get_static_value(size.inputs[0]) or 0) if size.type == "Minimum" else 0


def _is_static(tensor: tf.Tensor) -> bool:
    """Return whether the tensor depends only on constants and shapes, and so not on the data or the weights."""
    pending, visited = [tensor.op], set()
    while pending:
        if (operation := pending.pop()).type in _SHAPE_OPERATIONS or operation in visited:
            continue
        if not operation.inputs:
            return False
        visited.add(operation)
        pending += [each.op for each in operation.inputs]
    return True


def _generate_uniform(shape: tf.Tensor, key: tf.Tensor, counter: tf.Tensor) -> tf.Tensor:
    """XLA's Philox gives the same bits as TensorFlow's, but XLA keeps the high 23 and TensorFlow the low 23."""
    bits = tf.raw_ops.StatelessRandomUniformFullIntV2(
        shape=shape, key=key, counter=counter, alg=_PHILOX, dtype=tf.uint32
    )
    return tf.cast(tf.bitwise.bitwise_and(bits, 2**23 - 1), tf.float32) / 2**23


def _generate_normal(shape: tf.Tensor, key: tf.Tensor, counter: tf.Tensor) -> tf.Tensor:
    """Apply the Box-Muller transform to consecutive pairs of uniform numbers, as TensorFlow's kernel does."""
    size = tf.reduce_prod(shape)
    pairs = _generate_uniform(tf.stack([(size + 1) // 2, 2]), key, counter)
    radius, angle = tf.sqrt(-2 * tf.math.log(tf.maximum(pairs[:, :1], 1e-7))), 2 * math.pi * pairs[:, 1:]
    return tf.reshape(tf.reshape(radius * tf.concat([tf.sin(angle), tf.cos(angle)], axis=1), [-1])[:size], shape)
