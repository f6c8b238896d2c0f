"""Rank a tree's clades by the sum of their features' attributions."""

import numpy as np
import pandas as pd

from ..cohort.samples import Samples
from ..model.ensemble import Model
from ..phylogeny.taxa import lineages_of, name_clade
from ..phylogeny.tree import Tree
from .attribution import Attributions

_MAX_CLADES = 50
_SIZE_POWER, _TRACKING_POWER = 0.06, 3
"""A clade's score is ``effect * tracking ** 3 / n_tips ** 0.06``. By effect alone the root would always win."""
_MAX_TEXT = 120_000
"""QIIME 2 cannot read a longer metadata cell, so a clade whose tip list would pass this is listed in parts."""
_MIN_SKILL = 1.0
"""Standard errors above chance on its validation samples, for a network's opinion to count."""


def rank_clades(
    model: Model, samples: Samples, attributions: Attributions, taxonomy: pd.Series | None = None
) -> pd.DataFrame:
    """Disjoint clades, best first. See docs/reference/explanations.md for the columns."""
    tree, composition = model.tree, model.composition
    values = attributions.values.to_numpy()[:, : len(tree.tip_ids)]
    lineages = None if taxonomy is None else lineages_of(taxonomy, pd.Index(tree.tip_ids), composition)
    effects, tracking = _effects_and_tracking(tree, values, samples)
    shares = samples.counts.proportions().tocsc()
    validated = model.networks.skill.ravel() > _MIN_SKILL

    rows: list[dict[str, object]] = []
    for node in _disjoint_best(tree, effects * tracking**_TRACKING_POWER / tree.n_tips**_SIZE_POWER):
        tips = slice(*(bound[node] for bound in tree.tip_range))
        abundance = pd.Series(shares[:, tips].sum(axis=1)).rank().to_numpy()
        votes = attributions.response[:, tips].sum(1)
        trend = (abundance - abundance.mean()) @ values[:, tips].sum(1) or votes.sum()
        names = tree.tip_ids[tips]
        label = names[0] if len(names) == 1 else f"{names[np.argmax(composition[tips])]} and {len(names) - 1} more"
        rows.append(
            {
                "rank": len(rows) + 1,
                "name": label if lineages is None else name_clade(lineages[tips], np.abs(values[:, tips]).mean(0)),
                "direction": "raises" if trend > 0 else "lowers",
                "effect": effects[node],
                "agreement": np.mean(validated & (votes * trend > 0)),
                "n_tips": len(names),
                "tips": ",".join(names),
                "node": node,
                "target": attributions.target,
                "reference": attributions.reference,
            }
        )
    return pd.DataFrame(rows, pd.Index([f"clade-{row['rank']}" for row in rows], name="id"))


def _effects_and_tracking(tree: Tree, values: np.ndarray, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Each node's mean absolute sum of ``values``, and how well its log abundance tracks the prediction.

    The second is an absolute correlation over samples; with too few for that, it is 1.
    """
    n, shares, floor = len(values), samples.counts.proportions(), np.median(samples.counts.detection_limits)
    total = values.sum(1, dtype=float)
    total -= total.mean()
    effects, sums, squares, products = np.zeros((4, len(tree)))
    for rows in (slice(start, start + 64) for start in range(0, n, 64)):
        effects += np.abs(tree.clade_sums(values[rows].T)).sum(1) / n
        abundance = np.log(tree.clade_sums(shares[rows, :].toarray().T) + floor)
        sums += abundance.sum(1)
        squares += (abundance**2).sum(1)
        products += abundance @ total[rows]
    if n < 20 or not total.any():
        return effects, np.ones(len(tree))
    return effects, np.abs(products) / np.sqrt((np.maximum(squares - sums**2 / n, 0) + 1e-6) * (total @ total))


def _disjoint_best(tree: Tree, scores: np.ndarray) -> list[int]:
    """Take the best clade, rule out all that overlap it, and repeat."""
    text = tree.clade_sums(np.array([len(name) + 1 for name in tree.tip_ids]))
    scores = np.where(text < _MAX_TEXT, scores, -1)
    scores[0] = -1
    nodes, chosen = np.arange(len(tree)), list[int]()
    while len(chosen) < _MAX_CLADES and scores.max() >= 0:
        chosen.append(best := int(scores.argmax()))
        scores[(nodes < tree.stop[best]) & (tree.stop > best)] = -1
    return chosen
