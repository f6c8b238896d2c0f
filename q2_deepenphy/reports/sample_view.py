"""The data from which assets/sample.js draws any one sample."""

import math

import numpy as np
import pandas as pd

from ..model.ensemble import Model
from ..notes import some
from ..wording import percent
from .page import Page


def add_sample_view(
    page: Page,
    model: Model,
    clades: pd.DataFrame,
    pushes: pd.DataFrame,
    shares: pd.DataFrame,
    *,
    target: str,
    reference: float,
    top: int,
    first: str | None,
) -> None:
    """``pushes`` has a column for each clade, then for all else. ``first`` defaults to the sample pushed furthest."""
    moved = pushes.sum(axis=1).abs()
    if first is not None and first not in pushes.index:
        raise ValueError(f"The explanation has no sample {first!r}. It has {some(pushes.index)}.")
    start = "about what the model predicts on average for its training samples"
    if model.record.format_version == 1:
        start = "what the model predicts for an imaginary sample with a little of every microbe"
    page.section(
        "One sample",
        f"A prediction starts from the reference: {start}. These are the final model's predictions. "
        "For its training samples they are closer to the truth than the held-out ones of cross-validation.",
    )
    decimals = max(0, 2 - math.floor(math.log10(moved.max() or 1)))
    page.add(
        "sample",
        first=str(moved.idxmax()) if first is None else first,
        caption="From the reference to the prediction. Percentages are shares of reads, here and in training.",
        data={
            "target": target,
            "reference": reference,
            "decimals": min(decimals, 12),
            "top": top,
            "clades": [{"name": c.name, "label": c.label, **_usual(model, c.node)} for c in clades.itertuples()],
            "others": list(pushes.columns[len(clades) :]),
            "samples": list(pushes.index),
            "pushes": pushes.to_numpy(float).round(decimals + 3).tolist(),
            "shares": [[float(f"{share:.3g}") for share in row] for row in shares.to_numpy().tolist()],
        },
    )


def _usual(model: Model, node: int) -> dict[str, float | str]:
    """A clade's usual share of reads in training, which is 0 if most samples lacked it, and the same in words."""
    if (evidence := model.evidence) is None:
        mean = float(model.tree.clade_sums(model.composition, np.array([node]))[0])
        return {"usual": mean, "usualText": f"on average {percent(mean)}"}
    at = np.searchsorted(evidence.nodes, node)
    found, typical = float(evidence.prevalence[-1, at]), float(evidence.typical[-1, at])
    if found < 0.5:
        return {"usual": 0.0, "usualText": f"usually absent (found in {percent(found)} of samples)"}
    return {"usual": typical, "usualText": f"usually {percent(typical)}"}
