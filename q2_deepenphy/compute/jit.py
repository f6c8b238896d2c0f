"""How the package compiles with numba."""

import pickle
from collections.abc import Callable
from typing import TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., object])


class _Cache(FunctionCache):
    def load_overload(self, sig: object, target_context: object) -> object:
        """A file that a killed job or a full disk cut short is compiled again.

        Loading needs only numba's runtime. Its own method also imports all that it can compile, at a cost of 0.3 s.
        """
        rtsys.initialize(target_context)
        try:
            with self._guard_against_spurious_io_errors():
                return self._load_overload(sig, target_context)
        except (EOFError, pickle.UnpicklingError):
            self.flush()
            return None


def compiled(function: Function) -> Function:
    """Compile on first use, release the GIL, and cache wherever numba can write."""
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    try:
        dispatcher._cache = _Cache(function)
    except RuntimeError:  # The installation and the home folder are both read-only.
        pass
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """A part of a compiled function. It may not allocate: it keeps no reference counts."""
    return numba.njit(error_model="numpy", forceinline=True, no_cpython_wrapper=True, _nrt=False)(function)
