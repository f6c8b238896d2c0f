import numpy as np
import pytest

from q2_deepenphy.cohort.counts import as_counts
from q2_deepenphy.cohort.outcome import NumberOutcome
from q2_deepenphy.cohort.outliers import find_outliers
from q2_deepenphy.cohort.training import build_cohort

RNG = np.random.default_rng(0)
PH, CALPROTECTIN = RNG.uniform(4, 7, 120).round(1), RNG.lognormal(4.5, 1.5, 120)


@pytest.mark.parametrize(
    ("rest", "slips"),
    [
        (PH, [45]),
        (PH, [450]),
        (PH, [-999]),
        (PH, [45, 52, 450, -9]),
        (PH, [-999] * 40),
        (RNG.normal(26, 4, 120), [265]),
        (RNG.normal(0, 1, 120), [-120]),
        (RNG.integers(0, 11, 120), [99]),
        (CALPROTECTIN, [-99]),
        (CALPROTECTIN, [1e9]),
    ],
)
def test_slips_and_codes_are_found(rest, slips):
    values = np.r_[slips, rest, np.nan]
    assert values[find_outliers(values)].tolist() == slips


@pytest.mark.parametrize("n", [50, 1000])
@pytest.mark.parametrize("sigma", [0.5, 1.5, 3])
def test_skewed_outcomes_have_none(n, sigma):
    for values in np.random.default_rng(1).lognormal(4, sigma, (30, n)):
        for form in values, -values, np.maximum(values.round(), 30), np.where(np.arange(n) % 2, values, 0):
            assert not find_outliers(form).any()


def test_a_slip_is_refused_by_name_unless_kept(cohort):
    def build(**options):
        return build_cohort(as_counts(cohort.table), cohort.tree, np.r_[45, PH[1:]], kind=NumberOutcome, **options)

    with pytest.raises(ValueError, match=r"'45' in samples 'simulated-1'.*\(4 to 7\).*--p-keep-outliers"):
        build()
    kept = build(keep_outliers=True)
    assert kept.outcome.values.max() == 45
    assert [(note.kind, note.ids) for note in kept.notes] == [("doubt", ["simulated-1"])]
