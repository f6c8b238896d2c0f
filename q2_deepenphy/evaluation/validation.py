"""A stored model's predictions for another study, in the form that is scored."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..cohort.copies import group_copies
from ..cohort.counts import Counts
from ..cohort.pairing import pair
from ..cohort.samples import UNMAPPED
from ..compute.devices import Machine
from ..features.checks.admission import check_table
from ..features.checks.flags import OK, Flag
from ..model.ensemble import Model
from ..notes import note, some, warn
from .confounders import sequencing_depths
from .cross_validation import fold_result
from .given import positive_of
from .records import FoldResult, Reading, Study, Training
from .truth import number_groups


def predict_study(
    model: Model,
    counts: Counts,
    truth: pd.Series,
    *,
    groups: pd.Series | None,
    covariates: pd.DataFrame | None,
    positive_class: str | None,
    confidence: float,
    machine: Machine,
) -> tuple[FoldResult, Study]:
    """Samples that trained the model, have no row in ``truth`` or have no usable reads are left out and noted."""
    ids, familiarity, objective = counts.sample_ids, model.familiarity, model.objective
    trained = model.trained_on(counts)
    listed = pair(truth, ids, "truth", consequence=" and were not scored", among=~trained)[1]
    if (trained | ~listed).all():
        raise ValueError(
            f"The model was trained on all {listed.sum():,} of these samples, so they cannot test it. Give another "
            "study's table, or cross-validate this one with classify-samples or regress-samples."
        )
    if trained.any():
        warn(f"{trained.sum():,} samples were not scored, as the model trained on them ({some(ids[trained])}).")
    notes = note("samples", "not scored: the model was trained on them", ids[trained], "left-out")
    notes += note("samples", "not scored: they have no true value", ids[~trained & ~listed], "left-out")

    counts = counts.take(np.flatnonzero(~trained & listed))
    samples = model.align(counts, covariates, skip_empty=True, expected=[Flag.NO_READS])
    usable = counts.sample_ids.isin(samples.ids)
    notes += note("samples", "not scored: they have no usable reads", counts.sample_ids[~usable], "left-out")
    features = model.tree.tip_ids if familiarity is None else familiarity.feature_ids
    checks = check_table(model, counts, covariates)[usable]
    flagged = checks["flag"][checks["flag"] != OK]
    for flag in flagged.unique():
        notes += note("samples", f"scored, but flagged {flag!r}", flagged.index[flagged == flag], "doubt")

    counts, codes = counts.take(np.flatnonzero(usable)), np.arange(len(samples))
    if groups is not None:
        codes, group_notes = number_groups(groups, samples.ids)
        notes += group_notes
    codes, copy_notes = group_copies(counts, codes)
    study = Study(
        kind="new-samples",
        labels=objective.labels,
        positive_class=positive_of(model, positive_class),
        confidence=None if objective.labels else confidence,
        group_name=None if groups is None else str(groups.name),
        groups=dict(zip(samples.ids, codes, strict=True)),
        depths=dict(zip(samples.ids, sequencing_depths(counts), strict=True)),
        has_blank_covariates=bool(samples.covariates.isna().any(axis=None)),
        reading=Reading(
            known_share=float(checks["known_share"].mean()),
            flags=flagged.value_counts().to_dict(),
            knows_training_samples=familiarity is not None,
            is_mapped=UNMAPPED in counts.feature_ids,
        ),
        n_trained_on=int(trained.sum()),
        training=Training.of(
            model.record.options, model.record.seed, model.record.n_samples, len(features), model.covariate_names
        ),
        notes=notes + copy_notes,
    )
    result = fold_result(model, samples, "all", confidence=confidence, machine=machine)
    # The stored threshold is on the probability of the model's own positive class.
    return result if study.positive_class == positive_of(model, None) else replace(result, threshold=None), study
