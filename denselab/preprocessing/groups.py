"""Groups of related rows, such as one patient's visits. A group in both sets of a split would inflate the score."""

import re

import numpy as np
import pandas as pd

from denselab.parsing.categories import MISSING_CATEGORY, factorize_categories
from denselab.parsing.cells import MAX_DISCRETE_VALUES
from denselab.parsing.names import split_words
from denselab.preprocessing.identifiers import has_identifier_name

MAX_GROUP_FRACTION = 0.3  # of the rows, in one group
_SUBJECT_WORDS = set(
    "patient subject subj participant person individual respondent student pupil child speaker donor volunteer "
    "animal rat mouse chick dog cow pid sid mrn 患者 病人 受试者 学号".split()
)
_ENTITY_WORDS = set(
    "customer client user member employee player household family account policy device machine engine unit "
    "sensor vehicle store shop site station school hospital clinic firm company batch lot specimen plant tree "
    "plot session cluster 客户 用户".split()
)
_SUFFIX_WORDS = {"id", "identifier", "no", "nr", "nbr", "num", "number", "code", "key", "name", "uuid", "#", "编号"}
# These name a fixed set of categories, from which new rows draw too.
_CATEGORY_WORDS = set(
    "type category cat class status region city country state county zip postcode zone location area brand "
    "model department dept channel source genre level".split()
)
_CODE = re.compile(r"[^\W\d_]{1,12}[ _#-]?\d+")


def find_group_column(features: pd.DataFrame) -> str | None:
    """Return the identifier that repeats. Of several, prefer a subject's, and then the one with the most values."""
    ranks = {str(name): _rank_group_column(column) for name, column in features.items()}
    return max((name for name in ranks if ranks[name]), key=ranks.__getitem__, default=None)


def is_subject_name(name: str) -> bool:
    """Return whether the name is a bare `id`, or that of a person or an animal under study."""
    words = split_words(name)
    return words in (["id"], ["编号"]) or _get_noun(words) in _SUBJECT_WORDS


def factorize_groups(column: pd.Series) -> np.ndarray:
    """Return each row's group index. A row without a value is its own group."""
    codes, categories = factorize_categories(column)
    indices = pd.factorize(np.array(categories, dtype=object))[0][codes]
    is_missing = (np.array(categories, dtype=object) == MISSING_CATEGORY)[codes]
    return pd.factorize(np.where(is_missing, -1 - np.arange(len(codes)), indices))[0]


def merge_groups(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return groups that divide no group of either partition."""
    from scipy.sparse import coo_array, csgraph  # slow to import, and not needed for prediction

    size = len(first)
    edges = coo_array((np.ones(size), (first, size + second)), shape=(2 * size, 2 * size))
    return pd.factorize(csgraph.connected_components(edges, directed=False)[1][first])[0]


def is_constant_within_groups(target: pd.Series, groups: np.ndarray) -> bool:
    """Return whether the target describes the group, as a diagnosis describes a patient."""
    codes = pd.factorize(target)[0]
    within = np.sum(pd.Series(codes).groupby(groups).transform("first") != codes)
    by_chance = (len(codes) - groups.max() - 1) * (1 - np.square(np.bincount(codes) / len(codes)).sum())
    return bool(within < 0.1 * by_chance)


def _get_noun(words: list[str]) -> str:
    """Return "patient" for patient_no, study_patient_id and patientid, but nothing for cost_per_patient."""
    nouns = [word for word in words if word not in _SUFFIX_WORDS]
    is_name = nouns and (len(words) == 1 or words[-1] in _SUFFIX_WORDS or words[0] == "id")
    return re.sub(r"(?<=..)(id|no|编号)$", "", nouns[-1]) if is_name else ""


def _rank_group_column(column: pd.Series) -> tuple[int, ...]:
    """Return an empty tuple unless the column identifies groups."""
    name, words = str(column.name), split_words(str(column.name))
    is_subject, is_identifier = is_subject_name(name), has_identifier_name(name)
    has_group_name = is_subject or is_identifier or _get_noun(words) in _ENTITY_WORDS
    if column.dtype.kind not in "iufO" or _CATEGORY_WORDS.intersection(words):
        return ()
    leading = column.array[:50]
    if not has_group_name and (len(leading) < 50 or pd.Series(leading).duplicated().mean() < 0.4):
        return ()  # which spares most columns a full scan
    if column.dtype.kind == "f" and (column.dropna() % 1).any():
        return ()
    if not has_group_name and not _is_block_code(column):
        return ()
    sizes = column.value_counts()
    if sizes.sum() < len(column) / 2 or sizes.max() > MAX_GROUP_FRACTION * len(column):  # mostly blank, or "none"
        return ()
    count = int(np.count_nonzero(sizes))
    min_count = (5 if is_identifier else 10) if is_subject else MAX_DISCRETE_VALUES
    return (is_subject, has_group_name, count) if min_count <= count < column.count() else ()


def _is_block_code(column: pd.Series) -> bool:
    """Return whether the rows come in short blocks, which are coded P1, P2 or numbered from 1, under any name."""
    codes, values = pd.factorize(column)
    if codes.min() < 0 or (np.diff(codes) < 0).any():
        return False
    if column.dtype.kind == "O":
        return all(_CODE.fullmatch(str(value)) for value in values)
    return values.min() in (0, 1) and values.max() - values.min() == len(values) - 1
