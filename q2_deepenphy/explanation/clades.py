"""The table of supported clades."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import kendalltau

from ..cohort.samples import Samples
from ..features.clades import clade_shares
from ..model.ensemble import Model
from .attribution import Attributions
from .naming import Namer
from .strata import strata_of
from .support import Association, Pushes, beats_chance, choose_clades


class Ranking(NamedTuple):
    """The ``clades``, best first, and each sample's ``shares`` of reads in them, ``[samples, clades]``."""

    clades: pd.DataFrame
    shares: pd.DataFrame


def rank_clades(
    model: Model, samples: Samples, attributions: Attributions, taxonomy: pd.Series | None = None
) -> Ranking:
    """There may be no clade. See docs/reference/explanations.md for the columns."""
    tree, evidence = model.tree, model.evidence
    values = attributions.values.to_numpy()[:, : len(tree.tip_ids)]
    namer = Namer(tree, taxonomy, reads=model.composition, weights=np.abs(values).mean(0))
    pushes = Pushes.of(tree, values, samples.counts, model.composition)
    association = Association.of(evidence, attributions.row, len(tree))
    chosen = []
    if beats_chance(model.record):
        chosen = choose_clades(tree, pushes, association if evidence else None, model.panel)

    nodes = np.array(chosen, int)
    tips = tree.tips_below(nodes)
    shares = clade_shares(tree, nodes, samples.counts).toarray() if chosen else np.empty((len(samples), 0))
    predicted, signs = attributions.values.to_numpy().sum(1), np.sign(pushes.steadiness[nodes])
    effect = pushes.effect[nodes]
    reach = 1.96 * np.hypot(pushes.effect_error[nodes], np.nan_to_num(effect / association.z[nodes]))
    columns = {
        "rank": np.arange(1, len(nodes) + 1),
        "name": pd.array(namer.names(tips), object),
        "direction": np.where(signs > 0, "raises", "lowers"),
        "effect": effect,
        "effect_low": np.maximum(effect - reach, 0),
        "effect_high": effect + reach,
        "correlation": association.correlation[nodes],
        "q_value": association.q[nodes],
        "agreement": [_agreement(share, sign * predicted) for share, sign in zip(shares.T, signs, strict=True)],
        **{name: column for stratum in strata_of(model) for name, column in stratum.columns(nodes).items()},
        "members": pd.array([namer.describe(own) for own in tips], object),
        "n_tips": tree.n_tips[nodes],
        "tips": pd.array([",".join(tree.tip_ids[own.start : own.stop]) for own in tips], object),
        "node": nodes,
        **attributions.facts,
    }
    ids = pd.Index([f"clade-{rank + 1}" for rank in range(len(nodes))], name="id")
    return Ranking(pd.DataFrame(columns, ids), pd.DataFrame(shares, samples.ids, ids))


def _agreement(abundance: np.ndarray, predicted: np.ndarray) -> float:
    """Of the pairs of samples that differ in abundance, the share whose predictions differ the same way.

    It is Somers' D from Kendall's tau-b, which is far quicker in SciPy, on a scale from 0 to 1.
    """
    unlike = [len(own) ** 2 - (np.unique(own, return_counts=True)[1] ** 2).sum() for own in (abundance, predicted)]
    return (1 + kendalltau(abundance, predicted)[0] * (unlike[1] / unlike[0]) ** 0.5) / 2 if all(unlike) else np.nan
