"""The band operation fused for the CPU: one layer at a time, while its rows are in cache.

Matrices are ``[row, sample]`` with a multiple of ``LANES`` columns, as many as ``x`` has. Hidden rows may be longer.
"""

from .operands import Operands
from .passes import backward, forward
from .plan import Plan

__all__ = ["Operands", "Plan", "backward", "forward"]
