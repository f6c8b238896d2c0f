"""The one gate that new samples pass before a model reads them: refuse, or warn of each doubt."""

from collections.abc import Collection, Sequence

import pandas as pd

from ...cohort.counts import Counts
from ...cohort.samples import Reading, Samples, align_samples
from ...notes import some, warn
from ..familiarity import Familiarity, check_reading
from .flags import ADVICE, Flag


def admit_samples(
    counts: Counts,
    feature_ids: Sequence[str],
    familiarity: Familiarity | None,
    *,
    covariates: pd.DataFrame | None = None,
    covariate_names: Sequence[str] = (),
    skip_empty: bool = False,
    expected: Collection[Flag] = (),
) -> Samples:
    """New samples in a model's features, with a warning for each kind of doubt that is not ``expected``."""
    reading = Reading.of(counts, feature_ids if familiarity is None else familiarity.feature_ids)
    reading.refuse_if_unknown()
    if familiarity is not None and familiarity.is_renumbered(reading):
        raise ValueError(f"This table's ids seem to name other microbes than the model's. {ADVICE[Flag.RENUMBERED]}")
    samples = align_samples(
        counts, feature_ids, covariates=covariates, covariate_names=covariate_names, skip_empty=skip_empty
    )
    flags = check_reading(reading, familiarity)["flag"]
    warn_of_flags(flags[flags.index.isin(samples.ids)], expected)
    return samples


def warn_of_flags(flags: pd.Series, expected: Collection[Flag] = ()) -> None:
    for flag in Flag:
        if flag not in expected and len(ids := flags.index[flags == flag.value]):
            warn(f"{len(ids):,} of {len(flags):,} samples are flagged '{flag.value}' ({some(ids)}). {ADVICE[flag]}")
