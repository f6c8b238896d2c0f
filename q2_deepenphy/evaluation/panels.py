"""Which taxa and clades the folds chose for their panels."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from .records import FoldResult, Member

if TYPE_CHECKING:
    from ..model.ensemble import Model


def name_members(model: "Model", folds: Sequence[FoldResult], taxonomy: pd.Series | None) -> list[Member]:
    """Every node that the final ``model`` or a fold's chose, the final one's first. They all share one tree."""
    from ..explanation.naming import Namer

    tree, final = model.tree, [] if model.panel is None else model.panel.tolist()
    nodes = list(dict.fromkeys([*final, *(node for fold in folds for node in fold.panel)]))
    clades = tree.tips_below(nodes)
    names = Namer(tree, taxonomy, reads=model.composition, weights=model.composition).names(clades)
    return [
        Member(node, name, tree.tip_ids[tips.start : tips.stop], node in final)
        for node, name, tips in zip(nodes, names, clades, strict=True)
    ]


def how_often_chosen(folds: Sequence[FoldResult], members: Sequence[Member]) -> pd.DataFrame:
    """A row for each member, the most often chosen first. Members that share most of their features are one."""
    rows: dict[int, Member] = {}
    features, stands_for = {each.node: set(each.features) for each in members}, {}

    def overlap(a: int, b: int) -> bool:
        return len(features[a] & features[b]) > len(features[a] | features[b]) / 2

    for each in members:
        stands_for[each.node] = [node for node in rows if overlap(node, each.node) and not each.in_final_model]
        if not stands_for[each.node]:
            rows[each.node], stands_for[each.node] = each, [each.node]
    chosen = Counter(row for fold in folds for row in {row for node in fold.panel for row in stands_for[node]})
    table = pd.DataFrame(
        [(each.name, chosen[node] / len(folds), each.in_final_model, each.features) for node, each in rows.items()],
        columns=["member", "share_of_folds", "in_final_model", "features"],
    )
    return table.sort_values("share_of_folds", ascending=False, kind="stable")
