"""The user's copies of the original course files, found by name in `--data-dir`."""

import re
from pathlib import Path

from denselab.utils.errors import InputError
from denselab.utils.text import format_list

DATASETS_BY_FILE = {
    "california_housing_train.csv": ("housing", "housing_regions"),
    "california_housing_test.csv": ("housing", "housing_regions"),
    "mnist_train_small.csv": ("mnist", "mnist_whole", "digit_pairs", "digit_sets"),
    "mnist_test.csv": ("mnist", "mnist_whole", "digit_pairs", "digit_sets", "ex3", "ex3_whole"),
    "ex3data1.mat": ("ex3", "ex3_whole"),
    "ex3weights.mat": (),
}
IDX_PATTERN_BY_FILE = {  # MNIST's IDX files can replace the CSV files
    "mnist_train_small.csv": re.compile(r"train-images[-.]idx3-ubyte(\.gz)?"),
    "mnist_test.csv": re.compile(r"t10k-images[-.]idx3-ubyte(\.gz)?"),
}


class DataDirectory:
    """The files that override the bundled data. With `directory=None` there are none."""

    def __init__(self, directory: Path | None = None) -> None:
        self.files: dict[str, Path] = {}
        if directory is None:
            return
        if not directory.is_dir():
            raise InputError(f"--data-dir {directory} is not a directory; pass the directory of the course files")
        paths = {path.name.lower(): path for path in sorted(directory.iterdir()) if path.is_file()}
        for name, pattern in IDX_PATTERN_BY_FILE.items():
            if idx_name := next(filter(pattern.fullmatch, paths), None):
                self.files[name] = paths[idx_name]
        self.files |= {name: path for name, path in paths.items() if name in DATASETS_BY_FILE}
        if not self.files:
            raise InputError(f"--data-dir {directory} has no course file; add any of {format_list(DATASETS_BY_FILE)}")

    def find_file(self, name: str) -> Path | None:
        return self.files.get(name)

    def list_files_for(self, dataset: str | None) -> list[str]:
        """Return the names of the files that override the bundled data of `dataset`."""
        return [path.name for name, path in self.files.items() if dataset in DATASETS_BY_FILE[name]]
