"""How the package compiles with numba."""

import pickle
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., object])

YES, NO = cast(bool, np.True_), cast(bool, np.False_)
"""Constants for ``inlined`` parts. Given plain ones, numba compiles a part anew for each before it inlines them."""


@cache
def _last_changed(folder: Path) -> float:
    return max(path.stat().st_mtime for own in (folder, Path(__file__).parent) for path in own.glob("*.py"))


class _Cache(FunctionCache):
    def _index_key(self, sig: object, codegen: object) -> object:
        """numba watches a function's own file. Its parts may also lie beside that, or beside this one."""
        return super()._index_key(sig, codegen), _last_changed(Path(self._py_func.__code__.co_filename).parent)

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
    return numba.njit(
        error_model="numpy", forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False
    )(function)


@intrinsic
def next_turn(_: Any, turns: Any) -> Any:
    """Count ``turns[0]`` up, and give its last value to this thread alone. See ``Threads.share_out``."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        counter = context.make_array(turns)(context, builder, values[0]).data
        return builder.atomic_rmw("add", counter, context.get_constant(numba.int64, 1), "monotonic")

    return numba.int64(turns), generate
