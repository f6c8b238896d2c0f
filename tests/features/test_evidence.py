import numpy as np
import pandas as pd
import pytest

from q2_deepenphy.cohort.counts import as_counts
from q2_deepenphy.cohort.outcome import ClassOutcome, NumberOutcome
from q2_deepenphy.cohort.training import build_cohort
from q2_deepenphy.features.evidence import Evidence
from q2_deepenphy.stored import Fields


@pytest.mark.parametrize(("column", "kind"), [("status", ClassOutcome), ("bmi", NumberOutcome)])
def test_summaries_are_those_of_the_table(cohort, column, kind):
    table, tree, metadata, _ = cohort
    checked = build_cohort(as_counts(table), tree, metadata[column], kind=kind)
    stored = Fields(Evidence.fit(checked).store())
    evidence = Evidence.load(stored, n_nodes=len(checked.tree), n_classes=2 * (kind is ClassOutcome))
    counts, y = checked.samples.counts, checked.outcome.matrix[:, 0]
    shares = pd.DataFrame(checked.tree.clade_sums(counts.proportions().toarray().T)[evidence.nodes].T)
    first = shares[y == 1 if kind is ClassOutcome else y <= np.sort(y)[evidence.sizes[0] - 1]]
    assert evidence.sizes[0] == len(first) >= 39
    np.testing.assert_allclose(evidence.prevalence[0], (first > 0).mean(), rtol=1e-5)
    typical = np.exp(np.log(first.where(first > 0)).mean()).where((first > 0).sum() >= 3)
    np.testing.assert_allclose(evidence.typical[0], typical, rtol=1e-4)
    correlation = np.log(shares + np.median(counts.detection_limits)).corrwith(pd.Series(y))
    np.testing.assert_allclose(evidence.correlation[0], correlation, atol=1e-4)


def test_repeating_a_subject_adds_no_evidence(cohort):
    table, tree, metadata, _ = cohort
    once = build_cohort(as_counts(table[::2]), tree, metadata["bmi"][::2], kind=NumberOutcome)
    rows = np.repeat(np.arange(len(once)), 5)
    single, repeated = Evidence.fit(once), Evidence.fit(once.take(rows))
    np.testing.assert_allclose(repeated.z[:, np.isin(repeated.nodes, single.nodes)], single.z, atol=1e-3)
    assert abs(single.z).max() > 3
