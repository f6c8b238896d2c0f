"""From a tree, a view and bandwidths to the members of an ensemble."""

import numpy as np

from ..features.views import View
from ..network.layout import Member
from ..phylogeny.bands import count_mlps, cut_bands
from ..phylogeny.tree import Tree
from .settings import Options, Settings

MAX_MLPS = 250_000
MAX_BYTES = 8 * 2**30
"""Limits on all members together: their MLPs, and the memory to train them on one fold."""

_AUTO_SHARES = (0.2, 0.4, 0.6, 1.0)
_PAPER_SHARES = tuple(0.2 * k / 1.24 for k in range(1, 7))
"""Bandwidths as shares of the tree's height. The paper's are 0.2 to 1.2 on a height of 1.24."""


def design_members(
    tree: Tree, view: View, options: Options, settings: Settings
) -> tuple[Tree, list[float], list[Member]]:
    """The tree to cut, the bandwidths, and one member for each.

    A node's input goes to the lowest MLP that covers it, and covariates go to the root's. ``auto``
    cuts only the part of the tree that it reads, and adds a linear head to the root's MLP.
    """
    nodes, auto = view.nodes, options.preset == "auto"
    if view.transform != "clr":
        kept = np.union1d([0], nodes)
        tree, nodes = tree.restrict(kept), np.searchsorted(kept, nodes)
    if auto:
        tree = tree.with_long_branches_capped()
    shares = _AUTO_SHARES if auto else _PAPER_SHARES
    bandwidths = options.bandwidths or [share * (tree.height or 1) for share in shares]
    n_mlps = sum(count_mlps(tree, bandwidth) + auto for bandwidth in bandwidths)
    if n_mlps > MAX_MLPS:
        raise ValueError(
            f"Bandwidths down to {min(bandwidths):g} would make {n_mlps:,.9g} MLPs on this tree of height "
            f"{tree.height:g}; the limit is {MAX_MLPS:,}. Choose wider or fewer bandwidths."
        )
    check_size(n_mlps, len(bandwidths), len(view.centre), settings)

    members = []
    for bandwidth in bandwidths:
        wiring = cut_bands(tree, bandwidth)
        root = len(wiring.reader) - 1
        reader = np.append(wiring.reader[:-1], [root + 1, -1]) if auto else wiring.reader
        members.append(Member(reader, np.append(wiring.owner[nodes], np.full(len(view.centre) - len(nodes), root))))
    return tree, bandwidths, members


def check_size(n_mlps: float, n_members: int, n_inputs: int, settings: Settings) -> None:
    units = 2 * settings.width * settings.n_layers * n_mlps
    weights = 2 * settings.width * n_inputs * n_members + units * settings.width
    needed = 4 * (6 * weights + (units + n_inputs) * max(64, settings.schedule.batch_size))
    if needed > MAX_BYTES:
        raise ValueError(
            f"These networks would need {needed / 2**30:,.0f} GB to train; the limit is {MAX_BYTES // 2**30} GB. "
            "Lower width, n_layers or batch_size, or choose wider or fewer bandwidths."
        )
