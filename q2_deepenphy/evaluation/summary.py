"""An evaluation as plain values, for scripts."""

from dataclasses import asdict

import numpy as np

from .. import __version__
from .scoring import Evaluation


def summarise(result: Evaluation) -> dict[str, object]:
    """The fields of ``summary.json``. What is undefined is None."""
    study, test = result.study, result.permutations
    summary = {
        "verdict": result.verdict,
        "doubts": result.doubts,
        "metric": result.metric,
        **result.score._asdict(),
        "chance": result.chance,
        "n_samples": result.n_samples,
        "n_groups": result.n_groups,
        "n_training_samples_left_out": study.n_trained_on,
        "outcome": result.outcome_name,
        "positive_class": result.positive_class,
        "design": study.kind,
        "compared_within_folds": result.within_folds,
        "seed": study.training and study.training.seed,
        "scores": result.scores.to_dict("index"),
        "repeats": list(result.repeat_scores),
        "folds": result.folds.rename(columns={"fold": "name"}).to_dict("records"),
        "subgroups": result.subgroups.rename(columns={"subgroup": "name"}).to_dict("records"),
        "baselines": [
            {
                "name": each.name,
                "role": each.role,
                "verdict": each.verdict,
                **each.score._asdict(),
                "our_lead": each.lead._asdict(),
                "our_standing": each.standing,
                "ours_within": each.adjusted and each.adjusted._asdict(),
            }
            for each in result.comparisons
        ],
        "thresholds": result.thresholds,
        "panel_sizes": result.panel_sizes.reset_index().to_dict("records"),
        "panel_members": result.panel_members.to_dict("records"),
        "p_value": test and test.p_value,
        "related_samples": study.twins and asdict(study.twins),
        "reading": study.reading and asdict(study.reading),
        "version": __version__,
    }
    return {name: _plain(value) for name, value in summary.items()}


def _plain(value: object) -> object:
    if isinstance(value, dict):
        return {name: _plain(own) for name, own in value.items()}
    if isinstance(value, list):
        return [_plain(own) for own in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value
