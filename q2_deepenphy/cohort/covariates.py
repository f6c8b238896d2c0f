"""Covariates, read and checked."""

from collections.abc import Sequence

import pandas as pd

from ..notes import Note, note, some, warn
from . import columns
from .outcome import NumberOutcome, Outcome
from .outliers import describe_outliers, find_outliers

MAX_CATEGORIES = 200
MIN_CATEGORY_SIZE = 3
"""Rarer categories count as unseen, so that a model names no single sample's."""

_FEW = 12
"""Up to this many doses or dates, each of several samples, are categories."""
_DATE = r"(\d{1,4}[-/. ]\w{1,9}[-/. ]\d{2,4}|\d{4}[-/]\d\d|[a-z]{3,9}\.? \d{1,2},? \d{4})([ T]\d.*)?"
_AMOUNT = r"[<>≤≥~$€£]?\s*-?\d[\d.,]*(\s\D+|[^\w\s]\D*|[a-z]+)?"

_ROLE = "covariate"
_LEAVE_OUT = "Name only the true covariates in covariate_columns (--p-covariate-columns)."
_GIVE_AS_GROUPS = "If it names subjects, give it as groups instead."


def as_names(names: Sequence[str] | None) -> list[str]:
    """One name may be given without a list."""
    return [] if names is None else [names] if isinstance(names, str) else list(names)


def select_columns(frame: pd.DataFrame | None, names: Sequence[str] | None) -> pd.DataFrame | None:
    """The covariates in ``names``, or all of them, in the order of their names."""
    names = as_names(names)
    if frame is None:
        if names:
            raise ValueError(
                f"The covariates {some(names, 20)} are needed, but none were given. Pass them as covariates "
                "(--m-covariates-file) to a `qiime deepenphy` command or to the estimator."
            )
        return None
    frame = pd.DataFrame(frame).rename(columns=str)
    if absent := [name for name in names if name not in frame]:
        raise ValueError(f"The covariates have no column {some(absent)}. They have {some(frame.columns, 20)}.")
    if frame.columns.has_duplicates:
        raise ValueError(f"The covariates have more than one column {some(frame.columns[frame.columns.duplicated()])}.")
    return frame[sorted(set(names or frame.columns))]


def clean_covariates(frame: pd.DataFrame, outcome: Outcome, outcome_name: object) -> tuple[pd.DataFrame, list[Note]]:
    """Each column as floats or as text labels. Refuses one that gives the outcome away, or could teach nothing."""
    cleaned, notes = {}, []
    for name, column in frame.items():
        if name == outcome_name or _restates(clean := _clean(column), outcome):
            raise ValueError(f"The covariate {name!r} is the outcome {outcome.name!r}, or a copy of it. {_LEAVE_OUT}")
        cleaned[name] = clean
        notes += _doubts(clean)
    return pd.DataFrame(cleaned, index=frame.index), notes


def _clean(column: pd.Series) -> pd.Series:
    if columns.is_missing(column).all():
        raise ValueError(f"{columns.title(column, _ROLE)} is blank in every sample. {_LEAVE_OUT}")
    return columns.as_numbers(column, _ROLE) if _is_measured(column) else _as_categories(column)


def _is_measured(column: pd.Series) -> bool:
    """Whether a column holds numbers. As text they are codes for categories, if they can serve as such."""
    if columns.is_numeric(column):
        return True
    numbers, stray = columns.parse_numbers(column)
    known = column[numbers.notna()]
    if columns.matches(stray, r"-?\d+,\d+").any():
        return True
    if pd.api.types.is_bool_dtype(known.infer_objects()) or len(known) <= len(stray):
        return False
    if pd.to_numeric(known.astype(object), errors="coerce").isna().any():
        return not _are_few_and_common(known)
    made_text_by_a_gap_or_slip = len(known) < column.count()
    return made_text_by_a_gap_or_slip or not _are_common(known) or bool((numbers.dropna() % 1).any())


def _are_common(labels: pd.Series) -> bool:
    return _is_rare(labels).sum() <= labels.count() / 2


def _are_few_and_common(labels: pd.Series) -> bool:
    return labels.nunique() <= _FEW and _are_common(labels)


def _is_rare(labels: pd.Series) -> pd.Series:
    return labels.astype(object).map(labels.value_counts()) < MIN_CATEGORY_SIZE


def _as_categories(column: pd.Series) -> pd.Series:
    labels, title = columns.as_labels(column), columns.title(column, _ROLE)
    columns.refuse_case_variants(labels, _ROLE)
    known = labels.dropna()
    if not _are_few_and_common(known):
        if columns.matches(known, _DATE).mean() > 0.5:
            raise ValueError(
                f"{title} holds dates, such as {some(known, 2)}. Give what matters about them instead: a number "
                "such as the age or the days since the start, or a word such as the season or the batch."
            )
        if not _are_common(known) and columns.matches(known, _AMOUNT).mean() > 0.5:
            return columns.as_numbers(column, _ROLE)
    if (n := known[~_is_rare(known)].nunique()) > MAX_CATEGORIES:
        raise ValueError(f"{title} has {n:,} categories; the limit is {MAX_CATEGORIES}. {_GIVE_AS_GROUPS}")
    if not _are_common(known):
        raise ValueError(
            f"{title} has values such as {some(known, 2)}, mostly in fewer than {MIN_CATEGORY_SIZE} samples each, "
            f"so nothing can be learned from it. {_GIVE_AS_GROUPS} {_LEAVE_OUT}"
        )
    return labels


def _doubts(column: pd.Series) -> list[Note]:
    title, name, ids = columns.title(column, _ROLE), column.name, column.index
    gaps = column.isna().to_numpy()
    notes = note("samples", f"given the mean of covariate {name!r}, which they lack", ids[gaps])
    if gaps.mean() > 0.5:
        warn(f"{title} is blank in {gaps.sum():,} of {len(gaps):,} samples, which were given its mean.")
    if column.nunique() == 1:
        warn(f"{title} is {some(column.dropna().map(columns.label))} wherever it is known, so it teaches nothing.")
        notes += note("covariates", "not used: the same in every sample", [name], "left-out")
    if not columns.is_numeric(column):
        reason = f"given the mean of covariate {name!r}: their category is too rare"
        return notes + note("samples", reason, ids[_is_rare(column)])
    if (outliers := find_outliers(column.to_numpy())).any():
        warn(f"{title} {describe_outliers(column, outliers)}. If that is a slip or a code for a gap, leave it blank.")
    return notes + note("samples", f"kept, though their covariate {name!r} dwarfs the rest", ids[outliers], "doubt")


def _restates(column: pd.Series, outcome: Outcome) -> bool:
    pairs = pd.DataFrame({"x": column.to_numpy(), "y": outcome.values}).dropna()
    if len(pairs) < 10 or pairs.nunique().min() < 2:
        return False
    if isinstance(outcome, NumberOutcome) and columns.is_numeric(column):
        return bool(abs(pairs.corr(method="spearman").iloc[0, 1]) > 0.99999)
    return len(pairs.drop_duplicates()) == pairs["x"].nunique() == pairs["y"].nunique() <= len(pairs) / 2
