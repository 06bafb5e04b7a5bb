import numpy as np
import pytest
from helpers import make_toy_data

from denselab.evaluation.claims import compare_experiments, evaluate_claim
from denselab.evaluation.experiment import Experiment
from denselab.training.ensemble import TrainingResult, train_model


def get_verdict(values, **options):
    return evaluate_claim("book", "", "accuracy", np.array(values, float), "%", **options).verdict


def test_interval_of_ten_values_spans_second_to_ninth_order_statistic():
    claim = evaluate_claim("book", "", "accuracy", np.array([3, 1, 4, 10, 5, 9, 2, 6, 8, 7.0]), "%", above=0)
    assert (claim.effect, claim.low, claim.high, claim.n) == (5.5, 2, 9, 10)


@pytest.mark.parametrize(
    ("thresholds", "expected"),
    [
        ({"above": 1}, "supported"),
        ({"above": 2}, "inconclusive"),
        ({"above": 9.5}, "contradicted"),
        ({"below": 9.5}, "supported"),
        ({"below": 1}, "contradicted"),
        ({"above": 1, "below": 10}, "supported"),
        ({"above": 1, "below": 5}, "inconclusive"),
    ],
)
def test_verdict_requires_whole_interval_on_one_side(thresholds, expected):
    assert get_verdict(range(1, 11), **thresholds) == expected


@pytest.mark.parametrize("seed_count", range(7))
def test_fewer_than_six_seeds_are_inconclusive(seed_count):
    assert get_verdict([100] * seed_count, above=0) == ("supported" if seed_count == 6 else "inconclusive")


def test_zero_paired_differences_are_inconclusive():
    assert get_verdict([0] * 10, above=0) == "inconclusive"


def test_hedged_claim_is_never_contradicted():
    assert get_verdict(range(1, 11), above=20, is_hedged=True) == "inconclusive"


@pytest.mark.parametrize(
    ("low", "high", "expected"), [(94.6, 94.9, "supported"), (94.1, 94.9, "inconclusive"), (94.0, 94.4, "contradicted")]
)
def test_claim_is_judged_at_its_printed_precision(low, high, expected):
    assert get_verdict(np.linspace(low, high, 10), above=95, printed_precision=1) == expected


@pytest.mark.parametrize(("value", "expected"), [(3, "supported"), (2, "contradicted"), (np.nan, "inconclusive")])
def test_exact_value_has_a_verdict_without_an_interval(value, expected):
    claim = evaluate_claim("book", "", "the count", value, "", above=2)
    assert (claim.verdict, claim.low, claim.high, claim.is_exact) == (expected, None, None, True)


def test_false_positive_rate_is_low_and_power_is_high():
    recipe, data = make_toy_data(steps=100, learning_rate=0.02, periods=1)
    errors, undertrained_errors = (
        np.array([train_model(each, data, seed).metrics["validation_rmse"] for seed in range(100)])
        for each in (recipe, recipe.with_settings({"steps": 60}))
    )
    samples = [np.random.default_rng(repeat).permutation(100)[:20].reshape(2, 10) for repeat in range(300)]
    null_verdicts = np.array([get_verdict(errors[first] - errors[second], above=0) for first, second in samples])
    verdicts = np.array([get_verdict(undertrained_errors[seeds] - errors[seeds], above=0) for seeds, _ in samples])
    assert np.mean(null_verdicts != "inconclusive") <= 0.05
    assert np.mean(verdicts == "supported") >= 0.9


@pytest.mark.parametrize(
    ("first_errors", "second_errors", "expected"),
    [
        ([1.0] * 10, [2.0] * 10, "supported"),
        ([1.0] * 6 + [np.nan] * 4, [2.0] * 10, "inconclusive"),
        ([2.0] * 10, [1.0] + [np.nan] * 9, "supported"),
    ],
)
def test_diverged_runs_count_against_their_recipe(first_errors, second_errors, expected):
    recipe, data = make_toy_data()
    model = data.create_model(recipe, [])

    def make_experiment(errors):
        metrics = ({"train_rmse": error, "test_rmse": error} for error in errors)
        runs = {seed: TrainingResult(recipe, data.sizes, model, each) for seed, each in enumerate(metrics)}
        return Experiment("toy", recipe, runs)

    experiments = {"first": make_experiment(first_errors), "second": make_experiment(second_errors)}
    assert compare_experiments("book", "", experiments, "test_rmse").verdict == expected
