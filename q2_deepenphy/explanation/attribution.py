"""Signed attributions, against a reference that stands for the training samples.

For each sample they add up to its prediction less the reference's: a probability, or a value in
the outcome's units. Each part of the model attributes its own score.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..cohort.samples import Samples
from ..compute.devices import Machine
from ..model.batch import Batch
from ..model.ensemble import Model
from ..model.importance import column_names, link_multipliers

MAX_CELLS = 200_000_000
"""The most attributions, samples times features, that one explanation may hold."""


@dataclass(frozen=True, eq=False)
class Attributions:
    """Attributions ``values`` ``[samples, tips + covariates]`` of one ``target``, a ``row`` of the predictions."""

    values: pd.DataFrame
    row: int
    target: str
    target_class: str | None
    reference: float

    @property
    def facts(self) -> dict[str, str | float]:
        """What was explained, as columns of the clades' table."""
        of_class = {} if self.target_class is None else {"target_class": self.target_class}
        return {"target": self.target, **of_class, "reference": self.reference}


def attribute(model: Model, samples: Samples, target_class: object, machine: Machine) -> Attributions:
    """Explain a regressor's value, or the probability of ``target_class`` (by default the positive class).

    Each batch leads with the reference, and takes two steps. On the tree ``((a,b),c)``, let the
    reference score 0, a probability of 0.5, and a sample score 2, a probability of 0.881. First,
    ``link_multipliers`` finds that a unit of score is worth 0.381 / 2 = 0.19 here. Then
    ``Model.attribute`` asks each part where its score came from: say 1.5 from a, 1 from b and -0.5
    from c. So the tips get 0.286, 0.19 and -0.095, which add up to 0.381, and the clade ``(a,b)``
    pushes the sample by 0.476.
    """
    if len(samples) * len(model.tree.tip_ids) > MAX_CELLS:
        raise ValueError(
            f"{len(samples):,} samples times {len(model.tree.tip_ids):,} features exceed the limit of "
            f"{MAX_CELLS:,} attributions. Explain fewer samples at a time."
        )
    row, target = model.objective.explained(target_class)

    def run(batch: Batch) -> tuple[np.ndarray, float]:
        multipliers, reference = link_multipliers(model, model.scores(batch), row)
        return model.attribute(batch, multipliers)[:, 1:].T.astype(np.float32), reference

    values, references = zip(*model.map_batches(run, samples, machine, with_reference=True), strict=True)
    frame, labels = pd.DataFrame(np.concatenate(values), samples.ids, column_names(model)), model.objective.labels
    return Attributions(frame, row, target, labels[row] if labels else None, references[0])
