"""Columns of a table that are no microbe: a total, the outcome, or other metadata that was joined to it."""

import numpy as np
import pandas as pd

from ..notes import some, warn
from ..phylogeny.lineages import is_lineage
from ..phylogeny.tree import Tree
from .counts import Counts


def refuse_strays(counts: Counts, outcome: pd.Series) -> None:
    """Refuse the outcome, which would predict itself, and a total, which would pass for half of each sample."""
    ids, totals = counts.feature_ids, counts.feature_totals
    if outcome.name in ids and np.allclose(_values(counts, outcome.name), pd.to_numeric(outcome, errors="coerce")):
        raise ValueError(f"The outcome {outcome.name!r} is also a column of the table. Drop it from the table.")
    for name in ids[np.isclose(2 * totals, totals.sum(), rtol=1e-3)] if len(ids) > 3 else []:
        if np.allclose(2 * _values(counts, name), counts.sample_totals, rtol=1e-3):
            raise ValueError(f"The table's feature {name!r} is the sum of all the others. Drop it from the table.")


def warn_of_strays(counts: Counts, tree: Tree) -> None:
    """Warn of features with no relative that every sample has. ``counts`` is in the order of the tree's tips."""
    everywhere = counts.prevalence == len(counts)
    lineages = np.array([is_lineage(name) or name == "Unassigned" for name in tree.tip_ids])
    alone = (tree.parent[tree.tips] == 0) & ((tree.length[tree.tips] == 0) | (lineages.mean() > 0.5))
    if len(names := counts.feature_ids[everywhere & alone & ~lineages]):
        warn(
            f"Every sample has {some(names)}, for which the tree has no place. They were counted as microbes. If they "
            "are metadata, drop them from the table or give them as covariates."
        )


def _values(counts: Counts, name: str) -> np.ndarray:
    return counts.with_features([name]).matrix.toarray()[:, 0]
