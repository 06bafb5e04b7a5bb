"""Wall time and memory of whole commands, each beside a baseline from the same run."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.jobs import generate_arrays
from benchmarks.measuring import REPEAT_COUNT, ProcessResult, print_markdown_table, run_python

BOOK_PIPELINES = ("housing_scaling", "adagrad_vs_adam", "housing_location", "mnist_linear", "mnist_dnn")
PANDAS_ROUND_TRIP = "import sys, pandas; pandas.read_csv(sys.argv[1])[['y']].div(3).to_csv(sys.argv[2], index=False)"


def write_tables(directory: Path) -> None:
    X, y = generate_arrays(10**6, 20)
    table, rng = pd.DataFrame(X).add_prefix("column_").assign(y=y), np.random.default_rng(0)
    tables = {str(row_count): table.head(row_count) for row_count in (1, 1000, 10**6)}
    for row_count in (500, 100_000):
        rows = table.iloc[:row_count, -7:].assign(
            shop=np.strings.add("s", rng.integers(30, size=row_count).astype(str))
        )
        times = pd.Timestamp("2020") + pd.to_timedelta(np.sort(rng.integers(10**8, size=row_count)), unit="s")
        tables[f"dated_{row_count}"] = rows.assign(time=times, y=rows.y + times.day_of_week)
    for name, frame in tables.items():
        frame.to_csv(directory / f"{name}.csv", index=False, float_format="%.5f")


def run_denselab(*arguments: object) -> ProcessResult:
    return run_python("-m", "denselab", *arguments)


def measure_groups(tables: Path, output: Path) -> Iterator[dict[str, ProcessResult]]:
    """Yield groups of commands. The first of each is the baseline."""

    def train_model(name: str) -> ProcessResult:
        return run_denselab("train", tables / f"{name}.csv", "--target", "y", "--out", output / name)

    yield {
        "the stock script": run_python("-m", "benchmarks.stock_script"),
        "its five pipelines": run_denselab("run", *BOOK_PIPELINES, "--out", output / "book"),
        "`run_all.py`": run_python("run_all.py", "--out", output / "all"),
    }
    yield {
        "importing TensorFlow and Keras": run_python("-c", "import tensorflow, keras"),
        "`train`, 1,000 rows": train_model("1000"),
        "`train`, 500 dated rows": train_model("dated_500"),
        "`train`, 100,000 dated rows": train_model("dated_100000"),
        "`train`, a million rows": train_model("1000000"),
        "`export`, a dated blend": run_denselab("export", output / "dated_500", "--out", output / "model.keras"),
        "`listing`": run_denselab("listing", "mnist_dnn"),
    }
    dated = output / "dated_100000", tables / "dated_100000.csv"
    yield {
        "importing pandas": run_python("-c", "import pandas"),
        "`predict`, one row": run_denselab("predict", output / "1000000", tables / "1.csv"),
        "`predict --interval`, 100,000 dated rows": run_denselab("predict", *dated, "--interval", 0.9),
        "`evaluate`, 100,000 dated rows": run_denselab("evaluate", *dated),
        "`lessons --language zh`": run_denselab("lessons", output / "lessons", "--language", "zh"),
        "`--help`": run_denselab("--help"),
    }
    million_rows = tables / "1000000.csv"
    yield {
        "pandas reads a million rows and writes a column": run_python(
            "-c", PANDAS_ROUND_TRIP, million_rows, output / "y.csv"
        ),
        "`predict`, a million rows": run_denselab("predict", output / "1000000", million_rows),
    }


def measure_commands(tables: Path) -> pd.DataFrame:
    rows = {}
    with tempfile.TemporaryDirectory() as output:
        for group in measure_groups(tables, Path(output)):
            baseline, *_ = group.values()
            for name, (seconds, gigabytes, _) in group.items():
                rows[name] = {"seconds": seconds, "peak GB": gigabytes, "time / baseline": seconds / baseline.seconds}
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as table_directory:
        write_tables(Path(table_directory))
        runs = pd.concat([measure_commands(Path(table_directory)) for _ in range(REPEAT_COUNT)])
    print_markdown_table("Whole processes", runs.groupby(level=0, sort=False).median())
