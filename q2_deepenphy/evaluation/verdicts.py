"""What a score and its interval show."""

from typing import Literal

from .scored import Estimate, Scored

Verdict = Literal["signal", "none", "inconclusive"]
Doubt = Literal["permutations", "confounded", "below-chance", "wrong-level"]
Standing = Literal["ahead", "tied", "behind"]


def judge(scored: Scored, score: Estimate) -> Verdict:
    """``signal`` if the interval lies above chance, and ``none`` if it rules out a useful score."""
    if score.low > scored.chance:
        return "signal"
    return "none" if score.high < scored.useful and not scored.tracks_truth() else "inconclusive"


def find_doubts(
    scored: Scored, score: Estimate, *, folds_unknown: bool, contradicted: bool, confounded: bool
) -> list[Doubt]:
    """Why a score above chance may be no signal, or a poor one may hide some."""
    above = score.low > scored.chance
    found: dict[Doubt, bool] = {
        "permutations": above and contradicted,
        "confounded": above and confounded,
        # Pooling a cross-validation's folds can do this to any signal.
        "below-chance": folds_unknown and scored.is_below_chance(score),
        "wrong-level": not above and scored.tracks_truth(),
    }
    return [doubt for doubt, applies in found.items() if applies]


def standing(lead: Estimate, ours: Verdict, theirs: Verdict) -> Standing:
    """A model is ahead only if it also beats chance."""
    if lead.low > 0 and ours == "signal":
        return "ahead"
    return "behind" if lead.high < 0 and theirs == "signal" else "tied"
