"""Our model beside others, and on parts of the samples."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from . import intervals, verdicts
from .baseline_names import Role
from .scored import Estimate, Scored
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
    score, lead = theirs.estimate(), intervals.amount(ours, ours.replicates - theirs.replicates)
    verdict = verdicts.judge(theirs, score)
    standing, adjusted, explains = verdicts.standing(lead, our_verdict, verdict), None, False
    if levels is not None and verdict == "signal":
        adjusted = ours.within(levels).estimate()
        explains = standing != "ahead" and not adjusted.low > ours.chance
    return Comparison(name, role, score, verdict, lead, standing, theirs.plain_scores(), adjusted, explains)


def score_parts(scored: Scored, parts: pd.DataFrame) -> pd.DataFrame:
    """A row for each combination of the columns of ``parts``, with its ``n_samples`` and scores."""
    table = []
    for key, rows in parts.reset_index(drop=True).groupby(list(parts), sort=False).groups.items():
        own = scored.take(np.asarray(rows))
        if own.n_groups == 1:
            own = replace(own, groups=np.arange(len(own)))
        if "fold" in parts:
            own = replace(own, overlap=0.0)
        row = dict(zip(parts, key if isinstance(key, tuple) else [key], strict=True))
        table.append(
            row | {"n_samples": round(len(own) / own.n_repeats)} | own.estimate()._asdict() | own.part_scores()
        )
    return pd.DataFrame(sorted(table, key=lambda row: [_reading_order(str(row[name])) for name in parts]))


def _reading_order(name: str) -> list[object]:
    """Fold 2 comes before fold 10."""
    return [int(part) if position % 2 else part for position, part in enumerate(re.split(r"(\d+)", name))]
