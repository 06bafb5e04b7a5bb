"""One pass over the training or validation data: on the compiled loop where that is exact and faster."""

from collections.abc import Callable
from contextlib import closing
from typing import Any, Literal
from weakref import WeakKeyDictionary

import numpy as np

from denselab.keras_fit.graphs import count_multiplications
from denselab.keras_fit.sources import Chunk, DataSource, StreamChunk
from denselab.keras_fit.step_loop import StepLoop
from denselab.keras_fit.support import UnsupportedError
from denselab.training import keras_internals
from denselab.training.backend import keras, tf

# Both limits are counts and not timings, so that a script takes the same path, and rounds alike, in every run.
MIN_LOOP_STEPS = 500  # fewer take less time than building the loop
MAX_LOOP_MULTIPLICATIONS = 1e9  # in a step; beyond that, Python's overhead is negligible

_planned_steps: WeakKeyDictionary[Any, int] = WeakKeyDictionary()  # by function, so that short calls add up


class EpochRunner:
    """Runs `model.train_function` or `model.test_function`, whatever it is at that moment, over the same data."""

    def __init__(
        self,
        model: keras.Model,
        mode: Literal["train", "test"],
        source: DataSource,
        epoch_count: int,
        warn: Callable[[str], None],
    ) -> None:
        """`epoch_count` is the expected number of runs. `warn` receives the cause of a fallback."""
        self.source, self._model, self._mode, self._epoch_count, self._warn = source, model, mode, epoch_count, warn
        self._model_function: Any = None
        self._step_function: Any = None
        self._loop: StepLoop | None = None
        self._loop_signature: object = None  # of the first chunk; any other shape runs Keras's own step

    def run(self, callbacks: keras.callbacks.CallbackList) -> Any:
        """Run one epoch, and return its logs."""
        if (model_function := getattr(self._model, f"{self._mode}_function")) is not self._model_function:
            self._model_function, self._loop, self._loop_signature = model_function, None, None
            self._step_function = keras_internals.get_step_function(model_function)
        logs = self._run_chunks(callbacks) if self._step_function else self._run_model_function(callbacks)
        return keras_internals.get_epoch_logs(self._model, logs)

    @property
    def _is_stopped(self) -> bool:
        return getattr(self._model, "stop_training" if self._mode == "train" else "stop_evaluating")

    def _run_chunks(self, callbacks: keras.callbacks.CallbackList) -> Any:
        logs, step, end_batch = {}, 0, getattr(callbacks, f"on_{self._mode}_batch_end")
        with closing(self.source.iterate_chunks()) as chunks:
            for chunk in chunks:
                if self._loop_signature is None:
                    self._loop_signature, self._loop = chunk.signature, self._build_loop(chunk)
                    if self._loop is None:  # reading ahead would only hold the input pipeline up
                        self.source.max_chunk_steps = 1
                # If a callback has already requested a stop, Keras still runs one batch.
                if not self._is_stopped and (loop_logs := self._run_loop(chunk, callbacks)) is not None:
                    logs, step = loop_logs, step + chunk.step_count
                    end_batch(step - 1, logs)  # for the progress bar
                    continue
                for index in range(chunk.step_count):
                    logs, step = self._step_function(chunk.get_batch(index)), step + 1
                    end_batch(step - 1, logs)
                    if self._is_stopped and step % self._model.steps_per_execution == 0:
                        return logs
        return logs

    def _run_loop(self, chunk: Chunk, callbacks: keras.callbacks.CallbackList) -> Any:
        """Return the last step's logs, or None if Keras must run this chunk."""
        if self._loop is None or chunk.signature != self._loop_signature:
            return None
        checks_nan = self._mode == "train" and any(
            isinstance(each, keras.callbacks.TerminateOnNaN) for each in callbacks.callbacks
        )
        snapshot = [variable.value() for variable in self._loop.variables if checks_nan or self._loop.has_checks]
        is_valid, logs = self._loop.run(*chunk.get_tables())
        # The logged loss is a running mean, so the last one is not finite if any batch's was not.
        if is_valid and not (checks_nan and not np.isfinite(logs.get("loss", 0)).all()):
            return logs
        # Keras would have raised or stopped within this chunk, so it repeats the chunk up to that batch.
        for variable, value in zip(self._loop.variables, snapshot, strict=True):
            variable.assign(value)
        return None

    def _build_loop(self, chunk: Chunk) -> StepLoop | None:
        step_count = (self.source.step_count or _guess_step_count(chunk)) * self._epoch_count
        step_count = _planned_steps[self._model_function] = _planned_steps.get(self._model_function, 0) + step_count
        if step_count < MIN_LOOP_STEPS:
            return None
        try:
            tables, rows = chunk.get_tables()
            # This call fills and uses Keras's own trace cache, as the first batch of model.fit would.
            step = (function := self._step_function.__wrapped__).get_concrete_function(chunk.get_batch(0))
            if not all(
                isinstance(each, tf.Tensor) and each.shape.is_fully_defined()
                for each in tf.nest.flatten(step.structured_outputs)
            ):
                raise UnsupportedError(f"{self._mode}_step returns something other than tensors of fixed shape")
            if count_multiplications(step.graph, rows.shape[1]) > MAX_LOOP_MULTIPLICATIONS:
                return None
            return StepLoop(step, tables, rows, keras_internals.is_jit_compiled(function))
        except UnsupportedError as error:
            self._warn(str(error))
            return None

    def _run_model_function(self, callbacks: keras.callbacks.CallbackList) -> Any:
        if self._model_function is not None:  # after a callback's `compile` it is None, and Keras raises too
            self._warn(f"model.{self._mode}_function is not Keras's own graph function")
        logs: Any = {}
        epoch_iterator = self.source.epoch_iterator
        epoch_iterator.bypasses_tf_data = False
        with epoch_iterator.catch_stop_iteration():
            for first_step, last_step, iterator in epoch_iterator:
                getattr(callbacks, f"on_{self._mode}_batch_begin")(first_step)
                logs = self._model_function(iterator)
                getattr(callbacks, f"on_{self._mode}_batch_end")(last_step, logs)
                if self._is_stopped:
                    break
        return logs


def _guess_step_count(first_chunk: Chunk) -> int:
    """A stream of unknown length that fills its first chunk is probably long."""
    is_full = isinstance(first_chunk, StreamChunk) and first_chunk.step_count == first_chunk.capacity
    return MIN_LOOP_STEPS if is_full else first_chunk.step_count
