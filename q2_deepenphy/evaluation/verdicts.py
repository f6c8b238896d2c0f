"""What a score and its interval show."""

from typing import Literal

from . import intervals
from .intervals import Estimate
from .scored import Scored

Verdict = Literal["signal", "none", "inconclusive"]
Doubt = Literal["permutations", "confounded", "below-chance", "wrong-level"]
Standing = Literal["ahead", "tied", "behind"]

_USEFUL = {"ROC-AUC": 0.3, "Balanced accuracy": 0.2, "R²": 0.1}
"""The share of the way from chance to a perfect score that a study must rule out, to say that there is no signal."""


def useful_score(scored: Scored) -> float:
    return scored.chance + _USEFUL[scored.metric] * (1 - scored.chance)


def judge(scored: Scored, score: Estimate) -> Verdict:
    """``signal`` if the interval lies above chance, and ``none`` if it rules out a useful score."""
    if score.low > scored.chance:
        return "signal"
    return "none" if score.high < useful_score(scored) and not _tracks_truth(scored) else "inconclusive"


def find_doubts(
    scored: Scored, score: Estimate, *, folds_unknown: bool, contradicted: bool, confounded: bool
) -> list[Doubt]:
    """Why a score above chance may be no signal, or a poor one may hide some."""
    above = score.low > scored.chance
    found: dict[Doubt, bool] = {
        "permutations": above and contradicted,
        "confounded": above and confounded,
        # Pooling a cross-validation's folds can do this to any signal.
        "below-chance": folds_unknown and scored.metric != "R²" and score.high < scored.chance,
        "wrong-level": not above and _tracks_truth(scored),
    }
    return [doubt for doubt, applies in found.items() if applies]


def _tracks_truth(scored: Scored) -> bool:
    """Predictions that follow the truth at the wrong level have a poor R², yet show that something is there."""
    return scored.metric == "R²" and intervals.rank_correlation(scored).low > 0


def standing(lead: Estimate, ours: Verdict, theirs: Verdict) -> Standing:
    """A model is ahead only if it also beats chance."""
    if lead.low > 0 and ours == "signal":
        return "ahead"
    return "behind" if lead.high < 0 and theirs == "signal" else "tied"
