"""Each sample's share of reads in a tree's clades, from a sparse table."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ..cohort.counts import Counts
from ..compute.jit import compiled
from ..phylogeny.tree import Tree

MAX_CLADE_INPUTS = 30_000
"""Past this many tips and clades, the rarest are read only through the clades above them."""


def clade_shares(tree: Tree, nodes: np.ndarray, counts: Counts) -> sparse.csr_array:
    """``[samples, nodes]``, as float32."""
    if tree.is_tip[nodes].all():
        shares = counts.proportions()[:, tree.tip_range[0][nodes]].astype(np.float32)
        shares.eliminate_zeros()
        return shares
    blocks = list(_blocks(tree, nodes, counts))
    return blocks[0] if len(blocks) == 1 else sparse.vstack(blocks, format="csr")


def usual_shares(tree: Tree, nodes: np.ndarray, counts: Counts) -> tuple[np.ndarray, np.ndarray]:
    """How many samples hold each of ``nodes``, and the geometric mean of its share in those."""
    present, log_sum = np.zeros(len(nodes)), np.zeros(len(nodes))
    for block in _blocks(tree, nodes, counts):
        present += np.bincount(block.indices, minlength=len(nodes))
        log_sum += np.bincount(block.indices, np.log(block.data), minlength=len(nodes))
    return present, np.exp(log_sum / np.maximum(present, 1)).astype(np.float32)


def common_clades(tree: Tree, counts: Counts) -> tuple[np.ndarray, np.ndarray]:
    """The tips and clades found in enough samples, less those that mostly repeat one child.

    Also gives the geometric mean of each one's share where it is present.
    """
    present, usual = usual_shares(tree, np.arange(len(tree)), counts)
    common = present >= np.clip(0.02 * len(counts), 3, 20)
    chosen = common & (np.bincount(tree.parent[1:], common[1:], minlength=len(tree)) != 1)
    nodes = np.flatnonzero(chosen[1:]) + 1
    if not len(nodes):
        raise ValueError("No feature or clade is found in 3 samples, so nothing can be learned. Check the table.")
    nodes = np.sort(nodes[np.argsort(-present[nodes], kind="stable")[:MAX_CLADE_INPUTS]])
    return nodes, usual[nodes]


def _blocks(tree: Tree, nodes: np.ndarray, counts: Counts) -> Iterator[sparse.csr_array]:
    """Each sample's share of reads in each of ``nodes``, some samples at a time."""
    # The clades' ends cut the tips into pieces, so a few clades cost little however many tips there are.
    ends, pieces = np.unique([bound[nodes] for bound in tree.tip_range], return_inverse=True)
    before, last = pieces.reshape(2, -1).astype(np.uint32)
    piece_of_tip = np.searchsorted(ends, np.arange(len(tree.tips)), side="right").astype(np.uint32)
    matrix, step = counts.matrix, max(1, 2**22 // len(nodes))
    table = matrix.indices.astype(np.int32, copy=False), matrix.data, piece_of_tip, len(ends)
    capacity = min(step, len(counts)) * len(nodes) + 1
    data, indices = np.empty(capacity, np.float32), np.empty(capacity, np.int32)
    for first in range(0, len(counts), step):
        rows = matrix.indptr[first : first + step + 1].astype(np.int64)
        indptr = _sum_ranges(rows, *table, before, last, data, indices)
        block = data[: indptr[-1]].copy(), indices[: indptr[-1]].copy(), indptr
        yield sparse.csr_array(block, shape=(len(rows) - 1, len(nodes)))


@compiled
def _sum_ranges(
    rows: np.ndarray,
    features: np.ndarray,
    reads: np.ndarray,
    piece_of_tip: np.ndarray,
    last_piece: int,
    before: np.ndarray,
    last: np.ndarray,
    data: np.ndarray,
    indices: np.ndarray,
) -> np.ndarray:
    """Fill a CSR matrix with each row's share in the pieces after ``before`` up to ``last``, from a running sum."""
    indptr, running, count = np.zeros(len(rows), np.int32), np.zeros(last_piece + 1), np.uint64(0)
    for row in range(len(rows) - 1):
        running[:] = 0
        for k in range(np.uint64(rows[row]), np.uint64(rows[row + 1])):
            running[piece_of_tip[np.uint32(features[k])]] += reads[k]
        total = 0.0
        for piece in range(len(running)):
            total += running[piece]
            running[piece] = total
        scale = 1 / total
        for node in range(len(last)):
            share = (running[last[node]] - running[before[node]]) * scale
            data[count], indices[count] = share, node
            count += np.uint64(share > 1e-30)  # Far smaller shares would be 0 as float32.
        indptr[row + 1] = count
    return indptr
