"""From a view's tree and bandwidths to the networks' layout, within the limits on their size."""

import numpy as np

from ...features.views import View
from ...network.layout import Layout, Member
from ...phylogeny.bands import count_mlps, cut_bands
from ...phylogeny.tree import Tree
from ...stored import Fields, Stored
from ..options import WHOLE_RANGES
from ..settings import Settings

MAX_MLPS = 250_000
MAX_BYTES = 8 * 2**30
"""Limits on all members together: their MLPs, and the memory to train them on all folds at once."""


def design_members(view: View, settings: Settings, n_outputs: int, n_folds: int) -> tuple[Tree, list[float], Layout]:
    """The part of the tree that is read and cut, the bandwidths, and a layout of one member for each.

    A node's input goes to the lowest MLP that covers it, and covariates go to the root's.
    """
    tree, nodes, preset = view.tree, view.nodes, settings.preset
    if not np.array_equal(nodes, tree.tips):
        kept = np.union1d([0], nodes)
        tree, nodes = tree.restrict(kept), np.searchsorted(kept, nodes)
    if preset.cap_long_branches:
        tree = tree.with_long_branches_capped()
    bandwidths = list(settings.bandwidths or [share * (tree.height or 1) for share in preset.bandwidth_shares])
    n_mlps = sum(count_mlps(tree, bandwidth) + preset.head for bandwidth in bandwidths)
    if n_mlps > MAX_MLPS:
        raise ValueError(
            f"Bandwidths down to {min(bandwidths):g} would make {n_mlps:,.9g} MLPs on this tree of height "
            f"{tree.height:g}; the limit is {MAX_MLPS:,}. Choose wider or fewer bandwidths."
        )
    # Each fold holds its weights, their gradient, Adam's two moments, the snapshot being judged and those kept.
    copies = 5 + (len(settings.schedule.checks) if preset.stop_together else 1)
    units, weights = _sizes(n_mlps, len(bandwidths), view.n_inputs, settings.width, settings.n_layers)
    needed = 4 * n_folds * (copies * weights + (units + view.n_inputs) * max(64, settings.schedule.batch_size))
    if needed > MAX_BYTES:
        raise ValueError(
            f"These networks would need {needed / 2**30:,.0f} GB to train; the limit is {MAX_BYTES // 2**30} GB. "
            "Lower width, n_layers or batch_size, or choose wider or fewer bandwidths."
        )

    members = []
    for bandwidth in bandwidths:
        wiring = cut_bands(tree, bandwidth)
        root = len(wiring.reader) - 1
        reader = np.append(wiring.reader[:-1], [root + 1, -1]) if preset.head else wiring.reader
        members.append(Member(reader, np.append(wiring.owner[nodes], np.full(view.n_inputs - len(nodes), root))))
    width, n_layers = settings.width, settings.n_layers
    return (
        tree,
        bandwidths,
        Layout(members, n_inputs=view.n_inputs, n_outputs=n_outputs, width=width, n_layers=n_layers),
    )


def _sizes(n_mlps: float, n_members: int, n_inputs: int, width: int, n_layers: int) -> tuple[float, float]:
    """About how many units and weights the networks have."""
    units = 2 * width * n_layers * n_mlps
    return units, 2 * width * n_inputs * n_members + units * width


def store_layout(layout: Layout) -> Stored:
    members = [{"reader": member.reader, "input_reader": member.input_reader} for member in layout.members]
    return {"width": layout.width, "n_layers": layout.n_layers, "members": members}


def load_layout(fields: Fields, n_inputs: int, n_outputs: int) -> Layout:
    width, n_layers = (fields.whole(name, *WHOLE_RANGES[name]) for name in ("width", "n_layers"))
    members = [_load_member(own, n_inputs) for own in fields.sections("members")]
    _, weights = _sizes(sum(len(member.reader) for member in members), len(members), n_inputs, width, n_layers)
    fields.require(members and 4 * weights <= MAX_BYTES, "members")
    return Layout(members, n_inputs=n_inputs, n_outputs=n_outputs, width=width, n_layers=n_layers)


def _load_member(fields: Fields, n_inputs: int) -> Member:
    """Each MLP but the last is read by a later one, and each reads something."""
    n_mlps = len(fields.numbers("reader", (None,), np.int64))
    reader = fields.indices("reader", (n_mlps,), low=-1, limit=n_mlps)
    input_reader = fields.indices("input_reader", (n_inputs,), limit=n_mlps)
    fields.require(reader[-1] == -1 and (reader[:-1] > np.arange(n_mlps - 1)).all(), "reader")
    fields.require(len(np.union1d(reader[:-1], input_reader)) == n_mlps, "input_reader")
    return Member(reader, input_reader)
