"""How abundances become a network's inputs. A view is fitted on training samples, without their outcomes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..cohort.counts import Counts
from ..cohort.samples import Samples
from ..compute.jit import compiled
from ..phylogeny.tree import Tree
from .covariates import Covariate, encode_covariates
from .inputs import Inputs

MAX_CLADE_INPUTS = 30_000
"""Past this many tips and clades, the rarest are read only through the clades above them."""


@dataclass(frozen=True, eq=False)
class View:
    """One input for each of ``nodes``, then the covariates' inputs.

    Attributes
    ----------
    transform : str
        ``clr``: each tip's centred log ratio, with a pseudocount of 1 read. ``clade-totals``:
        ``p / (p + midpoint)`` for the share of reads ``p`` in a tip or clade.
    midpoint : ndarray
        For clade totals, the geometric mean of each node's share where it is present.
    depth : float
        For CLR, the reads that a sample given as proportions is taken to have.
    centre, reference : ndarray
        What is subtracted from each input, and each input's mean after that.
    composition : ndarray
        Each tip's mean share of reads.
    """

    transform: str
    nodes: np.ndarray
    midpoint: np.ndarray
    depth: float
    covariates: list[Covariate]
    centre: np.ndarray
    reference: np.ndarray
    composition: np.ndarray

    def inputs(self, tree: Tree, samples: Samples) -> Inputs:
        level = np.zeros(len(samples), np.float32)
        if self.transform == "clr":
            values = _log_reads(samples.counts, self.depth)
            level[:] = values.sum(axis=1) / values.shape[1]
            blocks = [values.astype(np.float32)]
        else:
            blocks = list(_clade_totals(tree, self.nodes, samples.counts))
            for block in blocks:
                block.data /= block.data + self.midpoint[block.indices]
        values = blocks[0] if len(blocks) == 1 else sparse.vstack(blocks, format="csr")
        if self.covariates:
            extra = sparse.csr_array(encode_covariates(self.covariates, samples.covariates).T)
            values = sparse.hstack([values, extra], format="csr")
        values.indices = values.indices.astype(np.int32, copy=False)
        return Inputs(values, self.centre, level, len(self.nodes))


def fit_view(tree: Tree, samples: Samples, transform: str, *, centred: bool) -> tuple[View, Inputs]:
    counts, covariates = samples.counts, [Covariate.fit(column) for _, column in samples.covariates.items()]
    nodes, midpoint = (tree.tips, np.empty(0, np.float32)) if transform == "clr" else _choose_clades(tree, counts)
    zeros = np.zeros(len(nodes) + sum(len(covariate.mean) for covariate in covariates), np.float32)
    composition = counts.proportions().sum(axis=0) / len(counts)
    view = View(transform, nodes, midpoint, _usual_depth(counts), covariates, zeros, zeros, composition)

    inputs = view.inputs(tree, samples)
    mean = inputs.moments(np.full((1, len(samples)), 1 / len(samples)))[0][0].astype(np.float32)
    view = replace(view, centre=mean) if centred else replace(view, reference=mean)
    return view, replace(inputs, centre=view.centre)


def _choose_clades(tree: Tree, counts: Counts) -> tuple[np.ndarray, np.ndarray]:
    """The tips and clades found in enough samples, less those that mostly repeat one child."""
    present, log_sum = np.zeros(len(tree)), np.zeros(len(tree))
    for block in _clade_totals(tree, np.arange(len(tree)), counts):
        present += np.bincount(block.indices, minlength=len(tree))
        log_sum += np.bincount(block.indices, np.log(block.data), minlength=len(tree))
    common = present >= np.clip(0.02 * len(counts), 3, 20)
    chosen = common & (np.bincount(tree.parent[1:], common[1:], minlength=len(tree)) != 1)
    nodes = np.flatnonzero(chosen[1:]) + 1
    if not len(nodes):
        raise ValueError("No feature or clade is found in 3 samples, so nothing can be learned. Check the table.")
    nodes = np.sort(nodes[np.argsort(-present[nodes], kind="stable")[:MAX_CLADE_INPUTS]])
    return nodes, np.exp(log_sum[nodes] / present[nodes]).astype(np.float32)


def _clade_totals(tree: Tree, nodes: np.ndarray, counts: Counts) -> Iterator[sparse.csr_array]:
    """Each sample's share of reads in each of ``nodes``, some samples at a time."""
    start, stop = (bound[nodes].astype(np.uint32) for bound in tree.tip_range)
    shares, step = counts.proportions(), max(1, 2**22 // len(nodes))
    features, offsets = shares.indices.astype(np.int32, copy=False), shares.indptr.astype(np.int64)
    capacity = min(step, len(counts)) * len(nodes) + 1
    data, indices = np.empty(capacity, np.float32), np.empty(capacity, np.int32)
    for first in range(0, len(counts), step):
        rows = offsets[first : first + step + 1]
        indptr = _sum_ranges(rows, features, shares.data, shares.shape[1], start, stop, data, indices)
        block = data[: indptr[-1]].copy(), indices[: indptr[-1]].copy(), indptr
        yield sparse.csr_array(block, shape=(len(rows) - 1, len(nodes)))


@compiled
def _sum_ranges(
    rows: np.ndarray,
    features: np.ndarray,
    shares: np.ndarray,
    n_features: int,
    start: np.ndarray,
    stop: np.ndarray,
    data: np.ndarray,
    indices: np.ndarray,
) -> np.ndarray:
    """Fill a CSR matrix with each row's sums over ranges of columns, as differences of a running sum."""
    indptr, running, count = np.zeros(len(rows), np.int32), np.zeros(n_features + 1), np.uint64(0)
    for row in range(len(rows) - 1):
        running[:] = 0
        for k in range(rows[row], rows[row + 1]):
            running[features[k] + 1] = shares[k]
        total = 0.0
        for column in range(n_features + 1):
            total += running[column]
            running[column] = total
        for node in range(len(start)):
            share = running[stop[node]] - running[start[node]]
            data[count], indices[count] = share, node
            count += np.uint64(share > 0)
        indptr[row + 1] = count
    return indptr


def _are_reads(counts: Counts) -> np.ndarray:
    """Which samples hold whole numbers of reads, and not proportions or percentages."""
    matrix = counts.matrix
    fractional = np.logical_or.reduceat(matrix.data != np.rint(matrix.data), matrix.indptr[:-1])
    return ~fractional & ~np.isin(counts.sample_totals, (1, 100))


def _usual_depth(counts: Counts) -> float:
    """The median number of reads. Proportions hint at it: their smallest is about one read."""
    return float(np.median(np.where(_are_reads(counts), counts.sample_totals, 1 / counts.detection_limits)))


def _log_reads(counts: Counts, depth: float) -> sparse.csr_array:
    matrix, factor = counts.matrix, np.where(_are_reads(counts), 1, depth / counts.sample_totals)
    data = np.log1p(matrix.data * np.repeat(factor, np.diff(matrix.indptr)))
    return sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)
