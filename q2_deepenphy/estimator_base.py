"""What scikit-learn's own tools need from our estimators, beyond ``BaseEstimator``."""

from typing import TYPE_CHECKING, NoReturn, TypeVar

from sklearn.base import BaseEstimator

from .phylogeny.newick import as_tree

if TYPE_CHECKING:
    from sklearn.utils import Tags

Self = TypeVar("Self", bound="TreeEstimator")

_SHARED = ("tree", "prior")
"""Parameters that never change. Copying a tree fails in scikit-bio 0.6, and a clone of the prior would be unfitted."""


class _WriteOnly:
    """A parameter that ``hasattr`` does not see."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> NoReturn:
        raise AttributeError(f"Read this parameter with get_params()[{self._name!r}].")

    def __set__(self, instance: object, value: object) -> None:
        vars(instance)[self._name] = value


class TreeEstimator(BaseEstimator):
    """An estimator of non-negative tables, with the parameters ``tree``, ``prior`` and ``transform``."""

    # scikit-learn takes anything with this attribute for a transformer.
    transform = _WriteOnly()

    def get_params(self, deep: bool = True) -> dict[str, object]:
        """The constructor's arguments by name. A prior is already fitted, so ``deep`` does not list its own."""
        return {name: vars(self)[name] for name in self._get_param_names()}

    def __sklearn_clone__(self: Self) -> Self:
        bare = object.__new__(type(self))
        bare.__dict__.update(vars(self), **dict.fromkeys(_SHARED))
        return BaseEstimator.__sklearn_clone__(bare).set_params(**{name: vars(self)[name] for name in _SHARED})

    def __getstate__(self) -> dict[str, object]:
        """With the tree as arrays: a scikit-bio tree that has been written to a file cannot be unpickled."""
        state = dict(super().__getstate__())
        return {**state, "tree": as_tree(state["tree"])} if hasattr(state["tree"], "children") else state

    def __sklearn_tags__(self) -> "Tags":
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags

    def _more_tags(self) -> dict[str, object]:
        """The same, for scikit-learn before 1.6."""
        return {"requires_positive_X": True}
