"""The data of `model.fit`, as chunks: runs of consecutive batches that have the same shape."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from denselab.keras_fit.support import UnsupportedError
from denselab.training import keras_internals
from denselab.training.backend import keras, tf

MAX_CHUNK_STEPS, MAX_CHUNK_CELLS = 128, 2**21  # of a stream; two chunks are in memory at a time


class ArrayChunk(NamedTuple):
    arrays: Any
    rows: np.ndarray  # (steps, batch size)

    @property
    def step_count(self) -> int:
        return len(self.rows)

    @property
    def signature(self) -> object:
        return self.rows.shape[1]

    def get_batch(self, index: int) -> Any:
        return tf.nest.map_structure(
            lambda table: tf.raw_ops.GatherV2(params=table, indices=self.rows[index], axis=0), self.arrays
        )

    def get_tables(self) -> tuple[list[tf.Tensor], np.ndarray]:
        """Return one table for each tensor of a batch, and the row indices of each step."""
        return tf.nest.flatten(self.arrays), self.rows


class StreamChunk(NamedTuple):
    batches: list[list[Any]]  # each is flat
    element_spec: Any
    signature: object
    capacity: int  # the tables are padded to this many steps, since XLA compiles for each shape

    @property
    def step_count(self) -> int:
        return len(self.batches)

    def get_batch(self, index: int) -> Any:
        specs, leaves = tf.nest.flatten(self.element_spec), self.batches[index]
        pairs = zip(leaves, specs, strict=True)
        tensors = [tf.constant(each, spec.dtype) if isinstance(each, np.ndarray) else each for each, spec in pairs]
        return tf.nest.pack_sequence_as(self.element_spec, tensors)

    def get_tables(self) -> tuple[list[tf.Tensor], np.ndarray]:
        if not all(shapes := list(map(keras_internals.get_shape, self.batches[0]))):
            raise UnsupportedError("a batch holds something other than dense tensors with rows")
        if len(sizes := {shape[0] for shape in shapes if shape}) > 1 or not all(sizes):
            raise UnsupportedError("the tensors of a batch are empty, or differ in their number of rows")
        columns = zip(*self.batches, *self.batches[:1] * (self.capacity - self.step_count), strict=True)
        tables = [
            tf.constant(np.concatenate(each), spec.dtype) if isinstance(each[0], np.ndarray) else tf.concat(each, 0)
            for each, spec in zip(columns, tf.nest.flatten(self.element_spec), strict=True)
        ]
        return tables, np.arange(self.step_count * sizes.pop()).reshape(self.step_count, -1)


Chunk = ArrayChunk | StreamChunk


class DataSource:
    """Takes the arguments of Keras's epoch iterator. Whole dense arrays are indexed, and all else is streamed."""

    def __init__(self, model: keras.Model, **data: Any) -> None:
        self._model, self._data = model, data
        self._array_chunks = _split_arrays(data)
        self.max_chunk_steps = MAX_CHUNK_STEPS  # may be lowered between chunks

    @cached_property
    def epoch_iterator(self) -> Any:
        strategy, steps_per_execution = self._model.distribute_strategy, self._model.steps_per_execution
        return keras_internals.EpochIterator(strategy, steps_per_execution=steps_per_execution, **self._data)

    @property
    def step_count(self) -> int | None:
        """The number of batches in an epoch, if it is known."""
        if self._array_chunks:
            return sum(chunk.step_count for chunk in self._array_chunks)
        return self.epoch_iterator.num_batches

    def reset(self) -> None:
        if not self._array_chunks:
            self.epoch_iterator.reset()

    def iterate_chunks(self) -> Generator[Chunk]:
        """Yield one epoch. A stream's next chunk is read on another thread, while the caller trains on this one."""
        if self._array_chunks:
            yield from self._array_chunks
            return
        chunks, self.epoch_iterator.bypasses_tf_data = self._read_chunks(), True
        with ThreadPoolExecutor(1) as reader:
            future = reader.submit(next, chunks, None)
            try:
                while chunk := future.result():
                    future = reader.submit(next, chunks, None)
                    yield chunk
            except BaseException:  # so that Ctrl-C waits for one batch of a slow stream, and not for a whole chunk
                self.max_chunk_steps = 1
                raise

    def _read_chunks(self) -> Iterator[StreamChunk]:
        chunk = None
        try:
            for batch in self._read_batches():
                signature = list(map(keras_internals.get_shape, batch))
                if chunk and chunk.signature != signature:
                    yield chunk
                    chunk = None
                chunk = chunk or StreamChunk([], self.epoch_iterator.element_spec, signature, _get_capacity(signature))
                chunk.batches.append(batch)
                if chunk.step_count >= min(chunk.capacity, self.max_chunk_steps):
                    yield chunk
                    chunk = None
        except Exception:  # Keras would have trained on the batches before the one that failed
            yield from [chunk] if chunk else []
            raise
        yield from [chunk] if chunk else []

    def _read_batches(self) -> Iterator[list[Any]]:
        """Keras's own iterator decides where an epoch ends, and calls the hooks of a `PyDataset`."""
        with self.epoch_iterator.catch_stop_iteration():
            for first_step, last_step, iterator in self.epoch_iterator:
                yield self.epoch_iterator.read_batch(iterator)
                for _ in range(first_step, last_step):  # with steps_per_execution, the last group may be incomplete
                    with suppress(StopIteration, tf.errors.OutOfRangeError):
                        yield self.epoch_iterator.read_batch(iterator)


def _get_capacity(shapes: Sequence[tuple[int, ...] | None]) -> int:
    cell_count = sum(MAX_CHUNK_CELLS if shape is None else int(np.prod(shape)) for shape in shapes)
    return min(max(MAX_CHUNK_CELLS // max(cell_count, 1), 1), MAX_CHUNK_STEPS)


def _split_arrays(data: dict[str, Any]) -> list[ArrayChunk]:
    """Return the full batches and the partial one, or nothing if the data must be streamed."""
    batch_size, leaves = data["batch_size"] or 32, keras.tree.flatten([data["x"], data["y"], data["sample_weight"]])
    is_whole = data["x"] is not None and not (
        data["steps_per_epoch"] or keras.config.max_steps_per_epoch() or data["shuffle"] == "batch"
    )
    if not (
        is_whole and isinstance(batch_size, int | np.integer) and batch_size > 0 and all(map(_is_dense_array, leaves))
    ):
        return []
    arrays, row_order = keras_internals.convert_arrays(
        **{name: each for name, each in data.items() if name != "steps_per_epoch"}
    )
    if any(each is None for each in tf.nest.flatten(arrays)):
        return []
    arrays = tf.nest.map_structure(tf.convert_to_tensor, arrays)
    full, partial = np.split(row_order, [len(row_order) - len(row_order) % batch_size])
    return [ArrayChunk(arrays, rows) for rows in (full.reshape(-1, batch_size), partial[None]) if rows.size]


def _is_dense_array(array: Any) -> bool:
    is_composite = issparse(array) or isinstance(array, tf.SparseTensor | tf.RaggedTensor)
    return not is_composite and keras_internals.can_convert_arrays(array)
