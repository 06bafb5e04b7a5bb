"""Each reader beside the library's own, which validates nothing; and timestamps in several forms beside ISO ones."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import arff, loadmat, savemat

from benchmarks.jobs import generate_arrays
from benchmarks.measuring import REPEAT_COUNT, measure_seconds, print_markdown_table
from denselab.io.tables import read_table
from denselab.parsing.dates import parse_dates

ROW_COUNTS = (500, 50_000, 500_000)
MAX_WORKBOOK_ROWS = 50_000  # writing more takes minutes
FORMS = ("%Y-%m-%d %H:%M:%S", "%d %B %Y %H:%M:%S", "%b %d, %Y %I:%M %p", "%d/%m/%Y %H:%M")


def write_files(directory: Path, row_count: int) -> dict[str, Callable[[Path], Any]]:
    """Return each file's name, and the baseline that reads it."""
    X, y = generate_arrays(row_count, 8, class_count=3)
    frame = pd.DataFrame(X.astype(float).round(4)).add_prefix("x").assign(y=np.array(list("abc"))[y])
    frame.to_csv(directory / "plain.csv", index=False)
    frame.to_csv(directory / "quoted.csv", index=False, quoting=2)
    frame.to_parquet(directory / "table.parquet")
    savemat(directory / "table.mat", {"X": X, "y": y[:, None]})
    attributes = "".join(f"@attribute {name} {'{a,b,c}' if name == 'y' else 'numeric'}\n" for name in frame)
    (directory / "table.arff").write_text(f"@relation r\n{attributes}@data\n{frame.to_csv(index=False, header=False)}")
    readers = {"plain.csv": pd.read_csv, "quoted.csv": pd.read_csv, "table.parquet": pd.read_parquet}
    readers |= {"table.mat": loadmat, "table.arff": arff.loadarff}
    if row_count <= MAX_WORKBOOK_ROWS:
        frame.to_excel(directory / "table.xlsx", index=False)
        readers["table.xlsx"] = partial(pd.read_excel, engine="calamine")
    return readers


def time_readers() -> pd.DataFrame:
    rows = {}
    for row_count in ROW_COUNTS:
        with tempfile.TemporaryDirectory() as directory:
            for name, baseline in write_files(Path(directory), row_count).items():
                readers = (partial(each, Path(directory, name)) for each in (read_table, baseline))
                seconds, baseline_seconds = (measure_seconds(each, REPEAT_COUNT) for each in readers)
                rows[f"{name}, {row_count:,} rows"] = {
                    "seconds": seconds,
                    "time / baseline": seconds / baseline_seconds,
                }
    return pd.DataFrame(rows).T


def time_timestamps() -> pd.DataFrame:
    dates = pd.Series(pd.date_range("2010-01-01", periods=ROW_COUNTS[-1], freq="617s"))
    columns = (dates.dt.strftime(form) for form in FORMS)
    seconds = pd.Series(
        {each[0]: measure_seconds(partial(parse_dates, each, "day first"), REPEAT_COUNT) for each in columns}
    )
    return pd.DataFrame({"seconds": seconds, "time / ISO's": seconds / seconds.iloc[0]})


if __name__ == "__main__":
    print_markdown_table("Readers", time_readers())
    print_markdown_table(f"{ROW_COUNTS[-1]:,} timestamps", time_timestamps())
