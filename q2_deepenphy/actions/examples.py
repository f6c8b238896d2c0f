"""Usage examples, on a small simulated cohort. They run offline."""

from functools import cache
from typing import Any

import qiime2

_PLUGIN = "deepenphy"


@cache
def _cohort() -> Any:
    from ..simulation import simulate_cohort

    return simulate_cohort(n_subjects=30, n_features=60)


def _artifact(use: Any, name: str) -> Any:
    kind, field = {
        "table": ("FeatureTable[Frequency]", "table"),
        "phylogeny": ("Phylogeny[Rooted]", "tree"),
        "taxonomy": ("FeatureData[Taxonomy]", "taxonomy"),
    }[name]
    return use.init_artifact(name, lambda: qiime2.Artifact.import_data(kind, getattr(_cohort(), field)))


def _data(use: Any, outcome: str) -> dict[str, Any]:
    metadata = use.init_metadata("metadata", lambda: qiime2.Metadata(_cohort().metadata))
    return {
        "table": _artifact(use, "table"),
        "phylogeny": _artifact(use, "phylogeny"),
        "metadata": use.get_metadata_column(outcome, outcome, metadata),
        "groups": use.get_metadata_column("subject", "subject", metadata),
    }


def _run(use: Any, action: str, outputs: str, **inputs: Any) -> Any:
    names = use.UsageOutputNames(**{name: name for name in outputs.split()})
    return use.action(use.UsageAction(_PLUGIN, action), use.UsageInputs(**inputs), names)


def _fit(use: Any, kind: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The data, and the inputs of an action that applies the model."""
    data = _data(use, "status" if kind == "classifier" else "bmi")
    estimator, _ = _run(use, f"fit_{kind}", "sample_estimator feature_importance", **data, random_state=1)
    estimator.assert_output_type(f"SampleEstimator[{kind.capitalize()}]")
    return data, {"table": data["table"], "sample_estimator": estimator}


def _cross_validate(use: Any, action: str, outcome: str, uncertainty: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The data, and the held-out predictions as inputs of a visualizer."""
    data = _data(use, outcome)
    outputs = f"sample_estimator feature_importance predictions {uncertainty} accuracy_results model_summary"
    results = _run(use, action, outputs, **data, cv=3, random_state=1)
    return data, {"predictions": results.predictions, uncertainty: getattr(results, uncertainty)}


def _evaluate(use: Any, action: str, data: dict[str, Any], predictions: dict[str, Any]) -> None:
    _run(use, action, "visualization", **predictions, truth=data["metadata"], groups=data["groups"])


def fit_classifier(use: Any) -> None:
    _fit(use, "classifier")


def fit_regressor(use: Any) -> None:
    _fit(use, "regressor")


def predict_classification(use: Any) -> None:
    _run(use, "predict_classification", "predictions probabilities", **_fit(use, "classifier")[1])


def predict_regression(use: Any) -> Any:
    return _run(use, "predict_regression", "predictions intervals", **_fit(use, "regressor")[1])


def classify_samples(use: Any) -> Any:
    return _cross_validate(use, "classify_samples", "status", "probabilities")


def regress_samples(use: Any) -> Any:
    return _cross_validate(use, "regress_samples", "bmi", "intervals")


def evaluate_classifier(use: Any) -> None:
    _evaluate(use, "evaluate_classifier", *classify_samples(use))


def evaluate_regressor(use: Any) -> None:
    _evaluate(use, "evaluate_regressor", *regress_samples(use))


def plot_predictions(use: Any) -> None:
    predictions, intervals = predict_regression(use)
    _run(use, "plot_predictions", "visualization", predictions=predictions, intervals=intervals)


def summarize(use: Any) -> None:
    _run(use, "summarize", "visualization", sample_estimator=_fit(use, "classifier")[1]["sample_estimator"])


def explain(use: Any) -> dict[str, Any]:
    inputs, taxonomy = _fit(use, "classifier")[1], _artifact(use, "taxonomy")
    attributions, clades = _run(use, "explain", "attributions clades", **inputs, taxonomy=taxonomy, target_class="case")
    return {"attributions": attributions, "clades": clades, "sample_estimator": inputs["sample_estimator"]}


def plot_clades(use: Any) -> None:
    _run(use, "plot_clades", "visualization", **explain(use))


def encode(use: Any) -> None:
    _run(use, "encode", "encodings", **_fit(use, "regressor")[1])


def collapse(use: Any) -> None:
    inputs = {name: _artifact(use, name) for name in ("table", "phylogeny", "taxonomy")}
    _run(use, "collapse", "collapsed_table collapsed_phylogeny", **inputs, level=5)


def assign_folds(use: Any) -> dict[str, Any]:
    inputs = {**_data(use, "status"), "task": "classification", "random_state": 1}
    return {**inputs, "assignments": _run(use, "assign_folds", "assignments", **inputs)[0]}


def predict_fold(use: Any) -> None:
    _run(use, "predict_fold", "fold_result", **assign_folds(use), fold="1")


def score_permutation(use: Any) -> None:
    _run(use, "score_permutation", "permutation_score", **_data(use, "bmi"), task="regression", permutation=1, cv=2)
