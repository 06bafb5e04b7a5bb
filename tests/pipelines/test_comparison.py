"""`denselab.compare`, against a plain loop of `model.fit` and scikit-learn's metrics."""

import random
from dataclasses import replace
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, log_loss, root_mean_squared_error

import denselab
from denselab.evaluation.keras_data import Dataset, Scorer
from denselab.evaluation.keras_runs import _describe_architecture, _has_logit_outputs
from denselab.training.backend import keras

X = np.random.default_rng(0).normal(size=(160, 2)).astype("float32")
Y = X[:, 0] * X[:, 1]
ARGUMENTS = {"validation_split": 0.2, "epochs": 8}


def build_model(learning_rate=0.05, output_dim=1, loss="mse", activation="relu"):
    layers = [keras.layers.Dense(16, activation), keras.layers.Dropout(0.1), keras.layers.Dense(output_dim)]
    model = keras.Sequential([keras.Input((2,)), *layers])
    model.compile(keras.optimizers.SGD(learning_rate, momentum=0.9), loss)
    return model


@pytest.fixture(scope="module")
def comparison():
    models = {"_slow": partial(build_model, 1e-4), "<b>$x^$": build_model, "diverging": partial(build_model, 1e6)}
    random.seed(1)
    states = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    result = denselab.compare(models, pd.DataFrame(X), pd.Series(Y), seeds=6, **ARGUMENTS)
    assert states == (random.getstate(), np.random.get_state()[1].tolist())  # noqa: NPY002
    return result


def test_a_later_seed_equals_model_fit_on_a_new_model(comparison):
    random.seed(4)
    model, order = build_model(), np.random.default_rng(4).permutation(128)
    model.fit(X[order], Y[order], epochs=8, shuffle=False, verbose=0)
    expected = root_mean_squared_error(Y[128:], model(X[128:]))
    record = comparison.runs["<b>$x^$"]
    assert record.metrics["validation_rmse"][4] == pytest.approx(expected, rel=1e-4)
    assert record.curves["validation_rmse"][4, 7] == record.metrics["validation_rmse"][4]
    assert len(set(record.metrics["validation_rmse"])) == 6


def test_verdicts_use_paired_differences_and_count_divergence_as_worst(comparison):
    assert [(claim.text, claim.verdict) for claim in comparison.claims[:2] + comparison.claims[3:]] == [
        ("'<b>$x^$' is better than '_slow'.", "supported"),
        ("'diverging' is better than '_slow'.", "contradicted"),
        ("'<b>$x^$' is better than the linear baseline.", "supported"),
        ("'diverging' is better than the linear baseline.", "contradicted"),
    ]
    slow, fast, _ = (record.metrics["validation_rmse"] for record in comparison.runs.values())
    assert (comparison.claims[0].low, comparison.claims[0].high) == (min(slow - fast), max(slow - fast))
    assert comparison.baseline["validation_rmse"] == pytest.approx(Y[128:].std(), rel=0.15)  # Y is not linear in X


def test_text_html_and_plot_show_every_model_and_the_baseline(comparison):
    for text in (str(comparison), comparison._repr_html_()):
        assert all(part in text for part in ("Linear baseline", "every run diverged", "confidence interval"))
    assert "<b>" not in comparison._repr_html_()
    axes = comparison.plot("mae")
    axes.figure.canvas.draw()
    plt.close(axes.figure)
    labels = [text.get_text().strip() for text in axes.get_legend().get_texts()]
    assert labels == ["_slow", "<b>$x^$", "diverging (6 diverged)", "Linear baseline"]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Epochs", "MAE")


def test_exploding_loss_does_not_flatten_the_plot(comparison):
    record = comparison.runs["_slow"]
    exploding = record.model_copy(update={"curves": {key: 1e9 * values for key, values in record.curves.items()}})
    axes = replace(comparison, runs={"a": record, "b": exploding}).plot()
    plt.close(axes.figure)
    assert record.curves["validation_rmse"].max() < axes.get_ylim()[1] < 20


def test_each_run_of_a_classifier_has_its_own_early_stopping():
    labels, stopping = np.digitize(X[:, 0], [-0.5, 0.5]), keras.callbacks.EarlyStopping(min_delta=10, patience=2)
    build = partial(build_model, output_dim=3, loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    arguments = {"validation_data": (X[128:], labels[128:]), "epochs": 8, "callbacks": [stopping]}
    result = denselab.compare({"network": build}, X[:128], labels[:128], seeds=2, **arguments)
    assert np.isfinite(result.runs["network"].curves["validation_accuracy"]).sum(axis=1).tolist() == [3, 3]
    assert result.baseline["validation_accuracy"] > 0.85
    assert result.claims[0].verdict == "inconclusive" and "at least 6 seeds" in str(result)


@pytest.mark.parametrize(("output_dim", "is_one_hot"), [(1, False), (2, False), (3, False), (3, True)])
@pytest.mark.parametrize("from_logits", [False, True])
def test_classification_metrics_match_scikit_learn(output_dim, is_one_hot, from_logits):
    rng, class_count = np.random.default_rng(0), max(output_dim, 2)
    labels, probabilities = rng.integers(class_count, size=50), rng.dirichlet(np.ones(class_count), 50)
    outputs = np.log(probabilities / probabilities[:, :1]) if from_logits else probabilities
    y = np.eye(class_count)[labels] if is_one_hot else labels[:, None]
    metrics = Scorer.infer("a", (output_dim,), y).compute_metrics(outputs[:, -output_dim:], Dataset(X, y), from_logits)
    accuracy = accuracy_score(labels, probabilities.argmax(axis=1))
    assert metrics == pytest.approx({"accuracy": accuracy, "log_loss": log_loss(labels, probabilities)})


def test_logits_are_recognised_from_the_loss():
    losses = ["binary_crossentropy", keras.losses.BinaryCrossentropy(from_logits=True), "hinge"]
    assert [_has_logit_outputs(build_model(loss=loss)) for loss in losses] == [False, True, True]


def test_a_traced_model_is_reused_only_for_an_identical_configuration():
    def relu(x):
        return x

    first, second, other = map(_describe_architecture, [build_model(), build_model(), build_model(0.1)])
    assert first and first == second != other
    assert _describe_architecture(build_model(activation=relu)) is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (lambda: {"models": {"a": build_model()}}, r"models\['a'\] is a built model.*not build_model\(\)"),
        (lambda: {"models": [build_model]}, "models must be a dict"),
        (lambda: {"models": {"a": lambda: None}}, "returned a NoneType"),
        (lambda: {"models": {"a": keras.Sequential}}, "not compiled"),
        (lambda: {"models": {"a": partial(build_model, output_dim=3)}}, "has 3 output units"),
        (lambda: {"models": {"a": lambda model=build_model(): model}}, "reuses a model"),  # noqa: B008
        (lambda: {"models": {"a": partial(build_model, loss="binary_crossentropy")}}, "use the labels 0 and 1"),
        (lambda: {"validation_split": 0}, "needs a validation set"),
        (lambda: {"validation_split": 20}, "validation_split=20"),
        (lambda: {"validation_data": (X[:, :1], Y)}, "the same columns"),
        (lambda: {"y": Y[1:]}, "y has 159 rows, but x has 160"),
        (lambda: {"y": ["cat"] * 160}, "y is not an array of numbers"),
        (lambda: {"x": X * np.nan}, "x has NaN"),
        (lambda: {"y": np.arange(160) > 140}, "y is 0 in every training row"),
        (lambda: {"seeds": 0}, "seeds=0"),
        (lambda: {"epochs": 0}, "epochs=0"),
        (lambda: {"metric": "accuracy"}, "choose from rmse, mae"),
    ],
)
def test_invalid_arguments_raise_one_clear_error(changes, message):
    with pytest.raises(denselab.InputError, match=message):
        denselab.compare(**{"models": {"a": build_model}, "x": X, "y": Y} | ARGUMENTS | changes())
