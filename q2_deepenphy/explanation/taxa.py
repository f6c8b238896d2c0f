"""The taxa that a model relies on, for its card."""

import numpy as np
import pandas as pd

from ..model.ensemble import Model
from ..model.importance import column_names
from ..notes import some
from .naming import Namer
from .support import MAX_Q, Association


def rank_taxa(model: Model, importance: pd.Series, taxonomy: pd.Series | None, limit: int) -> pd.DataFrame:
    """The most important species, genera, other features and covariates.

    The columns are ``name``, ``importance``, ``members`` and ``goes_with``. The last is the class, or the higher or
    lower values, with which a taxon's features were clearly more abundant in training.
    """
    if len(absent := pd.Index(names := column_names(model)).difference(importance.index)):
        raise ValueError(f"The importances lack the model's features {some(absent)}. Give those of the same fit.")
    weights, of_covariates = np.split(importance[names].to_numpy(float), [len(model.tree.tip_ids)])
    namer = Namer(model.tree, taxonomy, reads=model.composition, weights=weights)
    taxa = namer.taxa(limit)
    links = _links(model, [taxon.tips for taxon in taxa], weights)
    rows = [
        *((t.name, weights[t.tips].sum(), namer.describe(t.tips), link) for t, link in zip(taxa, links, strict=True)),
        *(
            (f"{name} (covariate)", own, None, None)
            for name, own in zip(model.covariate_names, of_covariates, strict=True)
        ),
    ]
    table = pd.DataFrame(rows, columns=["name", "importance", "members", "goes_with"])
    return table[table["importance"] > 0].sort_values("importance", ascending=False, kind="stable")[:limit]


def name_panel(model: Model, taxonomy: pd.Series | None) -> pd.DataFrame:
    """The ``name``, leading ``members`` by abundance, and all ``features`` of each taxon or clade in a panel."""
    assert model.panel is not None
    namer = Namer(model.tree, taxonomy, reads=model.composition, weights=model.composition)
    tips = model.tree.tips_below(model.panel)
    features = [",".join(ids) for ids in model.panel_members]
    return pd.DataFrame({"name": namer.names(tips), "members": [*map(namer.describe, tips)], "features": features})


def _links(model: Model, taxa: list[list[int]], weights: np.ndarray) -> list[str | None]:
    """Each feature that the training data support votes with its weight."""
    if model.evidence is None:
        return [None] * len(taxa)
    labels, tree = model.objective.labels, model.tree
    tests = [Association.of(model.evidence, row, len(tree)) for row in range(len(labels) or 1)]
    z = np.array([np.where(test.q <= MAX_Q, test.z, 0)[tree.tips] for test in tests])
    if not labels:
        labels, z = ["higher values", "lower values"], np.vstack([z, -z])
    choices, votes = z.argmax(0), weights * (z.max(0) > 0)

    def link(tips: list[int]) -> str:
        totals = np.bincount(choices[tips], votes[tips])
        if totals.sum() < weights[tips].sum() / 4:
            return "no clear link"
        return labels[totals.argmax()] if totals.max() >= 0.8 * totals.sum() else "differs between its features"

    return [link(tips) for tips in taxa]
