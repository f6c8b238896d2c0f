"""Declare an annotated function as an action, and register a module's actions with QIIME 2."""

import inspect
import types
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import qiime2.plugin
from decorator import decorate
from qiime2.plugin import Citations, Plugin
from qiime2.sdk.util import is_semantic_type

from .alerts import visible_warnings
from .arguments import ARTIFACTS, PARAMETERS, Argument
from .examples import examples_of
from .seeds import CAN_RECORD, SEED_VIEW

Function = TypeVar("Function", bound=Callable[..., object])


@dataclass(frozen=True)
class _Declaration:
    function: Callable[..., object]
    name: str
    description: str
    outputs: list[str]
    cite: Sequence[str]
    arguments: dict[str, Argument]


_declared: list[_Declaration] = []


def action(
    name: str, description: str, outputs: str = "", /, *, cite: Sequence[str] = (), **own: Argument
) -> Callable[[Function], Function]:
    """Declare a method, a visualizer (its first argument is ``output_dir``) or a pipeline (``ctx``).

    ``outputs`` are names, separated by spaces, and ``cite`` keys of citations.bib. ``own`` gives the
    type and help of each argument that ``arguments`` lacks, or that differs here.
    """

    def declare(function: Function) -> Function:
        arguments = {**ARTIFACTS, **PARAMETERS, **own}
        kinds = [arguments[output][0] for output in outputs.split()]
        function.__annotations__ = _views(function.__annotations__, kinds)
        # QIIME 2 2024.5 misreads the signature of a wrapper that is not made by its own ``decorator`` library.
        function = decorate(function, _call_visibly)
        _declared.append(_Declaration(function, name, description, outputs.split(), cite, arguments))
        return function

    return declare


def _call_visibly(function: Callable[..., object], *args: object, **kwargs: object) -> object:
    with visible_warnings():
        return function(*args, **kwargs)


def register(plugin: Plugin, module: types.ModuleType, citations: Citations) -> None:
    for declared in _declared:
        if declared.function.__module__ == module.__name__:
            _register(plugin, declared, citations)


def _register(plugin: Plugin, declared: _Declaration, citations: Citations) -> None:
    function, known = declared.function, declared.arguments
    first, *_ = names = list(inspect.signature(function).parameters)
    registry = {"ctx": plugin.pipelines, "output_dir": plugin.visualizers}.get(first, plugin.methods)
    names = [name for name in names if name not in ("ctx", "output_dir")]
    sections = {
        "input": [name for name in names if is_semantic_type(known[name][0])],
        "parameter": [name for name in names if not is_semantic_type(known[name][0])],
        **({"output": declared.outputs} if declared.outputs else {}),
    }
    spec: dict[str, Any] = {}
    for section, own in sections.items():
        spec[f"{section}s"] = {name: known[name][0] for name in own}
        spec[f"{section}_descriptions"] = {name: known[name][1] for name in own}
    if declared.outputs:
        spec["outputs"] = list(spec["outputs"].items())

    registry.register_function(
        function,
        name=declared.name,
        description=declared.description,
        examples=examples_of(function.__name__),
        citations=[citations[key] for key in declared.cite],
        **spec,
    )


def _views(hints: dict[str, Any], outputs: Sequence[Any]) -> dict[str, Any]:
    """QIIME 2 reads annotations as view types: it wants ``X`` for ``X | None``.

    A pipeline may have them only where the framework can record a seed, and its inputs are then artifacts.
    """
    views = {name: SEED_VIEW if name == "random_state" else _view(hint) for name, hint in hints.items()}
    if "ctx" not in views:
        return views
    if not CAN_RECORD:
        return {}
    results = tuple(
        qiime2.Visualization if kind == qiime2.plugin.Visualization else qiime2.Artifact for kind in outputs
    )
    views = {name: qiime2.Artifact if view is Any else view for name, view in views.items()}
    return {**views, "ctx": qiime2.plugin.IContext, "return": results}


def _view(hint: Any) -> Any:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return _view(parts[0])
    if origin is list and parts[0] not in (str, int, float):
        return parts[0]  # Of a list of artifacts, it wants each one's view.
    if origin is typing.Literal:
        return type(parts[0])
    return parts if origin is tuple else origin or hint
