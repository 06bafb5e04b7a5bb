"""Whether the reported score and the prediction intervals of `denselab train` hold on a separate test set."""

import tempfile
from pathlib import Path

import pandas as pd
from scipy.stats import gmean

from benchmarks.measuring import print_markdown_table, run_python
from benchmarks.tables import Table, load_held_out_tables
from denselab.model.scoring import compute_loss
from denselab.model.serialization import load_model
from denselab.parsing.table import ParsedTable
from denselab.report.results import load_results

MIN_ROWS, TRAIN_SIZE = 2900, 1000  # so that the test set is much larger than the training set


def evaluate_reported_score(table: Table, directory: Path) -> dict[str, float]:
    frame = table.X.assign(target=table.y).sample(frac=1, random_state=0)
    train_file, model_directory, test = directory / "train.csv", directory / "model", frame[TRAIN_SIZE:]
    frame[:TRAIN_SIZE].to_csv(train_file, index=False)
    run_python("-m", "denselab", "train", train_file, "--target", "target", "--out", model_directory)
    model = load_model(model_directory)
    raw_predictions = model.predict_raw(test)
    test_loss = compute_loss(model.recipe, raw_predictions, model.target.parse_column(test.target))
    reported_loss = load_results(model_directory).runs["model"].median(f"test_{model.task.loss_metric}")
    result = {"test rows": len(test), "reported / test": reported_loss / test_loss}
    if not table.is_classification:
        intervals = model.compute_intervals(raw_predictions, 0.9, ParsedTable(test))
        result["coverage of the 90 % interval (%)"] = 100 * test.target.between(*intervals.T).mean()
    return result


if __name__ == "__main__":
    tables = (table for table in load_held_out_tables() if len(table.X) >= MIN_ROWS)
    with tempfile.TemporaryDirectory() as directory:
        results = pd.DataFrame({table.name: evaluate_reported_score(table, Path(directory)) for table in tables}).T
    print_markdown_table(f"RMSE or log loss, from a file of {TRAIN_SIZE:,} rows", results)
    print(f"\nGeometric mean: {gmean(results['reported / test']):.3f}.")
