"""Several models' held-out predictions in one table, as the pipelines pass them between actions.

A column is named ``model|"class"``, ``model|prediction``, ``interval|lower`` or ``interval|upper``.
"""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd

_INTERVAL = "interval"


def fold_table(
    ids: pd.Index, labels: Sequence[str], predictions: dict[str, np.ndarray], intervals: np.ndarray | None
) -> pd.DataFrame:
    parts = [json.dumps(label) for label in labels] or ["prediction"]
    table = {f"{model}|{part}": values[:, k] for model, values in predictions.items() for k, part in enumerate(parts)}
    if intervals is not None:
        table |= {f"{_INTERVAL}|lower": intervals[:, 0], f"{_INTERVAL}|upper": intervals[:, 1]}
    return pd.DataFrame(table, ids, dtype=float)


def read_fold_table(table: pd.DataFrame) -> tuple[dict[str, pd.DataFrame], pd.DataFrame | None]:
    """Each model's probabilities or predictions, and the intervals if there are any."""
    models: dict[str, dict[str, pd.Series]] = {}
    for name, column in table.items():
        model, bar, part = str(name).partition("|")
        if not bar:
            raise ValueError(f"Column {name!r} is not from `qiime deepenphy predict-fold`. Pass that action's outputs.")
        models.setdefault(model, {})[json.loads(part) if part.startswith('"') else part] = column
    frames = {model: pd.DataFrame(parts) for model, parts in models.items()}
    intervals = frames.pop(_INTERVAL, None)
    return frames, intervals
