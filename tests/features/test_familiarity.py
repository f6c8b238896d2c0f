"""Recognising training samples and renumbered ids, which needs no trained model."""

import biom
import numpy as np
import pandas as pd
import pytest
from helpers import SHARED, needs_shared

from q2_deepenphy import simulate_cohort
from q2_deepenphy.cohort.counts import as_counts
from q2_deepenphy.cohort.outcome import NumberOutcome
from q2_deepenphy.cohort.training import build_cohort
from q2_deepenphy.features.familiarity import Familiarity
from q2_deepenphy.phylogeny.newick import to_tree_node
from q2_deepenphy.simulation import random_tree

RNG = np.random.default_rng(0)


def familiarity(table, tree):
    outcome = pd.Series(RNG.normal(size=len(table)), table.index)
    return Familiarity.fit(build_cohort(as_counts(table), tree, outcome, kind=NumberOutcome))


def shares(table):
    return table.div(table.sum(axis=1), axis=0)


@pytest.mark.parametrize(
    ("disguise", "least"),
    [
        (lambda table: table.iloc[::-1, ::-1].rename("x{}".format), 1),
        (lambda table: (100 * shares(table)).round(5).rename("x{}".format), 1),
        (lambda table: table.rename("x{}".format).rename(columns="other {}".format), 0.95),
        (lambda table: table.drop(columns=table.sum().idxmax()).rename("x{}".format), 0.9),
        (lambda table: table.loc[:, (table > 0).mean() > 0.1].rename("x{}".format), 0.85),
        (lambda table: shares(table).apply(lambda row: RNG.multinomial(500, row), axis=1, result_type="broadcast"), 1),
    ],
    ids=["renamed", "rounded percentages", "other feature ids", "top feature removed", "filtered", "rarefied"],
)
def test_training_samples_are_recognised_and_their_subjects_other_samples_are_not(large_cohort, disguise, least):
    first, second = large_cohort.table[::2], large_cohort.table[1::2]
    known = familiarity(first, large_cohort.tree)
    assert known.trained_on(as_counts(disguise(first))).mean() >= least
    assert not known.trained_on(as_counts(disguise(second))).any()


def test_another_studys_samples_under_the_same_ids_are_new(large_cohort):
    first, second = large_cohort.table[:300], large_cohort.table[300:]
    known = familiarity(first, large_cohort.tree)
    assert not known.trained_on(as_counts(second.set_axis(first.index))).any()
    assert known.trained_on_ids(large_cohort.table.index).tolist() == [True] * 300 + [False] * 300


def test_a_profile_too_simple_to_be_sure_of_needs_company(cohort):
    table = cohort.table.copy()
    table.iloc[0] = [5000] + [0] * 79
    known = familiarity(table, cohort.tree)
    assert known.trained_on(as_counts(table[:2])).all()
    assert not known.trained_on(as_counts(table[:1].rename("x{}".format))).any()


def test_another_site_is_unlike_though_it_is_poor_in_features(large_cohort):
    old, new = large_cohort.table[:400], large_cohort.table[400:]
    known = familiarity(old, large_cohort.tree)
    filtered = 10 * new.where(new.rank(axis=1, ascending=False, method="first") <= 10, 0)
    assert set(known.checks(as_counts(filtered))["flag"]) == {"rare features missing"}
    rarest = np.array(known.feature_ids)[np.argsort(known.clades.commonness[known.clades.group])[:10]]
    foreign = pd.DataFrame(RNG.integers(1, 2000, (5, 10)), columns=rarest).rename("x{}".format)
    assert set(known.checks(as_counts(foreign))["flag"]) == {"unlike the training samples"}


@pytest.mark.parametrize(("stopping", "flag"), [(0.5, "higher ranks missing"), (0.01, "ok")])
def test_species_alone_are_flagged_if_many_training_reads_stopped_higher(cohort, stopping, flag):
    species = cohort.table.rename(columns=cohort.taxonomy + "; s__" + cohort.taxonomy.index)
    genera = (cohort.table.T.groupby(cohort.taxonomy).sum().T * (1 + stopping)).round()
    stacked = species.join(genera)
    known = familiarity(stacked[:100], None)
    assert set(known.checks(as_counts(stacked[100:]))["flag"]) == {"ok"}
    bracken = species.join(cohort.table.T.groupby(cohort.taxonomy).sum().T)
    for table in species, bracken:
        assert set(known.checks(as_counts(table[100:]))["flag"]) == {flag}


def numbered(table, by):
    return table.rename(columns=by.sum().rank(ascending=False, method="first").map("ASV_{:.0f}".format))


def is_renumbered(known, table):
    return "renumbered ids" in set(known.checks(as_counts(table))["flag"])


@pytest.mark.parametrize(("subjects", "features", "visits"), [(12, 30, 2), (60, 80, 2), (14, 200, 10), (60, 200, 6)])
@pytest.mark.parametrize("seed", range(3))
def test_other_subjects_of_the_same_run_are_not_taken_for_renumbered(subjects, features, visits, seed):
    table, tree, _, _ = simulate_cohort(subjects, features, visits=visits, seed=seed)
    table, half = numbered(table, table), len(table) // 2
    known = familiarity(table[:half], tree)
    assert not any(is_renumbered(known, part) for part in (table, table[half:], table[-10:], table[-1:]))


def test_a_run_numbered_by_its_own_abundances_is_noticed(large_cohort):
    old, new = large_cohort.table[:400], large_cohort.table[400:]
    known = familiarity(numbered(old, old), large_cohort.tree)
    assert is_renumbered(known, numbered(new, new)) and not is_renumbered(known, numbered(new, old))


@needs_shared
def test_real_features_keep_their_company():
    """As shares of part of a run, the totals no longer follow the numbers. Only co-occurrence is left to tell."""
    table = biom.load_table(SHARED / "cohorts" / "crc" / "table.biom").to_dataframe(dense=True).T
    old, new = table[:600], table[600:]
    known = familiarity(numbered(old, old), to_tree_node(random_tree(table.shape[1], RNG)))
    assert is_renumbered(known, numbered(new, new)[::10]) and not is_renumbered(known, numbered(new, old)[::10])
