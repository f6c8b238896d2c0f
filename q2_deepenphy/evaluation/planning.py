"""Which samples each model of a cross-validation trains on, and which it is tested on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..cohort import columns
from ..cohort.outcome import ClassOutcome, Outcome
from ..cohort.pairing import pair
from ..cohort.training import MIN_SAMPLES, Cohort
from ..model.folds import assign_folds
from ..notes import some
from .scored import combined, folds_mix_outcomes

MAX_FOLDS = 1000


@dataclass(frozen=True, eq=False)
class Fold:
    """Rows of a cohort. ``repeat`` counts from 1."""

    repeat: int
    name: str
    training: np.ndarray
    tested: np.ndarray


def name_folds(cohort: Cohort, given: pd.Series) -> np.ndarray:
    """Each sample's fold in the user's column; None for a sample that only trains."""
    ids = cohort.samples.ids
    folds = columns.as_labels(pair(given, ids, "folds", consequence=" and only train")[0])
    columns.refuse_case_variants(folds, "folds column")
    split = folds.fillna("").groupby(cohort.groups).transform("nunique") > 1
    if split.any():
        what = "samples with identical profiles"
        what = what if cohort.group_name is None else f"groups of {cohort.group_name!r}, or {what}"
        raise ValueError(
            f"The folds split {what}, which would leak: see samples "
            f"{some(ids[split][np.argsort(cohort.groups[split], kind='stable')])}. Keep each group in one fold."
        )
    return folds.to_numpy()


def plan_folds(
    outcome: Outcome,
    groups: np.ndarray,
    *,
    seed: int,
    cv: int = 5,
    test_size: float | None = None,
    named: np.ndarray | None = None,
    repeats: int = 1,
) -> list[Fold]:
    """The ``named`` folds, one test set of ``test_size``, or ``cv`` folds; the last two anew for each repeat."""
    n_groups = groups.max() + 1
    if named is not None and test_size is not None:
        raise ValueError("Give either folds or test_size, not both.")
    if named is not None and repeats > 1:
        raise ValueError("Your own folds are the same each time, so they cannot be repeated. Drop folds or repeats.")
    if named is None and test_size is None and cv > n_groups:
        raise ValueError(f"There are only {n_groups} groups or samples, too few for {cv} folds. Lower cv.")

    rng, folds = np.random.default_rng([seed, 1]), []
    for repeat in range(1, repeats + 1):
        if named is not None:
            sets = {name: named == name for name in sorted(set(named) - {None})}
        elif test_size is not None:
            sets = {"test": assign_folds(outcome, groups, np.array([test_size, 1 - test_size]), rng) == 0}
        else:
            drawn = assign_folds(outcome, groups, np.ones(cv), rng)
            sets = {str(number + 1): drawn == number for number in range(cv)}
        if not 1 <= len(sets) <= MAX_FOLDS:
            raise ValueError(f"There are {len(sets):,} folds; there must be 1 to {MAX_FOLDS:,}.")
        for name, tested in sets.items():
            _check_training(name, groups[~tested])
        spared = _spare(outcome, groups, list(sets.values()), rng, named=named is not None)
        folds += [
            Fold(repeat, name, np.flatnonzero(~tested & ~unused), np.flatnonzero(tested))
            for (name, tested), unused in zip(sets.items(), spared, strict=True)
        ]
    return folds


def _check_training(name: str, groups: np.ndarray) -> None:
    if len(groups) < MIN_SAMPLES or len(set(groups)) < 2:
        raise ValueError(
            f"Fold {name!r} leaves {len(groups)} samples in {len(set(groups))} groups to train on; at least "
            f"{MIN_SAMPLES} samples in 2 groups are needed. Use more folds, or a smaller test_size."
        )


def _spare(
    outcome: Outcome, groups: np.ndarray, sets: list[np.ndarray], rng: np.random.Generator, *, named: bool
) -> np.ndarray:
    """``[folds, samples]``: what else each fold's model goes without, so that all see each class equally often.

    A model that lacks one case takes everyone for less likely a case. That only matters where folds are too small to
    compare samples within them.
    """
    tested, truth = np.array(sets), outcome.values
    spared, fold, scored = np.zeros_like(tested), tested.argmax(0), tested.any(0)
    if (
        not isinstance(outcome, ClassOutcome)
        or len(sets) == 1
        or folds_mix_outcomes(outcome.matrix[scored], fold[scored])
    ):
        return spared
    # First go the largest sets of samples that share a class, and then single samples.
    singles = np.arange(len(truth))
    candidates = [np.where(scored, fold, len(sets) + groups)] * named + [groups, singles]
    whole = next(combined(own) for own in candidates if combined(own, truth).max() == combined(own).max())
    for units in whole, singles:
        for code in np.unique(truth):
            members = np.unique(units[truth == code])
            gone = [np.isin(members, units[own]) for own in tested | spared]
            most = min(max(own.sum() for own in gone), len(members) - 1)
            for row, own in enumerate(gone):
                spared[row] |= np.isin(units, rng.permutation(members[~own])[: max(most - own.sum(), 0)])
    return spared
