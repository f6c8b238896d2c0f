"""Our model beside others, and on parts of the samples."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from . import intervals, measures, verdicts
from .baseline_names import Role
from .intervals import Estimate
from .scored import Scored
from .verdicts import Standing, Verdict


@dataclass(frozen=True, eq=False)
class Comparison:
    """Another model on the same samples.

    Attributes
    ----------
    lead, standing
        Our main score less its own, and whether that puts us ahead.
    adjusted : Estimate, optional
        For a confounder: our main score among samples that are alike in it.
    explains_ours : bool
        Whether this confounder predicts the outcome, and our model shows nothing beyond it.
    """

    name: str
    role: Role
    score: Estimate
    verdict: Verdict
    lead: Estimate
    standing: Standing
    other_scores: dict[str, float]
    adjusted: Estimate | None
    explains_ours: bool


def compare(
    name: str, role: Role, theirs: Scored, ours: Scored, our_verdict: Verdict, levels: np.ndarray | None = None
) -> Comparison:
    """Both are resampled by the same draws. ``levels`` are a confounder's."""
    score, lead = intervals.main_score(theirs), intervals.amount(ours, ours.replicates - theirs.replicates)
    verdict = verdicts.judge(theirs, score)
    standing, adjusted, explains = verdicts.standing(lead, our_verdict, verdict), None, False
    if levels is not None and verdict == "signal":
        adjusted = intervals.main_score(ours.within(levels))
        explains = standing != "ahead" and not adjusted.low > ours.chance
    return Comparison(name, role, score, verdict, lead, standing, measures.plain_scores(theirs), adjusted, explains)


def score_parts(scored: Scored, parts: pd.DataFrame, called: np.ndarray | None, positive: int | None) -> pd.DataFrame:
    """A row for each combination of the columns of ``parts``, with its ``n_samples`` and scores."""
    table = []
    for key, rows in parts.reset_index(drop=True).groupby(list(parts), sort=False).groups.items():
        own = scored.take(rows := np.asarray(rows))
        if own.n_groups == 1:
            own = replace(own, groups=np.arange(len(own)))
        if "fold" in parts:
            own = replace(own, overlap=0.0)
        n_repeats = own.repeat.max() + 1
        row = dict(zip(parts, key if isinstance(key, tuple) else [key], strict=True))
        row |= {"n_samples": round(len(own) / n_repeats), **intervals.main_score(own)._asdict()}
        if scored.metric == "R²":
            errors = own.values[:, 0] - own.truth
            row |= {"rmse": np.sqrt(np.mean(errors**2)), "mean_error": errors.mean()}
        elif called is not None and positive is not None:
            is_case, is_called = own.truth == positive, pd.Series(called[rows] == positive)
            row |= {"n_positive": round(is_case.sum() / n_repeats)}
            row |= {"sensitivity": is_called[is_case].mean(), "specificity": 1 - is_called[~is_case].mean()}
        table.append(row)
    return pd.DataFrame(sorted(table, key=lambda row: [_reading_order(str(row[name])) for name in parts]))


def _reading_order(name: str) -> list[object]:
    """Fold 2 comes before fold 10."""
    return [int(part) if position % 2 else part for position, part in enumerate(re.split(r"(\d+)", name))]
