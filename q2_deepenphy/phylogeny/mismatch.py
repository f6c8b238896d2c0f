"""Say how a table's ids differ from a tree's, and what to do about it."""

import re
from collections.abc import Callable, Sequence
from os.path import commonprefix

from ..notes import some
from .lineages import is_lineage, last_rank
from .spellings import genome_bin, implied_lineage

FROM_IDS = "`qiime deepenphy tree-from-taxonomy --i-table` (in Python, tree=None)"
FROM_TAXONOMY = "`qiime deepenphy tree-from-taxonomy --i-taxonomy` (in Python, tree_from_taxonomy)"


def nearest_miss(name: str, others: Sequence[str]) -> str:
    """A sentence that shows where ``name`` parts from the id most like it, if it is above one or much like one."""
    if finer := next((other for other in others if other.startswith((f"{name}|", f"{name};"))), ""):
        return f" The table stops at a higher rank: it has {some([name])} where {some([finer])} is needed."
    shared, other = max((len(commonprefix([name, other])), other) for other in others)
    if shared < 30:
        return ""
    ours, theirs = (f"…{text[shared - 20 : shared + 40]}" for text in (name, other))
    return f" The closest pair first differs after {shared} characters: {ours!r} against {theirs!r}."


def way_out(absent_ids: Sequence[str], tip_ids: Sequence[str]) -> str:
    """The advice that fits these ids, given the most abundant first."""
    numbered_tips, named_tips = _mostly(str.isdigit, tip_ids), _mostly(is_lineage, tip_ids)
    if _mostly(is_lineage, absent_ids):
        if named_tips or (numbered_tips and _mostly(genome_bin, absent_ids)):
            return (
                "The tree is for another database, version or rank. Use the one that matches the table, or make one "
                f"from the table's ids with {FROM_IDS}; add --i-phylogeny to complete this tree instead."
            )
        if numbered_tips and _mostly(lambda name: "|" in name and last_rank(name) != "strain", absent_ids):
            return (
                "If this is MetaPhlAn 4's tree, its tips are SGB numbers: keep the table's t__SGB rows. "
                f"Otherwise make a tree from the table's ids with {FROM_IDS}."
            )
        return (
            f"The table's ids are lineages and the tree's are not. Make a tree from them with {FROM_IDS}, or make "
            "both table and tree from the table of ASVs or OTUs with `qiime deepenphy collapse`."
        )
    if _mostly(implied_lineage, absent_ids):
        return (
            "The table's ids are species that this tree does not name. Use the tree of the profiler and version that "
            f"made the table (MetaPhlAn 4's needs the t__SGB rows), or make one with {FROM_TAXONOMY}."
        )
    if named_tips:
        return (
            "The tree's tips are lineages and the table's ids are not. If `qiime deepenphy collapse` made the tree, "
            "use the table that it made too."
        )
    if _mostly(is_sequence, absent_ids) != _mostly(is_sequence, tip_ids):
        return "One names features by their sequence and the other does not. Build the tree from this table's features."
    return (
        f"Use the tree that was built from this table's features, or make one with {FROM_TAXONOMY}. To work with "
        "genera, make both table and tree from the table of ASVs or OTUs with `qiime deepenphy collapse`."
    )


def _mostly(test: Callable[[str], object], ids: Sequence[str]) -> bool:
    return 2 * sum(bool(test(name)) for name in ids[:200]) > len(ids[:200])


def is_sequence(name: str) -> bool:
    return bool(re.fullmatch("[ACGTN]{30,}", name, re.IGNORECASE))
