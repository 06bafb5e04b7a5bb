"""Diagnostic figures and tables: residuals, confusion matrices, calibration, thresholds and feature importance."""

import numpy as np
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_fscore_support

from denselab.model.metrics import get_metric
from denselab.model.model import Model
from denselab.model.scoring import compute_confusion_matrix
from denselab.preprocessing.targets import MulticlassTarget, RegressionTarget
from denselab.report.charts import Calibration, Figure, HeatMap, Ranking, Residuals
from denselab.report.results import Table

MAX_PLOTTED_CLASSES, MAX_LISTED_CLASSES = 20, 500
MAX_PLOTTED_POINTS = 3000
MAX_PLOTTED_COLUMNS = 15
THRESHOLDS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9)


def build_diagnostics(
    model: Model, raw_predictions: np.ndarray, y_true: np.ndarray, importances: dict[str, float], row_description: str
) -> tuple[list[Figure], list[Table]]:
    """Diagnose held-out predictions. `row_description` names their rows in the titles."""
    figures, tables, target = [], [], model.target
    if isinstance(target, RegressionTarget):
        stride = len(y_true) // MAX_PLOTTED_POINTS + 1
        chart = Residuals(target=target.name, y_true=y_true[::stride], y_pred=raw_predictions[::stride])
        caption = (
            "A residual is the true value minus the prediction. They should form a horizontal band around zero. "
            "A curve indicates bias, and a widening band indicates an error variance that is not constant."
        )
        figures.append(Figure(name="residuals", title=f"Residuals, {row_description}", caption=caption, chart=chart))
    elif isinstance(target, MulticlassTarget):
        y_pred, probabilities = raw_predictions.argmax(axis=1), model.compute_probabilities(raw_predictions)
        names = target.class_names
        figures.append(build_confusion_figure(y_true, y_pred, names, row_description))
        if len(names) <= MAX_LISTED_CLASSES:
            tables.append(build_class_report(y_true, y_pred, names, row_description))
        if len(names) == 2:
            index = target.positive_index
            is_positive, scores, event = y_true == index, probabilities[:, index], repr(names[index])
            tables.append(_build_threshold_table(is_positive, scores, event))
        else:
            is_positive, scores, event = y_true == y_pred, probabilities.max(axis=1), "the predicted class"
        figures.append(_build_calibration_figure(is_positive, scores, event, row_description))
    if importances:
        metric_label = get_metric(model.task.loss_metric).format_axis_label(f"units of {target.name}", capitalise=False)
        figures.append(figure := _build_importance_figure(importances, label := f"Increase in {metric_label}"))
        rows = list(map(list, importances.items()))
        tables.append(Table(name=figure.name, title=figure.title, columns=["Column", label], rows=rows))
    return figures, tables


def _build_importance_figure(importances: dict[str, float], label: str) -> Figure:
    names = list(importances)[:MAX_PLOTTED_COLUMNS]
    return Figure(
        name="importances",
        title="Permutation feature importance",
        caption="The increase in held-out loss when the values of one column are shuffled. Correlated columns share "
        "their importance, and importance does not imply causation.",
        chart=Ranking(names=names, values=[importances[name] for name in names], x_label=f"{label} when shuffled"),
    )


def _build_calibration_figure(
    is_positive: np.ndarray, probabilities: np.ndarray, event: str, row_description: str
) -> Figure:
    observed, predicted = calibration_curve(is_positive, probabilities, n_bins=10, strategy="uniform")
    counts = np.bincount(np.searchsorted(np.linspace(0, 1, 11)[1:-1], probabilities))
    return Figure(
        name="calibration",
        title=f"Calibration, {row_description}",
        caption="A calibrated model follows the dashed line: of the rows with a predicted probability of 30\u00a0%, "
        "30\u00a0% are positive. Each point is labelled with its row count, and a small count gives a noisy estimate.",
        chart=Calibration(event=event, predicted=predicted, observed=observed, counts=counts[counts > 0]),
    )


def _build_threshold_table(is_positive: np.ndarray, probabilities: np.ndarray, event: str) -> Table:
    rows = []
    for threshold in THRESHOLDS:
        (_, fp), (fn, tp) = compute_confusion_matrix(is_positive, probabilities >= threshold, 2).tolist()
        recall, precision = (f"{100 * tp / total:.1f} %" if total else "-" for total in (tp + fn, tp + fp))
        rows.append([f"{100 * threshold:g} %", tp, fn, fp, recall, precision])
    return Table(
        name="thresholds",
        title=f"Decision thresholds on the probability of {event}",
        columns=["Threshold", "True positives", "False negatives", "False positives", "Recall", "Precision"],
        rows=rows,
    )


def build_confusion_figure(y_true: np.ndarray, y_pred: np.ndarray, classes: list[str], row_description: str) -> Figure:
    """`y_true` and `y_pred` are indices into `classes`. Of many classes, the most confused are plotted."""
    pairs, pair_counts = np.unique(np.column_stack([y_true, y_pred])[y_true != y_pred], axis=0, return_counts=True)
    by_size = np.argsort(-np.bincount(y_true, minlength=len(classes)), kind="stable")
    ranked = np.concatenate([pairs[np.argsort(-pair_counts, kind="stable")].ravel(), by_size])
    plotted = np.sort(list(dict.fromkeys(ranked.tolist()))[:MAX_PLOTTED_CLASSES])
    indices = np.full(len(classes), len(plotted))  # of each class in the matrix
    indices[plotted] = range(len(plotted))
    names, is_truncated = [classes[index] for index in plotted], len(plotted) < len(classes)
    columns = names + ["(any other)"] * is_truncated
    counts = compute_confusion_matrix(indices[y_true], indices[y_pred], len(columns))[: len(names)]
    note = f" Only the {len(plotted)} most confused of {len(classes):,} classes are shown." * is_truncated
    return Figure(
        name="confusion_matrix",
        title=f"Confusion matrix, {row_description}",
        caption=f"Each cell counts examples. A dark cell off the diagonal is a frequent misclassification.{note}",
        chart=HeatMap(
            values=100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1),
            counts=counts,
            rows=names,
            columns=columns,
            x_label="Predicted class",
            y_label="True class",
            colour_label="Percentage of the true class",
            limits=(0, 100),
        ),
    )


def build_class_report(y_true: np.ndarray, y_pred: np.ndarray, classes: list[str], row_description: str) -> Table:
    # The order of the arguments matters: reversing it swaps precision and recall.
    scores = precision_recall_fscore_support(y_true, y_pred, labels=range(len(classes)), average=None, zero_division=0)
    return Table(
        name="per_class_report",
        title=f"Per-class report, {row_description}",
        columns=["class", "precision", "recall", "F1", "support"],
        rows=[
            [name, round(precision, 4), round(recall, 4), round(f1, 4), int(support)]
            for name, precision, recall, f1, support in zip(classes, *scores, strict=True)
        ],
    )


def build_class_report_figure(report: Table) -> Figure:
    names, precision, recall, f1, _ = zip(*report.rows, strict=True)
    return Figure(
        name=report.name,
        title=report.title,
        caption="Low precision means many false positives for that digit. Low recall means many false negatives.",
        chart=HeatMap(
            values=(100 * np.array([precision, recall, f1])).round(2),
            rows=["Precision", "Recall", "F1"],
            columns=names,
            x_label="Digit",
            y_label="",
            colour_label="Score (%)",
            decimals=1,
        ),
    )
