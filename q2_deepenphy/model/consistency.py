"""Check that a model's parts fit together. The kernels trust every index, so a file's must be proven."""

import numpy as np

from ..phylogeny.tree import Tree
from .architecture import check_size
from .boosting import DEPTH
from .ensemble import Model
from .settings import RANGES, TRANSFORMS


def check_consistency(model: Model) -> None:
    view, settings, n_inputs = model.view, model.settings, len(model.view.centre)
    for tree in model.tree, model.record.banded_tree:
        _check_tree(tree)
    _require(len(set(model.tree.tip_ids)) == len(model.tree.tip_ids), "tip names")
    _require((model.classes is None) == (model.scale is not None) == (model.errors is not None), "outcome")
    _require(model.classes is None or len(set(model.classes)) == len(model.classes) > 1, "classes")
    _require(model.scale is None or (model.scale.low is None) == (model.scale.high is None), "outcome's range")

    clr, n_nodes = view.transform == "clr", len(view.nodes)
    _require(view.transform in TRANSFORMS and view.depth > 0, "transform")
    _indices(view.nodes, (n_nodes,), len(model.tree), "input nodes")
    _require(np.array_equal(view.nodes, model.tree.tips) if clr else n_nodes > 0, "input nodes")
    _require(n_inputs == n_nodes + sum(len(covariate.mean) for covariate in view.covariates), "inputs")
    _numbers(view.midpoint, (0 if clr else n_nodes,), "midpoints", np.float32)
    _require((view.midpoint > 0).all(), "midpoints")
    _numbers(view.composition, (len(model.tree.tip_ids),), "composition")
    for values in view.centre, view.reference:
        _numbers(values, (n_inputs,), "input means", np.float32)
    for covariate in view.covariates:
        _numbers(covariate.mean, (1 if covariate.categories is None else len(covariate.categories),), "covariates")
        _require(covariate.sd > 0, "covariates")

    for name in "width", "n_layers":
        _require(RANGES[name][1] <= getattr(settings, name) <= RANGES[name][2], name)
    _require(len(model.members) == len(model.bandwidths) > 0 and len(model.states) > 0, "members")
    for member in model.members:
        n_mlps = len(member.reader)
        _indices(member.reader[:-1], (n_mlps - 1,), n_mlps, "wiring")
        _indices(member.input_reader, (n_inputs,), n_mlps, "wiring")
        _require(member.reader[-1] == -1 and (member.reader[:-1] > np.arange(n_mlps - 1)).all(), "wiring")
        _require(len(np.union1d(member.reader[:-1], member.input_reader)) == n_mlps, "wiring")
    check_size(sum(len(member.reader) for member in model.members), len(model.members), n_inputs, settings)
    layout = model.layout
    for state in model.states:
        _numbers(state.parameters, (layout.n_parameters,), "parameters", np.float32)
        _numbers(state.statistics, (2, layout.n_norms), "batch norms", np.float32)
        _require((state.statistics[1] >= 0).all(), "batch norms")

    n_trees = len(model.trees.inputs)
    _indices(model.trees.inputs, (n_trees, DEPTH), n_inputs, "trees")
    _numbers(model.trees.thresholds, (n_trees, DEPTH), "trees", np.float32)
    _numbers(model.trees.leaves, (n_trees, 2**DEPTH, layout.n_outputs), "trees", np.float32)
    if model.blend is not None:
        _numbers(model.blend.weights, (2,), "blend")
        _numbers(model.blend.bias, (layout.n_outputs,), "blend")
    if model.depth is not None:
        _numbers(model.depth.slope, (layout.n_outputs,), "depth correction")
        _require(model.depth.usual_limit > 0, "depth correction")
    if model.errors is not None:
        _numbers(model.errors.quantiles, (len(model.errors.quantiles),), "errors")
        _require(len(model.errors.quantiles) > 1 and model.errors.count > 0, "errors")
    record = model.record
    _require(settings.schedule.check_every > 0 and record.merits.shape == (len(model.members),), "training record")
    _require(record.curves.dtype == record.merits.dtype == np.float64, "training record")
    _numbers(record.skill, (len(model.states), len(model.members)), "training record")
    n_checks = -(-settings.schedule.steps // settings.schedule.check_every)
    _require(record.curves.shape == (n_checks, len(model.members)), "training record")


def _check_tree(tree: Tree) -> None:
    n = len(tree)
    _indices(tree.parent[1:], (n - 1,), n, "tree")
    _numbers(tree.length, (n,), "branch lengths")
    _require(tree.parent[0] == -1 and (tree.parent[1:] < np.arange(1, n)).all(), "tree")
    _require(len(tree.tips) == len(tree.tip_ids), "tip names")


def _require(holds: object, part: str) -> None:
    if not holds:
        raise ValueError(f"inconsistent {part}")


def _numbers(array: np.ndarray, shape: tuple[int, ...], part: str, kind: type = np.float64) -> None:
    _require(array.shape == shape and array.dtype == kind and np.isfinite(array).all(), part)


def _indices(array: np.ndarray, shape: tuple[int, ...], limit: int, part: str) -> None:
    _numbers(array, shape, part, np.int64)
    _require(((array >= 0) & (array < limit)).all(), part)
