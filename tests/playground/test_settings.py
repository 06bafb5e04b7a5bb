from urllib.parse import parse_qsl, urlsplit

import pytest

from denselab.playground.presets import PRESETS, parse_preset_query
from denselab.playground.settings import Settings, build_url, parse_query
from denselab.utils.errors import InputError


def parse_url(url):
    return parse_query(dict(parse_qsl(urlsplit(url).query, keep_blank_values=True)))


@pytest.mark.parametrize("name", PRESETS)
def test_preset_round_trips_through_url(name):
    settings, comparison = PRESETS[name].settings, PRESETS[name].comparison
    assert parse_url(build_url(settings, comparison)) == (settings, comparison)


def test_released_url_parameters_are_unchanged():
    url = "/?data=housing&hidden=32,32&rate=0.03&batch=8&column.population=log&rival.rate=0.1"
    settings = Settings(data="housing", hidden=(32, 32), rate=0.03, batch=8, columns={"population": "log"})
    assert parse_url(url) == (settings, settings.replace_fields(rate=0.1))
    assert build_url(*parse_url(url)) == url


@pytest.mark.parametrize(
    ("query", "expected_message"),
    [
        ("hidden=100000", "hidden cannot be '100000': give up to 6 layer sizes"),
        ("rate=nan", "rate cannot be 'nan'"),
        ("rival.batch=1000000000", "batch cannot be '1000000000'.*1024"),
        ("schedule=5", "schedule cannot be '5': give steps from 1"),
        ("rows=3", "rows cannot be '3'"),
    ],
)
def test_invalid_url_parameter_is_rejected(query, expected_message):
    with pytest.raises(InputError, match=expected_message):
        parse_url(f"/?{query}")


def test_unknown_url_parameters_are_ignored():
    assert parse_url("/?self=1&utm_source=mail&columns=x&rival.self=1") == (Settings(), None)


def test_rate_history_round_trips_and_drops_redundant_changes():
    settings = Settings(rows=50).change_rate(10, 0.1).change_rate(30, 1).change_rate(30, 0.3).change_rate(40, 0.3)
    assert [settings.get_rate(step) for step in (9, 10, 29, 30, 99)] == [0.01, 0.1, 0.1, 0.3, 0.3]
    assert (url := build_url(settings, Settings())) == "/?rows=50&schedule=10:0.1,30:0.3&rival.rows=all&rival.schedule="
    assert parse_url(url) == (settings, Settings())


def test_preset_parameter_accepts_overrides_and_names_a_typo():
    assert parse_preset_query({"preset": "xor", "rate": "0.1"}).settings == Settings(data="xor", hidden=(8,), rate=0.1)
    with pytest.raises(InputError, match="preset cannot be 'symetry': did you mean 'symmetry'"):
        parse_preset_query({"preset": "symetry"})
