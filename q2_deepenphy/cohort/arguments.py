"""An estimator's ``X``, ``y``, ``groups`` and ``covariates``, each with the sample ids that it truly has."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from .counts import Counts, Table, as_counts, has_sample_ids
from .covariates import as_names
from .pairing import Column, as_column, by_position, index_by_ids, may_be_row_numbers

_ID_HEADER = re.compile(r"#?(sample[ _.-]?(id|name)?|id)|unnamed: 0", re.IGNORECASE)


class Arguments(NamedTuple):
    """``column_names`` are all those of the table as it was given, covariates included."""

    counts: Counts
    outcome: pd.Series | None
    groups: pd.Series | None
    covariates: pd.DataFrame | None
    column_names: pd.Index


def read_arguments(
    table: Table,
    outcome: Column | None = None,
    groups: Column | None = None,
    covariates: pd.DataFrame | None = None,
    *,
    feature_ids: Sequence[str] | None,
    covariate_names: Sequence[str] | None,
) -> Arguments:
    """Ready to be paired by id. A matrix takes its outcome's ids, row by row; failing that, all go by position."""
    names = table.columns.astype(str) if isinstance(table, pd.DataFrame) else None
    if isinstance(table, pd.DataFrame):
        if may_be_row_numbers(table.index) and table.shape[1] and _ID_HEADER.fullmatch(str(table.columns[0])):
            table = table.set_index(table.columns[0])
        if covariates is None and (wanted := as_names(covariate_names)) and set(wanted) <= set(table.columns):
            table, covariates = table.drop(columns=wanted), table[wanted]
    counts, by_id = as_counts(table, feature_ids), has_sample_ids(table)
    if not by_id and isinstance(outcome, pd.Series | pd.DataFrame) and outcome.index.is_unique:
        by_position(outcome, counts.sample_ids, "outcome")
        counts, by_id = replace(counts, sample_ids=outcome.index), True
    ids = counts.sample_ids

    frame = None if covariates is None else pd.DataFrame(covariates)
    indexed = frame
    if frame is not None:
        is_array = not isinstance(covariates, pd.Series | pd.DataFrame) and may_be_row_numbers(frame.index)
        indexed = index_by_ids(frame, ids) if by_id and not is_array else by_position(frame, ids, "covariates")

    def read(values: Column | None, role: str) -> pd.Series | None:
        if values is None:
            return None
        column = as_column(values, ids, role)
        if not by_id:
            return by_position(column, ids, role)
        if frame is not None and indexed is not None and column.equals(frame.get(column.name)):
            return column.set_axis(indexed.index)  # It came from the covariates' frame, whose ids are its own.
        return column

    names = counts.feature_ids if names is None else names
    return Arguments(counts, read(outcome, "outcome"), read(groups, "groups"), indexed, names)
