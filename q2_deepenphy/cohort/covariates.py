"""Covariates, read and checked."""

from collections.abc import Sequence

import pandas as pd

from ..notes import some
from . import columns
from .outcome import NumberOutcome, Outcome

MAX_CATEGORIES = 200
MIN_CATEGORY_SIZE = 3
"""Rarer categories count as unseen, so that a model names no single sample's."""


def select_columns(frame: pd.DataFrame | None, names: Sequence[str] | None) -> pd.DataFrame | None:
    """The covariates in ``names``, or all of them, in the order of their names."""
    if frame is None:
        if names:
            raise ValueError(
                f"The covariates {some(names, 20)} are needed, but none were given. Pass them as covariates "
                "(--m-covariates-file) to a `qiime deepenphy` command or to the estimator."
            )
        return None
    frame = pd.DataFrame(frame).rename(columns=str)
    if absent := [name for name in names or [] if name not in frame]:
        raise ValueError(f"The covariates have no column {some(absent)}. They have {some(frame.columns, 20)}.")
    return frame[sorted(set(names or frame.columns))]


def clean_covariates(frame: pd.DataFrame, outcome: Outcome, outcome_name: object) -> pd.DataFrame:
    """Each column as floats or as text labels. Refuses a column that gives the outcome away."""
    cleaned = {}
    for name, column in frame.items():
        if name == outcome_name or _restates(clean := _clean(column), outcome):
            raise ValueError(
                f"The covariate {name!r} is the outcome {outcome.name!r}, or a copy of it. "
                "Name only the true covariates in covariate_columns (--p-covariate-columns)."
            )
        cleaned[name] = clean
    return pd.DataFrame(cleaned, index=frame.index)


def _clean(column: pd.Series) -> pd.Series:
    numbers, stray = columns.parse_numbers(column)
    # Numbers typed as text are category codes, unless it was a gap or a typing slip that made them text.
    made_text = len(stray) or (numbers.isna() & column.notna()).any()
    mostly_numbers = numbers.count() > len(stray) or stray.astype(str).str.fullmatch(r"-?\d+,\d+").any()
    if columns.is_numeric(column) or (made_text and mostly_numbers):
        return columns.as_numbers(column, "covariate")
    labels = columns.as_labels(column)
    columns.refuse_case_variants(labels, "covariate")
    if (n := (labels.value_counts() >= MIN_CATEGORY_SIZE).sum()) > MAX_CATEGORIES:
        raise ValueError(
            f"{columns.title(column, 'covariate')} has {n:,} categories; the limit is {MAX_CATEGORIES}. "
            "If it names subjects, give it as groups instead."
        )
    return labels


def _restates(column: pd.Series, outcome: Outcome) -> bool:
    pairs = pd.DataFrame({"x": column.to_numpy(), "y": outcome.values}).dropna()
    if len(pairs) < 10 or pairs.nunique().min() < 2:
        return False
    if isinstance(outcome, NumberOutcome) and columns.is_numeric(column):
        return bool(abs(pairs.corr(method="spearman").iloc[0, 1]) > 0.99999)
    return len(pairs.drop_duplicates()) == pairs["x"].nunique() == pairs["y"].nunique() <= len(pairs) / 2
