"""Newick files and scikit-bio trees, to and from arrays.

Newick is read straight into arrays: every command reads a tree, and scikit-bio's reader, which builds an
object for each node, takes many seconds on a reference tree.
"""

import re
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ..compute.memory import collector_paused
from ..notes import some
from .tree import Tree

if TYPE_CHECKING:
    from skbio import TreeNode


TreeLike: TypeAlias = "Tree | TreeNode | str | PathLike[str]"

_OTHER_FORMATS = {
    b"\x1f\x8b": "is compressed with gzip. Unpack it with `gunzip` first.",
    b"PK\x03\x04": "is a zip archive, such as a QIIME 2 artifact (.qza). Unpack it with `qiime tools export` and "
    "give its tree.nwk, or give `qiime2.Artifact.load(path).view(skbio.TreeNode)`.",
    b"#NEXUS": "is in NEXUS format. Save it as Newick, for example with FigTree or R's ape::write.tree.",
}
_QUOTE_OR_COMMENT = re.compile(r"'(?<![^(),\s\]]')([^']*(?:''[^']*)*)'|\[(?:[^\[\]]|\[[^\]]*\])*\]")
_MARK = re.compile(r"([(),])")
_NEEDS_QUOTES = re.compile(r"[\s(),:;'\[\]_]")
_HELD = "\0"
"""Stands, with a number, for a quoted name while the text is split."""


def as_tree(tree: TreeLike) -> Tree:
    """Take a scikit-bio tree, Newick text, or the path of a Newick file."""
    if isinstance(tree, Tree):
        return tree
    if isinstance(tree, str) and (tree.rstrip().endswith(";") or re.match(r"\s*(\([^)]*,|#NEXUS)", tree)):
        return parse_newick(tree)
    if isinstance(tree, str | PathLike):
        return read_newick(tree)
    if not hasattr(tree, "children"):
        raise ValueError(f"The tree must be a skbio.TreeNode, Newick text or a path, not {type(tree).__name__}.")
    return from_tree_node(tree)


def read_newick(path: str | PathLike[str]) -> Tree:
    content = Path(path).read_bytes()
    _refuse_other_formats(content[:100], f"The tree {Path(path).name!r}")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"The tree {Path(path).name!r} is not text in UTF-8. Give a plain Newick file.") from None
    return parse_newick(text)


@lru_cache(maxsize=1)  # Each fold of a cross-validation reads the same tree.
def parse_newick(text: str) -> Tree:
    """Read the first tree, with names exactly as written. An absent length becomes NaN, and a NaN infinity.

    Examples
    --------
    >>> tree = parse_newick("((a_1:1,'b; c':2)inner:0.5[a comment],d);")
    >>> tree.tip_ids, tree.labels, tree.length.tolist()
    (['a_1', 'b; c', 'd'], {1: 'inner'}, [0.0, 0.5, 1.0, 2.0, nan])
    """
    _refuse_other_formats(text[:100].encode(), "The tree")
    quoted: list[str] = []

    def hold(found: re.Match[str]) -> str:
        if found[1] is None:
            return ""
        quoted.append(found[1].replace("''", "'"))
        return f"{_HELD}{len(quoted) - 1}"

    body, end, _ = _QUOTE_OR_COMMENT.sub(hold, text).strip().partition(";")
    if not body.startswith("("):
        raise ValueError(f"The tree is not in Newick format, which starts with '(': it starts with {text[:30]!r}.")
    if not end:
        raise ValueError("The tree's Newick text does not end with ';'. Add it, unless the text was cut short.")

    with collector_paused():
        parent, fields = _nest(body)
        names, _, lengths = zip(*[field.partition(":") for field in fields], strict=True)
        try:
            stripped = [name.strip() for name in names]
            stripped = [quoted[int(name[1:])] if name[:1] == _HELD else name for name in stripped]
            return _assemble(parent, [float(length) if length else None for length in lengths], stripped)
        except ValueError as error:
            raise ValueError(
                f"The tree has a broken name or branch length ({error}). A name that holds ':' needs single quotes."
            ) from None


def write_newick(tree: Tree, path: str | PathLike[str]) -> None:
    """Write a tree so that every reader gives its names back, spaces and underscores included."""
    names = _names(tree)
    closing: list[str] = []
    open_nodes, parts = [-1], []
    for node, (parent, length, is_tip) in enumerate(
        zip(tree.parent.tolist(), tree.length.tolist(), tree.is_tip.tolist(), strict=True)
    ):
        while open_nodes[-1] != parent:
            open_nodes.pop()
            parts.append(closing.pop())
        name = names.get(node, "")
        field = "'" + name.replace("'", "''") + "'" if _NEEDS_QUOTES.search(name) else name
        field += f":{length!r}" if node and length == length else ""
        parts.append(("" if parent == node - 1 else ",") + (field if is_tip else "("))
        if not is_tip:
            open_nodes.append(node)
            closing.append(f"){field}")
    Path(path).write_text("".join([*parts, *reversed(closing), ";\n"]), encoding="utf-8")


def from_tree_node(root: "TreeNode") -> Tree:
    parent: list[int] = []
    lengths, names = [], []
    pending = [(root, -1)]
    with collector_paused():
        while pending:
            node, above = pending.pop()
            if node.children:
                pending += [(child, len(parent)) for child in reversed(node.children)]
            parent.append(above)
            lengths.append(node.length)
            names.append("" if node.name is None else str(node.name))
    return _assemble(parent, lengths, names)


def to_tree_node(tree: Tree) -> "TreeNode":
    from skbio import TreeNode

    names, parents = _names(tree), tree.parent.tolist()
    lengths = [None if length != length else length for length in tree.length.tolist()]
    with collector_paused():
        children: list[list[TreeNode]] = [[] for _ in range(len(tree))]
        for node in range(len(tree) - 1, 0, -1):
            children[parents[node]].append(TreeNode(names.get(node), lengths[node], children=children[node][::-1]))
    return TreeNode(names.get(0), children=children[0][::-1])


def _refuse_other_formats(start: bytes, subject: str) -> None:
    for magic, problem in _OTHER_FORMATS.items():
        if start.lstrip().upper().startswith(magic):
            raise ValueError(f"{subject} {problem}")


def _nest(body: str) -> tuple[list[int], list[str]]:
    """Each node's parent and its ``name:length``, in preorder."""
    parts = _MARK.split(body)
    parent, fields, node = [-1], [""], 0
    for mark, field in zip(parts[1::2], parts[2::2], strict=True):
        if mark != "(":
            node = parent[node]
            if node < 0:
                break
        elif node != len(parent) - 1 or fields[node].strip():
            raise ValueError(f"The tree has a '(' straight after {some([fields[node]])}. Such a name needs quotes.")
        if mark == ")":
            fields[node] = field
        else:
            parent.append(node)
            node = len(fields)
            fields.append(field)
    if node:
        raise ValueError(
            "The tree's parentheses do not pair up. It is cut short, or a name that holds ';' lacks quotes."
        )
    return parent, fields


def _assemble(parent: list[int], lengths: list[float | None], names: list[str]) -> Tree:
    lengths[0] = 0.0
    length = np.nan_to_num(np.array(lengths, dtype=float), nan=np.inf, posinf=np.inf, neginf=np.inf)
    length[np.array([value is None for value in lengths])] = np.nan
    shape = Tree(np.array(parent), length, [])
    labels = {node: names[node] for node in np.flatnonzero(~shape.is_tip).tolist() if names[node]}
    return Tree(shape.parent, length, [names[tip] for tip in shape.tips.tolist()], labels)


def _names(tree: Tree) -> dict[int, str]:
    return tree.labels | dict(zip(tree.tips.tolist(), tree.tip_ids, strict=True))
