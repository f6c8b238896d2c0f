"""What an artifact's provenance says of its predictions. The stock formats have no field for these facts."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd
import qiime2
import yaml
from q2_sample_classifier import PredictionsFormat

from ..reports.origin import Origin

_HELD_OUT = {
    **dict.fromkeys(["classify_samples", "regress_samples", "classify_samples_ncv", "regress_samples_ncv"], True),
    **dict.fromkeys(["predict_classification", "predict_regression"], False),
}


class _Step(NamedTuple):
    """One action in a provenance; an import has no ``name``. ``arguments`` are text: for an input, its UUID."""

    folder: Path
    name: str | None
    arguments: dict[str, str]

    @classmethod
    def read(cls, folder: Path) -> "_Step":
        action = _read_yaml(folder / "action" / "action.yaml")["action"]
        entries = [*action.get("inputs", []), *action.get("parameters", [])]
        return cls(folder, action.get("action"), {name: value for entry in entries for name, value in entry.items()})

    @property
    def outcome(self) -> str | None:
        return None if (column := self.column("metadata")) is None else str(column.name)

    def column(self, parameter: str) -> pd.Series | None:
        if self.arguments.get(parameter, "null") == "null":
            return None
        # Metadata that came from artifacts is recorded as "UUIDS:FILE".
        file = self.folder / "action" / self.arguments[parameter].rpartition(":")[2]
        return qiime2.Metadata.load(str(file)).to_dataframe().iloc[:, 0]


def read_origin(predictions: PredictionsFormat) -> Origin:
    """The outcome, the intervals' level and the kind of model, as far as the predicting action recorded them."""
    provenance = _archive(predictions) / "provenance"
    predicting = training = _Step.read(provenance)
    if predicting.name not in _HELD_OUT:
        return Origin()
    if "sample_estimator" in predicting.arguments:
        training = _Step.read(provenance / "artifacts" / predicting.arguments["sample_estimator"])
    confidence = predicting.arguments.get("confidence")
    return Origin(training.outcome, _HELD_OUT[predicting.name], None if confidence is None else float(confidence))


def read_split(predictions: PredictionsFormat) -> tuple[pd.Series | None, pd.Series | None, bool]:
    """The columns ``folds`` and ``groups`` of the action that made the predictions, and whether it tested once."""
    step = _Step.read(_archive(predictions) / "provenance")
    return step.column("folds"), step.column("groups"), step.arguments.get("test_size", "null") != "null"


def are_classes(predictions: PredictionsFormat) -> bool:
    """Whether a classifier made these predictions, which may look like numbers."""
    return _read_yaml(_archive(predictions) / "metadata.yaml")["type"] == "SampleData[ClassifierPredictions]"


def _archive(predictions: PredictionsFormat) -> Path:
    """An archive holds ``data``, ``metadata.yaml`` and ``provenance`` side by side."""
    return Path(str(predictions)).parents[1]


def _read_yaml(path: Path) -> dict:
    return yaml.load(path.read_text(encoding="utf-8"), yaml.BaseLoader)
