"""Register an annotated function as an action, with the types and help texts of ``arguments``."""

import inspect
import types
import typing
from collections.abc import Callable, Sequence
from typing import Any

from qiime2.plugin import Visualization

from . import examples
from .arguments import ARTIFACTS, PARAMETERS, Argument


def register(
    registry: Any,
    function: Callable[..., Any],
    name: str,
    description: str,
    outputs: str = "",
    /,
    *,
    cite: Sequence[Any] = (),
    **special: Argument,
) -> None:
    """``outputs`` are names, separated by spaces. ``special`` replaces an argument's usual type and help."""
    known = {**ARTIFACTS, **PARAMETERS, **special}
    names = [name for name in inspect.signature(function).parameters if name not in ("ctx", "output_dir")]
    sections = {
        "input": [name for name in names if name not in PARAMETERS],
        "parameter": [name for name in names if name in PARAMETERS],
        **({"output": outputs.split()} if outputs else {}),
    }
    spec: dict[str, Any] = {}
    for section, own in sections.items():
        spec[f"{section}s"] = {name: known[name][0] for name in own}
        spec[f"{section}_descriptions"] = {name: known[name][1] for name in own}
    if outputs:
        spec["outputs"] = list(spec["outputs"].items())

    # QIIME 2 reads annotations as view types: it wants ``X`` for ``X | None``, and a pipeline to have none.
    is_pipeline = any(kind == Visualization for _, kind in spec.get("outputs", []))
    hints = function.__annotations__
    function.__annotations__ = {} if is_pipeline else {name: _view(hint) for name, hint in hints.items()}
    example = {"simulated_cohort": getattr(examples, function.__name__)}
    registry.register_function(function, name=name, description=description, examples=example, citations=cite, **spec)


def _view(hint: Any) -> Any:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return _view(parts[0])
    return parts if origin is tuple else origin or hint
