"""What the user asks of a fit."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Literal, get_args

import numpy as np

from ..cohort.columns import label

PresetName = Literal["auto", "paper"]
Transform = Literal["clade-totals", "clr"]
ClassWeight = Literal["none", "balanced"]

CHOICES: dict[str, tuple[str, ...]] = {
    "preset": get_args(PresetName),
    "transform": get_args(Transform),
    "class_weight": get_args(ClassWeight),
}
WHOLE_RANGES = {
    "width": (1, 256),
    "n_layers": (1, 16),
    "epochs": (1, 100_000),
    "batch_size": (2, 65_536),
    "n_trees": (0, 10_000),
    "panel_size": (1, 1000),
}
_LOWEST = {"learning_rate": 1e-12, "l1": 0, "l2": 0, "specificity": 1e-12}
MAX_MEMBERS = 64


@dataclass(frozen=True, kw_only=True)
class Options:
    """Checked when made, and held as plain Python values. ``None`` follows the preset."""

    preset: PresetName = "auto"
    bandwidths: Sequence[float] | None = None
    width: int | None = None
    n_layers: int | None = None
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    l1: float | None = None
    l2: float | None = None
    transform: Transform | None = None
    n_trees: int | None = None
    class_weight: ClassWeight | None = None
    positive_class: str | None = None
    specificity: float | None = None
    panel_size: int | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            if (value := getattr(self, field.name)) is not None or field.default is not None:
                object.__setattr__(self, field.name, _checked(field.name, value))
        if self.specificity is not None and self.specificity >= 1:
            raise ValueError(f"specificity must lie between 0 and 1, such as 0.95, not {self.specificity:g}.")
        if self.preset == "paper" and self.n_trees:
            raise ValueError("The paper's ensemble has no trees. Leave n_trees unset, or use preset 'auto'.")

    @classmethod
    def named(cls, values: Mapping[str, object]) -> "Options":
        """From a mapping, such as stored JSON. A name that is no option is refused."""
        return cls(**values)  # type: ignore[arg-type]


def _checked(name: str, value: object) -> object:
    if name in CHOICES:
        if value not in CHOICES[name]:
            raise ValueError(f"{name} must be one of {', '.join(CHOICES[name])}, not {value!r}.")
        return value
    if name in WHOLE_RANGES:
        low, high = WHOLE_RANGES[name]
        if not (isinstance(value, Integral) and low <= int(value) <= high):
            raise ValueError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}.")
        return int(value)
    if name == "bandwidths":
        widths = np.array(value, dtype=object).ravel()
        if not 1 <= len(widths) <= MAX_MEMBERS:
            raise ValueError(f"Give 1 to {MAX_MEMBERS} bandwidths, not {len(widths):,}.")
        return [_positive("Each bandwidth", width, 1e-100) for width in widths]
    return label(value) if name == "positive_class" else _positive(name, value, _LOWEST[name])


def _positive(name: str, value: object, lowest: float) -> float:
    if not (isinstance(value, Real) and lowest <= float(value) < math.inf):
        raise ValueError(f"{name} must be a finite, positive number, not {value!r}.")
    return float(value)
