"""Predictions that were made elsewhere, by any plugin, in the form that is scored."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..cohort import columns
from ..cohort.pairing import pair
from ..model.objectives import Classes
from ..notes import note, some, warn
from .baseline_names import OURS
from .records import FoldResult, Kind, Study
from .truth import number_groups

if TYPE_CHECKING:
    from ..model.ensemble import Model


def given_classes(predictions: pd.Series, probabilities: pd.DataFrame | None) -> tuple[FoldResult, Study]:
    ids, labels = predictions.index, pd.Index(sorted(set(predictions)))
    if probabilities is None:
        values = (predictions.to_numpy()[:, None] == labels.to_numpy()) * 1.0
    else:
        values, labels = (
            predicted_rows(probabilities, ids, list(labels), "probabilities").to_numpy(),
            probabilities.columns,
        )
        if not ((values >= 0) & (values <= 1 + 1e-6)).all():
            raise ValueError("The probabilities must all be numbers from 0 to 1. Check that input.")
    result = FoldResult("all", list(ids), {OURS: values}, called=labels.get_indexer(predictions))
    return result, Study(kind="unknown", labels=list(labels), has_probabilities=probabilities is not None)


def given_values(predictions: pd.Series, intervals: pd.DataFrame | None) -> tuple[FoldResult, Study]:
    ids, ends = predictions.index, ["lower", "upper"]
    bounds = None if intervals is None else predicted_rows(intervals, ids, ends, "intervals")[ends].to_numpy(float)
    values = predictions.to_numpy(float)[:, None]
    if len(unknown := ids[~np.isfinite(values[:, 0])]):
        raise ValueError(f"The predictions for samples {some(unknown)} are not finite numbers. Remove them.")
    return FoldResult("all", list(ids), {OURS: values}, intervals=bounds), Study(kind="unknown")


def in_context(
    result: FoldResult,
    study: Study,
    *,
    held_out: bool | None,
    one_test_set: bool,
    folds: pd.Series | None,
    groups: pd.Series | None,
    model: "Model | None",
) -> tuple[list[FoldResult], Study]:
    """Add what else is known of the predictions.

    ``held_out`` says whether they come from a cross-validation, or from its ``one_test_set``, if that is recorded.
    If they do not, ``model`` is taken to have made them, and its training samples are left out.
    """
    ids = pd.Index(result.ids, dtype=object)
    if groups is not None:
        codes, notes = number_groups(groups, ids)
        study = replace(study, group_name=str(groups.name), groups=dict(zip(ids, codes, strict=True)), notes=notes)
    if model is not None:
        positive = positive_of(model, study.positive_class)
        study = replace(study, positive_class=positive, notes=study.notes + (model.record.notes if held_out else []))
    if model is not None and not held_out and (folds is None or held_out is False):
        result, study = _without_training_samples(result, study, model)
    if folds is None:
        kinds: dict[bool | None, Kind] = {True: "unknown-folds", False: "new-samples", None: "unknown"}
        return [result], replace(study, kind=kinds[False if one_test_set else held_out])

    names = columns.as_labels(pair(folds, pd.Index(result.ids, dtype=object), "folds")[0])
    if len(blank := names.index[names.isna()]):
        raise ValueError(f"Samples {some(blank)} are predicted, but have no fold. Give the folds that made them.")
    results = [replace(_take(result, (names == name).to_numpy()), name=name) for name in names.unique()]
    return results, replace(study, kind="named-folds", folds_name=str(folds.name))


def positive_of(model: "Model", wanted: str | None) -> str | None:
    """The class ``wanted``, or else the one that a model of two classes detects."""
    objective = model.objective
    if wanted is not None and not objective.labels:
        raise ValueError("This model predicts a number, so it has no classes. Leave positive_class unset.")
    if wanted is None and isinstance(objective, Classes) and len(objective.labels) == 2:
        return objective.positive_label
    return wanted


def _take(result: FoldResult, rows: np.ndarray) -> FoldResult:
    return replace(
        result,
        ids=list(np.array(result.ids, object)[rows]),
        models={OURS: result.models[OURS][rows]},
        called=None if result.called is None else result.called[rows],
        intervals=None if result.intervals is None else result.intervals[rows],
    )


def _without_training_samples(result: FoldResult, study: Study, model: "Model") -> tuple[FoldResult, Study]:
    ids = pd.Index(result.ids, dtype=object)
    if model.familiarity is None:
        warn("This model does not record its training samples. If any are among these, the scores are too high.")
        return result, study
    trained = model.trained_on_ids(ids)
    way_out = "If they are other samples with the same ids, use validate, which compares the samples themselves."
    if trained.all():
        raise ValueError(
            f"All {len(ids):,} predicted samples have the ids of the model's training samples, on which it is more "
            "accurate than on new ones. To measure its accuracy, use classify-samples or regress-samples, or predict "
            f"new samples. {way_out} If these predictions are cross-validated, give their folds."
        )
    if trained.any():
        warn(
            f"{trained.sum():,} samples were not scored, as the model trained on them ({some(ids[trained])}). {way_out}"
        )
    notes = note("samples", "not scored: the model was trained on them", ids[trained], "left-out")
    return _take(result, ~trained), replace(study, n_trained_on=int(trained.sum()), notes=notes + study.notes)


def predicted_rows(frame: pd.DataFrame, ids: pd.Index, needed: list[str], role: str) -> pd.DataFrame:
    if len(absent := pd.Index(needed).difference(frame.columns)):
        raise ValueError(f"The {role} have no column {some(absent)}, only {some(frame.columns)}. Check that input.")
    if len(absent := ids.difference(frame.index)):
        raise ValueError(f"Samples {some(absent)} are predicted, but not in the {role}. Give outputs of one run.")
    return frame.loc[ids]
