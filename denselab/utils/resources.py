"""The location of the data, recipes and lessons that ship with the package."""

from pathlib import Path


def get_bundled_directory(name: str) -> Path:
    """Return `data`, `models` or `lessons`, which is inside the package in a wheel and beside it in a checkout."""
    package = Path(__file__).parent.parent
    in_wheel = package / "shipped" / name
    return in_wheel if in_wheel.is_dir() else package.parent / name
