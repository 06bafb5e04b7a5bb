import pytest
from helpers import make_toy_frame
from sklearn import metrics
from table_helpers import fit_linear_model

from denselab.model.scoring import compute_metrics


def test_classification_metrics_match_sklearn():
    model, frame = fit_linear_model(make_toy_frame(300, class_count=3)), make_toy_frame(500, class_count=3, seed=1)
    logits, y_true = model.predict_raw(frame), frame.y.to_numpy()
    probabilities = model.compute_probabilities(logits)
    expected = {
        "log_loss": metrics.log_loss(y_true, probabilities),
        "accuracy": metrics.accuracy_score(y_true, probabilities.argmax(axis=1)),
        "auc": metrics.roc_auc_score(y_true, probabilities, multi_class="ovr"),
    }
    assert compute_metrics(model.recipe, model.target, logits, y_true) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("labels", "positive"), [(("yes", "no"), "yes"), ((1, 0), 1), (("common", "rare"), "rare")])
def test_binary_metrics_match_sklearn(labels, positive):
    frame = make_toy_frame(400, class_count=3)
    frame["y"] = [labels[each] for each in (frame.y == 1).tolist()]
    model = fit_linear_model(frame)
    logits, is_positive = model.predict_raw(frame), frame.y == positive
    scores = compute_metrics(model.recipe, model.target, logits, model.target.parse_column(frame.y))
    probabilities = model.compute_probabilities(logits)[:, model.target.classes.index(positive)]
    assert scores["average_precision"] == pytest.approx(metrics.average_precision_score(is_positive, probabilities))
    assert scores["recall"] == pytest.approx(metrics.recall_score(is_positive, probabilities > 0.5))
    precision = metrics.precision_score(is_positive, probabilities > 0.5, zero_division=float("nan"))
    assert scores["precision"] == pytest.approx(precision, nan_ok=True)
