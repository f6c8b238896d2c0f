"""What a model's pieces write into its file, and the checked reading of it.

A piece's ``store()`` gives a ``Stored`` mapping, and its ``load(fields)`` reads that back through
``Fields``. The kernels trust every index, so reading a value and proving its type, shape and range
are one step.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike

Value: TypeAlias = "None | bool | int | float | str | np.ndarray | Sequence[Value] | Mapping[str, Value]"
Stored: TypeAlias = dict[str, Value]
Shape: TypeAlias = tuple[int | None, ...]
"""``None`` allows any length."""

T = TypeVar("T")


class Fields:
    """One stored mapping. Each method raises ``ValueError`` unless its field is what it asks for.

    Examples
    --------
    >>> Fields({"width": 4}).whole("width", 1, 256)
    4
    >>> Fields({"nodes": np.array([0, 9])}).indices("nodes", (None,), limit=5)
    Traceback (most recent call last):
    ValueError: inconsistent model.nodes
    """

    def __init__(self, values: Mapping[str, Value], path: str = "model") -> None:
        self.values, self._path = values, path

    def has(self, name: str) -> bool:
        return self.values.get(name) is not None

    def require(self, holds: object, name: str) -> None:
        if not holds:
            raise ValueError(f"inconsistent {self._path}.{name}")

    def text(self, name: str) -> str:
        return self._get(name, str)

    def flag(self, name: str) -> bool:
        return self._get(name, bool)

    def whole(self, name: str, low: float = 0, high: float = math.inf) -> int:
        self.require(low <= (value := self._get(name, int)) <= high, name)
        return value

    def number(self, name: str, *, above: float = -math.inf) -> float:
        value = self._get(name, int if isinstance(self.values.get(name), int) else float)
        self.require(above < value < math.inf, name)
        return float(value)

    def optional_number(self, name: str) -> float | None:
        return self.number(name) if self.has(name) else None

    def choice(self, name: str, choices: Mapping[str, T]) -> T:
        """What ``choices`` holds under the field's text, such as the class that a tag names."""
        self.require((key := self.text(name)) in choices, name)
        return choices[key]

    def items(self, name: str, kind: type[T]) -> list[T]:
        """A list of plain values, such as ``items("labels", str)``."""
        self.require(all(isinstance(item, kind) for item in self._get(name, list)), name)
        return self._get(name, list)

    def numbers(self, name: str, shape: Shape, dtype: DTypeLike = np.float64, *, gaps: bool = False) -> np.ndarray:
        """An array of finite numbers; with ``gaps``, of any."""
        array = self._get(name, np.ndarray)
        self.require(array.dtype == dtype and array.ndim == len(shape), name)
        self.require(all(wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)), name)
        self.require(gaps or np.isfinite(array).all(), name)
        return np.ascontiguousarray(array)

    def indices(self, name: str, shape: Shape, *, limit: int, low: int = 0) -> np.ndarray:
        array = self.numbers(name, shape, np.int64)
        self.require(((array >= low) & (array < limit)).all(), name)
        return array

    def section(self, name: str) -> "Fields":
        return Fields(self._get(name, dict), f"{self._path}.{name}")

    def optional(self, name: str, load: Callable[["Fields"], T]) -> T | None:
        """What ``load`` makes of a section, if there is one."""
        return load(self.section(name)) if self.has(name) else None

    def sections(self, name: str) -> list["Fields"]:
        return [Fields(item, f"{self._path}.{name}.{k}") for k, item in enumerate(self.items(name, dict))]

    def _get(self, name: str, kind: type[T]) -> T:
        if not isinstance(value := self.values.get(name), kind):
            raise ValueError(f"missing or wrong {self._path}.{name}")
        return value
