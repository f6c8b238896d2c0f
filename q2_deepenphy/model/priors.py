"""Build on an earlier model: match it to a cohort, and weigh it against what the cohort itself teaches."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from scipy.special import log_softmax, logsumexp, softmax

from ..cohort.samples import Reading
from ..cohort.training import Cohort
from ..compute.devices import Machine
from ..features.mapping.routes import map_features
from ..notes import some
from ..phylogeny.newick import TreeLike, as_tree
from .ensemble import Model
from .objectives import objective_for
from .objectives.targets import Targets
from .options import Options
from .parts.prior import Prior
from .presets import PRESETS
from .stage import Blend

_MIN_KNOWN_SHARE = 0.1
_OWN_WEIGHTS, _PRIOR_WEIGHTS = np.linspace(0.05, 1.5, 30), np.linspace(0, 2, 41)
_OWN_BELIEF, _PRIOR_BELIEF = (0.8, 0.25), (1.0, 0.5)
"""The mean and spread of the two weights before any sample is seen, if the prior is of use: about a plain sum."""


def match_prior(model: Model, cohort: Cohort, tree: "TreeLike | None", options: Options) -> Prior:
    """Match the cohort's features to the earlier ``model``'s: by id, then to the nearest in the user's whole ``tree``.

    It reads no sample's outcome, so one match serves every fold of a cross-validation.
    """
    preset, counts = PRESETS[options.preset], cohort.samples.counts
    if not preset.blend:
        raise ValueError(f"Preset {options.preset!r} has no last stage to weigh a prior in. Use preset 'auto'.")
    if options.panel_size is not None:
        raise ValueError("A prior reads all of its own features, so it allows no panel. Give one or the other.")
    conversion = objective_for(cohort.outcome).fit(cohort.outcome, options, preset).conversion_from(model.objective)
    if absent := [name for name in model.covariate_names if name not in cohort.samples.covariates]:
        raise ValueError(f"The prior needs the covariates {some(absent, 20)}. Give them to this model too.")

    known = model.familiarity
    trained = model.tree.tip_ids if known is None else known.commonest_first
    renumbered = known is not None and known.is_renumbered(Reading.of(counts, known.feature_ids))
    joint = None if tree is None else as_tree(tree)
    mapping = map_features(list(counts.feature_ids), trained, tree=joint, trust_id=not renumbered).describe()
    target = pd.Index(model.tree.tip_ids).get_indexer(mapping["model_feature"].where(mapping["route"] != "unmapped"))
    known_share = float((counts.proportions() @ (target >= 0)).mean())
    if known_share < _MIN_KNOWN_SHARE:
        raise ValueError(
            f"The prior can read only {known_share:.0%} of this table's reads. It knows {some(trained)}, and the table "
            f"has {some(counts.feature_ids)}{', numbered afresh' if renumbered else ''}. Give a tree that holds both "
            "studies' features, or rewrite the table with `qiime deepenphy map-features` and give the prior's tree."
        )
    # What describes only the earlier study is dropped, but for the fingerprint of its samples.
    model = replace(model, evidence=None, record=replace(model.record, notes=[]))
    prior = Prior(model, target.astype(np.int64), conversion, known_share)
    if (seen := model.trained_on(counts) | model.trained_on(prior.translated(cohort.samples).counts)).any():
        raise ValueError(
            f"The prior was trained on {seen.sum():,} of these samples ({some(counts.sample_ids[seen])}), so it would "
            "make the new model look better than it is. Leave them out, or use a prior from another study."
        )
    return prior


def with_prior(
    model: Model, prior: Prior, scores: torch.Tensor, validation: Cohort, machine: Machine
) -> tuple[Model, torch.Tensor]:
    """The ``model`` with the prior as one more part, and its ``scores`` for the ``validation`` samples with it."""
    assert model.blend is not None
    truth, earlier = Targets.of(model.objective, validation.outcome), prior.scores_of(validation.samples, machine)
    last = _weigh(scores, earlier, truth, n_groups=int(validation.groups.max()) + 1)
    own, theirs = last.weights
    blend = Blend(np.append(own * model.blend.weights, theirs), own * model.blend.bias + last.bias)
    if (correction := model.depth_correction) is not None:
        correction = replace(correction, slope=own * correction.slope)
    model = replace(model, parts=[*model.parts, prior], blend=blend, depth_correction=correction)
    return model, last([scores, earlier])


def _weigh(own: torch.Tensor, earlier: torch.Tensor, truth: Targets, *, n_groups: int) -> Blend:
    """The posterior means of the two weights, if the samples favour a useful prior over a useless one; else 1 and 0.

    A small study cannot estimate two weights well, but it can tell those two cases apart.
    """
    objective, targets = truth.objective, truth.objective.softened(truth.values.double(), n_groups)

    def with_best_bias(a: float, b: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        scores = a * own + torch.from_numpy(b)[:, None, None] * earlier
        bias = torch.from_numpy(truth.intercept)[:, None] - scores.mean(-1, keepdim=True)
        for _ in range(5):
            gradient, curvature = objective.derivatives(scores + bias, targets)
            bias = bias - (gradient.sum(-1, keepdim=True) / (curvature.sum(-1, keepdim=True) + 1e-9)).clamp(-1, 1)
        return scores + bias, bias[..., 0]

    def belief(weights: np.ndarray, mean: float, spread: float) -> np.ndarray:
        return log_softmax(-0.5 * ((weights - mean) / spread) ** 2)

    fits = [objective.log_likelihood(with_best_bias(a, _PRIOR_WEIGHTS)[0], targets).numpy() for a in _OWN_WEIGHTS]
    evidence = n_groups * np.array(fits) + belief(_OWN_WEIGHTS, *_OWN_BELIEF)[:, None]
    useful = evidence + belief(_PRIOR_WEIGHTS, *_PRIOR_BELIEF)
    if logsumexp(useful) <= logsumexp(evidence[:, 0]):
        return Blend(np.array([1.0, 0.0]), np.zeros(objective.n_outputs))
    weights = np.array([softmax(useful).sum(1) @ _OWN_WEIGHTS, softmax(useful).sum(0) @ _PRIOR_WEIGHTS])
    return Blend(weights, with_best_bias(weights[0], weights[1:])[1][0].numpy())
