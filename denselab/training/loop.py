"""The compiled training loop: many steps in one TensorFlow call.

`model.fit` returns to Python after every batch, which for a small network costs far more than the step itself.
Here the tables stay in memory, each step gathers its batch by row index, and Python runs only between calls.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from denselab.training.backend import initialise_xla, tf
from denselab.training.keras_internals import call_without_checks
from denselab.utils.threads import cached, raise_if_cancelled

MAX_ROWS_PER_CALL = 2**15  # enough work to amortise the overhead of a call
MAX_SECONDS_PER_CALL = 0.2  # short enough for Ctrl-C to take effect promptly

StepInputs = Mapping[str, np.ndarray]  # each is (steps, ...); "rows" holds the row indices, as (steps, batch size)
Step = Callable[[Mapping[str, tf.Tensor], Any, list[tf.Tensor]], list[tf.Tensor]]

has_xla = cached()(initialise_xla)


class CompiledLoop:
    """Runs `step(step_inputs, tables, carry)` repeatedly, passing each step's result on as the next `carry`.

    The step is traced once. Each call supplies its own handles for `variables`, so seeds and threads share the program.
    """

    def __init__(
        self,
        step: Step,
        input_specs: Mapping[str, tf.TensorSpec],
        table_specs: Any,
        carry_specs: Sequence[tf.TensorSpec] = (),
        variables: Sequence[tf.Variable] = (),
        use_xla: bool = True,
    ) -> None:
        def run_steps(step_count: tf.Tensor, inputs: Mapping[str, tf.Tensor], tables: Any, carry: Any) -> Any:
            def run_step(index: tf.Tensor, carry: list[tf.Tensor]) -> tuple[tf.Tensor, list[tf.Tensor]]:
                carry = step({name: tf.gather(values, index) for name, values in inputs.items()}, tables, carry)
                return index + 1, carry

            return tf.while_loop(lambda index, _: index < step_count, run_step, (0, carry), parallel_iterations=1)[1]

        self.uses_xla = use_xla and has_xla()
        function = tf.function(run_steps, jit_compile=self.uses_xla, autograph=False)
        self._program = function.get_concrete_function(
            tf.TensorSpec([], tf.int32), dict(input_specs), table_specs, list(carry_specs)
        )
        self._input_dtypes = {name: spec.dtype.as_numpy_dtype for name, spec in sorted(input_specs.items())}
        self._variable_indices = {id(variable.handle): index for index, variable in enumerate(variables)}
        self._steps_per_call = 1  # until a call has been timed

    def run(
        self, inputs: StepInputs, tables: Any, carry: Sequence[tf.Tensor] = (), handles: Sequence[tf.Tensor] = ()
    ) -> Sequence[tf.Tensor]:
        """Run one step for each row of `inputs`, and return the last carry."""
        start, (step_count, batch_size) = 0, inputs["rows"].shape
        while count := min(step_count - start, self._steps_per_call, get_max_steps_per_call(batch_size)):
            raise_if_cancelled()
            start_time = time.perf_counter()
            chunk = {name: values[start : start + count] for name, values in inputs.items()}
            carry = self._call_program(chunk, tables, carry, handles)
            if count == self._steps_per_call:
                self._steps_per_call = max(int(count * MAX_SECONDS_PER_CALL / (time.perf_counter() - start_time)), 1)
            start += count
        return carry

    def compile_program(
        self, inputs: StepInputs, tables: Any, carry: Sequence[tf.Tensor] = (), handles: Sequence[tf.Tensor] = ()
    ) -> None:
        """Compile for these shapes now, by running zero steps. XLA would otherwise compile in the first `run`."""
        self._call_program({name: values[:0] for name, values in inputs.items()}, tables, carry, handles)

    def _call_program(
        self, inputs: StepInputs, tables: Any, carry: Sequence[tf.Tensor], handles: Sequence[tf.Tensor]
    ) -> list[tf.Tensor]:
        step_count, batch_size = inputs["rows"].shape
        arrays = [np.array(step_count, np.int32)]
        for name, dtype in self._input_dtypes.items():  # padded to one length, since XLA compiles for each shape
            arrays.append(np.zeros((get_max_steps_per_call(batch_size), *inputs[name].shape[1:]), dtype))
            arrays[-1][:step_count] = inputs[name]
        captures = [
            handles[self._variable_indices[id(tensor)]] if id(tensor) in self._variable_indices else tensor
            for tensor in self._program.captured_inputs
        ]
        arguments = [*map(tf.constant, arrays), *tf.nest.flatten(tables), *carry, *captures]
        return call_without_checks(self._program, arguments)


def get_max_steps_per_call(batch_size: int) -> int:
    return max(MAX_ROWS_PER_CALL // batch_size, 1)


def get_table_spec(table: tf.Tensor) -> tf.TensorSpec:
    """Return a spec that accepts any number of rows."""
    return tf.TensorSpec([None, *table.shape[1:]], table.dtype)
