"""Size limits for input files. Each is well above what a small dense network is trained on."""

from pathlib import Path

from denselab.utils.errors import InputError

MAX_ROWS = 10_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 250_000_000  # 2 GB as float64; all of MNIST has 55 million
MAX_BYTES = 4 * 2**30  # on disk, and after decompression
MAX_PIXELS = 120_000_000  # in one image; phones save 12 to 108 million
MAX_ASPECT_RATIO = 100  # of an image; a tight crop of the digit 1 has about 20

# Real tables compress about tenfold, so a decompression bomb is rejected long before MAX_BYTES.
MAX_COMPRESSION_RATIO = 200
RATIO_CHECK_MIN_BYTES = 256 * 2**20  # smaller content may have any ratio


def check_shape(path: Path, row_count: int, column_count: int) -> None:
    _check_limit(path, row_count, MAX_ROWS, "rows")
    _check_limit(path, column_count, MAX_COLUMNS, "columns")
    check_cell_count(path, row_count * column_count)


def check_cell_count(path: Path, cell_count: int) -> None:
    _check_limit(path, cell_count, MAX_CELLS, "cells")


def check_byte_count(path: Path, byte_count: int) -> None:
    """Reject a file whose decompressed `byte_count` is too large, absolutely or relative to its size on disk."""
    ratio_limit = max(RATIO_CHECK_MIN_BYTES, MAX_COMPRESSION_RATIO * path.stat().st_size)
    _check_limit(path, byte_count, min(ratio_limit, MAX_BYTES), "bytes of data")


def _check_limit(path: Path, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise InputError(f"{path} exceeds the limit of {limit:,} {unit}; use a subset of the data")
