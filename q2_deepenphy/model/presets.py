"""The presets: each difference between them has a name here, and nothing else asks which one is in use."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from .options import PresetName, Transform


@dataclass(frozen=True, kw_only=True)
class Preset:
    """Rules that are functions take the number of samples that train one network.

    Attributes
    ----------
    parts : tuple of str
        The tags of the learners, the slowest last.
    n_validation_folds : int
        Every sample validates in one of this many folds. With 1, a small share is held out instead.
    blend : bool
        Whether a last stage is fitted. Otherwise the members' predictions are averaged.
    hold_to_range, log_skewed_outcomes : bool
        See ``objectives.Numbers``.
    centre_inputs, weigh_inputs : bool
        Whether inputs lose their means, and count for more the more they track the outcome.
    weigh_samples : bool
        Whether the networks follow ``Training.weights``.
    bandwidth_shares : tuple of float
        The bandwidths, as shares of the tree's height.
    published_sizes : bool
        Whether width and penalties are the paper's for the kind of outcome.
    head, small_start : bool
        Whether a linear MLP follows the root's, and whether weights start ten times smaller.
    epochs, step_limits
        Unless the user sets ``epochs``, the steps are held between the limits.
    warm_up, check_every
        Functions of the number of steps.
    stop_together : bool
        Whether all networks keep the state of one check. Otherwise each member keeps its own best.
    """

    parts: tuple[str, ...]
    n_validation_folds: int
    blend: bool
    correct_depth: bool
    hold_to_range: bool
    log_skewed_outcomes: bool
    transform: Transform
    centre_inputs: bool
    weigh_inputs: bool
    weigh_samples: bool
    bandwidth_shares: tuple[float, ...]
    cap_long_branches: bool
    published_sizes: bool
    head: bool
    small_start: bool
    dropout: Callable[[int], float]
    batch_size: Callable[[int], int]
    epochs: int
    step_limits: tuple[int, float]
    warm_up: Callable[[int], int]
    check_every: Callable[[int], int]
    stop_together: bool
    n_trees: Callable[[int], int]


PRESETS: dict[PresetName, Preset] = {
    "auto": Preset(
        parts=("boosting", "linear", "networks"),
        n_validation_folds=5,
        blend=True,
        correct_depth=True,
        hold_to_range=True,
        log_skewed_outcomes=True,
        transform="clade-totals",
        centre_inputs=True,
        weigh_inputs=True,
        weigh_samples=True,
        bandwidth_shares=(0.25,),
        cap_long_branches=True,
        published_sizes=False,
        head=True,
        small_start=True,
        dropout=lambda n: 0.9 if n < 100 else 0.8,
        batch_size=lambda n: 64 if n < 800 else 128 if n < 2000 else 256,
        epochs=10,
        step_limits=(50, 600),
        warm_up=lambda steps: steps // 10,
        check_every=lambda steps: math.ceil(steps / 5),
        stop_together=True,
        n_trees=lambda n: min(max(250, 100 + n // 2), 600),
    ),
    "paper": Preset(
        parts=("networks",),
        n_validation_folds=1,
        blend=False,
        correct_depth=False,
        hold_to_range=False,
        log_skewed_outcomes=False,
        transform="clr",
        centre_inputs=False,
        weigh_inputs=False,
        weigh_samples=False,
        # The paper's bandwidths are 0.2 to 1.2, on a height of 1.24.
        bandwidth_shares=tuple(0.2 * k / 1.24 for k in range(1, 7)),
        cap_long_branches=False,
        published_sizes=True,
        head=False,
        small_start=False,
        dropout=lambda n: 0.0,
        # The paper's 6,000 samples fill 12 batches of 512; smaller cohorts get smaller batches.
        batch_size=lambda n: max(2, min(n, 512, max(32, 2 ** int(math.log2(n / 8))))),
        epochs=50,
        step_limits=(1, math.inf),
        warm_up=lambda steps: min(100, steps // 6),
        check_every=lambda steps: 10,
        stop_together=False,
        n_trees=lambda n: 0,
    ),
}
