"""A column of a sample table as a covariate: numbers, or categories."""

import re

import numpy as np
import pandas as pd

from isopure_pm.arrays import Floats
from isopure_pm.data.names import listing, words
from isopure_pm.data.samples.table import numbers
from isopure_pm.data.vocabulary import categories
from isopure_pm.errors import InputError

_GROUPING = re.compile(
    r"(\w+ )?(batch|plate|lane|run|flow ?cell|chip|slide|platform|site|cent(re|er)|hospital|cohort|cluster"
    r"|subtype|histology|race|ethnicity)( ?(id|number|no|code))?"
)


def typed_covariate(column: pd.Series, source: str, *, is_category: bool = False) -> pd.Series:
    """Floats if most cells are numbers, or else the categories' keys; missing where a cell is not known."""
    keys = categories(column).dropna()
    if not is_category and _is_number(column):
        values = numbers(column.loc[keys.index]).astype(float)
        if np.isinf(values).any():
            raise InputError(f"{source}, column {column.name!r}: a value is infinite. Correct it.")
        return values.reindex(column.index)
    if keys.nunique() > len(keys) / 2:
        raise InputError(
            f"{source}, column {column.name!r}: {keys.nunique()} categories, such as "
            f"{column[keys.index[0]]!r}, are too many to adjust for in {len(keys)} samples. If they are "
            "numbers, write them without units."
        )
    return keys.reindex(column.index)


def encode_covariate(column: pd.Series, source: str, *, is_category: bool = False) -> Floats:
    """Samples × columns: numbers as they are, and categories as an indicator each. None may be missing."""
    if (unknown := categories(column).isna()).any():
        raise InputError(
            f"{source}, column {column.name!r}: no value for {listing(column.index[unknown])}. "
            "Fill them in, remove those samples, or do not adjust for this column."
        )
    values = typed_covariate(column, source, is_category=is_category)
    return (values.to_frame() if values.dtype.kind == "f" else pd.get_dummies(values)).to_numpy(dtype=float)


def describe_covariate(column: pd.Series, *, is_category: bool = False) -> str:
    """How a column is read, so that a typing slip or a numbered category shows."""
    keys = categories(column)
    if not is_category and _is_number(column):
        return f"Covariate {column.name!r} is read as a number."
    levels = ", ".join(f"{level} ({count})" for level, count in keys.value_counts().items())
    return f"Covariate {column.name!r} is read as categories: {levels}."


def numbers_are_names(column: pd.Series) -> bool:
    """Whether its heading, such as `batch` or `Plate ID`, shows that its whole numbers have no order."""
    is_grouping = _GROUPING.fullmatch(" ".join(words(str(column.name))))
    return bool(is_grouping and categories(column).dropna().astype(str).str.isdecimal().all())


def _is_number(column: pd.Series) -> bool:
    is_named = isinstance(column.dtype, pd.CategoricalDtype) or numbers_are_names(column)
    return not is_named and holds_numbers(categories(column).dropna())


def holds_numbers(keys: pd.Series) -> bool:
    """Whether most of these categories' keys are numbers."""
    return bool(keys.astype(str).str.fullmatch(r"[-+−]?[\d.,' ]*\d(e[-+]?\d+)? ?%?").mean() > 0.5)
