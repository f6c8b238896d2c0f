"""How the package compiles with numba."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, release the GIL, and cache wherever numba can write."""
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    try:
        dispatcher.enable_caching()
    except RuntimeError:  # The installation and the home folder are both read-only.
        pass
    return dispatcher


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A part of a compiled function. It may not allocate: it keeps no reference counts."""
    return numba.njit(error_model="numpy", forceinline=True, no_cpython_wrapper=True, _nrt=False)(function)
