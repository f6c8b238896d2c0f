"""The presets, and the user's changes to them."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from ..network.layout import Layout, Member
from ..network.schedule import Schedule

PRESETS = ("auto", "paper")
TRANSFORMS = ("clade-totals", "clr")
CLASS_WEIGHTS = ("none", "balanced")

RANGES: dict[str, tuple[type, float, float]] = {
    "width": (Integral, 1, 256),
    "n_layers": (Integral, 1, 16),
    "epochs": (Integral, 1, 100_000),
    "batch_size": (Integral, 2, 65_536),
    "learning_rate": (Real, 1e-12, math.inf),
    "l1": (Real, 0, math.inf),
    "l2": (Real, 0, math.inf),
    "n_trees": (Integral, 0, 10_000),
    "panel_size": (Integral, 1, 1000),
}
MAX_MEMBERS = 64


@dataclass(frozen=True, kw_only=True)
class Options:
    """What the user asked for. ``None`` follows the preset."""

    preset: str = "auto"
    bandwidths: list[float] | None = None
    width: int | None = None
    n_layers: int | None = None
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    l1: float | None = None
    l2: float | None = None
    transform: str | None = None
    n_trees: int | None = None
    class_weight: str | None = None

    @classmethod
    def checked(cls, given: dict[str, Any]) -> "Options":
        """Take the options among ``given``, as plain Python values."""
        values = {name: given[name] for name in cls.__dataclass_fields__ if given.get(name) is not None}
        for name, choices in ("preset", PRESETS), ("transform", TRANSFORMS), ("class_weight", CLASS_WEIGHTS):
            check_choice(name, values.get(name, choices[0]), choices)
        for name, (kind, low, high) in RANGES.items():
            if name in values:
                values[name] = _number(name, values[name], kind, low, high)
        if "bandwidths" in values:
            widths = values["bandwidths"] if hasattr(values["bandwidths"], "__len__") else [values["bandwidths"]]
            if not 1 <= len(widths) <= MAX_MEMBERS:
                raise ValueError(f"Give 1 to {MAX_MEMBERS} bandwidths, not {len(widths):,}.")
            values["bandwidths"] = [_number("Each bandwidth", width, Real, 1e-100, math.inf) for width in widths]
        if values.get("preset") == "paper" and values.get("n_trees"):
            raise ValueError("The paper's ensemble has no trees. Leave n_trees unset, or use preset 'auto'.")
        return cls(**values)


def check_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def _number(name: str, value: Any, kind: type, low: float, high: float) -> Any:
    number: Any = value
    if not (isinstance(value, kind) and low <= number <= high and math.isfinite(number)):
        wanted = f"a whole number from {low} to {high:,}" if kind is Integral else "a finite, positive number"
        raise ValueError(f"{name} must be {wanted}, not {value!r}.")
    return int(number) if kind is Integral else float(number)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Options with every choice made. The ``auto`` rules depend only on the data's size."""

    width: int
    n_layers: int
    transform: str
    n_trees: int
    schedule: Schedule

    def layout(self, members: list[Member], n_outputs: int) -> Layout:
        n_inputs = len(members[0].input_reader)
        return Layout(members, n_inputs=n_inputs, n_outputs=n_outputs, width=self.width, depth=self.n_layers)

    @classmethod
    def resolve(cls, options: Options, *, n_training: int, n_classes: int) -> "Settings":
        """``n_training`` samples train each network; ``n_classes`` is 0 for regression."""
        paper = options.preset == "paper"

        def chosen(name: str, for_auto: Any, for_paper: Any) -> Any:
            value = getattr(options, name)
            return value if value is not None else for_paper if paper else for_auto

        # The paper's 6,000 samples fill 12 batches of 512; smaller cohorts get smaller batches.
        batch_size = chosen("batch_size", 128, min(512, max(32, 2 ** int(math.log2(n_training / 8)))))
        if paper or options.batch_size:
            batch_size = max(2, min(batch_size, n_training))
        per_epoch = math.ceil(n_training / batch_size)
        if paper or options.epochs:
            steps = (options.epochs or 50) * per_epoch
        else:
            steps = min(max(100, 20 * per_epoch), 1500)
        schedule = Schedule(
            steps=steps,
            warm_up=min(100, steps // 6) if paper else steps // 10,
            batch_size=batch_size,
            learning_rate=chosen("learning_rate", 0.005, 0.005),
            l1=chosen("l1", 0.0, 0.001 if n_classes else 0.0),
            l2=chosen("l2", 0.0, 0.0 if n_classes else 0.005),
            dropout=0.0 if paper else 0.8,
            mixup=not paper,
            check_every=10 if paper else math.ceil(steps / 5),
        )
        return cls(
            width=chosen("width", max(4, min(n_classes, 32)), 5 if n_classes else 2),
            n_layers=chosen("n_layers", 1, 1),
            transform=chosen("transform", "clade-totals", "clr"),
            n_trees=chosen("n_trees", min(max(250, n_training // 5), 600), 0),
            schedule=schedule,
        )
