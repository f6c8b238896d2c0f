"""Which taxa and clades the folds chose for their panels."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from ..cohort.training import Cohort
from ..phylogeny.taxa import lineages_of, name_clade
from .records import FoldResult, Member


def name_members(
    cohort: Cohort, folds: Sequence[FoldResult], final: Sequence[int], taxonomy: pd.Series | None
) -> list[Member]:
    """Every node that the ``final`` model or a fold's chose."""
    tree, reads, members = cohort.tree, cohort.samples.counts.feature_totals, []
    lineages = None if taxonomy is None else lineages_of(taxonomy, pd.Index(tree.tip_ids), reads)
    for node in dict.fromkeys([*final, *(node for fold in folds for node in fold.panel)]):
        tips = slice(*(bound[node] for bound in tree.tip_range))
        features = tree.tip_ids[tips]
        name = features[reads[tips].argmax()] + (f" and {len(features) - 1:,} relatives" if len(features) > 1 else "")
        name = name if lineages is None else f"{name_clade(lineages[tips], reads[tips])} ({name})"
        members.append(Member(node, name, features, node in final))
    return members


def how_often_chosen(folds: Sequence[FoldResult], members: Sequence[Member]) -> pd.DataFrame:
    """A row for each member, the most often chosen first."""
    chosen = Counter(node for fold in folds for node in fold.panel)
    rows = [(each.name, chosen[each.node] / len(folds), each.in_final_model, each.features) for each in members]
    table = pd.DataFrame(rows, columns=["member", "share_of_folds", "in_final_model", "features"])
    return table.sort_values("share_of_folds", ascending=False, kind="stable")
