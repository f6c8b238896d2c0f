"""Predictions against the truth: scores with bootstrap intervals, and paired differences from baselines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..cohort import columns
from ..notes import Note, note, some
from . import metrics

_N_REPLICATES = 1000
_CHUNK = 250


@dataclass(frozen=True, eq=False)
class Evaluation:
    """
    Attributes
    ----------
    samples : DataFrame
        ``truth`` and ``prediction``, and a regressor's ``lower`` and ``upper`` if it has them.
    scores : DataFrame
        By metric, the main one first: ``value``, its 95% interval ``low`` to ``high``, and ``no_skill``.
    baselines : DataFrame
        By baseline: each metric, and our ``difference`` from it in the main one, from ``low`` to ``high``.
    permuted : ndarray
        The main metric under each label permutation.
    """

    outcome_name: str
    samples: pd.DataFrame
    probabilities: pd.DataFrame | None
    scores: pd.DataFrame
    baselines: pd.DataFrame
    permuted: np.ndarray
    n_groups: int
    group_name: str | None
    notes: list[Note]

    @property
    def p_value(self) -> float | None:
        if not len(self.permuted):
            return None
        return (1 + (~(self.permuted < self.scores["value"].iloc[0])).sum()) / (1 + len(self.permuted))


@dataclass(frozen=True, eq=False)
class Context:
    """What is known beside the predictions: groups, and from a pipeline its baselines and permutations."""

    groups: pd.Series | None = None
    baselines: dict[str, pd.DataFrame] | None = None
    permuted: Sequence[float] = ()


def evaluate_classes(
    predictions: pd.Series, truth: pd.Series, probabilities: pd.DataFrame | None, context: Context
) -> Evaluation:
    labels = columns.as_labels(truth)
    columns.refuse_case_variants(labels, "truth")
    samples, notes = _join(predictions, labels)
    known = sorted({*samples["prediction"], *([] if probabilities is None else probabilities.columns)})
    if not samples["truth"].isin(known).any():
        raise ValueError(
            f"The true classes {some(samples['truth'])} are none of the predicted ones, {some(known)}. "
            "Give the column that the model predicts, spelled as in training."
        )
    columns.refuse_case_variants(
        pd.Series([*known, *samples["truth"]], name=truth.name), "truth, with the predictions,"
    )
    classes = pd.Index(sorted({*known, *samples["truth"]}))
    actual, called = (classes.get_indexer(samples[name]) for name in ("truth", "prediction"))
    if probabilities is not None:
        probabilities = rows(probabilities, samples.index, "probabilities").reindex(columns=classes, fill_value=0.0)

    def scorer(predicted: np.ndarray, chances: np.ndarray | None) -> "_Scorer":
        return lambda weights: metrics.classification_scores(actual, predicted, chances, weights)

    shares = np.tile(np.bincount(actual, minlength=len(classes)) / len(actual), (len(actual), 1))
    others = {}
    for name, frame in (context.baselines or {}).items():
        chances = rows(frame, samples.index, name).reindex(columns=classes, fill_value=0.0).to_numpy()
        others[name] = scorer(chances.argmax(1), chances)
    ours = scorer(called, None if probabilities is None else probabilities.to_numpy())
    return _evaluate(truth.name, samples, probabilities, ours, scorer(shares.argmax(1), shares), others, context, notes)


def evaluate_values(
    predictions: pd.Series, truth: pd.Series, intervals: pd.DataFrame | None, context: Context
) -> Evaluation:
    samples, notes = _join(predictions, columns.as_numbers(truth, "truth"))
    if intervals is not None:
        samples = samples.join(interval_rows(intervals, samples.index))
    actual = samples["truth"].to_numpy()

    def scorer(predicted: pd.Series, bounds: np.ndarray | None = None) -> "_Scorer":
        return lambda weights: metrics.regression_scores(actual, np.asarray(predicted), bounds, weights)

    ours = scorer(samples["prediction"], None if intervals is None else samples[["lower", "upper"]].to_numpy())
    others = {
        name: scorer(rows(frame, samples.index, name).iloc[:, 0]) for name, frame in (context.baselines or {}).items()
    }
    return _evaluate(
        truth.name, samples, None, ours, scorer(np.full(len(actual), actual.mean())), others, context, notes
    )


_Scorer = Callable[[np.ndarray], dict[str, np.ndarray]]


def _join(predictions: pd.Series, truth: pd.Series) -> tuple[pd.DataFrame, list[Note]]:
    predictions = predictions.sort_index()
    samples = pd.DataFrame({"truth": columns.align(truth, predictions.index, "truth")[0], "prediction": predictions})
    unknown = samples["truth"].isna()
    if unknown.all():
        raise ValueError(f"{columns.title(truth, 'truth')} is blank for every predicted sample.")
    return samples[~unknown], note("samples", "not scored: they have no true value", samples.index[unknown])


def rows(frame: pd.DataFrame, ids: pd.Index, role: str) -> pd.DataFrame:
    if len(absent := ids.difference(frame.index)):
        raise ValueError(f"Samples {some(absent)} are predicted, but not in the {role}. Give outputs of one run.")
    return frame.loc[ids]


def interval_rows(intervals: pd.DataFrame | None, ids: pd.Index) -> pd.DataFrame | None:
    if intervals is not None and not {"lower", "upper"} <= set(intervals.columns):
        raise ValueError(f"The intervals need the columns 'lower' and 'upper', not {some(intervals.columns)}.")
    return None if intervals is None else rows(intervals, ids, "intervals")[["lower", "upper"]]


def _evaluate(
    name: object,
    samples: pd.DataFrame,
    probabilities: pd.DataFrame | None,
    ours: _Scorer,
    no_skill: _Scorer,
    others: dict[str, _Scorer],
    context: Context,
    notes: list[Note],
) -> Evaluation:
    groups, group_name = np.arange(len(samples)), None
    if context.groups is not None:
        labels = columns.as_labels(columns.align(context.groups, samples.index, "groups")[0])
        groups, group_name = pd.factorize(labels, use_na_sentinel=False)[0], str(context.groups.name)
        notes = notes + note("samples", "resampled as one group: they have none", samples.index[labels.isna()])
    weights = metrics.bootstrap_weights(groups, _N_REPLICATES)

    def replicates(scorer: _Scorer) -> pd.DataFrame:
        chunks = (np.asfortranarray(weights[start : start + _CHUNK]) for start in range(0, len(weights), _CHUNK))
        return pd.concat([pd.DataFrame(scorer(chunk)) for chunk in chunks], ignore_index=True)

    own = replicates(ours)
    if "ROC-AUC" not in own and "Balanced accuracy" in own:
        own.insert(0, "Balanced accuracy", own.pop("Balanced accuracy"))
    scores = pd.DataFrame({"value": own.iloc[0], "low": own[1:].quantile(0.025), "high": own[1:].quantile(0.975)})
    scores["no_skill"] = pd.DataFrame(no_skill(weights[:1])).iloc[0]
    compared = {}
    for title, scorer in others.items():
        theirs = replicates(scorer)
        gap = own.iloc[:, 0] - theirs[own.columns[0]]
        compared[title] = {
            **theirs.iloc[0],
            "difference": gap[0],
            "low": gap[1:].quantile(0.025),
            "high": gap[1:].quantile(0.975),
        }
    return Evaluation(
        outcome_name=str(name),
        samples=samples,
        probabilities=probabilities,
        scores=scores.rename_axis("metric"),
        baselines=pd.DataFrame.from_dict(compared, orient="index").rename_axis("baseline"),
        permuted=np.array(context.permuted, float),
        n_groups=int(groups.max()) + 1,
        group_name=group_name,
        notes=notes,
    )
