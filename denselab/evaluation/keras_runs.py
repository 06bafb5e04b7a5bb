"""Training a user's Keras model once for each seed, for `denselab.compare`."""

import copy
import json
import random
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from denselab.evaluation.keras_data import Dataset, Scorer
from denselab.keras_fit.fit import fit
from denselab.training.backend import keras, tf
from denselab.utils.errors import InputError

MAX_CURVE_ROWS = 20_000  # of the training set, which is scored after each epoch
PREDICTION_BATCH_CELLS = 250_000


class KerasRun(NamedTuple):
    metrics: dict[str, float]  # by key, such as `validation_rmse`; empty if the run diverged
    curves: dict[str, list[float]]  # by the same keys, with a value for each epoch
    seconds: float


@contextmanager
def seed_generators(seed: int) -> Iterator[None]:
    """Seed Python's and NumPy's global generators, and restore them afterwards. Keras's layers draw from Python's."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


def build_seeded_model(name: str, build_model: Callable[[], Any], seed: int, x: np.ndarray) -> keras.Model:
    with seed_generators(seed):
        model = build_model()
        if not isinstance(model, keras.Model):
            raise InputError(f"models[{name!r}] returned a {type(model).__name__}; make it return a Keras model")
        if not model.compiled:
            raise InputError(f"models[{name!r}] returned a model that is not compiled; call model.compile in it")
        if not model.built:
            model(x[:1])
    return model


class KerasTrainer:
    """Trains the models that one function builds, and scores them after each epoch.

    Tracing a small model takes longer than training it. So if a model differs from the previous one only in its
    initial variables, those are copied into the previous model, which is trained instead.
    """

    _model: keras.Model

    def __init__(self, train: Dataset, validation: Dataset, scorer: Scorer, fit_arguments: dict[str, Any]) -> None:
        self._train, self._validation, self._scorer, self._fit_arguments = train, validation, scorer, fit_arguments
        sample_indices = np.random.default_rng(0).permutation(len(train.x))[:MAX_CURVE_ROWS]
        self._evaluation_sets = {"train": train.select_rows(sample_indices), "validation": validation}
        self._architecture: str | None = None

    def train_model(self, model: keras.Model, seed: int) -> KerasRun:
        start_time = time.perf_counter()
        arguments: dict[str, Any] = {"verbose": 0} | self._fit_arguments
        # Copies, because EarlyStopping and ReduceLROnPlateau keep their best value from one call to the next.
        callbacks = [
            copy.deepcopy(each, {id(each.model): None}) for each in keras.tree.flatten(arguments.get("callbacks") or [])
        ]
        self._load_model(model, can_reuse=all(map(_is_built_in, callbacks)))
        train, curves = self._train, defaultdict[str, list[float]](list)
        if arguments.get("shuffle", True):  # Keras's own permutation does not depend on the seed
            train = train.select_rows(np.random.default_rng(seed).permutation(len(train.x)))
        has_diverged = False

        def record_epoch(epoch: int, logs: dict[str, float]) -> None:
            nonlocal has_diverged
            metrics = self._compute_metrics() if np.isfinite(logs.get("loss", 0)) else {}
            for key, value in metrics.items():
                curves[key].append(value)
            if not metrics:
                has_diverged = self._model.stop_training = True

        arguments |= {
            "callbacks": [keras.callbacks.LambdaCallback(on_epoch_end=record_epoch), *callbacks],
            "sample_weight": train.sample_weight,
            "shuffle": False,
        }
        if callbacks or arguments["verbose"]:  # nothing else reads Keras's validation logs
            arguments["validation_data"] = tuple(self._validation)
        with seed_generators(seed):
            fit(self._model, train.x, train.y, **arguments)
        is_restored = any(getattr(each, "best_weights", None) for each in callbacks) and bool(curves)
        metrics = {} if has_diverged and not is_restored else self._compute_metrics()
        return KerasRun(metrics, dict(curves), time.perf_counter() - start_time)

    def _load_model(self, model: keras.Model, can_reuse: bool) -> None:
        architecture = _describe_architecture(model) if can_reuse else None
        if architecture and architecture == self._architecture:
            for target, source in zip(self._model.variables, model.variables, strict=True):
                target.assign(source)
            for variable, value in zip(self._model.optimizer.variables, self._initial_optimizer_state, strict=True):
                variable.assign(value)
            return
        self._model, self._architecture = model, architecture
        # A concrete function, because TensorFlow logs a warning when calls to new functions trace repeatedly.
        spec = tf.TensorSpec([None, *self._train.x.shape[1:]], np.result_type(self._train.x, self._validation.x))
        self._predict = tf.function(lambda x: model(x, training=False), autograph=False).get_concrete_function(spec)
        self._input_dtype = spec.dtype
        if architecture:
            model.optimizer.build(model.trainable_variables)
            self._initial_optimizer_state: list[np.ndarray] = [each.numpy() for each in model.optimizer.variables]

    def _compute_metrics(self) -> dict[str, float]:
        """Return the metrics of both sets, or none if an output is not finite."""
        metrics: dict[str, float] = {}
        for set_name, dataset in self._evaluation_sets.items():
            batches = np.array_split(dataset.x, min(1 + dataset.x.size // PREDICTION_BATCH_CELLS, len(dataset.x)))
            outputs = np.concatenate(
                [self._predict(tf.constant(batch, self._input_dtype)).numpy() for batch in batches]
            )
            if not np.isfinite(outputs).all():
                return {}
            scores = self._scorer.compute_metrics(outputs, dataset, _has_logit_outputs(self._model))
            metrics |= {f"{set_name}_{name}": value for name, value in scores.items()}
        return metrics


def get_loss_name(model: keras.Model) -> str:
    (loss,) = keras.tree.flatten(model.loss)
    return (loss if isinstance(loss, str) else getattr(loss, "__name__", type(loss).__name__)).lower()


def _has_logit_outputs(model: keras.Model) -> bool:
    (loss,) = keras.tree.flatten(model.loss)
    return bool(getattr(loss, "from_logits", False)) or "hinge" in get_loss_name(model)


def _is_built_in(instance: Any) -> bool:
    """Return whether this is an instance of one of Keras's classes that wraps no user code or model."""
    cls = type(instance)
    return cls.__module__.startswith("keras.") and not re.search("Lambda|Wrapper|TFSM", cls.__name__)


def _describe_architecture(model: keras.Model) -> str | None:
    """Describe everything but the trainable weights and seeds, or return None if the configuration may omit state."""
    layers = [model]
    for layer in layers:
        layers += getattr(layer, "layers", [])
    if not all(map(_is_built_in, layers)) or not isinstance(model.optimizer, keras.Optimizer) or model.optimizer.built:
        return None
    try:
        text = json.dumps(keras.saving.serialize_keras_object(model))
    except TypeError, ValueError, NotImplementedError:
        return None
    if re.search(r'"module": "(?!keras|builtins)|"__lambda__"', text) or _has_user_function(text):
        return None
    aliases = {f'"{each.name}"': f'"{index}"' for index, each in enumerate([*layers, model.optimizer])}
    text = re.sub(r'"\w+"', lambda match: aliases.get(match[0], match[0]), text)
    text = re.sub(r'"shared_object_id": \d+|"input_layer(_\d+)?"', "", text)
    # Normalization holds its statistics as constants of the graph.
    return text + repr([hash(each.numpy().tobytes()) for each in model.non_trainable_weights])


def _has_user_function(serialized_model: str) -> bool:
    """Keras serialises any function by its name, under the module `builtins`."""
    names = re.findall(r'"class_name": "function", "config": "([^"]*)"', serialized_model)
    return not all(
        any(hasattr(module, name) for module in (keras.activations, keras.losses, keras.metrics)) for name in names
    )
