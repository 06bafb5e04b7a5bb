"""Upgrades of a parsed `model.json` from each earlier format to the next. A released migration never changes."""

from collections.abc import Iterable
from typing import Any

from denselab.utils.schema import Migration

Json = dict[str, Any]


def _fill_format_2_fields(model: Json) -> None:
    """Format 2 added only optional fields. Their defaults parse rows as format 1 did."""
    target, features, sources = model["target"], model["features"], model["features"]["sources"]
    _fill_defaults([model], errors=None)
    _fill_defaults([target] if target["kind"] == "quantity" else [], floor=None, log_link=False, written={})
    _fill_defaults([features], ranges=None, encodings=[], direction_means=None)
    _fill_defaults([sources], formats={}, usual_format={}, gaps=[], dates_in_utc=True)
    _fill_defaults(
        _list_number_formats(model), decimal="", unit="", reads_limits=False, in_percent=False, words_are_gaps=True
    )
    _fill_defaults(features["treatments"].values(), one_hot=None)
    _fill_defaults(_list_normalisers(model), learned=None, constant=[])
    _fill_defaults([features["pixels"]], is_handwriting=True)


def _migrate_2_to_3(model: Json) -> None:
    """Rename the keys to standard terms, record the target's unit, and fill the new fields."""
    _fill_format_2_fields(model)
    target, features, sources = model["target"], model["features"], model["features"]["sources"]
    target["task"] = {"quantity": "regression", "labels": "multiclass", "label_sets": "multilabel"}[target.pop("kind")]
    if target["task"] == "regression":
        # Format 2 inferred this when it was loaded: only the chapter's housing models have such a mean.
        is_in_thousands = model["recipe"]["dataset"] in ("housing", "housing_regions") and 100 < target["mean"] < 1000
        target["unit"] = "thousand dollars" if is_in_thousands else ""
    _fill_defaults(_list_number_formats(model), clock_fields="")
    _fill_defaults([model["errors"]], horizon=None)
    _rename_keys(
        _list_number_formats(model),
        decimal="decimal_separator",
        reads_limits="parses_limits",
        in_percent="is_percentage",
        words_are_gaps="invalid_is_missing",
    )
    _rename_keys(_list_normalisers(model), normaliser="expression", learned="statistics", constant="constant_columns")
    _rename_keys([target], written="number_format", shares="class_priors")
    _rename_keys(features["treatments"].values(), one_hot="one_hot_count")
    _rename_keys([sources], plain="numbers", usual_format="default_format", gaps="missing_codes")
    _rename_keys(features["encodings"], prior_rows="smoothing", count_centre="mean_log_count")
    _rename_keys([features["ramps"], features["waves"]], sources="column_indices")
    _rename_keys([features["pixels"]], ink="max_value")
    _rename_keys([features], treatments="column_specs", sources="numeric", with_gaps="missing_indicators")
    _rename_keys(
        [features], encodings="target_encoders", ramps="piecewise_linear", waves="fourier", pixels="pixel_layout"
    )
    _rename_keys([model["errors"]], centres="bin_centres", usual="bin_scales", ordered="residuals")
    _rename_keys([model], errors="calibrator")


def _list_normalisers(model: Json) -> list[Json]:
    chains = [*model["features"]["chains"], model["target"].get("chain", {"steps": []})]
    return [step for chain in chains for step in chain["steps"]]


def _list_number_formats(model: Json) -> list[Json | None]:
    sources = model["features"]["sources"]
    return [model["target"].get("written"), sources["usual_format"], *sources["formats"].values()]


def _fill_defaults(records: Iterable[Json | None], **defaults: Any) -> None:
    for record in records:
        if record is not None:
            record.update(defaults | record)


def _rename_keys(records: Iterable[Json | None], **new_names: str) -> None:
    for record in filter(None, records):
        record.update({new: record.pop(old) for old, new in new_names.items() if old in record})


MIGRATIONS: dict[int, Migration] = {1: _fill_format_2_fields, 2: _migrate_2_to_3}
