"""`denselab.compare`: the report's paired seeds, curves, baseline and verdicts, for a user's own Keras models."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.preprocessing import StandardScaler

from denselab.evaluation.baselines import predict_linear
from denselab.evaluation.claims import MIN_SEED_COUNT, Claim, compare_scores
from denselab.evaluation.keras_data import Dataset, Scorer, split_datasets
from denselab.evaluation.keras_runs import KerasRun, KerasTrainer, build_seeded_model, get_loss_name
from denselab.model.metrics import get_metric
from denselab.report.charts import LossCurves
from denselab.report.pages import render_comparison
from denselab.report.results import ExperimentRecord, Table
from denselab.report.wording import format_finding, format_summary
from denselab.training.backend import keras
from denselab.utils.errors import InputError
from denselab.utils.notes import warn_user
from denselab.utils.terminal import show_progress
from denselab.utils.text import escape_control_characters, format_count, suggest_choice

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BASELINE_NAME = "the linear baseline"
MAX_PLOTTED_LOSS_RATIO = 5


@dataclass(repr=False)
class Comparison:
    """The result of `denselab.compare`. It prints, and displays in a notebook, as a table and verdicts.

    Attributes:
        metric (str): The key of the metric that the verdicts use, such as `"validation_rmse"`.
        runs (dict[str, ExperimentRecord]): Each model's record, by name. Its `metrics[key]` has the shape (seeds,)
            and its `curves[key]` (seeds, epochs), with NaN after a run diverged or stopped.
        baseline (dict[str, float]): The linear baseline's validation metrics, by the same keys.
        claims (list[Claim]): Each later model against the first, and then each model against the linear baseline.
            A claim has a `verdict`, a median improvement `effect`, and its confidence interval from `low` to `high`.
    """

    metric: str
    runs: dict[str, ExperimentRecord]
    baseline: dict[str, float]
    claims: list[Claim]

    def plot(self, metric: str | None = None) -> Axes:
        """Draw the learning curves and the linear baseline in a new pyplot figure.

        Args:
            metric (str | None): `"rmse"` or `"mae"` for regression, and `"accuracy"` or `"log_loss"` for
                classification. Defaults to None, which is the metric of the verdicts.

        Returns:
            Axes: The curves' axes. A notebook displays the figure; a script calls `plt.show()` or
            `axes.figure.savefig(path)`.
        """
        import matplotlib.pyplot as plt

        from denselab.report.figures.curves import draw_loss_curves
        from denselab.report.figures.style import STYLE

        key = _get_metric_key(metric, list(self.baseline)) if metric else self.metric
        name, records = key.removeprefix("validation_"), list(self.runs.values())
        references = {"Linear baseline": self.baseline[key]}
        chart = LossCurves(runs=list(self.runs), metric=name, together=True, references=references)
        with plt.rc_context(STYLE):
            figure = plt.figure(layout="constrained")
            draw_loss_curves(figure, chart, records, x_label="Epochs")
        axes = figure.axes[0]
        if not get_metric(key).higher_is_better:  # a loss that explodes but stays finite would flatten the other curves
            peaks = (np.nanmax(each.curves[key], initial=0) for each in records if not each.diverged)
            limit = MAX_PLOTTED_LOSS_RATIO * max(self.baseline[key], min(peaks, default=np.inf))
            if axes.get_ylim()[1] > limit:
                axes.set_ylim(0, limit)
        return axes

    def __repr__(self) -> str:
        table = self._build_table()
        rows = [table.columns, *([escape_control_characters(str(cell)) for cell in row] for row in table.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [table.title, *("   ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows), ""]
        for claim in self.claims:
            lines += [f"{claim.verdict.capitalize()}: {claim.text}", f"  {format_finding(claim)}"]
        return escape_control_characters("\n".join([*lines, "", self._describe_intervals()]))

    def _repr_html_(self) -> str:
        return render_comparison(self._build_table(), self.claims, self._describe_intervals())

    @property
    def _seed_count(self) -> int:
        return len(next(iter(self.runs.values())).seeds)

    def _build_table(self) -> Table:
        keys = sorted(self.baseline, key=self.metric.__ne__)
        rows: list[list[str | int | float]] = [
            [name, *(format_summary(record, key) for key in keys)] for name, record in self.runs.items()
        ]
        return Table(
            name="comparison",
            title=f"Median (range) over {format_count(self._seed_count, 'seed')}",
            columns=["Model", *(get_metric(key).name.replace("validation", "Validation") for key in keys)],
            rows=[*rows, ["Linear baseline", *(get_metric(key).format_value(self.baseline[key]) for key in keys)]],
        )

    def _describe_intervals(self) -> str:
        if self._seed_count < MIN_SEED_COUNT:
            return f"A confidence interval needs at least {MIN_SEED_COUNT} seeds, so every verdict is inconclusive."
        return "Each 95 % confidence interval accounts for initialisation and batch order, on this one validation set."


def compare(
    models: Mapping[str, Callable[[], keras.Model]],
    x: Any,
    y: Any,
    *,
    validation_data: Any = None,
    validation_split: float = 0.0,
    seeds: int = 10,
    metric: str | None = None,
    **fit_arguments: Any,
) -> Comparison:
    """Train Keras models over paired seeds, and test which is better than the first and than a linear baseline.

    For each seed, every model is built from the same random state and trained by `denselab.fit` on the same
    permutation of the rows. Python's and NumPy's global generators are seeded meanwhile, and restored afterwards.
    A run that diverges counts as the worst possible score.

    Args:
        models: A dict from a name to a function that takes no arguments and returns a new compiled Keras model.
            A model has one output unit for regression or a binary label, or one for each class.
        x: The features, as one numeric array, tensor or DataFrame of shape (rows, ...).
        y: The targets, of shape (rows,): numbers, or class indices from 0. One-hot labels are also accepted.
        validation_data: The validation set, as (x, y) or (x, y, sample_weight). It overrides `validation_split`.
        validation_split: The fraction of rows, taken from the end, that form the validation set. Defaults to 0.
        seeds: The number of seeds, from 1 to 1000. With fewer than 6, every verdict is inconclusive. Defaults to 10.
        metric: The metric of the verdicts: `"rmse"` (the default) or `"mae"` for regression, and `"accuracy"` (the
            default) or `"log_loss"` for classification.
        fit_arguments: Other arguments of `model.fit`, such as `epochs` and `batch_size`. Each run gets its own copy
            of the `callbacks`, and `verbose` defaults to 0.

    Returns:
        Comparison: It prints as a table and verdicts, and its `plot()` draws the learning curves.
        `runs[name].metrics["validation_rmse"]` has one value for each seed, and `claims` has the verdicts.

    Raises:
        InputError: If a model, an array, `seeds` or `metric` is invalid, or if there is no validation set.

    Example:
        >>> import denselab, keras, numpy as np
        >>> x = np.random.default_rng(0).normal(size=(320, 2))
        >>> def build_model():
        ...     model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(16, "relu"), keras.layers.Dense(1)])
        ...     model.compile(keras.optimizers.Adam(0.03), "mse")
        ...     return model
        >>> comparison = denselab.compare({"ReLU": build_model}, x, x[:, 0] * x[:, 1], validation_split=0.2, epochs=10)
        >>> comparison.claims[0].text, comparison.claims[0].verdict
        ("'ReLU' is better than the linear baseline.", 'supported')
    """
    _check_models(models)
    if isinstance(seeds, bool) or not isinstance(seeds, Integral) or not 1 <= seeds <= 1000:
        raise InputError(f"seeds={seeds!r} is invalid; pass an integer from 1 to 1000")
    epochs, initial_epoch = fit_arguments.get("epochs", 1), fit_arguments.get("initial_epoch", 0)
    if not isinstance(epochs, Integral) or epochs <= initial_epoch:
        raise InputError(f"epochs={epochs!r} is invalid; pass an integer above {initial_epoch}")
    sample_weight = fit_arguments.pop("sample_weight", None)
    train, validation = split_datasets(x, y, sample_weight, validation_data, validation_split)
    first_models = {name: build_seeded_model(name, build, 0, train.x) for name, build in models.items()}
    scorer = _infer_scorer(first_models, train, validation)
    metric_key = _get_metric_key(metric or scorer.metric_names[0], [f"validation_{n}" for n in scorer.metric_names])
    baseline = _score_linear_baseline(scorer, train, validation)

    records, used_weights = dict[str, ExperimentRecord](), dict[int, Any]()
    with show_progress("compare", total=len(models) * seeds) as progress:
        for name, build_model in models.items():
            trainer, runs, weight_hashes = KerasTrainer(train, validation, scorer, fit_arguments), [], set()
            for seed in range(seeds):
                model = build_seeded_model(name, build_model, seed, train.x) if seed else first_models[name]
                _check_new_weights(name, model, used_weights)
                weight_hashes.add(hash(tuple(each.numpy().tobytes() for each in model.trainable_weights)))
                runs.append(trainer.train_model(model, seed))
                progress(1)
            if len(weight_hashes) == 1 < seeds:
                warn_user(f"models[{name!r}] has the same initial weights for every seed, so only batch order varies")
            records[name] = _build_record(name, runs, scorer, initial_epoch)
    return Comparison(metric_key, records, baseline, _evaluate_claims(records, baseline, metric_key))


def _check_models(models: Any) -> None:
    if not isinstance(models, Mapping) or not models or not all(isinstance(name, str) for name in models):
        raise InputError('models must be a dict from names to functions; pass one such as {"small": build_model}')
    for name, build_model in models.items():
        if isinstance(build_model, keras.Layer) or not callable(build_model):
            kind = "a built model" if isinstance(build_model, keras.Layer) else f"a {type(build_model).__name__}"
            raise InputError(
                f"models[{name!r}] is {kind}, but each seed needs a new model; "
                "pass the function that builds and compiles it: build_model, not build_model()"
            )


def _check_new_weights(name: str, model: keras.Model, used_weights: dict[int, Any]) -> None:
    """Raise if an earlier model had these weights or this optimiser. `used_weights` holds those, by their id."""
    parts = {id(each): each for each in (model.optimizer, *model.trainable_weights)}
    if parts.keys() & used_weights.keys():
        raise InputError(
            f"models[{name!r}] reuses a model, layer or optimiser of an earlier run; create all of them in the function"
        )
    used_weights |= parts


def _infer_scorer(models: dict[str, keras.Model], train: Dataset, validation: Dataset) -> Scorer:
    targets = np.concatenate([each.y.reshape(len(each.y), -1) for each in (train, validation)])
    scorers = {}
    for name, model in models.items():
        if keras.tree.is_nested(outputs := model(train.x[:1])):
            raise InputError(f"models[{name!r}] returns a {type(outputs).__name__} of outputs; return one tensor")
        scorers[name] = Scorer.infer(name, tuple(outputs.shape[1:]), targets)
        is_probability = targets.min() >= 0 and targets.max() <= 1
        if not scorers[name].class_count and not is_probability and "crossentropy" in get_loss_name(model):
            raise InputError(
                f"models[{name!r}] has one output unit and a cross-entropy loss, but y ranges from {targets.min():g} "
                f"to {targets.max():g}; use the labels 0 and 1, or one unit for each class"
            )
    if len(set(scorers.values())) > 1:
        counts = {name: scorer.class_count for name, scorer in scorers.items()}
        raise InputError(f"the models predict different numbers of classes, {counts}; give them the same output layer")
    return scorers[name]


def _get_metric_key(metric: str, keys: list[str]) -> str:
    names = [key.removeprefix("validation_") for key in keys]
    if (name := str(metric).removeprefix("validation_")) not in names:
        raise InputError(f"metric={metric!r} is not a metric of this task; {suggest_choice(name, names)}")
    return f"validation_{name}"


def _score_linear_baseline(scorer: Scorer, train: Dataset, validation: Dataset) -> dict[str, float]:
    x_train, x_validation = (each.x.reshape(len(each.x), -1).astype(float) for each in (train, validation))
    if x_train.min() < 0 or x_train.max() > 1:  # the penalty needs one scale, which pixels in [0, 1] already have
        x_train, x_validation = map(StandardScaler().fit(x_train).transform, (x_train, x_validation))
    if not np.ptp(y_train := scorer.convert_targets(train.y)):
        raise InputError(f"y is {y_train[0]:g} in every training row; shuffle the rows before splitting them")
    predictions = predict_linear(x_train, y_train, x_validation, scorer.class_count)
    return {f"validation_{name}": value for name, value in scorer.compute_metrics(predictions, validation).items()}


def _build_record(name: str, runs: list[KerasRun], scorer: Scorer, initial_epoch: int) -> ExperimentRecord:
    keys = [f"{set_name}_{metric}" for set_name in ("train", "validation") for metric in scorer.metric_names]
    epoch_count = max(len(run.curves.get(keys[0], ())) for run in runs)
    curves = {key: np.full((len(runs), epoch_count), np.nan) for key in keys}
    for index, run in enumerate(runs):
        for key, values in run.curves.items():
            curves[key][index, : len(values)] = values
    return ExperimentRecord(
        title=name,
        settings={},
        listing="",
        unit="",
        seeds=list(range(len(runs))),
        diverged=[seed for seed, run in enumerate(runs) if not run.metrics],
        metrics={key: np.array([run.metrics.get(key, np.nan) for run in runs]) for key in keys},
        steps=list(range(initial_epoch + 1, initial_epoch + epoch_count + 1)),
        curves=curves,
        seconds=np.array([run.seconds for run in runs]),
    )


def _evaluate_claims(records: dict[str, ExperimentRecord], baseline: dict[str, float], key: str) -> list[Claim]:
    scores = {repr(name): record.metrics[key] for name, record in records.items()}
    first, *others = names = list(scores)
    scores[BASELINE_NAME] = np.array(baseline[key])
    pairs = [*((name, first) for name in others), *((name, BASELINE_NAME) for name in names)]
    return [
        compare_scores(None, f"{name} is better than {other}.", {name: scores[name], other: scores[other]}, key)
        for name, other in pairs
    ]
