"""Write a model as q2-sample-classifier's ``SampleEstimator``, so that its commands can predict with it.

The tar file holds our two members, which we read, and the pickle that the stock plugin reads.
Stored pickles name the classes below: keep their names and their module.
"""

import io
import json
import pickle
import tarfile
from typing import cast

import numpy as np
import sklearn
from numpy.typing import ArrayLike
from q2_sample_classifier import SampleEstimatorDirFmt
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.pipeline import Pipeline

from ..cohort.counts import Table, as_counts
from ..compute.devices import Machine
from ..model.ensemble import Model
from ..model.objectives import Classes
from ..model.storage.file import add_member, read_model, write_model
from .alerts import visible_warnings


class StoredModel(TransformerMixin, BaseEstimator):
    """Turns the stock plugin's rows of ``{feature: count}`` into our predictions."""

    file_: bytes

    def fit(self, X: Table, y: object = None) -> "StoredModel":
        raise TypeError("A stored DeepEn-Phy model cannot be refitted. Use `qiime deepenphy` to train another.")

    def transform(self, X: Table) -> np.ndarray:
        """Values, or probabilities with the classes sorted as text, as the last step has them: 10, then 2."""
        model, predicted = self._predict(X)
        return predicted[:, np.argsort(model.objective.labels)] if model.objective.labels else predicted

    def predict(self, X: Table) -> np.ndarray:
        model, probabilities = self._predict(X)
        return np.array(model.objective.labels, dtype=object)[cast(Classes, model.objective).decide(probabilities)]

    @visible_warnings()
    def _predict(self, X: Table) -> tuple[Model, np.ndarray]:
        model = read_model(io.BytesIO(self.file_))
        return model, model.predict(model.align(as_counts(X)), Machine())


class ClassPipeline(Pipeline):
    """Lets the model name each sample's class, since it may have a threshold of its own."""

    def predict(self, X: Table) -> np.ndarray:
        return self.named_steps["deepenphy"].predict(X)


class GivenProbabilities(ClassifierMixin, BaseEstimator):
    def fit(self, X: ArrayLike, y: np.ndarray) -> "GivenProbabilities":
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return np.asarray(X, float)


class GivenValues(RegressorMixin, BaseEstimator):
    def fit(self, X: ArrayLike | None, y: ArrayLike | None) -> "GivenValues":
        self.n_features_in_ = 1
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        return np.asarray(X)[:, 0]


def write_estimator(model: Model) -> SampleEstimatorDirFmt:
    write_model(model, file := io.BytesIO())
    stored = StoredModel()
    stored.file_ = file.getvalue()
    if labels := model.objective.labels:
        # The stock plugin gives probabilities only if the last step is one of a few scikit-learn
        # classes. This one learns nothing, and passes on those that it is given.
        last = GradientBoostingClassifier(init=GivenProbabilities(), n_estimators=1, learning_rate=0.0, random_state=0)
        last.fit(np.tile(np.eye(len(labels)), (2, 1)), np.array(labels * 2, dtype=object))
        pipeline = ClassPipeline([("deepenphy", stored), ("est", last)])
    else:
        pipeline = Pipeline([("deepenphy", stored), ("est", GivenValues().fit(None, None))])

    result = SampleEstimatorDirFmt()
    (result.path / "sklearn_version.json").write_text(json.dumps({"sklearn-version": sklearn.__version__}))
    (result.path / "sklearn_pipeline.tar").write_bytes(stored.file_)
    with tarfile.open(result.path / "sklearn_pipeline.tar", "a") as tar:
        add_member(tar, "sklearn_pipeline.pkl", pickle.dumps(pipeline))
    return result
