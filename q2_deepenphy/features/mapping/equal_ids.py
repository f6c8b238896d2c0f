"""Whether an id that a table and a model share names the same microbe in both."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...phylogeny.lineages import Lineage
from ...phylogeny.tree import Tree
from .routes import Both

_ENOUGH_TIPS = 30


def agree_by_sequence(same_id: np.ndarray, sequences: Both[str], matched: np.ndarray, *, serial: bool) -> np.ndarray:
    """For each feature with an equal id at ``same_id``, 1 if its sequence agrees, 0 if not, and NaN if unknown.

    ``matched`` is where each sequence goes. A reference's OTU keeps its id in every region of the
    gene, so unless ids are ``serial``, a sequence that matches nothing says nothing.
    """
    agrees = np.full(len(same_id), np.nan)
    for k in np.flatnonzero(same_id >= 0).tolist():
        own, other = sequences.table[k], sequences.model[same_id[k]]
        if own and other and (serial or matched[k] >= 0):
            agrees[k] = own == other or matched[k] == same_id[k] or (not serial and (own in other or other in own))
    return agrees


def agree_by_lineage(same_id: np.ndarray, lineages: Both[Lineage]) -> np.ndarray:
    """The same by the name of the genus, where both have one."""
    agrees = np.full(len(same_id), np.nan)
    for k in np.flatnonzero(same_id >= 0).tolist():
        if (own := _genus(lineages.table[k])) and (other := _genus(lineages.model[same_id[k]])):
            agrees[k] = own == other
    return agrees


def trees_disagree(model_tree: Tree, tree: Tree, shared_ids: Sequence[str]) -> bool:
    """Whether ids that are neighbours in the model's tree are scattered in another."""
    shared = set(shared_ids).intersection(tree.tip_ids)
    order = pd.Index(dict.fromkeys(name for name in tree.tip_ids if name in shared).keys())
    places = order.get_indexer([name for name in model_tree.tip_ids if name in shared])
    # Chance puts two tips 29% of the tree apart.
    return len(places) >= _ENOUGH_TIPS and bool(np.median(np.abs(np.diff(places))) > 0.15 * len(places))


def _genus(lineage: Lineage) -> str:
    return next((taxon.key.partition(" ")[0] for taxon in lineage if taxon.rank == "genus"), "")
