"""Predict a host's outcome from a microbiome and its phylogeny with DeepEn-Phy."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .estimators import DeepEnPhyClassifier as DeepEnPhyClassifier
    from .estimators import DeepEnPhyRegressor as DeepEnPhyRegressor
    from .estimators import load as load
    from .explanation.api import encode as encode
    from .explanation.api import explain as explain
    from .notes import DeepEnPhyWarning as DeepEnPhyWarning
    from .phylogeny.lineage_tree import tree_from_taxonomy as tree_from_taxonomy
    from .simulation import simulate_cohort as simulate_cohort
    from .simulation import simulate_infants as simulate_infants
    from .simulation import simulate_second_study as simulate_second_study
    from .transfer import check_samples as check_samples
    from .transfer import map_features as map_features

__version__ = "0.2.0"

_NAMES = {
    ".estimators": ["DeepEnPhyClassifier", "DeepEnPhyRegressor", "load"],
    ".explanation.api": ["encode", "explain"],
    ".notes": ["DeepEnPhyWarning"],
    ".phylogeny.lineage_tree": ["tree_from_taxonomy"],
    ".simulation": ["simulate_cohort", "simulate_infants", "simulate_second_study"],
    ".transfer": ["check_samples", "map_features"],
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    """Import on first use: QIIME 2 loads this package for every command, and torch is slow to import."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name], __name__), name)
