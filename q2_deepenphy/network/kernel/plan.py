"""The order in which the kernel goes through a layout."""

import numpy as np

from ..layout import Layout, record

GROUP_SIZE = 5
"""The products are written out for up to this many slots at a time, held in registers."""
LIGHT_SLOTS = 2
"""An MLP of one layer that reads at most this many inputs, and nothing else, is light."""

GROUP = record("slot count opens closes")
"""``count`` slots from ``slot`` on. They may be the first or last that read a light layer; otherwise that is -1."""
STEP = record("layer start stop")
"""A layer that is not light, and its groups."""
TASK = record("fold member start stop spare")
"""One member's steps in one fold, and the first of its spare hidden rows."""


class Plan:
    """A light layer is no step of its own: it runs when its reader needs it, and its outputs lie in spare rows.

    A member's spare rows are one for scraps, then as many as a light layer has units.

    Attributes
    ----------
    source : ndarray
        As the layout's, but for the slots that read light layers.
    tasks : ndarray
        The slowest first.

    Examples
    --------
    On the tree ``((a,b),c)``, MLP 0 is light. The root's slot 2 reads c, and its next six read MLP 0 in two groups.

    >>> from q2_deepenphy.network.layout import Member
    >>> member = Member(reader=np.array([1, -1]), input_reader=np.array([0, 0, 1]))
    >>> plan = Plan(Layout([member], n_inputs=3, n_outputs=1, width=6, n_layers=1), n_folds=1)
    >>> plan.steps.tolist(), plan.groups[1:].tolist()
    ([(1, 1, 4)], [(2, 1, -1, -1), (3, 5, 0, -1), (8, 1, -1, 0)])
    """

    def __init__(self, layout: Layout, n_folds: int) -> None:
        layers, n_inputs, width, n_members = layout.layers, layout.n_inputs, layout.width, len(layout.members)
        spare = layout.n_rows + (1 + 2 * width) * np.arange(n_members + 1)
        self.n_rows = int(spare[-1])

        # An MLP's slots list its inputs first.
        is_light = (layers["n_slots"] <= LIGHT_SLOTS) & (layout.reader[layers["mlp"]] >= 0) & (layout.n_layers == 1)
        is_light &= layout.source[layers["slot"] + layers["n_slots"] - 1] < n_inputs
        is_light &= ~np.isin(layers["out_row"], layout.output_rows)  # Encodings are outputs of other MLPs than roots.
        light, kept = np.flatnonzero(is_light), np.flatnonzero(~is_light)
        rows = n_inputs + layers["out_row"][light, None] + np.arange(width)
        writer, place = np.full(n_inputs + layout.n_rows, -1), np.arange(n_inputs + layout.n_rows)
        writer[rows] = light[:, None]
        member = np.searchsorted(layout.first_layer, light, "right") - 1
        place[rows] = n_inputs + spare[member, None] + 1 + width + np.arange(width)
        self.source, feeder = place[layout.source], writer[layout.source]

        # A run of slots belongs to one layer, and reads either one light layer or none.
        slots, starts_run = np.arange(len(feeder)), np.append(np.diff(feeder, prepend=-1) != 0, True)
        starts_run[layers["slot"]] = True
        firsts = np.flatnonzero((slots - np.maximum.accumulate(slots * starts_run[:-1])) % GROUP_SIZE == 0)
        stops = np.append(firsts[1:], len(slots))
        opens, closes = (np.where(starts_run[edge], feeder[firsts], -1) for edge in (firsts, stops))
        self.groups = _table(GROUP, firsts, stops - firsts, opens, closes)

        bounds = np.searchsorted(firsts, np.append(layers["slot"], len(slots)))
        self.steps = _table(STEP, kept, bounds[kept], bounds[kept + 1])

        cost = np.diff(layout.bounds("weight")) + 15 * np.diff(layout.bounds("norm"))
        members, bounds = np.repeat(np.argsort(-cost), n_folds), np.searchsorted(kept, layout.first_layer)
        folds = np.tile(np.arange(n_folds), n_members)
        self.tasks = _table(TASK, folds, members, bounds[members], bounds[members + 1], spare[members])


def _table(kind: np.dtype, *columns: np.ndarray) -> np.ndarray:
    return np.column_stack(columns).astype(np.int64).view(kind)[:, 0]
