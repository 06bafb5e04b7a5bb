"""The table that describes how each column was preprocessed."""

from collections import defaultdict

from denselab.model.model import Model
from denselab.preprocessing.preprocessor import Preprocessor
from denselab.preprocessing.targets import RegressionTarget
from denselab.report.results import Table
from denselab.utils.text import format_list

MAX_LISTED_COLUMNS = 300
_NORMALISER_DESCRIPTIONS = {
    "linear": "scaled from -1 to 1",
    "zscore": "standardised (z-score)",
    "robust": "scaled by its median and interquartile range",
    "unit_mean": "divided by its mean",
    "hundreds": "divided by a power of ten",
    "pixels": "scaled from 0 to 1",
    "log": "log-transformed",
    "soft_log": "asinh-transformed to compress outliers",
    "soft_clip": "soft-clipped to compress outliers",
    "clip": "clipped to the range ({})",
    "threshold": "binarised at {}",
    "divide": "divided by {}",
}


def build_columns_table(model: Model) -> Table:
    names_by_description = defaultdict(list)
    for name in model.features.column_specs:
        names_by_description[_describe_column(model.features, name)].append(name)
    rows = [
        [format_list(names, max_count=40 if model.features.pixel_layout else MAX_LISTED_COLUMNS), description]
        for description, names in names_by_description.items()
    ]
    if isinstance(target := model.target, RegressionTarget):
        text = f"The target: {_describe_normalisers(model.recipe.target)}."
        text += " It is right-skewed, so the network predicts its log (Poisson loss)." * target.log_link
        text += " No prediction is negative." * (target.log_link or target.floor is not None)
        rows.append([target.name, text + " Predictions stay within its training range." * bool(target.bounds)])
    return Table(name="columns", title="Preprocessing of each column", columns=["Columns", "Preprocessing"], rows=rows)


def _describe_column(features: Preprocessor, name: str) -> str:
    spec = features.column_specs[name]
    if spec.kind == "ignored":
        return f"Ignored: {spec.detail}."
    if spec.kind == "category":
        return _describe_categorical_column(features, name)
    if spec.kind == "date":
        text = f"A date ({spec.detail}), split into trend, day of year, weekday and hour"
    elif pair := features.numeric.ratios.get(name):
        text = f"{pair[0]} divided by {pair[1]}"
    else:
        number_format = features.numeric.get_format(name)
        text = "A pixel" if features.pixel_layout else "A number"
        text = "A time of day or a duration, in seconds" if number_format.clock_fields else text
        text += ", with a decimal comma" * (number_format.decimal_separator == ",")
        text += f", in {number_format.unit}" * bool(number_format.unit)
        text += ", where a limit such as <12 counts as 12" * number_format.parses_limits
    indices = {index for index, source in enumerate(features.numeric.source_columns.values()) if source == name}
    steps = {
        "Missing values are imputed with the median, and get an indicator.": features.missing_indicators,
        "It has a piecewise-linear encoding, so the network can fit sharp changes.": getattr(
            features.piecewise_linear, "column_indices", []
        ),
        "It has Fourier features, so the network can fit fine detail.": getattr(features.fourier, "column_indices", []),
        "Each image is deslanted.": indices if features.deslant else [],
        "Gradient-direction features replace the pixels.": [] if features.direction_means is None else indices,
    }
    applied = (sentence for sentence, affected in steps.items() if indices.intersection(affected))
    return " ".join([f"{text}: {_describe_normalisers(spec.normalisers)}.", *applied])


def _describe_categorical_column(features: Preprocessor, name: str) -> str:
    category_count, one_hot_count = len(features.vocabularies[name]), len(features.one_hot_categories[name])
    subset = "" if one_hot_count == category_count else f" for the {one_hot_count} most frequent"
    text = f"{category_count:,} categories{features.column_specs[name].detail}, one-hot encoded{subset}."
    if encoder_count := sum(name in encoder.columns for encoder in features.target_encoders):
        paired = ", alone and paired with other such columns" * (encoder_count > 1)
        text += f" Each category's count and mean target are features too{paired} (target encoding)."
    return text


def _describe_normalisers(expressions: list[str]) -> str:
    parts = (expression.removesuffix(")").partition("(") for expression in expressions)
    steps = [
        _NORMALISER_DESCRIPTIONS.get(name.strip(), f"transformed by {name}").format(arguments)
        for name, _, arguments in parts
    ]
    return ", then ".join(steps) or "not normalised"
