"""The one gate that new samples pass before a model reads them: refuse, or warn of each doubt."""

from collections.abc import Callable, Collection, Sequence
from typing import Protocol

import numpy as np
import pandas as pd

from ...cohort.counts import Counts
from ...cohort.covariates import select_columns
from ...cohort.pairing import pair
from ...cohort.samples import Reading, Samples, align_samples
from ...notes import some, warn
from ...phylogeny.tree import Tree
from ..covariates import Covariate
from ..familiarity import Familiarity, check_reading
from .flags import ADVICE, OK, UNCHECKED, Flag

SampleTest = Callable[[Counts], np.ndarray]


class Trained(Protocol):
    """What the checks need of a model."""

    @property
    def tree(self) -> Tree: ...

    @property
    def familiarity(self) -> Familiarity | None: ...

    @property
    def covariates(self) -> Sequence[Covariate]: ...

    def trained_on(self, counts: Counts) -> np.ndarray:
        """Which samples it, or a model that it builds on, was trained on."""


def admit_samples(
    counts: Counts,
    feature_ids: Sequence[str],
    familiarity: Familiarity | None,
    *,
    covariates: pd.DataFrame | None = None,
    covariate_names: Sequence[str] = (),
    skip_empty: bool = False,
    expected: Collection[Flag] = (),
    trained_on: SampleTest | None = None,
) -> Samples:
    """New samples in a model's features, with a warning for each kind of doubt that is not ``expected``."""
    reading = _read(counts, feature_ids, familiarity)
    reading.refuse_if_unknown()
    if familiarity is not None and familiarity.is_renumbered(reading):
        raise ValueError(f"This table's ids seem to name other microbes than the model's. {ADVICE[Flag.RENUMBERED]}")
    samples = align_samples(
        counts, feature_ids, covariates=covariates, covariate_names=covariate_names, skip_empty=skip_empty
    )
    flags = _checks(counts, reading, familiarity, trained_on)["flag"]
    warn_of_flags(flags[flags.index.isin(samples.ids)], expected)
    if not reading.is_mapped and Flag.UNKNOWN not in expected:
        _warn_of_unknown_reads(reading.known_share[flags == OK])
    return samples


def check_table(model: Trained, counts: Counts, covariates: pd.DataFrame | None) -> pd.DataFrame:
    """A row for each sample. To show what is wrong, it refuses only a table of which the model can read nothing."""
    familiarity, fitted = model.familiarity, model.covariates
    reading = _read(counts, model.tree.tip_ids, familiarity)
    if not reading.known.matrix.nnz:
        reading.refuse_if_unknown()
        raise ValueError("No sample has any reads on the model's features. Check the table.")
    checks = _checks(counts, reading, familiarity, model.trained_on)
    if familiarity is None:
        warn(UNCHECKED)
    if fitted and covariates is None:
        warn(f"The model's covariates {some(each.name for each in fitted)} were not given, so they were not checked.")
    elif fitted:
        frame = pair(
            select_columns(covariates, [each.name for each in fitted]), counts.sample_ids, "covariates", among=False
        )[0]
        doubtful = np.any([each.doubts(frame[each.name]) for each in fitted], axis=0)
        checks.loc[doubtful & (checks["flag"] == OK), "flag"] = Flag.COVARIATE.value
    return checks


def warn_of_flags(flags: pd.Series, expected: Collection[Flag] = ()) -> None:
    for flag in Flag:
        if flag not in expected and len(ids := flags.index[flags == flag.value]):
            warn(f"{len(ids):,} of {len(flags):,} samples are flagged '{flag.value}' ({some(ids)}). {ADVICE[flag]}")


def _read(counts: Counts, feature_ids: Sequence[str], familiarity: Familiarity | None) -> Reading:
    """A feature that had no reads in training is unknown, though the model's tree has it."""
    return Reading.of(counts, feature_ids if familiarity is None else familiarity.feature_ids)


def _checks(
    counts: Counts, reading: Reading, familiarity: Familiarity | None, trained_on: SampleTest | None
) -> pd.DataFrame:
    checks = check_reading(reading, familiarity)
    if trained_on is not None:
        checks.loc[trained_on(counts), "flag"] = Flag.TRAINING.value
    return checks


def _warn_of_unknown_reads(known_share: np.ndarray) -> None:
    if len(known_share) and (share := 1 - known_share.mean()) > 0.2:
        warn(
            f"{share:.0%} of the reads lie on features that the model was not trained on. With `qiime deepenphy "
            "map-features` (map_features) it can read them as their nearest relatives."
        )
