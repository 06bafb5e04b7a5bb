"""The compiled loop around a step that Keras has traced."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from denselab.keras_fit.graphs import compute_fingerprint, replay_graph
from denselab.keras_fit.lookups import apply_lookups, find_lookups, replace_lookup
from denselab.keras_fit.support import UnsupportedError
from denselab.keras_fit.xla import XlaRewrite, is_xla_compatible
from denselab.training.backend import tf
from denselab.training.loop import CompiledLoop, get_table_spec, has_xla
from denselab.utils.threads import cached

MAX_CACHED_PROGRAMS = 64


class StepLoop:
    """Runs a concrete function of one batch over many batches, which it gathers from tables by row index.

    The function's variables are arguments of the program, so any model whose graph is identical shares it.
    """

    def __init__(self, step: Any, tables: Sequence[tf.Tensor], rows: np.ndarray, jit_compile: bool) -> None:
        """`tables` and `rows` are examples for `run`. `jit_compile` is whether Keras itself uses XLA."""
        self._step, self.variables = step, step.variables
        self._initial_carry = [tf.constant(True), *(tf.zeros(each.shape, each.dtype) for each in step.outputs)]
        lookups = find_lookups(step.graph, len(tables))
        if not jit_compile and has_xla() and is_xla_compatible(step.graph, lookups):
            with suppress(tf.errors.OpError, TypeError, ValueError):  # such as a shape that depends on the data
                self._compile_loop(tables, rows, use_xla=True, lookups=lookups)
                return
        try:
            self._compile_loop(tables, rows, use_xla=jit_compile, lookups=None)
        except Exception as error:  # no step has run, and Keras can still run this graph or raise its own error
            raise UnsupportedError(f"the step cannot run in a loop ({type(error).__name__})") from error

    def run(self, tables: Sequence[tf.Tensor], rows: np.ndarray) -> tuple[bool, Any]:
        """`rows` is (steps, batch size). Return whether all the run-time checks passed, and the last step's logs."""
        is_valid, *logs = self._loop.run({"rows": rows}, self._get_arguments(tables), self._initial_carry)
        return bool(is_valid), tf.nest.pack_sequence_as(self._step.structured_outputs, logs)

    def _compile_loop(
        self, tables: Sequence[tf.Tensor], rows: np.ndarray, use_xla: bool, lookups: list[tf.Operation] | None
    ) -> None:
        """The graph is rewritten for XLA unless `lookups` is None."""
        self._lookups, self._tables = lookups, list[tf.Tensor]()
        loop_tables, captures = self._get_arguments(tables)
        specs = (
            tuple(map(get_table_spec, loop_tables)),
            tuple(tf.TensorSpec(each.shape, each.dtype) for each in captures),
        )
        self._loop, self.has_checks = _get_loop(self._step.graph, *specs, rows.shape[1], use_xla, lookups is not None)
        self._loop.compile_program({"rows": rows}, self._arguments, self._initial_carry)

    def _get_arguments(self, tables: Sequence[tf.Tensor]) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
        """Return the loop's tables and captures. Arrays are the same in every epoch, so their lookups run once."""
        if list(map(id, tables)) != list(map(id, self._tables)):
            self._tables, captures = list(tables), self._step.captured_inputs
            if self._lookups:  # XLA takes no resource other than a variable
                handles = {operation.inputs[0].op for operation in self._lookups}
                placeholders = self._step.graph.inputs[len(tables) :]
                captures = [
                    tf.constant(0) if each.op in handles else value
                    for each, value in zip(placeholders, captures, strict=True)
                ]
                tables = apply_lookups(self._step, self._lookups, tables)
            self._arguments = list(tables), captures
        return self._arguments


@cached(MAX_CACHED_PROGRAMS, key=lambda graph, *others: (compute_fingerprint(graph), *others))
def _get_loop(
    graph: Any,
    table_specs: Sequence[tf.TensorSpec],
    capture_specs: Sequence[tf.TensorSpec],
    batch_size: int,
    use_xla: bool,
    rewrite: bool,
) -> tuple[CompiledLoop, bool]:
    """Return the loop, and whether it makes any run-time check."""
    input_count = len(graph.inputs) - len(capture_specs)
    lookups = find_lookups(graph, input_count) if rewrite else []
    xla_rewrite = XlaRewrite()

    def run_step(inputs: Mapping[str, tf.Tensor], arguments: Any, carry: list[tf.Tensor]) -> list[tf.Tensor]:
        (tables, captures), xla_rewrite.checks = arguments, []
        batch = [tf.gather(table, inputs["rows"]) for table in tables]
        results = dict(zip(lookups, batch[input_count:], strict=True))

        def rewrite_operation(operation: tf.Operation, inputs: list[tf.Tensor]) -> Sequence[tf.Tensor] | None:
            return replace_lookup(results, operation, inputs) or xla_rewrite(operation, inputs)

        logs = replay_graph(graph, [*batch[:input_count], *captures], rewrite_operation if rewrite else None)
        return [tf.reduce_all([carry[0], *xla_rewrite.checks]), *logs]

    loop = CompiledLoop(
        run_step,
        input_specs={"rows": tf.TensorSpec([None, batch_size], tf.int32)},
        table_specs=(list(table_specs), list(capture_specs)),
        carry_specs=[tf.TensorSpec([], tf.bool), *(tf.TensorSpec(each.shape, each.dtype) for each in graph.outputs)],
        use_xla=use_xla,
    )
    return loop, bool(xla_rewrite.checks)
