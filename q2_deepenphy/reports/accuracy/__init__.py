"""The accuracy report of a classifier or a regressor."""

from .answer import answer
from .report import write_accuracy

__all__ = ["answer", "write_accuracy"]
