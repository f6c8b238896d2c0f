"""How abundances become a learner's inputs. A new view is a class here, and an entry in ``VIEWS``."""

from .base import View
from .log_ratios import LogRatios
from .tips import LogShares, Presence
from .totals import CladeTotals

VIEWS: dict[str, type[View]] = {kind.tag: kind for kind in (CladeTotals, LogRatios, Presence, LogShares)}

__all__ = ["VIEWS", "CladeTotals", "LogRatios", "LogShares", "Presence", "View"]
