import json

import pytest
from helpers import TEST_DATA

from denselab.report.results import load_results
from denselab.utils.errors import InputError

SAVED_FILES = sorted(TEST_DATA.glob("format_*/**/results.json"))


def is_subset(old, new):
    """Whether `new` contains all of the JSON value `old`. Its objects may have more keys."""
    if isinstance(old, dict):
        return all(key in new and is_subset(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_subset, old, new, strict=True))
    return old == new


@pytest.mark.parametrize("path", SAVED_FILES, ids=lambda path: path.parent.relative_to(TEST_DATA).as_posix())
def test_migration_keeps_every_key_and_round_trips(path, tmp_path):
    content = load_results(path.parent).to_json()
    assert is_subset(json.loads(path.read_bytes()) | {"format": 3}, json.loads(content))
    (tmp_path / "results.json").write_bytes(content)
    assert load_results(tmp_path).to_json() == content


def test_current_format_does_not_default_missing_keys(tmp_path):
    content = json.loads(load_results(TEST_DATA / "format_1/model").to_json())
    del content["runs"]["model"]["listing"]
    (tmp_path / "results.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=r"damaged at 'runs\.model\.listing'"):
        load_results(tmp_path)
