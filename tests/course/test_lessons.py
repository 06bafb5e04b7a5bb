"""The solved lessons run, and their prose is true of their results."""

import os
import shutil
from importlib.util import find_spec

import matplotlib.pyplot as plt
import pytest
from course_helpers import get_cells, get_lessons
from pytest import approx

from denselab.utils.threads import limit_blas_threads

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::denselab.DenselabWarning")]

# For each lesson: its figure count, and its statements as expressions over its variables.
STATEMENTS = {
    "0_neurons": (
        2,
        [
            "linear_outputs == approx([0.5] * 4) and network_outputs.tolist() == [0, 1, 1, 0]",
            "history.history['loss'][-1] < 0.01 and model.count_params() == 33",
            "predict_xor(x) == approx(model(x).numpy()[:, 0], abs=1e-5)",
        ],
    ),
    "1_normalisers": (
        3,
        [
            "(np.median(linear_scale(train, train), axis=0) < -0.8).sum() == 5",
            "round(book_rmse['linear regression'], 1) == 68.4 and round(y_train.std()) == 116",
            # The ranges of the published runs.
            "97.6 < book_rmse['raw features'] < 136.9 and 69.1 < book_rmse['linear scaling'] < 73.1",
            "68 < rmse['mixed'] < 71.5 and rmse['mixed'] == approx(rmse['linear scaling'], abs=1.5)",
            "68.4 - rmse['z-scores'] == approx(5, abs=1)",
            "68.4 - rmse['z-scores, also of the target'] == approx(9, abs=1)",
        ],
    ),
    "2_adagrad_against_adam": (
        2,
        [
            "max_difference < 1e-3 and adagrad_rmse - baseline_rmse == approx(5, abs=0.5)",
            "(curves['AdaGrad'][:6] < curves['Adam'][:6]).all()",
            "all(np.ptp(each, axis=1).max() < 2 and abs(each[-1, 1] - baseline_rmse) < 3 for each in curves.values())",
            "comparison.claims[0].effect == approx(0.7, abs=0.4) and abs(comparison.claims[0].low) < 0.5",
            "comparison.claims[1].verdict == 'contradicted' and comparison.claims[2].verdict != 'supported'",
            "69.5 < comparison.runs['Adam'].median('validation_rmse') < 73.1",
            "max(final_rmse.values()) < baseline_rmse - 2",
        ],
    ),
    "3_location": (
        2,
        [
            "rmse(plane, y_validation) < rmse(book_predictions, y_validation) < 102.6 and plane_fraction > 0.95",
            "depth_rmse[0.05, 2] - depth_rmse[0.05, 5] == approx(4, abs=1)",
            "depth_rmse[0.5, 2] - depth_rmse[0.5, 5] < 1",
            "rmse(wide_predictions, y_validation) == approx(73, abs=2.5)",
        ],
    ),
    "4_one_vs_all": (
        1,
        [
            "threshold_scores.precision.is_monotonic_increasing and threshold_scores.recall.is_monotonic_decreasing",
            "max_difference < 1e-4 and all(result.success for result in results)",
            "converged_accuracy - np.mean(y_pred == y_validation) == approx(0.04, abs=0.005)",
            "converged_accuracy == approx(0.9, abs=0.005)",
        ],
    ),
    "5_forward_propagation": (
        1,
        [
            "max_difference < 1e-5 and Theta1.size + Theta2.size == 10_285",
            "accuracy['two layers, no activation function'] == approx(accuracy['the same, merged into one layer'])",
            "accuracy['the same, merged into one layer'] == approx(0.9, abs=0.01)",
            "0.005 < accuracy['two layers with a sigmoid'] - accuracy['the same, merged into one layer'] < 0.025",
        ],
    ),
    "6_softmax_and_mnist": (
        4,
        [
            "all(each[0] == approx([2.3, 2.3], abs=0.1) for each in curves.values())",
            "(curves['Network'][-1] < curves['Linear'][-1]).all()",
            "0.894 < accuracy['Linear'] < 0.914 and 0.931 < accuracy['Network'] < 0.951",
            "0.94 < test_accuracy < 0.955",
        ],
    ),
    "7_first_layer_weights": (
        1,
        [
            "abs(correlation[0]) < 0.01 < correlation[10] < correlation[100] < correlation[1000] < 0.5",
            "is_unchanged.any() and (is_unchanged.ravel() == (x.max(axis=0) == 0)).mean() > 0.99",
        ],
    ),
    "8_backpropagation": (
        1,
        [
            "round(compute_cost(*zero_weights, X, Y, 1.0), 6) == 6.931472 and max(differences.values()) < 1e-9",
            "accuracy['random'] == approx(0.9, abs=0.015) and accuracy['zero'] < 0.4",
            "np.ptp(trained_Theta1['zero'], axis=0).max() < 1e-3",
        ],
    ),
    "9_network_from_scratch": (
        1,
        ["differences.mean() < change / 2000", "0.94 < accuracy['Test'] < accuracy['Training'] - 0.03"],
    ),
    "10_overfitting": (
        1,
        [
            "best_epoch == approx(20, abs=5) and results.loc['training accuracy', 'No remedy'] == 1",
            "results.loc['validation loss'].idxmax() == results.loc['validation accuracy'].idxmin() == 'No remedy'",
            "results.loc['training loss', 'L2'] > 0.3 and np.ptp(histories['L2']['validation loss'][30:]) < 0.06",
            "min(histories, key=lambda name: histories[name]['validation loss'].min()) == 'Dropout'",
            "results.loc['validation loss', 'Dropout'] > histories['Dropout']['validation loss'].min() + 0.05",
            "keras_accuracy > results.loc['validation accuracy', 'No remedy']",
        ],
    ),
    "11_many_classes_many_labels": (
        1,
        [
            "multilabel_results.iloc[1, 0] > 2 * multilabel_results.iloc[0, 0]",
            "multilabel_results['accuracy for each label'].diff().iloc[1] == approx(0.01, abs=0.005)",
            "multilabel_results['all ten correct'].between(0.5, 0.6).all()",
            "sampling_results.iloc[0, 0] > 2 * sampling_results.iloc[2, 0]",
            "np.ptp(sampling_results['validation accuracy']) < 0.02 and sampling_results.iloc[:, 1].max() < 0.5",
        ],
    ),
    "12_project": (
        1,
        [
            "[claim.verdict for claim in comparison.claims] == ['contradicted', 'supported', 'supported']",
            "((claim := comparison.claims[0]).low, claim.effect, claim.high) == approx((-2.6, -2.2, -1.2), abs=0.5)",
            "comparison.runs['treatment'].median('train_rmse') > comparison.runs['control'].median('train_rmse')",
            "chosen_name == 'control' and test_rmse == approx(61, abs=1)",
        ],
    ),
}
# Correct answers that return another type than the solutions do. The rest of each lesson must accept them.
OTHER_TYPES = {
    "linear_scale": "to_numpy()",
    "log_scale": "to_numpy()",
    "standardise_columns": "to_numpy().tolist()",
    "one_hot": "astype(bool).tolist()",
    "as_tiles": "tolist()",
}


@pytest.fixture
def run_lesson(tmp_path, monkeypatch):
    """Run a lesson in this process, which has imported TensorFlow. Return its variables and its figure count."""
    figures = []

    def render_figure():
        figures.append(plt.gcf())
        figures[-1].draw_without_rendering()
        plt.close()

    def run_cells(name, last_cell_text=None):
        namespace = {"__name__": "__main__"}
        with limit_blas_threads():  # idle BLAS threads spin, which slows the other test worker
            for cell in get_lessons()[name].cells:
                if cell.cell_type != "code":
                    continue
                exec(compile(convert_result_type(cell.source), f"{name}, {cell.id}", "exec"), namespace)
                if last_cell_text and last_cell_text in cell.source:
                    break
        return namespace, len(figures)

    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", render_figure)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.chdir(tmp_path)
    return run_cells


def convert_result_type(source):
    conversion = OTHER_TYPES.get(source.removeprefix("def ").split("(")[0])
    return f"{source.replace('return ', 'return (')}).{conversion}" if conversion else source


@pytest.mark.parametrize("name", get_lessons())
def test_lesson_statements_are_true(run_lesson, name, capfd):
    namespace, figure_count = run_lesson(name)
    out, err = capfd.readouterr()
    assert out.count(" is correct.") == len(get_cells(get_lessons()[name], "task")) and not err
    expected_figure_count, statements = STATEMENTS[name]
    assert figure_count == expected_figure_count
    assert not [statement for statement in statements if not eval(statement, namespace | {"approx": approx})], out


@pytest.mark.skipif(find_spec("torch") is None, reason="PyTorch is not installed")
def test_pytorch_network_matches_numpy(run_lesson):
    namespace, _ = run_lesson("5_forward_propagation", last_cell_text="import torch")
    with_sigmoids, as_in_blog = namespace["torch_outputs"].values()
    assert with_sigmoids == approx(namespace["outputs"], abs=1e-5)
    assert (as_in_blog.argmax(axis=1) + 1 == namespace["y"]).mean() < (namespace["y_pred"] == namespace["y"]).mean()


def test_ngs_weights_give_his_published_costs(run_lesson, originals_directory, tmp_path, capsys):
    shutil.copy(originals_directory / "ex3weights.mat", tmp_path)
    run_lesson("8_backpropagation", last_cell_text="ng_weights")
    out = capsys.readouterr().out
    assert all(f"{cost} (published: {cost})" in out for cost in ("0.287629", "0.383770", "0.576051"))
