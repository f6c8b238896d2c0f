"""Write a model as q2-sample-classifier's ``SampleEstimator``, so that its commands can predict with it.

The tar file holds our two members, which we read, and the pickle that the stock plugin reads.
Stored pickles name the classes below: keep their names and their module.
"""

import io
import json
import pickle
import tarfile
from typing import Any

import numpy as np
import sklearn
from q2_sample_classifier import SampleEstimatorDirFmt
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.pipeline import Pipeline

from ..cohort.counts import as_counts
from ..compute.devices import Machine
from ..model.ensemble import Model
from ..model.storage.file import add_member, read_model, write_model


class StoredModel(TransformerMixin, BaseEstimator):
    """Turns the stock plugin's rows of ``{feature: count}`` into our predictions."""

    file_: bytes

    def fit(self, X: Any, y: Any = None) -> "StoredModel":
        raise TypeError("A stored DeepEn-Phy model cannot be refitted. Use `qiime deepenphy` to train another.")

    def transform(self, X: Any) -> np.ndarray:
        model = read_model(io.BytesIO(self.file_))
        return model.predict(model.align(as_counts(X)), Machine())


class GivenProbabilities(ClassifierMixin, BaseEstimator):
    def fit(self, X: Any, y: Any) -> "GivenProbabilities":
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.asarray(X, float)


class GivenValues(RegressorMixin, BaseEstimator):
    def fit(self, X: Any, y: Any) -> "GivenValues":
        self.n_features_in_ = 1
        return self

    def predict(self, X: Any) -> np.ndarray:
        return np.asarray(X)[:, 0]


def write_estimator(model: Model) -> SampleEstimatorDirFmt:
    write_model(model, file := io.BytesIO())
    stored = StoredModel()
    stored.file_ = file.getvalue()
    if not model.objective.labels:
        last = GivenValues().fit(None, None)
    else:
        # The stock plugin gives probabilities only if the last step is one of a few scikit-learn
        # classes. This one learns nothing, and passes on those that it is given.
        last = GradientBoostingClassifier(init=GivenProbabilities(), n_estimators=1, learning_rate=0.0, random_state=0)
        last.fit(
            np.tile(np.eye(len(model.objective.labels)), (2, 1)), np.array(model.objective.labels * 2, dtype=object)
        )

    result = SampleEstimatorDirFmt()
    (result.path / "sklearn_version.json").write_text(json.dumps({"sklearn-version": sklearn.__version__}))
    (result.path / "sklearn_pipeline.tar").write_bytes(stored.file_)
    with tarfile.open(result.path / "sklearn_pipeline.tar", "a") as tar:
        add_member(tar, "sklearn_pipeline.pkl", pickle.dumps(Pipeline([("deepenphy", stored), ("est", last)])))
    return result
