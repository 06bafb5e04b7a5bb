"""Build the bundled datasets from local copies of the original files, whose sources README.md lists.

    python data/build.py MNIST_DIRECTORY california_housing.parquet.brotli

Reading Parquet needs pyarrow, which is not a dependency of denselab.
"""

import argparse
import hashlib
import io
import lzma
from pathlib import Path

import numpy as np
import pandas as pd

OUTPUT_DIRECTORY = Path(__file__).parent
ROW_COUNT = 10_000
MNIST_MD5 = {
    "train-images-idx3-ubyte": "6bbc9ace898e44ae57da46a324031adb",
    "train-labels-idx1-ubyte": "a25bea736e30d166cdddb491f175f624",
    "t10k-images-idx3-ubyte": "2646ac647ad5339dbf082846283269ea",
    "t10k-labels-idx1-ubyte": "27ae3e4e09519cfbb04c329615203637",
}


def read_idx(path: Path, header_size: int) -> np.ndarray:
    content = path.read_bytes()
    if hashlib.md5(content).hexdigest() != MNIST_MD5[path.name]:
        raise SystemExit(f"{path} is not the original file: its MD5 checksum differs; download it again")
    return np.frombuffer(content, np.uint8, offset=header_size)


def build_mnist(directory: Path, prefix: str, output_path: Path) -> None:
    labels = read_idx(directory / f"{prefix}-labels-idx1-ubyte", header_size=8)
    images = read_idx(directory / f"{prefix}-images-idx3-ubyte", header_size=16).reshape(-1, 784)
    buffer = io.BytesIO()
    np.save(buffer, np.column_stack([labels, images])[:ROW_COUNT])
    output_path.write_bytes(lzma.compress(buffer.getvalue()))


def build_housing(parquet_path: Path, output_path: Path) -> None:
    """Convert scikit-learn's per-household averages back to the census's totals."""
    averages = pd.read_parquet(parquet_path)
    households = (averages.Population / averages.AveOccup).round()
    counts = {
        "housing_median_age": averages.HouseAge,
        "total_rooms": averages.AveRooms * households,
        "total_bedrooms": averages.AveBedrms * households,
        "population": averages.Population,
        "households": households,
    }
    table = pd.DataFrame(
        {
            "longitude": averages.Longitude,
            "latitude": averages.Latitude,
            **{name: column.round().astype(int) for name, column in counts.items()},
            "median_income": averages.MedInc,
            "median_house_value": (averages.MedHouseVal * 100_000).round().astype(int),
        }
    )
    table.to_csv(output_path, index=False, lineterminator="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mnist_directory", type=Path)
    parser.add_argument("housing_parquet", type=Path)
    arguments = parser.parse_args()
    build_mnist(arguments.mnist_directory, "train", OUTPUT_DIRECTORY / "mnist_sample.npy.xz")
    build_mnist(arguments.mnist_directory, "t10k", OUTPUT_DIRECTORY / "mnist_test.npy.xz")
    build_housing(arguments.housing_parquet, OUTPUT_DIRECTORY / "california_housing.csv.xz")
