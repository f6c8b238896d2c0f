"""Predict a host's outcome from a microbiome and its phylogeny with DeepEn-Phy."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .estimators import DeepEnPhyClassifier, DeepEnPhyRegressor, load
    from .explanation.api import encode, explain
    from .phylogeny.lineage_tree import tree_from_taxonomy
    from .simulation import simulate_cohort, simulate_infants, simulate_second_study
    from .transfer import check_samples, map_features

__version__ = "0.1.0"
__all__ = [
    "DeepEnPhyClassifier",
    "DeepEnPhyRegressor",
    "check_samples",
    "encode",
    "explain",
    "load",
    "map_features",
    "simulate_cohort",
    "simulate_infants",
    "simulate_second_study",
    "tree_from_taxonomy",
]

_HOMES = {
    "check_samples": ".transfer",
    "encode": ".explanation.api",
    "explain": ".explanation.api",
    "map_features": ".transfer",
    "simulate_cohort": ".simulation",
    "simulate_infants": ".simulation",
    "simulate_second_study": ".simulation",
    "tree_from_taxonomy": ".phylogeny.lineage_tree",
}


def __getattr__(name: str) -> Any:
    """Import on first use: QIIME 2 loads this package for every command, and torch is slow to import."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES.get(name, ".estimators"), __name__), name)
