"""The default recipe against default CatBoost and a tuned linear model, on tables that it was not tuned on."""

import denselab.training.backend  # noqa: F401

# isort: split
import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.measuring import measure_seconds, print_markdown_table
from benchmarks.tables import Table, load_held_out_tables
from denselab import DenseClassifier, DenseRegressor

SMALL_TABLE_SEEDS, LARGE_TABLE_SEEDS = (2, 3, 4), (2,)  # of the splits; a small test set gives a noisy loss


def create_peer(name: str, is_classification: bool, text_columns: list[str]) -> Any:
    if name == "CatBoost":
        from catboost import CatBoostClassifier, CatBoostRegressor

        estimator_class = CatBoostClassifier if is_classification else CatBoostRegressor
        return estimator_class(cat_features=text_columns, verbose=0, allow_writing_files=False)
    encoder = ColumnTransformer(
        [("text", OneHotEncoder(handle_unknown="ignore", sparse_output=False), text_columns)],
        remainder=make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler()),
    )
    logistic = LogisticRegressionCV(alphas=np.logspace(3, -2, 11), scoring="neg_log_loss", solver="newton-cholesky")
    return make_pipeline(encoder, logistic if is_classification else RidgeCV(np.logspace(-5, 5, 21)))


def evaluate_estimator(estimator: Any, table: Table, seed: int) -> dict[str, float]:
    """Return the test RMSE or log loss, and the time of `fit`."""
    X_train, X_test, y_train, y_test = table.split_rows(seed)
    seconds = measure_seconds(lambda: estimator.fit(X_train, y_train))
    if table.is_classification:
        return {
            "loss": log_loss(y_test, estimator.predict_proba(X_test), labels=estimator.classes_),
            "seconds": seconds,
        }
    return {"loss": root_mean_squared_error(y_test, estimator.predict(X_test)), "seconds": seconds}


def compare_on_table(table: Table) -> dict[str, float]:
    text_columns = list(table.X.select_dtypes(exclude="number"))
    # The peers need text columns as strings, without missing values.
    texts = {name: table.X[name].astype(object).fillna("").astype(str).astype(object) for name in text_columns}
    peer_table, runs = table._replace(X=table.X.assign(**texts)), {}
    for seed in SMALL_TABLE_SEEDS if table.is_small else LARGE_TABLE_SEEDS:
        default = DenseClassifier() if table.is_classification else DenseRegressor()
        runs["denselab", seed] = evaluate_estimator(default, table, seed)
        for name in ("CatBoost", "linear"):
            runs[name, seed] = evaluate_estimator(
                create_peer(name, table.is_classification, text_columns), peer_table, seed
            )
    means = pd.DataFrame(runs).T.groupby(level=0).mean()
    return {
        "rows": len(table.X),
        "loss / CatBoost's": means.loss["denselab"] / means.loss["CatBoost"],
        "loss / the better peer's": means.loss["denselab"] / means.loss[["CatBoost", "linear"]].min(),
        "denselab (s)": means.seconds["denselab"],
        "CatBoost (s)": means.seconds["CatBoost"],
    }


def print_comparison(title: str, tables: list[Table]) -> None:
    frame = pd.DataFrame({table.name: compare_on_table(table) for table in tables}).T
    print_markdown_table(title, frame)
    for name, ratios in frame.filter(like="loss").items():
        wins = f"{(ratios < 1).sum()} wins of {len(ratios)}"
        print(f"\n{name}: geometric mean {gmean(ratios):.3f}; {wins}; worst {ratios.max():.3f}.")
    print(f"\nfit: {frame['denselab (s)'].sum():.0f} s against CatBoost's {frame['CatBoost (s)'].sum():.0f} s.")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # every fit warns of missing values
    held_out_tables = list(load_held_out_tables())
    print_comparison("Under 2,500 rows", [table for table in held_out_tables if table.is_small])
    print_comparison("Larger tables", [table for table in held_out_tables if not table.is_small])
