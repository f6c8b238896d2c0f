"""Predictions as outputs that say what they are of, and which model made them.

The stock formats have no field for such facts. Intervals are metadata, and hold them as columns. Probabilities hold
them in the heading of their id column, which every stock reader skips: ``SampleID;outcome=status;model=final``.
"""

from urllib.parse import parse_qsl, quote

import pandas as pd
import qiime2

from ..reports.origin import Origin, Predictor
from .artifacts import as_metadata


def class_outputs(
    predictions: pd.Series, probabilities: pd.DataFrame, *, outcome: str, model: Predictor
) -> tuple[pd.Series, pd.DataFrame]:
    heading = f"SampleID;outcome={quote(outcome)};model={model}"
    return _named(predictions), probabilities.rename_axis(heading)


def value_outputs(
    predictions: pd.Series, intervals: pd.DataFrame, *, outcome: str, model: Predictor, confidence: float
) -> tuple[pd.Series, qiime2.Metadata]:
    return _named(predictions), as_metadata(intervals.assign(confidence=confidence, outcome=outcome, model=model))


def read_origin(probabilities: pd.DataFrame | None, intervals: pd.DataFrame | None) -> Origin:
    """What the outputs say of themselves. Those of the stock plugin say nothing."""
    facts = {}
    if probabilities is not None:
        facts = dict(parse_qsl(str(probabilities.index.name), separator=";"))
    if intervals is not None:
        facts = intervals.iloc[0].to_dict()
    return Origin(
        outcome=facts.get("outcome"),
        held_out=facts["model"] == "held-out" if "model" in facts else None,
        confidence=float(facts["confidence"]) if "confidence" in facts else None,
    )


def _named(predictions: pd.Series) -> pd.Series:
    return predictions.rename("prediction").rename_axis("SampleID")
