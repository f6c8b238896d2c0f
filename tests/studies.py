"""Predictions made to order, so that scoring is tested without training."""

import numpy as np
import pandas as pd
from scipy.special import expit

from q2_deepenphy.evaluation.baseline_names import OURS
from q2_deepenphy.evaluation.records import FoldResult, Study
from q2_deepenphy.evaluation.scoring import evaluate


def score(truth, ours, *, folds=None, baselines=(), subgroups=None, permutations=None, threshold=None, **study):
    """A boolean ``truth`` is ``case`` or ``control``, and then the models give log odds."""
    ids, classify = np.array([f"s{k:04}" for k in range(len(truth))]), truth.dtype == bool
    models = {OURS: ours, **dict(baselines)}
    models = {name: expit(np.c_[own, -own]) if classify else own[:, None] for name, own in models.items()}
    names = np.full(len(ids), "all") if folds is None else folds.astype(str)
    results = [
        FoldResult(
            str(name),
            list(ids[rows]),
            {model: values[rows] for model, values in models.items()},
            called=models[OURS][rows].argmax(1) if classify else None,
            threshold=threshold if classify else None,
        )
        for name in np.unique(names)
        for rows in [names == name]
    ]
    study |= {key: dict(zip(ids, study[key], strict=True)) for key in ("groups", "depths") if key in study}
    study.setdefault("kind", "new-samples" if folds is None else "named-folds")
    return evaluate(
        results,
        Study(labels=["case", "control"] * classify, folds_name="study", **study),
        pd.Series(np.where(truth, "case", "control") if classify else truth, ids, name="status" if classify else "bmi"),
        subgroups=None if subgroups is None else pd.Series(subgroups, ids, name="batch"),
        permutations=permutations,
    )
