import numpy as np
import pandas as pd
import pytest

from q2_deepenphy.cohort.copies import find_copies
from q2_deepenphy.cohort.counts import as_counts
from q2_deepenphy.cohort.outcome import ClassOutcome
from q2_deepenphy.cohort.training import build_cohort
from q2_deepenphy.notes import DeepEnPhyWarning


def group_of(cohort, table, groups=None):
    built = build_cohort(as_counts(table), cohort.tree, np.arange(len(table)) % 2, kind=ClassOutcome, groups=groups)
    return pd.Series(built.groups, built.samples.ids), built.notes


def test_samples_entered_twice_share_a_group_at_any_depth(cohort):
    first = cohort.table[:50]
    again = first.div(first.sum(axis=1), axis=0).add_suffix("b", axis=0)
    with pytest.warns(DeepEnPhyWarning, match="100 samples have exactly the same profile.*'simulated-1b'"):
        groups, (note,) = group_of(cohort, pd.concat([first, again]))
    assert groups.nunique() == 50 and list(groups[first.index]) == list(groups[again.index])
    assert (note.kind, note.count) == ("doubt", 100)


@pytest.mark.filterwarnings("error::q2_deepenphy.notes.DeepEnPhyWarning")
def test_a_copy_joins_two_subjects_but_within_one_is_no_news(cohort):
    table, subject = cohort.table.copy(), cohort.metadata["subject"]
    table.iloc[1] = table.iloc[0]
    assert group_of(cohort, table, subject)[0].nunique() == 60
    table.iloc[2] = table.iloc[0]
    with pytest.warns(DeepEnPhyWarning, match="3 samples"):
        groups, _ = group_of(cohort, table, subject)
    assert groups.nunique() == 59 and groups[table.index[:4]].nunique() == 1


def test_a_resampled_table_keeps_its_repeats_together(cohort):
    table = cohort.table.sample(frac=1, replace=True, random_state=0)
    with pytest.warns(DeepEnPhyWarning, match="same profile"):
        groups, _ = group_of(cohort, table)
    assert groups.nunique() == table.index.nunique() and groups.groupby(level=0).nunique().max() == 1


def test_samples_of_one_species_or_one_read_apart_are_no_copies():
    rows = [[9, 0, 0], [5, 0, 0], [10**6, 5, 7], [10**6 + 1, 5, 8]]
    assert len(set(find_copies(as_counts(rows, ["a", "b", "c"])))) == 4
