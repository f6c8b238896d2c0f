"""Match predictions with the truth, and refuse what does not correspond."""

import numpy as np
import pandas as pd

from ..cohort import columns
from ..cohort.outliers import describe_outliers, find_outliers
from ..cohort.pairing import pair
from ..notes import Note, note, some, warn


def true_numbers(truth: pd.Series, ids: pd.Index) -> tuple[pd.Series, list[Note]]:
    """The known values of the samples ``ids``."""
    known, notes = _known(columns.as_numbers(truth, "truth"), ids)
    if (far := find_outliers(known.to_numpy())).any():
        warn(f"{columns.title(truth, 'truth')} {describe_outliers(known, far)}. Such values decide the scores.")
        notes += note("samples", "scored with a true value that dwarfs the rest", known.index[far], "doubt")
    return known, notes


def true_classes(
    truth: pd.Series, ids: pd.Index, labels: list[str], *, all_labels: bool
) -> tuple[pd.Series, list[Note]]:
    """The known classes of the samples ``ids``. ``labels`` are the predicted ones, or ``all_labels`` of the model."""
    known, notes = _known(columns.as_labels(truth), ids)
    columns.refuse_case_variants(pd.Series([*labels, *known], name=truth.name), "truth, with the predictions,")
    strange, unmet = sorted(set(known) - set(labels)), sorted(set(labels) - set(known))
    if strange and unmet:
        raise ValueError(
            f"{columns.title(truth, 'truth')} has the classes {some(strange)}, which are none of the predicted ones, "
            f"and lacks the predicted {some(unmet)}. Give the column that the model predicts, spelled as in training, "
            "and blank any class that the model does not know."
            + ("" if all_labels else " If it knows them all, give its probabilities too.")
        )
    if strange and all_labels:
        unknown = known.isin(strange)
        warn(
            f"The model does not know the classes {some(strange)}, so their {unknown.sum():,} samples were not scored."
        )
        notes += note("samples", "not scored: the model does not know their class", known.index[unknown], "left-out")
        known = known[~unknown]
    return known, notes


def number_groups(groups: pd.Series, ids: pd.Index) -> tuple[np.ndarray, list[Note]]:
    labels = columns.as_labels(pair(groups, ids, "groups", consequence=" and were resampled as one group")[0])
    notes = note("samples", "resampled as one group: they have none", ids[labels.isna()])
    return pd.factorize(labels, use_na_sentinel=False)[0], notes


def _known(truth: pd.Series, ids: pd.Index) -> tuple[pd.Series, list[Note]]:
    values = pair(truth, ids, "truth", consequence=" and were not scored")[0]
    if (unknown := values.isna()).all():
        raise ValueError(f"{columns.title(truth, 'truth')} is blank for every predicted sample.")
    return values[~unknown], note("samples", "not scored: they have no true value", ids[unknown], "left-out")
