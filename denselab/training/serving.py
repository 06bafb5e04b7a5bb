"""A model and its preprocessing as one stock Keras model, from named raw columns to predictions.

The encoders are those of `preprocessing/`, called on Keras tensors. Only the parsing of strings is written here.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from denselab.model.model import Model
from denselab.parsing.categories import lookup_categories
from denselab.parsing.columns import ColumnKind
from denselab.parsing.dates import MAX_YEAR, MIN_YEAR
from denselab.preprocessing.preprocessor import ParsedFeatures, Preprocessor
from denselab.preprocessing.targets import MulticlassTarget, RegressionTarget
from denselab.training.backend import keras
from denselab.training.builders import use_float32_on_cpu
from denselab.training.export import convert_to_keras
from denselab.utils.errors import InputError

ops, layers = keras.ops, keras.layers

_UNKNOWN_TOKEN = "\t"  # no category or label is only whitespace
_DATE_CHARACTERS = "0123456789-:T "
_DATE_FORMS = ("", "0000-00-00", "0000-00-00T00:00:00", "0000-00-00 00:00:00")
_DATE_LENGTH = 20  # one more than the longest form, so that a suffix is detected
_DATE_FIELDS = ((0, 4), (5, 7), (8, 10), (11, 13), (14, 16), (17, 19))


def list_raw_columns(features: Preprocessor) -> dict[str, ColumnKind]:
    """Return the kind of each column that the model reads."""
    numeric = features.numeric
    numbers = [*numeric.numbers, *(name for pair in numeric.ratios.values() for name in pair)]
    kinds: dict[ColumnKind, Iterable[str]] = {
        "number": numbers,
        "date": numeric.dates,
        "category": features.vocabularies,
    }
    columns: dict[str, ColumnKind] = {}
    for kind, names in kinds.items():
        for name in names:
            if columns.setdefault(name, kind) != kind:
                raise InputError(f"cannot export {name!r}, which is both a {kind} and part of a ratio; choose one use")
    return columns


def assign_unique_names(names: Iterable[str], make_valid: Callable[[str], str]) -> dict[str, str]:
    """Valid names are kept. The others get trailing underscores until they are unique."""
    assigned = {name: make_valid(name) for name in names}
    used = {name for name, new_name in assigned.items() if name == new_name}
    for name in [name for name in assigned if name not in used]:
        while assigned[name] in used:
            assigned[name] += "_"
        used.add(assigned[name])
    return assigned


def get_input_names(features: Preprocessor) -> dict[str, str]:
    """Return the name of each column's input. Keras does not allow a slash in it."""
    return assign_unique_names(list_raw_columns(features), lambda name: name.replace("/", "_"))


@use_float32_on_cpu()
def build_serving_model(model: Model) -> keras.Model:
    features, names = model.features, get_input_names(model.features)
    _check_is_exportable(model)
    inputs = {
        name: keras.Input((), dtype="float64" if kind == "number" else "string", name=names[name])
        for name, kind in list_raw_columns(features).items()
    }
    blocks = features.encode_groups(_parse_inputs(features, inputs))
    encoded = ops.concatenate([ops.cast(block, "float32") for block in blocks], axis=1)
    zeros = _assert_rows(ops.all(ops.isfinite(encoded), axis=1), "features_must_be_finite")
    encoded += ops.cast(zeros, "float32")[:, None]  # so that the outputs depend on the check
    outputs = _decode_outputs(model, convert_to_keras(model)(encoded))
    # Every layer's name must be unique, and a column may be called "add" or "blend".
    for index, operation in enumerate(keras.Function(inputs, outputs).operations):
        if not isinstance(operation, layers.InputLayer) and operation.name in names.values():
            operation.name = f"{operation.name}_operation_{index}"
    return keras.Model({names[name]: each for name, each in inputs.items()}, outputs, name="served_model")


def _check_is_exportable(model: Model) -> None:
    features = model.features
    chains = [*features.chains, *([model.target.chain] if isinstance(model.target, RegressionTarget) else [])]
    causes = [f"the custom normaliser {name!r}" for chain in chains for name in chain.custom_names]
    causes += ["deslant"] * features.deslant + ["directions"] * (features.direction_means is not None)
    if causes:
        raise InputError(
            f"cannot export {' and '.join(dict.fromkeys(causes))}, for which Keras has no stock layer; "
            "train without it, or serve the model with denselab predict"
        )


def _parse_inputs(features: Preprocessor, inputs: dict[str, Any]) -> ParsedFeatures:
    numeric = features.numeric

    def stack_columns(names: Sequence[str]) -> Any:
        return ops.stack([inputs[name] for name in names], axis=1)

    numbers: Any = features.chains and numeric.combine_columns(
        [stack_columns(numeric.numbers)] if numeric.numbers else [],
        [_parse_iso_dates(inputs[name], f"date_{index}_must_be_iso_8601") for index, name in enumerate(numeric.dates)],
        list(map(stack_columns, numeric.ratios.values())),
    )
    codes = {name: _lookup_codes(vocabulary, inputs[name]) for name, vocabulary in features.vocabularies.items()}
    encodings = [
        encoder.transform(codes, lambda keys, values: layers.IntegerLookup(vocabulary=keys)(values))
        for encoder in features.target_encoders
    ]
    return ParsedFeatures(numbers, codes, encodings)


def _lookup_codes(vocabulary: list[str], strings: Any) -> Any:
    """`StringLookup` is exact, so it also gets the usual spellings, with the codes that `predict` gives them."""
    cases = (str, str.lower, str.upper, str.title, str.capitalize)
    spellings = [case(category) for case in cases for category in vocabulary]
    integers = [each.removesuffix(".0") for each in vocabulary if each.removesuffix(".0").removeprefix("-").isdecimal()]
    spellings = list(dict.fromkeys([*spellings, *integers, *(f"{each}.0" for each in integers)]))
    codes = np.append(-1, lookup_categories(vocabulary, pd.Series(spellings)))
    return ops.take(codes, layers.StringLookup(vocabulary=spellings, oov_token=_UNKNOWN_TOKEN)(strings), axis=0)


def _parse_iso_dates(strings: Any, check_name: str) -> Any:
    """Return the seconds since 1970, or NaN for an empty string or a placeholder year."""
    options = {"standardize": None, "split": "character", "output_sequence_length": _DATE_LENGTH}
    # The layer reserves 0 for padding and 1 for other characters, so the digits start at 2.
    tokens = ops.cast(layers.TextVectorization(vocabulary=list(_DATE_CHARACTERS), **options)(strings), "float64") - 2
    forms = np.array(
        [[_DATE_CHARACTERS.index(c) for c in form] + [-2] * (_DATE_LENGTH - len(form)) for form in _DATE_FORMS]
    )
    is_digit = ops.logical_and(tokens >= 0, tokens <= 9)
    has_form = ops.any(
        ops.all(ops.equal(ops.where(is_digit, 0.0, tokens)[:, None], forms.astype(float)), axis=2), axis=1
    )
    place_values = np.zeros((_DATE_LENGTH, len(_DATE_FIELDS)))
    for index, (start, stop) in enumerate(_DATE_FIELDS):
        place_values[start:stop, index] = 10 ** np.arange(stop - start)[::-1]
    fields = ops.matmul(ops.where(is_digit, tokens, 0.0), place_values)
    year, month, day, hour, minute, second = (fields[:, index] for index in range(len(_DATE_FIELDS)))
    days = _count_days(year, month) + day - 1
    limits = [
        month >= 1,
        month <= 12,
        day >= 1,
        days < _count_days(year, month + 1),
        hour < 24,
        minute < 60,
        second < 60,
    ]
    is_missing = ops.logical_or(year < MIN_YEAR, year > MAX_YEAR)
    is_valid = ops.logical_and(has_form, ops.logical_or(is_missing, ops.all(ops.stack(limits, axis=1), axis=1)))
    seconds = ((days * 24 + hour) * 60 + minute) * 60 + second
    return ops.where(is_missing, np.nan, seconds) + ops.cast(_assert_rows(is_valid, check_name), "float64")


def _count_days(year: Any, month: Any) -> Any:
    """Return the days from 1970 to the first of the month. Counted from March, a year ends with its leap day."""
    year = year + (carry := ops.floor((month - 3) / 12))
    leap_days = ops.floor(year / 4) - ops.floor(year / 100) + ops.floor(year / 400)
    return 365 * year + leap_days + ops.floor((153 * (month - 3 - 12 * carry) + 2) / 5) - 719_468


def _assert_rows(is_valid: Any, name: str) -> Any:
    """Return zeros, or fail the request with an error that has `name`. Of the stock layers, only a lookup can raise."""
    return layers.IntegerLookup(vocabulary=[1], num_oov_indices=0, name=name)(ops.cast(is_valid, "int64"))


def _decode_outputs(model: Model, outputs: Any) -> dict[str, Any]:
    target = model.target
    if isinstance(target, RegressionTarget):
        return {"prediction": target.decode_outputs(outputs)}
    indices = ops.cast(ops.zeros_like(outputs), "int64") + np.arange(target.output_dim)
    if not isinstance(target, MulticlassTarget):
        return {
            "prediction": outputs > 0.5,
            "probabilities": outputs,
            "classes": _lookup_labels(target.class_names, indices),
        }
    classes = _lookup_labels(target.classes, indices)
    prediction = ops.take_along_axis(classes, ops.argmax(outputs, axis=1)[:, None], axis=1)[:, 0]
    return {"prediction": prediction, "probabilities": outputs, "classes": classes}


def _lookup_labels(labels: Sequence[Any], indices: Any) -> Any:
    if not isinstance(labels[0], str):
        return ops.take(np.array(labels), indices, axis=0)
    return layers.StringLookup(vocabulary=labels, invert=True, oov_token=_UNKNOWN_TOKEN)(indices + 1)
