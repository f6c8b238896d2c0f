"""A preset and the user's options, resolved once for a cohort's size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ..network.schedule import Schedule
from .objectives import Objective
from .options import Options
from .presets import PRESETS, Preset


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Every choice made. ``bandwidths`` are None where they follow the tree's height."""

    preset: Preset
    parts: tuple[str, ...]
    transform: str
    bandwidths: Sequence[float] | None
    width: int
    n_layers: int
    n_trees: int
    schedule: Schedule

    @classmethod
    def resolve(cls, options: Options, objective: Objective, *, n_training: int) -> "Settings":
        """``n_training`` samples train each network."""
        preset = PRESETS[options.preset]
        batch_size = (
            max(2, min(options.batch_size, n_training)) if options.batch_size else preset.batch_size(n_training)
        )
        per_epoch, (fewest, most) = math.ceil(n_training / batch_size), preset.step_limits
        steps = options.epochs * per_epoch if options.epochs else int(min(max(fewest, preset.epochs * per_epoch), most))
        width, l1, l2 = max(4, min(objective.n_outputs, 32)), 0.0, 0.0
        if preset.published_sizes:
            width, l1, l2 = objective.paper_width, objective.paper_l1, objective.paper_l2
        n_trees = preset.n_trees(n_training) if options.n_trees is None else options.n_trees
        return cls(
            preset=preset,
            parts=tuple(tag for tag in preset.parts if tag != "boosting" or n_trees),
            transform=options.transform or preset.transform,
            bandwidths=options.bandwidths,
            width=options.width or width,
            n_layers=options.n_layers or 1,
            n_trees=n_trees,
            schedule=Schedule(
                steps=steps,
                warm_up=preset.warm_up(steps),
                batch_size=batch_size,
                learning_rate=options.learning_rate or 0.005,
                l1=l1 if options.l1 is None else options.l1,
                l2=l2 if options.l2 is None else options.l2,
                dropout=preset.dropout(n_training),
                check_every=preset.check_every(steps),
            ),
        )
