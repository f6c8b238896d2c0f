"""The one place where lineages are read, however a database or a profiler spells them."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..notes import some

RANKS = ("domain", "phylum", "class", "order", "family", "genus", "species", "strain")

_RANK_OF_PREFIX = {
    **dict(zip("dpcofgst", RANKS, strict=True)),
    **{f"d_{level}": rank for level, rank in enumerate(RANKS[:7])},  # SILVA 132
    "k": "domain",
    "sk": "domain",
}
_DOMAINS = {"bacteria", "archaea", "eukaryota", "eukarya", "fungi", "viruses"}
_PREFIX = re.compile(r"([a-z]{0,2}|d_\d+)__", re.IGNORECASE)
_BAR = re.compile(r"\||\.(?=[a-z]__)")  # R turns the bars in a column's name into dots.
_CONFIDENCE = re.compile(r"\s*\((100|\d\d?)(\.\d+)?\)$")
_UNCLASSIFIED = re.compile(r"\s*([kd]__)?(unclassified|unknown)(\(\d+\))?\s*($|[;|])", re.IGNORECASE)
_PLACEHOLDER = re.compile(
    r"|na|nan|none|root|other|unmapped|no blast hit|ambiguous taxa|incertae sedis|human gut|(\S+ )?sp\.?"
    r"|(uncultured|unclassified|unidentified|unassigned|unassignable|unknown)\b.*"
    r"|(.* )?(unclassified|noname|metagenome)|.+ (?-i:ph|cl|or|fa|ge)|.+ (phy|cls|ord|fam|gen) incertae sedis",
    re.IGNORECASE,
)
# GTDB splits a name that is not one clade into Blautia, Blautia_A and so on. Greengenes2 adds a number.
_GTDB_SUFFIX = r"_[A-Z]{1,2}(?![^_ ])"


class Taxon(NamedTuple):
    """One named step of a lineage.

    Attributes
    ----------
    name : str
        The plain form for people, such as ``Fusobacterium nucleatum``.
    rank : str
        One of ``RANKS``, or empty in a hierarchy that has none, such as pathways.
    """

    name: str
    rank: str

    @property
    def key(self) -> str:
        """The name as different databases share it: without case, punctuation or GTDB's suffixes."""
        plain = re.sub(rf"{_GTDB_SUFFIX}(_\d+)?", "", self.name).casefold()
        return " ".join(re.findall(r"[^\W_]+", plain)).removeprefix("candidatus ")


Lineage = tuple[Taxon, ...]
"""Named taxa from the top down. One name can lie under two parents, so a taxon's identity is ``lineage[: k + 1]``."""


@lru_cache(maxsize=100_000)
def read_lineage(text: str) -> Lineage:
    """The taxa that a lineage names. Empty ranks and placeholders, such as "uncultured", name none.

    Examples
    --------
    >>> read_lineage("k__Bacteria; f__; g__Fusobacterium; s__nucleatum")[-1]
    Taxon(name='Fusobacterium nucleatum', rank='species')
    >>> [taxon.name for taxon in read_lineage("Bacteria(100);Firmicutes(97);Firmicutes_unclassified(97);")]
    ['Bacteria', 'Firmicutes']
    >>> read_lineage("Unassigned")
    ()
    """
    steps = [_read_step(step) for step in split_lineage(text)]
    if steps and steps[0][0].casefold() == "root":
        del steps[0]
    by_position = 0 < len(steps) <= len(RANKS) and steps[0][0].casefold() in _DOMAINS
    taxa: list[Taxon] = []
    for level, (name, rank, named) in enumerate(steps):
        if not named:
            continue
        rank = rank or (RANKS[level] if by_position else "")
        above = taxa[-1] if taxa else Taxon("", "")
        epithet = (above.rank, rank) == ("genus", "species") and name.islower() and " " not in name
        if epithet or ((above.rank, rank) == ("species", "strain") and not name.startswith(above.name)):
            name = f"{above.name} {name}"
        taxa.append(Taxon(name, rank))
    return tuple(taxa)


def split_lineage(text: str) -> list[str]:
    """Every rank as it is written, named or not, but without mothur's confidences.

    Examples
    --------
    >>> split_lineage("k__Bacteria|p__"), split_lineage("Bacteria(100); Firmicutes(97);")
    (['k__Bacteria', 'p__'], ['Bacteria', 'Firmicutes'])
    """
    steps = [step.strip() for step in (text.split(";") if ";" in text else _BAR.split(text))]
    if not steps[-1]:
        del steps[-1]
    return [_CONFIDENCE.sub("", step) if step.endswith(")") else step for step in steps]


def step_names(text: str) -> tuple[str, ...]:
    """Every rank's name without its prefix, placeholders and empty ones included."""
    return tuple(_read_step(step)[0] for step in split_lineage(text))


def last_rank(text: str) -> str:
    """The rank that the last step's prefix states, whether or not it names a taxon."""
    return _read_step(steps[-1])[1] if (steps := split_lineage(text)) else ""


def is_unclassified(text: str) -> bool:
    """Whether an id is a profiler's row for the reads that it could not assign."""
    return bool(_UNCLASSIFIED.match(text)) and not read_lineage(text)


def is_lineage(text: str) -> bool:
    """Whether an id has several ranks or a rank's prefix, unlike ``ASV12`` or ``Escherichia_coli``."""
    return ";" in text or "|" in text or bool(_PREFIX.match(text))


def lineage_texts(taxonomy: pd.Series, feature_ids: Iterable[str], reads: np.ndarray) -> list[str]:
    """Each feature's lineage as written; empty where the taxonomy lacks it. ``reads`` holds each one's total."""
    ids = pd.Index(feature_ids)
    taxonomy = taxonomy.set_axis(taxonomy.index.astype(str))
    absent = ~ids.isin(taxonomy.index)
    if reads[absent].sum() > reads.sum() / 2:
        if all(map(is_lineage, ids[absent][:100])):
            raise ValueError(
                f"The table is already summed by taxon: its ids, such as {some(ids[absent], 1)}, are lineages, "
                "so it needs no taxonomy. To give it a tree, use `qiime deepenphy tree-from-taxonomy --i-table`. To "
                "collapse at another level, start from the table of ASVs or OTUs."
            )
        raise ValueError(
            f"Most reads lie on features that the taxonomy lacks, such as {some(ids[absent])}; "
            f"it has {some(taxonomy.index)}. Use the taxonomy that was assigned to this table."
        )
    return ["" if pd.isna(text) else str(text) for text in taxonomy.reindex(ids)]


def feature_lineages(taxonomy: pd.Series | None, feature_ids: Iterable[str], reads: np.ndarray) -> list[Lineage]:
    """Each feature's lineage: the taxonomy's, or else its id if that is one. Unknown ones are empty."""
    ids = pd.Index(feature_ids)
    texts = np.array([name if is_lineage(name) else "" for name in ids], dtype=object)
    if taxonomy is not None:
        listed = (texts == "") | ids.isin(taxonomy.index.astype(str))
        if reads[listed].sum() > reads.sum() / 2 or (texts[listed] != "").any():
            texts[listed] = lineage_texts(taxonomy, ids[listed], reads[listed])
    return [read_lineage(text) for text in texts]


@lru_cache(maxsize=100_000)
def _read_step(step: str) -> tuple[str, str, bool]:
    """A step's plain name, the rank that its prefix states, and whether it names a taxon."""
    prefix = _PREFIX.match(step)
    name = step[prefix.end() if prefix else 0 :].strip(" \"'")
    rank = _RANK_OF_PREFIX.get(prefix[1].lower(), "") if prefix else ""
    named = not _PLACEHOLDER.fullmatch(name.replace("_", " ").strip())
    if " " not in name:
        name = re.sub(rf"^([A-Za-z]+{_GTDB_SUFFIX}(_\d+)?)|_+", lambda found: found[1] or " ", name).strip()
    return name, rank, named
