"""How each column is used, from its type and the recipe."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from denselab.parsing.categories import count_categories
from denselab.parsing.columns import ColumnKind, ColumnType, infer_column_type
from denselab.parsing.names import find_columns
from denselab.parsing.table import ParsedTable
from denselab.preprocessing.target_encoding import MAX_LOW_CARDINALITY
from denselab.recipes.recipe import CATEGORY, IGNORE, OTHER_COLUMNS, Recipe
from denselab.utils.errors import InputError
from denselab.utils.schema import Schema

MAX_ONE_HOT_PER_COLUMN = 100  # rarer categories share the all-zero code
MAX_ONE_HOT_TOTAL = 1000
MAX_ONE_HOT_WITH_TARGET_ENCODING = 30
NOT_IN_RECIPE = "the recipe does not use it"


class ColumnSpec(Schema):
    kind: ColumnKind
    normalisers: list[str] = []
    categories: list[str] = []  # most frequent first
    one_hot_count: int | None = None  # how many of the categories are one-hot encoded; None means all
    detail: str = ""  # for display: a date's field order, a truncated vocabulary, or why the column is ignored


def get_column_normalisers(recipe: Recipe, table: ParsedTable) -> tuple[dict[str, list[str]], set[str]]:
    """Return the recipe's entry for each column, and the columns that the recipe names explicitly."""
    names = [name for name in recipe.inputs if name != OTHER_COLUMNS and name not in recipe.ratios]
    columns = table.frame.columns
    named = {columns[index]: recipe.inputs[name] for name, index in zip(names, find_columns(table, names), strict=True)}
    return dict.fromkeys(columns, recipe.inputs.get(OTHER_COLUMNS, [IGNORE])) | named, set(named)


def infer_column_types(recipe: Recipe, table: ParsedTable, known: Mapping[str, ColumnType]) -> dict[str, ColumnType]:
    """Return the type of each column that the recipe uses. A type in `known` holds unless the recipe overrides it."""
    normalisers, named = get_column_normalisers(recipe, table)
    ratio_sources = table.frame.columns[find_columns(table, [name for pair in recipe.ratios.values() for name in pair])]
    types = {}
    for name, column in table.frame.items():
        if normalisers[name] == [CATEGORY]:
            types[name] = ColumnType("category")
        elif normalisers[name] != [IGNORE] or name in ratio_sources:
            must_be_numeric = name in named and normalisers[name] != [IGNORE]
            if name in known and (known[name].kind in ("number", "date") or not must_be_numeric):
                types[name] = known[name]
            else:
                types[name] = infer_column_type(
                    column, table.dialect, allow_codes=not must_be_numeric, date_order=recipe.date_order
                )
            if must_be_numeric and types[name].kind not in ("number", "date"):
                raise InputError(f"column {name!r} holds no numbers; set inputs.{name} to {CATEGORY} or {IGNORE}")
    return types


def fit_column_specs(recipe: Recipe, table: ParsedTable, types: Mapping[str, ColumnType]) -> dict[str, ColumnSpec]:
    """Return a spec for each column of the training set, and for each of the recipe's ratios."""
    normalisers, _ = get_column_normalisers(recipe, table)
    specs = {
        name: _ignore_column(NOT_IN_RECIPE)
        if normalisers[name] == [IGNORE]
        else _fit_spec(column, types[name], normalisers[name])
        for name, column in table.frame.items()
    }
    for name in recipe.ratios:
        if (chain := recipe.inputs.get(name, recipe.inputs.get(OTHER_COLUMNS, [IGNORE]))) != [IGNORE]:
            specs[name] = ColumnSpec(kind="number", normalisers=chain)
    _limit_one_hot_features([spec for spec in specs.values() if spec.kind == "category"], bool(recipe.target_encoding))
    return specs


def _fit_spec(column: pd.Series, column_type: ColumnType, normalisers: list[str]) -> ColumnSpec:
    if column_type.kind == "ignored":
        return _ignore_column(column_type.detail)
    if column_type.kind == "category":
        if len(counts := count_categories(column)) == 1:
            return _ignore_column("it is constant")
        if len(counts) > MAX_LOW_CARDINALITY:  # a value that occurs once may identify a person, and cannot be learned
            counts = counts[counts > 1]
        if counts.empty:
            return _ignore_column("each of its values occurs once")
        return ColumnSpec(kind="category", categories=counts.index.tolist())
    first = column.iat[0]
    if not (isinstance(first, np.number) and np.isfinite(first)):  # which spares most columns a full scan
        values = column if column_type.kind == "date" else column_type.number_format.parse_column(column)[0]
        if pd.isna(values).all():
            return _ignore_column("all its values are missing")
    return ColumnSpec(kind=column_type.kind, normalisers=normalisers, detail=column_type.detail)


def _limit_one_hot_features(specs: list[ColumnSpec], has_target_encoding: bool) -> None:
    """Target encoding needs the whole vocabulary. Without it, the vocabulary is truncated."""
    limit = MAX_ONE_HOT_PER_COLUMN
    while limit > 2 and sum(min(len(spec.categories), limit) for spec in specs) > MAX_ONE_HOT_TOTAL:
        limit -= 1
    for spec in specs:
        if has_target_encoding and len(spec.categories) > max(limit, MAX_LOW_CARDINALITY):
            spec.one_hot_count = min(limit, MAX_ONE_HOT_WITH_TARGET_ENCODING)
        elif len(spec.categories) > limit:
            spec.detail = f" (the most frequent of {len(spec.categories):,})"
            del spec.categories[limit:]


def _ignore_column(reason: str) -> ColumnSpec:
    return ColumnSpec(kind="ignored", detail=reason)
