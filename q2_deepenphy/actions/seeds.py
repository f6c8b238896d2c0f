"""Put a drawn seed into provenance where the framework can record it, so that a replay gives the same model."""

from collections.abc import Callable
from typing import Any

import qiime2.plugin

_HOLDER = getattr(qiime2.plugin, "CaptureHolder", None)

CAN_RECORD = _HOLDER is not None
SEED_VIEW = int if _HOLDER is None else _HOLDER[int]
"""What an action is given as ``random_state``: the framework's holder from 2026 on, and before that the number."""


def settled_seed(random_state: Any, draw: Callable[[], int]) -> int:
    """The seed that the user gave, or else one from ``draw``."""
    if _HOLDER is not None:
        return int(_HOLDER.get_or_set(random_state, draw))
    return draw() if random_state is None else int(random_state)
