"""Which clades a model leans on, and which of those the training data support."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import false_discovery_control, norm

from ..cohort.counts import Counts
from ..features.evidence import Evidence
from ..model.record import Record
from ..phylogeny.tree import Tree

MIN_SKILL = 1.645
"""Standard errors above chance, which a model of random labels reaches one time in twenty."""
MAX_CLADES = 50
MAX_Q = 0.05
MIN_EFFECT = 0.01
"""As a share of how far the microbes move a prediction on average."""
MIN_BESIDE_LARGEST = 0.05
"""Beside one strong clade, a model leans a little on many that merely go with it."""
MIN_STEADINESS = 0.5
_SIZE_POWER, _STRENGTH_POWER = 0.03, 3
"""By effect alone the root would always win."""
_MAX_TEXT = 120_000
"""QIIME 2 cannot read a longer metadata cell, so a clade whose tip list would pass this is listed in parts."""
_BLOCK = 64


def beats_chance(record: Record) -> bool:
    """Whether a model predicted its own validation samples."""
    return record.skill >= MIN_SKILL


@dataclass(frozen=True, eq=False)
class Pushes:
    """How each node's summed attribution, its push, varies over the explained samples.

    Attributes
    ----------
    effect, effect_error : ndarray
        The push's mean size, and the standard error of that mean.
    steadiness : ndarray
        The correlation of the clade's log abundance with its push. It is weak where members push opposite ways.
    tracking : ndarray
        The correlation of its log abundance with the push of all microbes.
    """

    effect: np.ndarray
    effect_error: np.ndarray
    steadiness: np.ndarray
    tracking: np.ndarray

    @classmethod
    def of(cls, tree: Tree, values: np.ndarray, counts: Counts, composition: np.ndarray) -> "Pushes":
        """``values`` is ``[samples, tips]``.

        The training samples' mean ``composition``, which pushes nowhere, counts as one more sample in the
        correlations, so that a single sample has directions too.
        """
        n, shares, limit = len(values), counts.proportions(), np.median(counts.detection_limits)
        usual = np.log(tree.clade_sums(composition) + limit)[:, None]
        sums = np.zeros((7, len(tree)))
        for rows in (slice(start, start + _BLOCK) for start in range(0, n, _BLOCK)):
            push = tree.clade_sums(values[rows].T)
            x = np.log(tree.clade_sums(shares[rows, :].toarray().T) + limit) - usual
            products = [np.einsum("ij,ij->i", a, b) for a, b in ((x, x), (push, push), (x, push))]
            sums += [np.abs(push).sum(1), x.sum(1), push.sum(1), *products, x @ push[0]]
        size, x, push, xx, pp, xp, x_all = sums

        spread_x, spread_push = (np.maximum(aa - a**2 / (n + 1), 0) for a, aa in ((x, xx), (push, pp)))
        return cls(
            effect=size / n,
            effect_error=np.sqrt(np.maximum(pp / n - (size / n) ** 2, 0) / n),
            steadiness=(xp - x * push / (n + 1)) / np.sqrt((spread_x + 1e-6) * spread_push + 1e-300),
            tracking=(x_all - x * push[0] / (n + 1)) / np.sqrt((spread_x + 1e-6) * spread_push[0] + 1e-300),
        )


@dataclass(frozen=True, eq=False)
class Association:
    """Each node's ``correlation`` with one outcome in training, in standard errors ``z``, and its ``q`` value.

    All are NaN for a clade that was too rare to test.
    """

    correlation: np.ndarray
    z: np.ndarray
    q: np.ndarray

    @classmethod
    def of(cls, evidence: Evidence | None, row: int, n_nodes: int) -> "Association":
        values = np.full((3, n_nodes), np.nan)
        if evidence is not None and len(evidence.nodes):
            z = evidence.z[row].astype(float)
            values[:, evidence.nodes] = evidence.correlation[row], z, false_discovery_control(2 * norm.sf(np.abs(z)))
        return cls(*values)


def choose_clades(tree: Tree, pushes: Pushes, association: Association | None, panel: np.ndarray | None) -> list[int]:
    """Disjoint supported clades, best first, and only members of the ``panel`` if the model has one.

    Without an ``association``, the prediction stands in for the outcome.
    """
    correlation = pushes.tracking if association is None else np.nan_to_num(association.correlation)
    supported = (
        (pushes.effect > MIN_EFFECT * pushes.effect[0])
        & (pushes.steadiness * np.sign(correlation) > MIN_STEADINESS)
        & (association is None or association.q <= MAX_Q)
        & (tree.clade_sums(np.array([len(name) + 1 for name in tree.tip_ids])) < _MAX_TEXT)
        & (tree.n_tips < len(tree.tips))
        & (panel is None or np.isin(np.arange(len(tree)), panel))
    )
    strength = np.abs(correlation) / np.sqrt(np.maximum(1 - correlation**2, 0.01))
    scores = supported * pushes.effect * pushes.steadiness**2 * strength**_STRENGTH_POWER / tree.n_tips**_SIZE_POWER
    nodes, chosen = np.arange(len(tree)), list[int]()
    while len(chosen) < MAX_CLADES and scores.max() > 0:
        chosen.append(best := int(scores.argmax()))
        scores[(nodes < tree.stop[best]) & (tree.stop > best)] = 0
    largest = pushes.effect[chosen].max(initial=0)
    return [node for node in chosen if pushes.effect[node] >= MIN_BESIDE_LARGEST * largest]
