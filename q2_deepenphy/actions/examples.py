"""Usage examples, on a small simulated cohort. They run offline.

Each runs one action, because Galaxy makes one test of each. What an earlier action would give is made on demand.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import qiime2
from qiime2.sdk import PluginManager

from ..simulation import SimulatedCohort, simulate_cohort

_PLUGIN = "deepenphy"
_CLASSES = {"table": "table", "phylogeny": "tree", "metadata": "status", "groups": "subject", "random_state": 1}
_NUMBERS = {**_CLASSES, "metadata": "bmi"}
_CLASSIFIER = {"table": "new_table", "sample_estimator": "classifier"}
_REGRESSOR = {"table": "new_table", "sample_estimator": "regressor"}

_ARGUMENTS: dict[str, dict[str, Any]] = {
    "classify_samples": {**_CLASSES, "cv": 3},
    "regress_samples": {**_NUMBERS, "cv": 3},
    "fit_classifier": _CLASSES,
    "fit_regressor": _NUMBERS,
    "predict_classification": _CLASSIFIER,
    "predict_regression": _REGRESSOR,
    "check_samples": _CLASSIFIER,
    "validate": {**_CLASSIFIER, "truth": "status", "groups": "subject"},
    "map_features": {**_CLASSIFIER, "phylogeny": "tree"},
    "explain": {"table": "table", "sample_estimator": "classifier", "taxonomy": "taxonomy"},
    "encode": _REGRESSOR,
    "plot_clades": {"attributions": "attributions", "clades": "clades", "sample_estimator": "classifier"},
    "evaluate_classifier": {
        "predictions": "classes",
        "probabilities": "chances",
        "truth": "status",
        "groups": "subject",
    },
    "evaluate_regressor": {"predictions": "values", "intervals": "bounds", "truth": "bmi", "groups": "subject"},
    "plot_predictions": {"predictions": "values", "intervals": "bounds"},
    "summarize": {"sample_estimator": "classifier"},
    "collapse": {"table": "table", "phylogeny": "tree", "taxonomy": "taxonomy", "level": 5},
    "tree_from_taxonomy": {"taxonomy": "taxonomy"},
}
"""For each action: inputs name an artifact below, metadata columns name a column, and the rest are plain values."""

_IMPORTED: dict[str, tuple[str, Callable[[SimulatedCohort], object]]] = {
    "table": ("FeatureTable[Frequency]", lambda cohort: cohort.table[:80]),
    "new_table": ("FeatureTable[Frequency]", lambda cohort: cohort.table[80:]),
    "tree": ("Phylogeny[Rooted]", lambda cohort: cohort.tree),
    "taxonomy": ("FeatureData[Taxonomy]", lambda cohort: cohort.taxonomy),
}
_OUTPUTS = {
    "classifier": ("fit_classifier", 0),
    "regressor": ("fit_regressor", 0),
    "classes": ("predict_classification", 0),
    "chances": ("predict_classification", 1),
    "values": ("predict_regression", 0),
    "bounds": ("predict_regression", 1),
    "attributions": ("explain", 0),
    "clades": ("explain", 1),
}


def examples_of(action: str) -> dict[str, Callable[[Any], None]]:
    """Internal steps have none."""
    return {} if action.startswith("_") else {"simulated_cohort": partial(_example, action)}


def _example(action: str, use: Any) -> None:
    metadata = cache(lambda: use.init_metadata("metadata", _metadata))
    inputs = _arguments(
        action,
        artifact=lambda name: use.init_artifact(name, partial(_artifact, name)),
        column=lambda name: use.get_metadata_column(name, name, metadata()),
    )
    outputs = use.UsageOutputNames(**{name: name for name in _action(action).signature.outputs})
    use.action(use.UsageAction(_PLUGIN, action), use.UsageInputs(**inputs), outputs)


def _arguments(action: str, *, artifact: Callable[[str], Any], column: Callable[[str], Any]) -> dict[str, Any]:
    signature, arguments = _action(action).signature, dict(_ARGUMENTS[action])
    for name, value in arguments.items():
        if name in signature.inputs:
            arguments[name] = artifact(value)
        elif signature.parameters[name].qiime_type.name == "MetadataColumn":
            arguments[name] = column(value)
    return arguments


def _action(name: str) -> Any:
    return PluginManager().plugins[_PLUGIN].actions[name]


@cache
def _cohort() -> SimulatedCohort:
    return simulate_cohort(n_subjects=60, n_features=60)


def _metadata() -> qiime2.Metadata:
    return qiime2.Metadata(_cohort().metadata)


@cache
def _artifact(name: str) -> qiime2.Artifact:
    if name in _OUTPUTS:
        action, position = _OUTPUTS[name]
        return _results(action)[position]
    kind, view = _IMPORTED[name]
    return qiime2.Artifact.import_data(kind, view(_cohort()))


@cache
def _results(action: str) -> Any:
    return _action(action)(**_arguments(action, artifact=_artifact, column=_metadata().get_column))
