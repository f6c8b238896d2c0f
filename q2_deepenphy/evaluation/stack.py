"""All folds' predictions as one table."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from .records import FoldResult, Study
from .scored import combined


class Stack:
    """The rows whose truth is ``known``, in one order, so that no score depends on how the folds were passed.

    ``samples`` holds each row's ``repeat``, ``fold`` and ``truth``, by sample id.
    """

    def __init__(self, folds: Sequence[FoldResult], known: pd.Series) -> None:
        ids, sizes = predicted_ids(folds), [len(fold.ids) for fold in folds]
        repeat, names = (
            np.repeat([fold.repeat for fold in folds], sizes),
            np.repeat([fold.name for fold in folds], sizes),
        )
        order = np.lexsort((ids.to_numpy(str), repeat))
        self.folds, self._kept = folds, order[ids[order].isin(known.index)]
        samples = pd.DataFrame({"repeat": repeat, "fold": names.astype(object)}, ids).iloc[self._kept]
        self.samples = samples.assign(truth=known[samples.index].to_numpy())

    def gather(self, part: Callable[[FoldResult], np.ndarray | None]) -> np.ndarray:
        return np.concatenate([np.asarray(part(fold)) for fold in self.folds])[self._kept]

    def model(self, name: str) -> np.ndarray:
        return self.gather(lambda fold: fold.models[name])

    def panel(self, size: int) -> np.ndarray:
        return self.gather(lambda fold: fold.by_panel_size[size])

    def layout(self, study: Study) -> dict:
        """The fields of a ``Scored`` that every kind has."""
        ids, repeat, fold = self.samples.index, self.samples["repeat"].to_numpy(), self.samples["fold"].to_numpy()
        return {
            "groups": combined((ids.map(study.groups) if study.groups else ids).to_numpy()),
            "repeat": combined(repeat),
            "fold": combined(repeat, fold),
            "overlap": float(study.folds_unknown or len(set(fold)) > 1),
        }


def predicted_ids(folds: Sequence[FoldResult]) -> pd.Index:
    return pd.Index([name for fold in folds for name in fold.ids], dtype=object)
