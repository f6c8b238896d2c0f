"""All layers of all members as flat arrays, so that they can run together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..compute.matrices import offsets, spans

BATCH_NORM_EPSILON = 1e-5
BATCH_NORM_MOMENTUM = 0.1
SECANT_GAP = 1e-2
"""Closer to the reference than this, DeepLIFT's secant is replaced by the mean of two slopes."""


def record(names: str) -> np.dtype:
    """The type of a table with a whole number for each of the ``names``."""
    return np.dtype([(name, np.int64) for name in names.split()])


LAYER = record("mlp slot n_slots weight row n_units norm n_normed out_row is_last activates")
"""One layer of one MLP.

It reads ``n_slots`` values, listed from ``slot`` on, through a ``[n_slots, n_units]`` matrix that
starts at ``weight``, into the rows from ``row`` on. The first ``n_normed`` of these pass batch norm
(numbered from ``norm``) and, if it ``activates``, ELU, into the rows from ``out_row`` on. The other
units are the skip ``P x``. They lie in the MLP's output rows, to which its last layer adds.
"""


@dataclass(frozen=True, eq=False)
class Member:
    """One PhyNN's connections.

    Attributes
    ----------
    reader : ndarray of int
        For each MLP, the later MLP that reads it; -1 for the last, which gives the outputs.
    input_reader : ndarray of int
        For each input, the MLP that reads it.
    """

    reader: np.ndarray
    input_reader: np.ndarray


class Layout:
    """Where each layer of an ensemble finds its values and its parameters.

    Values are rows over the samples of a batch. A slot is one value as one layer reads it:
    ``source[slot]`` is an input's number or, past ``n_inputs``, a hidden row's. An MLP reads its
    inputs in order, then its children's outputs. The parameters are one vector: all
    weights, then batch-norm scales, then shifts.

    Examples
    --------
    On the tree ``((a,b),c)``, MLP 0 reads the inputs a and b, and the root's MLP 1 reads c and MLP 0.

    >>> member = Member(reader=np.array([1, -1]), input_reader=np.array([0, 0, 1]))
    >>> layout = Layout([member], n_inputs=3, n_outputs=1, width=3, n_layers=1)

    MLP 0 fills hidden rows 0 to 2 with ``W x`` and rows 3 to 5 with ``P x``, to which it adds their
    activations. So its slots are a and b, and the root's are c and the sources ``3 + 3`` to ``3 + 5``.

    >>> layout.source.tolist(), layout.layers["n_slots"].tolist()
    ([0, 1, 2, 6, 7, 8], [2, 4])

    The weights are a ``[2, 6]`` and a ``[4, 2]`` matrix, and the root's output lands in hidden row 7.

    >>> layout.layers["weight"].tolist(), layout.n_weights, layout.output_rows.tolist()
    ([0, 12], 20, [[7]])
    """

    def __init__(self, members: Sequence[Member], *, n_inputs: int, n_outputs: int, width: int, n_layers: int) -> None:
        self.members, self.n_inputs, self.n_outputs = members, n_inputs, n_outputs
        self.width, self.n_layers = width, n_layers
        sizes = np.array([len(member.reader) for member in members])
        firsts, roots = offsets(sizes), np.cumsum(sizes) - 1
        self.first_layer = np.append(firsts, sizes.sum()) * n_layers
        self.reader = np.concatenate([m.reader + first for m, first in zip(members, firsts, strict=True)])
        self.reader[roots] = -1
        is_root = self.reader < 0
        n_out = np.where(is_root, n_outputs, width)

        # Layers as [MLP, layer]. An MLP's rows: first layer, output, then two sets for each further layer.
        table: np.ndarray = np.zeros((len(is_root), n_layers), LAYER)
        table["mlp"] = np.arange(len(is_root))[:, None]
        table["is_last"][:, -1] = True
        table["activates"] = ~(is_root[:, None] & (table["is_last"] == 1))
        table["n_normed"] = table["n_units"] = np.where(table["is_last"], n_out[:, None], width)
        table["n_units"][:, 0] += n_out
        rows = table["n_units"] + width * (1 - table["is_last"])
        table["row"] = offsets(rows.ravel()).reshape(rows.shape)
        table["out_row"] = table["row"] + table["n_units"]
        table["out_row"][:, -1] = outputs = table["row"][:, 0] + table["n_normed"][:, 0]

        layers = table.ravel()
        feeds = np.where(layers["is_last"], self.reader[layers["mlp"]] * n_layers, np.arange(len(layers)) + 1)
        feeding = np.flatnonzero(feeds >= 0)
        slot_layer = np.concatenate(
            [(m.input_reader + first) * n_layers for m, first in zip(members, firsts, strict=True)]
            + [np.repeat(feeds[feeding], width)]
        )
        hidden = n_inputs + (layers["out_row"][feeding, None] + np.arange(width)).ravel()
        order = np.argsort(slot_layer, kind="stable")
        self.source = np.append(np.tile(np.arange(n_inputs), len(members)), hidden)[order]
        layers["n_slots"] = np.bincount(slot_layer, minlength=len(layers))
        layers["slot"] = offsets(layers["n_slots"])
        layers["weight"] = offsets(layers["n_slots"] * layers["n_units"])
        layers["norm"] = offsets(layers["n_normed"])

        self.layers = layers
        self.output_rows = outputs[roots, None] + np.arange(n_outputs)
        self.n_rows = int(rows.sum())
        self.n_norms = int(layers["n_normed"].sum())
        self.n_weights = int((layers["n_slots"] * layers["n_units"]).sum())
        self.n_parameters = self.n_weights + 2 * self.n_norms

    def bounds(self, field: str) -> np.ndarray:
        """Where each member's ``weight`` or ``norm`` numbers start, and where the last ends."""
        end = {"weight": self.n_weights, "norm": self.n_norms}[field]
        return np.append(self.layers[field][self.first_layer[:-1]], end)

    @cached_property
    def has_identity_skip(self) -> np.ndarray:
        """For each layer, whether it starts an MLP whose input and output widths are equal."""
        return self.layers["n_slots"] == self.layers["n_units"] - self.layers["n_normed"]

    @cached_property
    def identity_weights(self) -> np.ndarray:
        """The weights that hold identity skips, and are not trained."""
        layers = self.layers[self.has_identity_skip]
        layer = np.repeat(layers, layers["n_slots"])
        slot = spans(np.zeros(len(layers), int), layers["n_slots"])
        return spans(layer["weight"] + slot * layer["n_units"] + layer["n_normed"], layer["n_slots"])

    def count_parameters(self) -> list[int]:
        """Each member's parameters as the paper counts them.

        That includes each layer's bias, which batch norm cancels and so is not stored.
        """
        layers = self.layers
        trained_units = np.where(self.has_identity_skip, layers["n_normed"], layers["n_units"])
        counts = layers["n_slots"] * trained_units + 3 * layers["n_normed"]
        return np.add.reduceat(counts, self.first_layer[:-1]).tolist()
